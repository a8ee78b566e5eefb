package gitrepo

import (
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/revert"
)

// otherParentsVersion returns what a merge has at a path once the first parent has no change to it. It returns the
// first parent's version and false if that still has one.
func (c *commitCleaner) otherParentsVersion(at site) (v fileVersion, exact bool) {
	parents := c.parents[at.commit]
	if len(parents) != 2 {
		return at.parent, false
	}
	if fork := c.objects.mergeBase(parents[0], parents[1]); fork == "" || c.cleaned(fork, at.path) != at.parent {
		return at.parent, false
	}
	return c.cleaned(parents[1], at.path), true
}

// A commitRange is what the history of to has, and that of from lacks.
type commitRange struct{ from, to oid }

// withUsersCommits returns v, the cleaned version of a merge's file, with what the merge brought in from commits that are
// on the user's branches too. The merge stays, so without those changes it would revert them once the user merged it.
func (c *commitCleaner) withUsersCommits(at site, v fileVersion) (kept fileVersion, exact bool) {
	for _, shared := range c.usersCommitsIn(at.commit) {
		before, after := c.original(shared.from, at.path), c.original(shared.to, at.path)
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

// usersCommitsIn returns the commits of the user's branches that a merge adds to its first parent.
func (c *commitCleaner) usersCommitsIn(merge oid) (added []commitRange) {
	if added, known := c.usersCommits[merge]; known {
		return added
	}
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
	c.usersCommits[merge] = added
	return added
}
