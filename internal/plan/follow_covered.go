package plan

import (
	"context"
	"maps"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// showCovered returns the amendments that give a session those of paths that its overlay hides by accident. A
// directory that the session has replaced, or whose removal has landed, hides what the user's commit then puts
// there, and the session's next commit would delete that.
func showCovered(h *head.Head, survey *Survey, paths map[tree.Path]bool) (amendments []head.Amendment, err error) {
	view, shown := h.View(), map[tree.Path]bool{}
	for p := range paths {
		if survey.Files.Find(p) != nil || !survey.covers(p.Dir()) {
			continue
		}
		if live, err := tree.Live().Stat(p); err != nil {
			return nil, err
		} else if !live.Exists() {
			continue
		}
		missing, err := missingDownTo(view, survey, p)
		if err != nil {
			return nil, err
		}
		for _, at := range missing {
			shown[at] = at != p || head.FindPair(survey.Pairs, p) == nil // A file that has a pair follows by that.
		}
	}
	for _, p := range slices.SortedFunc(maps.Keys(shown), tree.Path.Compare) {
		if shown[p] {
			amendments = append(amendments, head.FollowAmendment(head.FollowReal, p))
		}
	}
	return amendments, nil
}

// ShowHiddenObjects gives a session on overlay the user's new objects that it hides, in the repository at common. The
// user's refs show through, and git fails at one whose commit it cannot read. It pauses the session if there are any.
func ShowHiddenObjects(ctx context.Context, h *head.Head, common tree.Path) error {
	if area := h.AreaOf(common); area == nil || area.IsFrozen() {
		return nil
	}
	hidden, err := gitrepo.HiddenObjects(ctx, h.View(), common, h.Meta().Began())
	if len(hidden) == 0 || err != nil {
		return err
	}
	if err := h.Pause(ctx); err != nil {
		return err
	}
	var amendments []head.Amendment
	for _, p := range hidden {
		amendments = append(amendments, head.FollowAmendment(head.FollowReal, p))
	}
	return h.Amend(ctx, amendments)
}

// covers reports whether the session hides the real entries of a directory.
func (s *Survey) covers(dir tree.Path) bool {
	for ; dir != "/"; dir = dir.Dir() {
		if pair := head.FindPair(s.Pairs, dir); pair != nil && pair.Covers {
			return true
		}
	}
	return false
}

// missingDownTo returns p and the directories above it, as far as the session lacks them. It returns none if a
// change of the session's own is why they are missing.
func missingDownTo(view tree.Reader, survey *Survey, p tree.Path) (missing []tree.Path, err error) {
	for ; ; p = p.Dir() {
		n, err := view.Stat(p)
		switch {
		case err != nil:
			return nil, err
		case n.IsDir():
			return missing, nil
		case n.Exists() || survey.Files.Find(p) != nil:
			return nil, nil
		}
		missing = append(missing, p)
	}
}
