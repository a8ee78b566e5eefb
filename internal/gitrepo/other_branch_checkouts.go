package gitrepo

import (
	"bytes"
	"maps"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/revert"
)

// allowForOwnCheckouts corrects the base of each stale file in which git in the session has checked out parent's version.
// The user's edits reach such a file only by a merge, so it has kept parent's lines until the session removed them.
func (g *otherBranchGuard) allowForOwnCheckouts(parent oid, stale map[string]staleFile) {
	if len(stale) == 0 {
		return
	}
	checkouts := g.checkedOutOnlyBySession(parent)
	var versions []fileVersion
	for path := range stale {
		versions = append(versions, checkouts[path].before, checkouts[path].after)
	}
	blobs := g.objects.readBlobs(versions)
	for path, s := range stale {
		c := checkouts[path]
		isEdit := c.before.regular() && c.after.regular() && s.baseMode == c.after.mode
		earlier, parents := blobs[c.before.id], blobs[c.after.id]
		allText := diff.IsText(earlier) && diff.IsText(parents) && diff.IsText(s.base)
		if !isEdit || !allText || !g.hasBase(path) {
			continue
		}
		if shown := diff.Merge(earlier, parents, s.base); shown.Clean() {
			s.base = shown.Bytes()
			stale[path] = s
		}
		if bytes.Equal(s.base, parents) {
			delete(stale, path)
		}
	}
}

// checkedOutOnlyBySession returns the changes by which the session has brought its files to parent, in the files where
// the user has never had any of them checked out.
func (g *otherBranchGuard) checkedOutOnlyBySession(parent oid) map[string]fileChange {
	log := g.sessionsLog(g.worktree)
	users, known := g.checkedOutSinceStart()
	if len(log) == 0 || !known {
		return nil
	}
	origin, _ := g.format.parseLogEntry(log[0])
	if !g.objects.hasCommit(origin) {
		return nil
	}
	changes, fork := g.objects.changesBetween(origin, parent), g.objects.mergeBase(origin, parent)
	for _, commit := range append(users, g.startCommit()) {
		for path := range g.objects.changesBetween(fork, g.objects.mergeBase(commit, parent)) {
			delete(changes, path)
		}
	}
	return changes
}

// allowForUsersMerges corrects the base of each stale file that the session has built on a merge of parent and the commit
// other, and from which it has then removed some of parent's edits. Those are not missing because of the other branch.
func (g *otherBranchGuard) allowForUsersMerges(parent, other oid, stale map[string]staleFile) {
	if len(stale) == 0 {
		return
	}
	edits := g.objects.changesBetween(g.objects.mergeBase(parent, other), parent)
	var versions []fileVersion
	for path := range stale {
		versions = append(versions, edits[path].before, edits[path].after)
	}
	blobs := g.objects.readBlobs(versions)
	for path, s := range stale {
		edit := edits[path]
		forks, parents := blobs[edit.before.id], blobs[edit.after.id]
		allText := diff.IsText(forks) && diff.IsText(parents) && diff.IsText(s.base)
		isEdit := edit.before.regular() && edit.after.regular() && s.baseMode == edit.after.mode
		if !isEdit || !allText || !g.hasTakenOut(path, forks, parents) {
			continue
		}
		if merged := diff.Merge(forks, parents, s.base); merged.Clean() {
			s.base = merged.Bytes()
			stale[path] = s
		}
	}
}

// hasTakenOut reports whether the base of a file has the edits from before to after, and the session's version lacks some.
func (g *otherBranchGuard) hasTakenOut(path string, before, after []byte) bool {
	file, written := g.workFile(path)
	if !written || file.Unknown || !file.Base.Exists() {
		return false
	}
	own, err := g.Head.Stat(g.checkout.Top.Join(path))
	g.fail(err)
	base, baseKnown := asCommitted(file.Base, after)
	content, ownKnown := asCommitted(own, after)
	isReadable := baseKnown && ownKnown && own.Exists()
	return isReadable && revert.Keeps(before, after, base) && !revert.Keeps(before, after, content)
}

// spareOwnSwitch takes out of stale the files that git in the session has replaced with parent's version, when it switched
// away from the commit other. A file whose base has come later may have shown the other branch again.
func (g *otherBranchGuard) spareOwnSwitch(parent, other oid, stale map[string]staleFile) {
	if len(stale) == 0 {
		return
	}
	for _, step := range g.integrations(g.worktree) {
		if !step.isOwnSwitch() || step.from != other || !g.objects.hasCommit(step.to) {
			continue
		}
		written, parents := g.objects.changesBetween(other, step.to), g.objects.changesBetween(other, parent)
		maps.DeleteFunc(stale, func(path string, _ staleFile) bool {
			file, _ := g.workFile(path)
			return step.replacedBase(file) && written[path].after.regular() && written[path].after == parents[path].after
		})
	}
}
