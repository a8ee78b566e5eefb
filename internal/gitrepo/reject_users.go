package gitrepo

import (
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/revert"
)

// A commitRange is what the history of to has, and that of from lacks.
type commitRange struct{ from, to oid }

// withUsersCommits returns v, the cleaned version of a commit's file, with what the commit has from the user's own
// commits, by a merge, a rebase or an amend. Without those changes it would revert the user's work.
func (c *commitCleaner) withUsersCommits(at site, v fileVersion) (kept fileVersion, exact bool) {
	for _, shared := range c.usersCommitsIn(at.commit) {
		before, after := c.original(shared.from, at.path), c.original(shared.to, at.path)
		if v == before && at.fileVersion == after {
			v = after
			continue
		}
		allRegular := after.regular() && at.regular() && v.regular()
		if before == after || !allRegular {
			continue
		}
		keepsChange := func(f fileVersion) bool { return revert.Keeps(c.read(before.id), c.read(after.id), c.read(f.id)) }
		if keepsChange(v) || !keepsChange(at.fileVersion) {
			continue
		}
		merged, ok := (&treeMerge{draftStore: c.draftStore}).mergeLines(before, v, after)
		if !ok {
			return v, false
		}
		v.id = merged
	}
	return v, true
}

// usersCommitsIn returns the user's commits that one of the session's merges, or is a copy of.
func (c *commitCleaner) usersCommitsIn(commit oid) []commitRange {
	if _, known := c.usersCommits[commit]; known || c.stashes[commit] || c.stashParts[commit] {
		return c.usersCommits[commit]
	}
	if len(c.parents[commit]) > 1 {
		c.usersCommits[commit] = c.mergedFromUser(commit)
	} else if original, isCopy := c.droppedCommits()[c.authorshipOf(commit)]; isCopy {
		c.usersCommits[commit] = []commitRange{original}
	}
	return c.usersCommits[commit]
}

// An authorship is the author, with the date, and the message of a commit. A rebase or an amend keeps them.
type authorship struct{ author, message string }

func (c *commitCleaner) authorshipOf(commit oid) authorship {
	header, message, _ := strings.Cut(string(c.read(commit)), "\n\n")
	_, author, _ := strings.Cut(header, "\nauthor ")
	author, _, _ = strings.Cut(author, "\n")
	return authorship{author, message}
}

// droppedCommits returns the user's commits that the session has taken off a branch, merges apart.
func (c *commitCleaner) droppedCommits() map[authorship]commitRange {
	if c.dropped != nil {
		return c.dropped
	}
	c.dropped = map[authorship]commitRange{}
	for _, move := range c.movedBranches {
		listed := c.objects.runGit(revisionInput(move.from, []oid{move.to}), "rev-list", "--no-merges", "--parents", "--ignore-missing", "--stdin")
		for line := range strings.Lines(listed) {
			ids := append(c.format.namesIn(line), "") // A root has no parent.
			c.dropped[c.authorshipOf(ids[0])] = commitRange{ids[1], ids[0]}
		}
	}
	return c.dropped
}

// mergedFromUser returns the commits of the user's branches that a merge adds to its first parent.
func (c *commitCleaner) mergedFromUser(merge oid) (added []commitRange) {
	args := []string{"--all", string(merge)}
	for name, v := range c.live.refs() {
		if strings.HasPrefix(name, branchPrefix) && c.foreign[v.id()] {
			args = append(args, string(v.id()))
		}
	}
	latestShared := c.objects.runMergeBase(args...)
	for _, shared := range slices.Sorted(slices.Values(latestShared)) {
		added = append(added, commitRange{c.objects.mergeBase(c.firstParent(merge), shared), shared})
	}
	return added
}
