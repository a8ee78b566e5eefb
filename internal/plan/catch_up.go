package plan

import (
	"context"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// catchUpRepos brings the session's repositories up to date with what it sees of the user's. A repository
// that was only looked at or packed follows the real one again. Any other keeps its staged changes, in the
// user's newer index. frozenToo says to do so for snapshots as well. It returns the survey that holds afterwards.
func catchUpRepos(ctx context.Context, h *head.Head, survey *Survey, frozenToo bool) (*Survey, error) {
	var amendments []head.Amendment
	for _, repo := range survey.Repos.List {
		a := h.AreaOf(repo.Sides.Dir)
		if a == nil || repo.Whole {
			continue
		} else if a.IsFrozen() && !frozenToo {
			continue
		}
		busy := h.Running && slices.ContainsFunc(repo.Internals, func(c *change.Change) bool { return strings.HasSuffix(string(c.Path), ".lock") })
		// While it runs, an overlay cannot let go of a file: it could only copy the real one.
		canLetGo := !busy && (!h.Running || a.IsFrozen())
		release := repo.Empty && len(repo.Edits) == 0 && canLetGo
		for _, c := range repo.Internals {
			if release {
				amendments = append(amendments, head.FollowAmendment(head.FollowReal, c.Path))
				continue
			}
			more, err := catchUpIndex(ctx, h, repo.own, c.Path)
			if err != nil {
				return nil, err
			}
			amendments = append(amendments, more...)
		}
	}
	// An index that equals its base is in no repository's list.
	for _, c := range survey.Files.Unchanged {
		dir, internal := survey.Repos.Finder.Owner(c.Path)
		isIndex := internal && c.Path.Base() == "index"
		if isIndex && (h.Running || survey.Repos.needs(c.Path)) {
			sides, err := survey.Repos.sidesOf(ctx, dir)
			if err != nil {
				return nil, err
			}
			more, err := catchUpIndex(ctx, h, sides, c.Path)
			if err != nil {
				return nil, err
			}
			amendments = append(amendments, more...)
		}
	}
	if len(amendments) == 0 {
		return survey, nil
	}
	if err := h.Amend(ctx, amendments); err != nil {
		return nil, err
	} else if len(survey.unlisted) > 0 {
		return surveyOutline(ctx, h)
	}
	return SurveyHead(ctx, h)
}

func catchUpIndex(ctx context.Context, h *head.Head, sides gitrepo.Sides, p tree.Path) ([]head.Amendment, error) {
	if p.Base() != "index" || h.AreaOf(p) == nil || h.AreaOf(p).IsFrozen() {
		return nil, nil
	}
	edit, needed, err := gitrepo.CatchUp(ctx, sides, p)
	if !needed {
		return nil, err
	}
	a, err := h.PutAmendment(p, edit.New, edit.Old)
	if err != nil {
		return nil, err
	}
	// If the user's git has replaced the index meanwhile, the new base may lack its content. The next look tries again.
	if now, err := tree.Live().Stat(p); err != nil || !edit.Old.Unmodified(now.Entry) {
		return nil, err
	}
	return []head.Amendment{a}, nil
}

// FollowIndexes catches a running session up where the user's index has changed and the session has one
// of its own, which a mere `git status` gives it. seen has the user's index at the last call, by git directory.
func FollowIndexes(ctx context.Context, h *head.Head, seen map[tree.Path]tree.Stamp) error {
	due := false
	for _, c := range h.Checkouts(ctx) {
		mark, changed, err := changedIndex(h, c.GitDir)
		if err != nil {
			return err
		} else if !changed || mark == seen[c.GitDir] {
			continue
		}
		if err := h.Pause(ctx); err != nil {
			return err
		}
		if lock, err := h.View().Stat(c.GitDir.Join("index.lock")); err != nil {
			return err
		} else if !lock.Exists() {
			seen[c.GitDir], due = mark, true
		}
	}
	if !due {
		return nil
	}
	survey, err := SurveyHead(ctx, h)
	if err == nil {
		_, err = catchUpRepos(ctx, h, survey, false)
	}
	return err
}

// changedIndex reports whether the session has an index of its own in gitDir that is based on another
// than the real one. mark changes whenever the real index or HEAD does.
func changedIndex(h *head.Head, gitDir tree.Path) (mark tree.Stamp, changed bool, err error) {
	index := gitDir.Join("index")
	record := h.Bases.Get(index)
	if a := h.AreaOf(index); record.Drop || a == nil || a.IsFrozen() {
		return mark, false, nil
	}
	now, err := tree.Live().Stat(index)
	if err != nil {
		return mark, false, err
	}
	// Git moves the branch just after it writes the index.
	log, err := tree.Live().Stat(gitDir.Join("logs/HEAD"))
	mark = now.Stamp()
	mark.Time = max(mark.Time, log.Ctime)
	isBase := len(record.Versions) == 1 && record.Versions[0].Entry.Unmodified(now.Entry)
	return mark, !isBase, err
}

// Rewinds reports whether dropping a change takes the head back to its base, and not on to the real file. That is
// so for git's own files in a frozen area, which lacks the objects that the user's newer refs may need.
func (r *Repos) Rewinds(c *change.Change) bool {
	a := r.session.AreaOf(c.Path)
	inFrozenRepo := a != nil && a.IsFrozen() && r.IsInternal(c.Path)
	return inFrozenRepo || returnsToBase(r.session, c)
}

// HeldBack returns the files of a repository that the session has not changed, and of which its overlay
// has other versions than the real ones. A HEAD that stayed behind the user's is one. They must be dropped
// along with the repository's changes, or that HEAD would name a branch that is gone.
func (s *Survey) HeldBack(repo *Repo) (held []*change.Change) {
	if repo.Partial {
		return nil // The session keeps this repository as it is.
	}
	for _, c := range s.Files.Unchanged {
		if dir, internal := s.Repos.Finder.Owner(c.Path); !internal || dir != repo.Sides.Dir {
			continue
		}
		if c.Head.Kind != tree.File || s.Repos.Rewinds(c) {
			continue
		}
		// A file that cannot be compared is dropped, which loses nothing since it equals its base.
		if same, _ := change.Equal(c.Head, c.Live); !same {
			held = append(held, c)
		}
	}
	return held
}
