package gitrepo

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// parseLogEntry returns the values before and after a reflog entry, or none if it is malformed.
func (f objectFormat) parseLogEntry(line string) (from, to oid) {
	fields := strings.SplitN(line, " ", 3)
	if len(fields) < 3 || !f.valid(fields[0]) || !f.valid(fields[1]) {
		return "", ""
	}
	return oid(fields[0]), oid(fields[1])
}

func logMessage(line string) string {
	_, message, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
	return message
}

// logsCommit reports whether `git commit` made a reflog entry.
func logsCommit(line string) bool { return strings.HasPrefix(logMessage(line), "commit") }

// logsMerge reports whether `git merge` or `git pull` made a reflog entry.
func logsMerge(line string) bool {
	return strings.HasPrefix(logMessage(line), "merge") || strings.HasPrefix(logMessage(line), "pull")
}

// logsCheckout reports whether `git checkout` or `git switch` made a reflog entry.
func logsCheckout(line string) bool { return strings.HasPrefix(logMessage(line), "checkout: ") }

// logsRebaseStart reports whether a reflog entry is the first of a rebase, which `git pull` may have run.
func logsRebaseStart(line string) bool {
	action, _, _ := strings.Cut(logMessage(line), ": ")
	return strings.HasSuffix(action, "(start)")
}

// logsRewrite reports whether a reflog entry is of a step that can leave commits on no branch: a rebase, an amend or a reset.
func logsRewrite(line string) bool {
	action, _, _ := strings.Cut(logMessage(line), ": ")
	return logsRebaseStart(line) || action == "commit (amend)" || action == "reset"
}

// logsPush reports whether `git push` made an entry in the reflog of a remote branch.
func logsPush(line string) bool { return logMessage(line) == "update by push" }

// logTime returns when a reflog entry was made, in seconds, or 0 if it is malformed.
func logTime(line string) int64 {
	about, _, _ := strings.Cut(line, "\t")
	fields := strings.Fields(about)
	if len(fields) < 2 {
		return 0
	}
	seconds, _ := strconv.ParseInt(fields[len(fields)-2], 10, 64)
	return seconds
}

// stashKey returns the part of a reflog entry that identifies a stash. It leaves out the previous value,
// because git rewrites that when a neighbouring stash is dropped.
func stashKey(line string) string {
	_, rest, _ := strings.Cut(line, " ")
	return rest
}

// appendToLogs adds an entry to each of the user's reflogs. It starts a log only if git keeps them here.
func (pl *planner) appendToLogs(logs []string, entry string) {
	if keepsLogs := pl.live.stat("logs").Exists() || pl.head.stat("logs").Exists(); !keepsLogs {
		return
	}
	for _, rel := range logs {
		pl.edits.lockLog(rel)
		pl.edits.write(rel, []byte(strings.Join(pl.live.lines(rel), "")+entry))
	}
}

// logEntry returns a line for a reflog, in the user's name if git knows it.
func (pl *planner) logEntry(from, to oid, reason string) string {
	who, err := queryRealRepo(pl.ctx, pl.realPath("."), "var", "GIT_COMMITTER_IDENT")
	if err != nil {
		who = fmt.Sprintf("wouldbe <> %d +0000", time.Now().Unix())
	}
	zero := pl.format.zero()
	return fmt.Sprintf("%s %s %s\t%s\n", cmp.Or(from, zero), to, strings.TrimSpace(who), strings.Join(strings.Fields(reason), " "))
}
