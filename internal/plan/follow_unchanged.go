package plan

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// followWithUnchanged returns the amendments that give the session the user's versions of the files that it has not changed.
// A file that it has only opened for writing hides the user's version too.
func (f *headFollower) followWithUnchanged(ctx context.Context, survey *Survey, paths map[tree.Path]bool) (amendments []head.Amendment, err error) {
	h, needsOwnCopy := f.session, map[tree.Path]bool{}
	// A running session gets a copy of each text in any case.
	if !h.Running {
		for _, c := range keptWhileUserIsAway(ctx, h, survey, map[tree.Path]gitrepo.Position{f.checkout.GitDir: f.from}) {
			needsOwnCopy[c.Path] = c.Live.Kind == tree.File
		}
	}
	for _, c := range f.unchangedToFollow(survey, paths) {
		if c.Head.IsDir() || c.Live.IsDir() || h.IsOpenForWriting(*c.Head) {
			continue
		}
		follow := followUsersVersion
		if needsOwnCopy[c.Path] {
			follow = copyUsersVersion
		}
		a, err := follow(h, c.Path, c.Live)
		if err != nil {
			return nil, err
		}
		amendments = append(amendments, a)
	}
	return amendments, nil
}

// unchangedToFollow returns the entries without a pending change that get the user's version, because their commit
// changes paths. If one of those is a removal that has landed, it may be the old name of a rename. The user's edit is then
// under a new name that the commit lacks, so each landed file that differs from the real one follows too.
func (f *headFollower) unchangedToFollow(survey *Survey, paths map[tree.Path]bool) []*change.Change {
	unchanged := slices.Concat(survey.Files.Unchanged, survey.Files.NothingToDo)
	hasLanded := func(c *change.Change) bool { return f.session.Bases.Get(c.Path).Landed }
	mayCrossRename := slices.ContainsFunc(unchanged, func(c *change.Change) bool { return paths[c.Path] && !c.Head.Exists() && hasLanded(c) })
	mayBeNewName := func(c *change.Change) bool {
		bothHaveFile := c.Head.Kind == tree.File && c.Live.Kind == tree.File
		isInCheckout := !c.Scratch && c.Path.Below(f.checkout.Top)
		if !bothHaveFile || !isInCheckout || !hasLanded(c) {
			return false
		}
		same, _ := change.Equal(c.Head, c.Live)
		return !same
	}
	return slices.DeleteFunc(unchanged, func(c *change.Change) bool {
		follows := paths[c.Path] || mayCrossRename && mayBeNewName(c)
		return !follows
	})
}

// followUsersVersion returns the amendment that gives the session the real version of a path at which it has
// no change. A running command's text keeps its earlier bases, as in keepEarlierBases.
func followUsersVersion(h *head.Head, p tree.Path, live *tree.Node) (head.Amendment, error) {
	earlier := h.Bases.Get(p)
	mayBeText := live.Kind == tree.File && live.Size <= diff.MaxText
	if !h.Running || !mayBeText || earlier.Drop {
		return head.FollowAmendment(head.FollowReal, p), nil
	}
	a, err := copyUsersVersion(h, p, live)
	a.Record = a.Record.After(earlier, h.Meta().Start)
	return a, err
}

// copyUsersVersion returns the amendment that gives the session a copy of the real file as its own, and as its base.
func copyUsersVersion(h *head.Head, p tree.Path, live *tree.Node) (head.Amendment, error) {
	a, err := h.PutAmendment(p, *live, *live)
	if errors.Is(err, tree.ErrChanged) || errors.Is(err, fs.ErrPermission) {
		return head.FollowAmendment(head.FollowReal, p), nil // that copes with a file which cannot be copied
	}
	return a, err
}
