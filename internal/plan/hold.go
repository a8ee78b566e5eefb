package plan

import (
	"context"
	"maps"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// holdIfCommitsClash readies a stopped session whose commits clash with the user's for `git rebase`.
func holdIfCommitsClash(ctx context.Context, h *head.Head) error {
	checkout, found := ownCheckout(ctx, h)
	if !found || h.Areas[0].IsFrozen() {
		return nil
	}
	user := gitrepo.RealPosition(ctx, checkout.GitDirs())
	if user == checkout.Start || user == checkout.Followed {
		return nil
	}
	survey, err := SurveyHead(ctx, h)
	if err != nil {
		return err
	}
	r, err := planCommitRefresh(ctx, h, survey)
	if !r.Clashes || err != nil {
		return err
	}
	return h.Amend(ctx, r.amendments)
}

// ReleaseHold has a running session follow the user's HEAD after a commit, if some of their files were kept out of it in
// the survey for that commit. The clash may be over, and a file whose rename was dropped would be under neither name.
func ReleaseHold(ctx context.Context, h *head.Head, survey *Survey) error {
	wasHeld := h.Running && slices.ContainsFunc(survey.Pairs, func(p base.Pair) bool { return p.KeptOut })
	if !wasHeld {
		return nil
	}
	checkout, found := ownCheckout(ctx, h)
	if !found {
		return nil
	}
	_, err := FollowHead(ctx, h, checkout)
	return err
}

// holdAtCommitted returns the amendments that show the session its committed version of each file, where
// it would otherwise see the user's. That version becomes the base too, so it is no change.
func holdAtCommitted(ctx context.Context, h *head.Head, survey *Survey, top tree.Path, committed map[string]tree.Node) (amendments []head.Amendment, err error) {
	putBack, err := putBackFiles(ctx, h, survey)
	if err != nil {
		return nil, err
	}
	view, versions := h.View(), map[tree.Path]tree.Node{}
	for rel, version := range committed {
		p := top.Join(rel)
		area := h.AreaOf(p)
		showsReal := area != nil && !area.IsFrozen() && !h.Places.Excludes(p)
		// To git, the user's new name for a file would be an untracked file in the way of the rebase.
		hidesUsersName := !version.Exists() && survey.Files.Find(p).AtUsersNewName()
		keepsOwnVersion := putBack[p] || hasOwnChange(survey, p) && !hidesUsersName
		if !showsReal || keepsOwnVersion {
			continue
		}
		seen, err := view.Stat(p)
		if err != nil {
			return nil, err
		} else if seen.IsDir() || !seen.Exists() && !version.Exists() {
			continue
		}
		missing, blocked, err := missingDirs(view, p.Dir())
		if err != nil {
			return nil, err
		} else if blocked {
			continue
		}
		for _, dir := range missing {
			versions[dir] = disk.PlainDir()
		}
		versions[p] = likeWorkFile(version, seen)
	}
	if err := hideEmptiedDirs(view, top, versions); err != nil {
		return nil, err
	}
	for p, version := range versions {
		a, err := h.PutAmendment(p, version, version)
		if err != nil {
			return nil, err
		}
		// What a hidden directory holds must get no bases later, or it would pass for the session's deletions.
		a.Record.Listed = !version.Exists()
		amendments = append(amendments, a)
	}
	return amendments, nil
}

// hideEmptiedDirs makes a directory absent in place of its entries, if versions makes all of those absent.
// Git removes a directory along with its last file, and that must not pass for deleting the user's.
func hideEmptiedDirs(view tree.Reader, top tree.Path, versions map[tree.Path]tree.Node) error {
	dirs, needed := map[tree.Path]bool{}, map[tree.Path]bool{}
	for p, version := range versions {
		for dir := p.Dir(); dir.Below(top); dir = dir.Dir() {
			dirs[dir], needed[dir] = true, needed[dir] || version.Exists()
		}
	}
	for _, dir := range slices.Backward(slices.SortedFunc(maps.Keys(dirs), tree.Path.Compare)) {
		names, err := view.List(dir)
		if err != nil {
			return err
		}
		stays := func(name string) bool { _, hidden := versions[dir.Join(name)]; return !hidden }
		if needed[dir] || slices.ContainsFunc(names, stays) {
			continue
		}
		for _, name := range names {
			delete(versions, dir.Join(name))
		}
		versions[dir] = tree.Node{}
	}
	return nil
}

// hasOwnChange reports whether the session's version of a path differs from its base.
func hasOwnChange(survey *Survey, p tree.Path) bool {
	_, realHasIt := slices.BinarySearchFunc(survey.Files.NothingToDo, &change.Change{Path: p}, byPath)
	return realHasIt || survey.Files.Find(p) != nil
}

// missingDirs lists dir and the directories above it, as far as they are absent. blocked means that
// something other than a directory is in the way.
func missingDirs(r tree.Reader, dir tree.Path) (missing []tree.Path, blocked bool, err error) {
	for ; ; dir = dir.Dir() {
		if n, err := r.Stat(dir); err != nil || n.Exists() {
			return missing, !n.IsDir(), err
		}
		missing = append(missing, dir)
	}
}
