package oplog

import (
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// recordLandedMove is recordLandedPath for the new path of a merged rename.
func (b *entryBuilder) recordLandedMove(survey *plan.Survey, to *change.Change, landed *tree.Node, kept blob.Version, partly bool) error {
	from := to.Move.From
	switch {
	case !to.Untouched():
		// The session made this name. A deletion at the old one is noted as any other that lands.
		if err := b.recordLandedPath(survey, to, landed, kept, partly); err != nil || !from.Vacated() {
			return err
		}
		return b.recordLandedPath(survey, from, from.Head, blob.Version{}, false)
	case from.Vacated():
		// The session goes on with the file under its old name.
		own := &change.Change{Path: from.Path, Base: from.Base, Head: from.Head, Live: to.Live, Result: to.Result}
		noted := len(b.Priors)
		err := b.recordLandedPath(survey, own, landed, kept, partly)
		if len(b.Priors) > noted && b.Amendments[noted].Action == head.SetBase {
			b.Priors[noted].MovedTo = to.Path
		}
		return err
	case survey.Touched == nil:
		return nil // committed from a checkpoint, so the head may not have the renamed directory
	}
	// The user's new file has followed a directory that the session renamed, and shows there too.
	a, err := b.session.PutAmendment(to.Path, *landed, *landed)
	if err != nil {
		return err
	}
	a.Record.Landed, a.Restamp = true, true
	for i := range a.Record.Versions {
		a.Record.Versions[i].Entry.Ino, a.Record.Versions[i].Entry.Btime = 0, 0
	}
	return b.add(a, to.Head, landed)
}

// spareRenamed leaves out of a discard the new paths of merged renames at which the session already
// shows the real file. An undo would otherwise put a copy of that file in the head.
func spareRenamed(h *head.Head, d *plan.Decision) {
	for c := range d.Drop {
		whole := c.Move != nil && c == c.Move.To && d.Parts[c] == nil
		if whole && c.Untouched() && !h.HasOwnVersion(c.Path) {
			delete(d.Drop, c)
		}
	}
}

// keepVacatedDeletions is for a discard of the session's deletion of a file that the user has renamed. An undo
// must bring the deletion back, but an overlay has no real file there to put a whiteout over. Without a whiteout,
// a path counts as deleted only if its base is marked Landed. So the prior's base gets that mark.
func (b *entryBuilder) keepVacatedDeletions(plan *change.Plan) {
	for i := range b.Priors {
		was := &b.Priors[i].Base
		if c := plan.Find(was.Path); c == nil || !c.Vacated() || c.Head.Exists() {
			continue
		}
		if !was.Drop {
			was.From, was.Landed = was.Origin(), true
		}
	}
}

// recordSharedChanges is for a commit of all the session's files, which the session outlives. A change that the user
// had made too counts as landed with the rest, or it would come back once they switch branches. A deletion may also be
// half of a rename, and a later commit onto a branch would take that half alone.
func (b *entryBuilder) recordSharedChanges(d *plan.Decision, ends bool) error {
	files := d.Survey.Files
	staysPending := func(c *change.Change) bool { return d.Land[c] == nil && d.Drop[c] == nil }
	landsAny := len(d.Land) > 0 || len(d.LandRepos) > 0 && !d.ToBranch
	landsInFiles := landsAny && d.Survey.Touched != nil
	if ends || !landsInFiles || slices.ContainsFunc(files.Changes, staysPending) {
		return nil
	}
	isProjectFile := head.ProjectFiles(tree.Live(), b.session.Workspace.Root)
	comesBack := dirsOfRewound(d)
	for _, c := range files.NothingToDo {
		bothDeleted := !c.Head.Exists() && !c.Live.Exists() && !comesBack[c.Path]
		bothWrote := c.Head.Kind == tree.File && c.Live.Kind == tree.File && isProjectFile(c.Path)
		if !bothDeleted && !bothWrote || c.YieldsToReal() {
			continue
		}
		if err := b.recordLandedPath(d.Survey, c, nil, blob.Version{}, false); err != nil {
			return err
		}
	}
	return nil
}

// dirsOfRewound returns the directories above the files that a decision takes back to their bases. The session has
// those directories afterwards, even if it had removed them.
func dirsOfRewound(d *plan.Decision) map[tree.Path]bool {
	dirs := map[tree.Path]bool{}
	for c := range d.Drop {
		if !c.Base.Exists() || !d.Survey.Repos.Rewinds(c) {
			continue
		}
		for dir := c.Path.Dir(); !dirs[dir]; dir = dir.Dir() {
			dirs[dir] = true
		}
	}
	return dirs
}
