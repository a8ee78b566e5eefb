package gitrepo

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// positionAt works out from the real reflog of HEAD where a work tree was at a time. If the work tree is
// younger than that, the position is on a branch with no commit. Without a reflog, an older work tree is
// taken to have stayed where it is.
func positionAt(ctx context.Context, gitDirs []tree.Path, at time.Time) Position {
	p := RealPosition(ctx, gitDirs)
	if p == (Position{}) {
		return p
	}
	repo := newComparison(ctx, unchangedSides(commonDir(gitDirs), tree.Live()))
	worktree := repo.worktreeOf(gitDirs[0])
	log := worktree + "logs/HEAD"
	lines := repo.live.lines(log)
	if len(lines) == 0 && repo.live.stat(gitDirs[0].Rel(repo.Dir)).Btime >= at.UnixNano() {
		return p.beforeFirstCommit()
	}
	for i, line := range slices.Backward(lines) {
		from, _ := repo.format.parseLogEntry(line)
		if from == "" || !repo.loggedSince(log, line, i == 0, at) {
			break
		}
		p = p.before(from, logMessage(line), repo.format)
	}
	return p
}

// before returns the position from which an entry in the reflog of HEAD led to p.
func (p Position) before(from oid, message string, format objectFormat) Position {
	if from == format.zero() {
		return p.beforeFirstCommit()
	}
	p.Commit = string(from)
	if rest, switched := strings.CutPrefix(message, "checkout: moving from "); switched {
		name, _, _ := strings.Cut(rest, " ")
		if p.Head = p.Commit; name != p.Commit && validRef(branchPrefix+name) {
			p.Head = "ref: " + branchPrefix + name
		}
	} else if _, attached := p.branch(); !attached {
		p.Head = p.Commit
	}
	return p
}

func (p Position) beforeFirstCommit() Position {
	if _, attached := p.branch(); !attached {
		return Position{Head: "ref: " + invalidBranch}
	}
	return Position{Head: p.Head}
}

// loggedSince reports whether an entry of a real reflog was made at or after a time. Git logs whole
// seconds, so within the same second the times of files decide. In doubt the entry counts as later.
func (c *comparison) loggedSince(log, line string, isFirst bool, at time.Time) bool {
	if logTime(line) != at.Unix() {
		return logTime(line) > at.Unix()
	}
	file := c.live.stat(log)
	bornEarlier := file.Btime != 0 && file.Btime < at.UnixNano()
	if file.Mtime < at.UnixNano() || isFirst && bornEarlier {
		return false
	}
	_, to := c.format.parseLogEntry(line)
	madeByEntry := logsCommit(line)
	return !madeByEntry || c.writtenSince(to, logTime(line), at)
}

// maxNewCommits bounds how far lastCommitBeforeSession looks back.
const maxNewCommits = 1000

// lastCommitBeforeSession follows first parents from commit to one that is older than the session, or
// returns "". Without a reflog, only the commits' own ages tell where a work tree was back then.
func (c *comparison) lastCommitBeforeSession(commit oid) oid {
	if commit == "" {
		return ""
	}
	history := c.objects.runGit(string(commit)+"\n", "rev-list", "--first-parent", "--timestamp", "--ignore-missing",
		"--max-count="+strconv.Itoa(maxNewCommits), "--stdin")
	for line := range strings.Lines(history) {
		seconds, id, _ := strings.Cut(strings.TrimSpace(line), " ")
		if date, _ := strconv.ParseInt(seconds, 10, 64); !c.writtenSince(oid(id), date, c.Began) {
			return oid(id)
		}
	}
	return ""
}

// writtenSince reports whether the real repository got an object at or after a time. A loose object's
// file tells. For a packed object its own date, in seconds, has to do.
func (c *comparison) writtenSince(id oid, date int64, at time.Time) bool {
	if loose := c.live.stat(id.loosePath()); loose.Exists() {
		return loose.Mtime >= at.UnixNano()
	}
	return date >= at.Unix()
}

// whenMade returns the bounds of the time at which a commit was made, in nanoseconds. The commit's file tells
// exactly. Once git has packed that, or a discard has rewritten the commit, only its date is left, which counts whole seconds.
func (c *comparison) whenMade(commit oid) (earliest, latest int64) {
	if file := c.head.stat(commit.loosePath()); file.Mtime != 0 {
		return file.Mtime, file.Mtime
	}
	date, _, _ := strings.Cut(c.objects.runGit("", "rev-list", "-1", "--timestamp", string(commit)), " ")
	second, _ := strconv.ParseInt(date, 10, 64) // If git fails, so does the plan.
	return time.Unix(second, 0).UnixNano(), time.Unix(second+1, 0).UnixNano()
}
