package plan

import (
	"cmp"
	"context"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// prepareResume readies a stopped session for another run. On overlay it lets go of whatever no longer
// differs from the real files, so that the command sees the user's later edits there. positions are from sessionPositions.
func prepareResume(ctx context.Context, h *head.Head, positions map[tree.Path]gitrepo.Position) error {
	// The next run's start would make the real files as they are now pass for the last run's bases.
	if err := h.Bases.Unsaved(); err != nil {
		return hint.With(err, cmp.Or(hint.Of(err), "discard some of the session's changes, or "+disk.HowToMakeRoom))
	}
	if err := h.StoreDueCheckpoint(ctx); err != nil || !slices.ContainsFunc(h.Areas, func(a head.Area) bool { return !a.IsFrozen() }) {
		return err
	}
	survey, err := surveyOutline(ctx, h)
	if err == nil {
		survey, err = catchUpRepos(ctx, h, survey, false)
	}
	if err != nil {
		return err
	}
	needed := map[tree.Path]bool{}
	need := func(p tree.Path) {
		for ; p != "" && !needed[p]; p = p.Dir() {
			needed[p] = true
		}
	}
	for _, c := range slices.Concat(survey.Files.Changes, survey.Files.RepoInternals) {
		// A name that was kept out during a clash must show again, since the clash may be over.
		if wasKeptOut := c.AtUsersNewName() && !c.Head.Exists(); !wasKeptOut {
			need(c.Path)
			need(change.Database(c))
		}
	}
	for _, c := range keptWhileUserIsAway(ctx, h, survey, positions) {
		need(c.Path)
	}
	putBack, err := putBackFiles(ctx, h, survey)
	if err != nil {
		return err
	}
	for p := range putBack {
		need(p)
	}
	// No change names the files in these directories, and letting go of one would take them along.
	for dir := range survey.unlisted {
		need(dir)
	}
	for _, c := range survey.Files.Unchanged {
		// A file that the command has only touched may carry an mtime that the command wants.
		isFile := c.Head.Exists() && !c.Head.IsDir()
		onlyTouched := isFile && c.Base.Unmodified(c.Live.Entry) && !h.Bases.Get(c.Path).Landed
		if onlyTouched || survey.Repos.needs(c.Path) {
			need(c.Path)
		}
	}
	var amendments []head.Amendment
	for _, c := range slices.Concat(survey.Files.Unchanged, survey.Files.NothingToDo) {
		a := h.AreaOf(c.Path)
		onOverlay := a != nil && !a.IsFrozen()
		if onOverlay && needed[c.Path] && hasStaleAttributes(c) {
			amendments = append(amendments, head.FollowAmendment(head.FollowReal, c.Path))
		}
		if !onOverlay || needed[c.Path] || isHarmlessDir(survey, c) {
			continue
		}
		how := head.FollowIfFree
		_, realHasIt := slices.BinarySearchFunc(survey.Files.NothingToDo, c, byPath)
		bothFiles := c.Head.Kind == tree.File && c.Live.Kind == tree.File
		if realHasIt && bothFiles && !c.Scratch {
			// This is worth a copy. With the old base, a later revert by the command would not show as a change.
			how = head.FollowReal
		}
		amendments = append(amendments, head.FollowAmendment(how, c.Path))
	}
	outdating, err := outdateUsersBuild(ctx, h, survey)
	if err != nil {
		return err
	}
	return h.Amend(ctx, slices.Concat(amendments, strayRecords(h, survey, needed), outdating))
}

// hasStaleAttributes reports whether the user has changed the mode or the attributes of a directory, and the session
// has not. An overlay shows those of its own copy, so new files there would inherit the old default ACL.
func hasStaleAttributes(c *change.Change) bool {
	sameDir := c.Head.IsDir() && c.Base.IsDir() && c.Base.SameInode(c.Live.Entry)
	return sameDir && haveSameAttributes(c.Base, c.Head) && !haveSameAttributes(c.Base, c.Live)
}

func haveSameAttributes(a, b *tree.Node) bool { return a.Perm == b.Perm && a.Xattrs == b.Xattrs }

// isHarmlessDir reports whether the head has a directory that hides nothing of the real one. Every run
// makes such directories for its mount points, so letting go of them would be work at each resume.
func isHarmlessDir(survey *Survey, c *change.Change) bool {
	likeReal := c.Base.SameInode(c.Live.Entry) && haveSameAttributes(c.Base, c.Live)
	pair := head.FindPair(survey.Pairs, c.Path)
	covers := pair != nil && pair.Covers
	return c.Head.IsDir() && likeReal && !covers
}

func byPath(a, b *change.Change) int { return a.Path.Compare(b.Path) }

// strayRecords returns two kinds of amendment. One drops the base of a path that the session has made and removed
// again. The other puts a whiteout over a file that the session has removed, where overlayfs left none. needed
// has the paths that the session does not let go of.
func strayRecords(h *head.Head, survey *Survey, needed map[tree.Path]bool) (amendments []head.Amendment) {
	for _, p := range h.Bases.PathsExcept(survey.unlisted) {
		if a := h.AreaOf(p); a == nil || a.IsFrozen() {
			continue
		}
		pair, r := head.FindPair(survey.Pairs, p), h.Bases.Get(p)
		lacksWhiteout := pair != nil && r.NeedsWhiteout() && !pair.Head.Exists()
		switch {
		case pair == nil && !survey.Repos.needs(p):
			amendments = append(amendments, head.Amendment{Record: base.Record{Path: p, Drop: true}})
		case lacksWhiteout && (survey.Files.Find(p) != nil || r.Removed && needed[p]):
			amendments = append(amendments, head.Amendment{Action: head.SetVersion, Record: r})
		}
	}
	return amendments
}

// Resume readies a stopped session for another run, and has it follow the user's HEAD.
func Resume(ctx context.Context, h *head.Head) error {
	positions := sessionPositions(ctx, h)
	if err := prepareResume(ctx, h, positions); err != nil {
		return err
	}
	if err := followHeads(ctx, h, positions, false); err != nil {
		return err
	}
	if err := holdIfCommitsClash(ctx, h); err != nil {
		return err
	}
	return ShowUsersHead(ctx, h)
}
