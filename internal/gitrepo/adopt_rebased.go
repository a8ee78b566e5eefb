package gitrepo

import (
	"maps"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/revert"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// adoptedBeforeRebase is like adoptedFrom, for a commit that the user had until they rebased it during the session.
func (p *placer) adoptedBeforeRebase(steps []integration, top tree.Path) (adopted, after oid) {
	tips := p.usersTipsBefore(p.worktree, logsRebaseStart)
	if len(tips) == 0 {
		return "", ""
	}
	found, checkedOut := p.baseCommit(), resolveRef(p.usersHead, p.live.ref)
	before, after := p.ends(steps, top)
	for _, tip := range tips {
		shared := p.sharedSince(found, tip, after)
		hasShared := func(id oid) bool { return p.objects.isInHistory(id, shared) }
		if !slices.ContainsFunc([]oid{found, before, checkedOut}, hasShared) && p.stillHas(shared) {
			return shared, after
		}
	}
	return "", ""
}

// keptByUser returns those of a commit's changes that the user's HEAD has. A rebase may have dropped the
// commit, or have been on another branch.
func (p *placer) keptByUser(changes map[string]fileChange, commit oid) map[string]fileChange {
	return p.keptIn(resolveRef(p.usersHead, p.live.ref), changes, commit)
}

// keptIn returns those of a commit's changes that the commit other has too.
func (p *placer) keptIn(other oid, changes map[string]fileChange, commit oid) map[string]fileChange {
	since := p.objects.changesBetween(commit, other)
	var versions []fileVersion
	for path, c := range changes {
		if later, differs := since[path]; differs {
			versions = append(versions, c.before, c.after, later.after)
		}
	}
	blobs := p.objects.readBlobs(versions)
	maps.DeleteFunc(changes, func(path string, c fileChange) bool {
		later, differs := since[path]
		isEdit := c.after.regular() && later.after.mode == c.after.mode
		return differs && (!isEdit || !revert.Keeps(blobs[c.before.id], blobs[c.after.id], blobs[later.after.id]))
	})
	return changes
}
