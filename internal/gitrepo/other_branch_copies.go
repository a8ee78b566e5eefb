package gitrepo

import (
	"slices"
	"strconv"
	"strings"
)

// maxOriginalsSearched bounds how many of the user's latest commits are tried as the original of a rebased one.
const maxOriginalsSearched = 2000

// lastCopyOfUsers returns the last of the commits from parent towards tip that a rebase has copied from the history
// of users or of the real refs, or parent if the session's own work comes first. Such a copy has nothing from the files that
// the work tree shows.
func (g *otherBranchGuard) lastCopyOfUsers(parent, tip oid, users []oid) oid {
	hasRebased := slices.ContainsFunc(g.sessionsLog(g.worktree), logsRebaseStart)
	if parent == "" || !hasRebased {
		return parent
	}
	describe := func(revisions string, args ...string) []string {
		return splitAtNUL(g.objects.runGit(revisions, append([]string{"log", "-z", "--format=%H %an %ae %at %B", "--ignore-missing", "--stdin"}, args...)...))
	}
	originals := map[string]oid{}
	for _, record := range describe(idLines(slices.Concat(users, g.objects.realTips()))+exclusionLines([]oid{parent}), "-n", strconv.Itoa(maxOriginalsSearched)) {
		id, authorship, _ := strings.Cut(record, " ")
		originals[authorship] = oid(id)
	}
	// An amended commit has the same author, date and message too, also after a rebase has given it another name.
	fromFiles := g.committedFromFiles()
	sizeOf := func(commit oid) string {
		return g.objects.recall("diff-tree", "--shortstat", "--no-commit-id", "-M", string(commit))
	}
	rebasedOnto := g.commitsRebasedOnto(parent)
	for _, record := range describe(revisionInput(tip, []oid{parent}), "--first-parent", "--reverse") {
		id, authorship, _ := strings.Cut(record, " ")
		original, isCopy := originals[authorship]
		// A pull with a rebase puts the user's commits on top of fetched ones, so copies may still follow.
		if isFetched := !isCopy && rebasedOnto[oid(id)] && !fromFiles[oid(id)]; isFetched {
			continue
		}
		if !isCopy || fromFiles[oid(id)] || sizeOf(original) != sizeOf(oid(id)) {
			break
		}
		parent = oid(id)
	}
	return parent
}

// commitsRebasedOnto returns the commits after parent on top of which a rebase in the session has put others.
func (g *otherBranchGuard) commitsRebasedOnto(parent oid) map[oid]bool {
	var targets []oid
	for _, line := range g.sessionsLog(g.worktree) {
		if _, onto := g.format.parseLogEntry(line); logsRebaseStart(line) {
			targets = append(targets, onto)
		}
	}
	commits := map[oid]bool{}
	for id := range strings.FieldsSeq(g.objects.runGit(idLines(targets)+exclusionLines([]oid{parent}), "rev-list", "--ignore-missing", "--stdin")) {
		commits[oid(id)] = true
	}
	return commits
}
