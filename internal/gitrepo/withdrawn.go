package gitrepo

import (
	"bytes"
	"maps"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/revert"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A withdrawalGuard keeps a session's commits from bringing back what the user has thrown away. The session's files have
// the user's uncommitted edits, and those of its own that have landed, so `git commit -a` records them. Once the user has
// taken such an edit out of the real file, no change to a file shows it, and yet the commit has it.
type withdrawalGuard struct {
	*usersWorktree
	report *report
	mender *commitMender
}

// settle takes out of the session's commits what the user has stashed, or reverted in a commit of their own, and returns
// the new tip. Any other withdrawn edit is only flagged, because the session's commit may be its last copy.
func (g *withdrawalGuard) settle(tip oid) oid {
	parent := g.objects.parentOfNewCommits(tip, nil)
	withdrawn, reverted := g.withdrawnFiles(parent, tip), map[string]staleFile{}
	for _, path := range slices.Sorted(maps.Keys(withdrawn)) {
		if g.isStashed(path, withdrawn[path]) || g.wasRevertedByCommit(path, withdrawn[path]) {
			reverted[path] = withdrawn[path]
		} else {
			g.report.addBroughtBack(path)
		}
	}
	return g.takeOut(parent, tip, reverted)
}

// flagStaged flags the files in which the session has staged, beyond its commit, what the user has thrown away.
func (g *withdrawalGuard) flagStaged(c worktreeChange) {
	suspects := slices.DeleteFunc(slices.Clone(c.staged), func(path string) bool { return !g.mayBeWithdrawn(path) })
	if len(suspects) == 0 || c.to == "" || g.userCheckedOutOther() {
		return
	}
	staged, committed := g.head.index(c.worktree), g.objects.filesOf(c.to)
	changes := map[string]fileChange{}
	for _, path := range suspects {
		if isStagedFile(staged[path]) && !staged.holds(path, committed[path]) {
			changes[path] = fileChange{before: committed[path], after: stagedVersion(staged, path)}
		}
	}
	g.report.addBroughtBack(slices.Collect(maps.Keys(g.withdrawnAmong(c.to, changes)))...)
}

// takeOut returns tip without the withdrawn edits in the commits after parent. Where that does not merge, it flags them.
func (g *withdrawalGuard) takeOut(parent, tip oid, withdrawn map[string]staleFile) oid {
	mended, clashes := g.mender.mendCommits(parent, tip, withdrawn)
	paths := slices.Sorted(maps.Keys(withdrawn))
	if len(clashes) > 0 {
		g.report.addBroughtBack(paths...)
	} else if mended != tip {
		g.report.note("what you have since removed from %s is taken out of the session's commits", joinNames(paths))
	}
	return mended
}

// withdrawnFiles finds the files in which the commits from parent to tip add an edit that the real file has had and lost.
// The base of each is the version with the edit, and the user's version is the one without.
func (g *withdrawalGuard) withdrawnFiles(parent, tip oid) map[string]staleFile {
	// After a switch, the real files differ for another reason, which an otherBranchGuard sees to.
	if g.checkout.Top == "" || parent == "" || g.userCheckedOutOther() {
		return nil
	}
	withdrawn := g.withdrawnAmong(parent, g.ownChanges(parent, tip))
	if len(withdrawn) > 0 {
		g.keepRenamesWhole(g.objects.changesBetween(parent, tip, "-M"), withdrawn)
	}
	return withdrawn
}

// keepRenamesWhole makes sure that no file which changes rename is left under neither name. If the user has taken its new
// name away, it goes back to the old one where they have that again, and otherwise it stays.
func (g *withdrawalGuard) keepRenamesWhole(changes map[string]fileChange, withdrawn map[string]staleFile) {
	for oldName, c := range changes {
		if s, isWithdrawn := withdrawn[c.movedTo]; !isWithdrawn || s.user.regular() {
			continue
		}
		if g.isGoneFromRealFiles(oldName) {
			delete(withdrawn, c.movedTo)
		} else {
			withdrawn[oldName] = staleFile{user: c.before}
		}
	}
}

// withdrawnAmong is withdrawnFiles for changes that lead from the commit parent to versions of the session's.
func (g *withdrawalGuard) withdrawnAmong(parent oid, changes map[string]fileChange) map[string]staleFile {
	maps.DeleteFunc(changes, func(path string, c fileChange) bool {
		isDeletion := c.before.regular() && c.after == fileVersion{}
		return !c.after.regular() && !isDeletion || !g.mayBeWithdrawn(path)
	})
	if len(changes) == 0 || !g.objects.isInHistory(parent, g.startCommit()) {
		return nil
	}
	earlier, discarded := g.objects.changesBetween(g.startCommit(), parent), g.Discarded()
	var versions []fileVersion
	for path, c := range changes {
		versions = append(versions, c.before, c.after, earlier[path].before)
	}
	blobs, withdrawn := g.objects.readBlobs(versions), map[string]staleFile{}
	for path, c := range changes {
		atStart := c.before
		if edit, isEdited := earlier[path]; isEdited {
			atStart = edit.before
		}
		if discarded[g.checkout.Top.Join(path)] != nil {
			continue
		}
		if !c.after.regular() {
			if g.isDeletionWithdrawn(path, blobs[c.before.id]) {
				withdrawn[path] = staleFile{user: c.before}
			}
		} else if s, found := g.withdrawnFile(path, c, atStart, blobs); found {
			withdrawn[path] = s
		}
	}
	return withdrawn
}

// mayBeWithdrawn reports whether the user has changed a file that the session has seen. It runs no program.
func (g *withdrawalGuard) mayBeWithdrawn(path string) bool {
	if file, written := g.workFile(path); written {
		return !file.Unknown && file.Base.Kind == tree.File && file.mayBeOutdated()
	}
	real, err := g.Live.Stat(g.checkout.Top.Join(path))
	g.fail(err)
	own, err := g.Head.Stat(g.checkout.Top.Join(path))
	g.fail(err)
	return own.Kind == tree.File && !real.Exists() || real.Ctime >= g.Began.UnixNano()
}

// isDeletionWithdrawn is for a file that the session's commits delete. It reports whether the session has left the file
// alone, and the user has made it anew with the deleted content. The deletion was then the user's own.
func (g *withdrawalGuard) isDeletionWithdrawn(path string, deleted []byte) bool {
	_, isWritten := g.workFile(path)
	real, err := g.Live.Stat(g.checkout.Top.Join(path))
	g.fail(err)
	return !isWritten && real.Btime >= g.Began.UnixNano() && g.isRealFile(path, deleted)
}

// withdrawnFile is withdrawnFiles for one change. atStart is the file's version in the commit where the session began.
func (g *withdrawalGuard) withdrawnFile(path string, c fileChange, atStart fileVersion, blobs blobContents) (s staleFile, found bool) {
	committed := blobs[c.after.id]
	// What the session has committed of a file that it has not written came from the real one.
	seen, isKnown := committed, g.head.index(g.worktree).holds(path, c.after)
	if file, written := g.workFile(path); written {
		seen, isKnown = asCommitted(file.Base, committed)
	}
	real, err := g.Live.Stat(g.checkout.Top.Join(path))
	g.fail(err)
	now, isReadable := asCommitted(real, committed)
	s = staleFile{base: seen, baseMode: c.after.mode}
	switch {
	case !isKnown || !isReadable:
		return s, false
	case real.Kind != tree.File:
		wasNew := c.before == fileVersion{} && atStart == fileVersion{}
		return s, wasNew && !real.Exists() && bytes.Equal(seen, committed)
	}
	kept := revert.Withdrawn(blobs[c.before.id], seen, now, committed)
	// A file that is older than the parent differs from it too, but not from where the session began.
	if bytes.Equal(kept, seen) || !bytes.Equal(kept, revert.Withdrawn(blobs[atStart.id], seen, now, committed)) {
		return s, false
	}
	if isOnlyMoved := !revert.Any(blobs[c.before.id], seen, now); isOnlyMoved {
		return s, false
	}
	s.user = fileVersion{c.after.mode, g.mender.writer.store("blob", kept)}
	return s, true
}

// isStashed reports whether the user's latest stash has a withdrawn edit. Git could not pop it onto a commit that has it too.
func (g *withdrawalGuard) isStashed(path string, s staleFile) bool {
	stash := g.live.ref(stashRef).id()
	if stash == "" || !s.user.regular() {
		return false
	}
	stashed, under := g.objects.filesOf(stash)[path], g.objects.filesOf(stash + "^")[path]
	blobs := g.objects.readBlobs([]fileVersion{s.user, stashed, under})
	hasEdit := func(v fileVersion) bool { return v.regular() && revert.Keeps(blobs[s.user.id], s.base, blobs[v.id]) }
	return hasEdit(stashed) && !hasEdit(under)
}

// wasRevertedByCommit reports whether the user has committed a withdrawn edit, and then its removal.
func (g *withdrawalGuard) wasRevertedByCommit(path string, s staleFile) bool {
	if g.userCommit == "" || g.userCommit == g.startCommit() {
		return false
	}
	earlier, latest := g.earlierVersions(g.userCommit, path), g.objects.filesOf(g.userCommit)[path]
	blobs := g.objects.readBlobs(append([]fileVersion{latest, s.user}, earlier...))
	if withdrewDeletion := s.baseMode == 0; withdrewDeletion {
		return len(earlier) > 0 && latest == s.user
	}
	hadEdit := func(v fileVersion) bool { return revert.Keeps(blobs[s.user.id], s.base, blobs[v.id]) }
	return slices.ContainsFunc(earlier, hadEdit) && !s.isMissingFrom(latest, blobs)
}
