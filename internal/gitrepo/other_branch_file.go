package gitrepo

import (
	"bytes"
	"slices"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/revert"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A shownFile is a file that the work tree has shown as another of the user's branches has it. Its change leads from the
// parent of the session's commits to that branch.
type shownFile struct {
	path string
	fileChange
	blobs blobContents
	// isCheckedOut means that the user is still on that branch.
	isCheckedOut bool
	// isOutdated reports whether the parent is that branch with commits that the user has made during the session.
	isOutdated func() bool
	// sinceStart returns the changes from the commit where the session began to that branch.
	sinceStart func() map[string]fileChange
}

// cameFromWorkTree reports whether own, the version that the session has committed, was made from the other branch's.
func (g *otherBranchGuard) cameFromWorkTree(f shownFile, own fileVersion) bool {
	parents, others, content := f.blobs[f.before.id], f.blobs[f.after.id], f.blobs[own.id]
	file, written := g.workFile(f.path)
	if !written {
		isAlike := own == f.after || own.regular() && g.isUsersEditOf(f, content)
		return isAlike && !g.isAsAtStart(f.path)
	}
	if own == f.after && g.wasReplacedAfterShown(f, file) {
		return true
	}
	// No switch has brought a base that is older than the session. If the parent differs from it, the session checked that out.
	if g.predatesSession(file) {
		return false
	}
	base, known := asCommitted(file.Base, others)
	builtOnOther := bytes.Equal(base, others) || file.Base.Exists() && g.isUsersEditOf(f, base)
	if !known || file.Unknown {
		return false
	} else if !builtOnOther {
		return own == f.after && g.wasWrittenLater(f, base)
	}
	// What an outdated branch lacks is the user's edit, which restoreUsersEdits sees to.
	keepsAll := revert.Keeps(parents, others, content) || revert.Keeps(parents, base, content)
	lacksOwnBranchesEdits := lacksSome(others, parents, content)
	return keepsAll || lacksOwnBranchesEdits && !f.isOutdated()
}

// wasReplacedAfterShown reports whether the work tree has gone on to the other branch's version before the session wrote the
// file, and the session has another now. The base is then that of the later write, and says nothing of the commit.
func (g *otherBranchGuard) wasReplacedAfterShown(f shownFile, file WorkFile) bool {
	others := f.blobs[f.after.id]
	isOthers := func(n tree.Node) bool {
		content, known := asCommitted(n, others)
		return known && n.Exists() == f.after.regular() && bytes.Equal(content, others)
	}
	shown := file.Shown()
	if len(shown) < 2 || !slices.ContainsFunc(shown[1:], isOthers) {
		return false
	}
	own, err := g.Head.Stat(g.checkout.Top.Join(f.path))
	g.fail(err)
	return own.Kind == tree.File && !isOthers(own)
}

// userDeletedOthers reports whether a file is missing from the session only because the user has deleted the other branch's
// version. They have not given up what only the parent's version has.
func (g *otherBranchGuard) userDeletedOthers(f shownFile) bool {
	_, written := g.workFile(f.path)
	bothHaveFile := f.before.regular() && f.after.regular()
	showsOtherBranch := f.isCheckedOut && !written && !g.userOnlyMovedOn()
	return bothHaveFile && showsOtherBranch && g.isGoneFromRealFiles(f.path) && !g.isAsAtStart(f.path)
}

// isAsAtStart reports whether a frozen session has had the same file, or none, at an untouched path ever since it began.
// On overlay an old file proves nothing, since the user may have moved it there with its directory.
func (g *otherBranchGuard) isAsAtStart(path string) bool {
	if !g.Frozen || g.checkout.Top == "" {
		return false
	}
	found, err := g.Base.Stat(g.checkout.Top.Join(path))
	return err == nil && (!found.Exists() || g.predatesSession(WorkFile{Base: found}))
}

// wasWrittenLater reports whether the session's file is built on base, a version of the user's that is neither the parent's nor
// the other branch's. If its commit has the other branch's all the same, it had not written the file by then.
func (g *otherBranchGuard) wasWrittenLater(f shownFile, base []byte) bool {
	others := f.blobs[f.after.id]
	own, err := g.Head.Stat(g.checkout.Top.Join(f.path))
	g.fail(err)
	content, known := asCommitted(own, others)
	isThirdVersion := f.after.regular() && len(base) > 0 && !bytes.Equal(base, f.blobs[f.before.id])
	return known && isThirdVersion && revert.Keeps(others, base, content)
}

// isUsersEditOf reports whether a version from the work tree is the other branch's with uncommitted edits.
func (g *otherBranchGuard) isUsersEditOf(f shownFile, version []byte) bool {
	differsInContent := f.before.regular() && f.after.regular() && f.before.id != f.after.id
	if !differsInContent || !diff.IsText(version) {
		return false
	}
	parents, others := f.blobs[f.before.id], f.blobs[f.after.id]
	if revert.Keeps(parents, others, version) || g.hasEditsOfSwitch(f, version) {
		return true
	}
	// The uncommitted edits may have reworded some of the lines in which the two branches differ.
	if isNearer := revert.LinesApart(others, version) < revert.LinesApart(parents, version); isNearer && !f.isOutdated() {
		return true
	}
	return f.isCheckedOut && g.realFileComesFrom(f, version) && !f.isOutdated()
}

// hasEditsOfSwitch reports whether a version has the edits that the user's switch made to the file, while the parent lacks
// them. It may have the session's own edits too, if those have landed on the other branch's work tree.
func (g *otherBranchGuard) hasEditsOfSwitch(f shownFile, version []byte) bool {
	atStart := f.sinceStart()[f.path].before
	if !atStart.regular() || atStart == f.before {
		return false
	}
	start, others := g.objects.readBlobs([]fileVersion{atStart})[atStart.id], f.blobs[f.after.id]
	return revert.Keeps(start, others, version) && !revert.Keeps(start, others, f.blobs[f.before.id])
}

// realFileComesFrom reports whether the user's file is version, or has gone on from it and kept all that it adds to the
// other branch's.
func (g *otherBranchGuard) realFileComesFrom(f shownFile, version []byte) bool {
	if g.checkout.Top == "" {
		return false
	}
	n, err := g.Live.Stat(g.checkout.Top.Join(f.path))
	real, known := asCommitted(n, version)
	isReadable := err == nil && known && n.Exists()
	return isReadable && revert.Keeps(f.blobs[f.after.id], version, real)
}

// lacksSome reports whether a text lacks some of the edits from before to after, or has other lines in their place.
func lacksSome(before, after, version []byte) bool {
	allText := diff.IsText(before) && diff.IsText(after) && diff.IsText(version)
	return allText && len(after) > 0 && !revert.Keeps(before, after, version)
}
