package session

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A repo is what a session did to one git directory.
type repo struct {
	gitrepo.Entry
	sides gitrepo.Sides
	// internals are its files that differ from their bases. They are never listed.
	internals []*change.Change
}

// repos are the repositories that a survey finds changed.
type repos struct {
	s          *Session
	finder     *gitrepo.Finder
	head, base tree.Reader
	undo       bool
	list       []*repo
}

func (s *Session) newRepos(head, from tree.Reader) *repos {
	return &repos{s: s, finder: gitrepo.NewFinder(s.w.gitDirs, head, from, tree.Live()), head: head, base: from}
}

// internal reports the paths that gitrepo plans. A repository in a cache is only files.
func (r *repos) internal(p tree.Path) bool {
	_, internal := r.finder.Owner(p)
	return internal && !r.s.places.scratch(p)
}

func (r *repos) sides(dir tree.Path) (gitrepo.Sides, error) {
	scratch := r.s.scratchDir().Join(store.NewID())
	return gitrepo.Sides{
		Dir: dir, Base: r.base, Head: r.head, Live: tree.Live(), Session: r.s.name, Scratch: string(scratch), Undo: r.undo,
	}, os.MkdirAll(string(scratch), 0o700)
}

// review plans each repository that has changed internals.
func (r *repos) review(ctx context.Context, plan *change.Plan) (err error) {
	byDir := map[tree.Path][]*change.Change{}
	for _, c := range plan.Raw {
		dir, _ := r.finder.Owner(c.Path)
		byDir[dir] = append(byDir[dir], c)
	}
	for _, dir := range slices.SortedFunc(maps.Keys(byDir), tree.Path.Compare) {
		one := &repo{internals: byDir[dir]}
		if one.sides, err = r.sides(dir); err != nil {
			return err
		}
		for _, c := range one.internals {
			one.sides.Changed = append(one.sides.Changed, c.Path)
		}
		if one.Entry, err = gitrepo.Review(ctx, one.sides); err != nil {
			return err
		}
		r.list = append(r.list, one)
	}
	return nil
}

// matter reports whether any repository has something to show.
func (r *repos) matter() bool {
	return slices.ContainsFunc(r.list, func(one *repo) bool { return !one.Empty })
}

// needs reports the paths whose base and head must stay as they are for a repository's sake.
func (r *repos) needs(p tree.Path) bool {
	return slices.ContainsFunc(r.list, func(one *repo) bool { return p.In(one.sides.Dir) })
}

// tie makes picks agree with the picked repositories: one that comes or goes whole takes its hooks
// and configuration along, and its place among the directories above it.
func (r *repos) tie(plan *change.Plan, picked map[*repo]bool, picks change.Picks, target func(*change.Change) *tree.Node) {
	for _, one := range r.list {
		dir := one.sides.Dir
		for _, c := range plan.Under(dir) {
			if one.Whole && picked[one] {
				picks[c] = target(c)
			} else if one.Whole {
				delete(picks, c)
			}
		}
		for c := plan.Find(dir.Dir()); c != nil && c.Path != "/"; c = plan.Find(c.Path.Dir()) {
			if picked[one] && target(c).IsDir() && (c.AddsDir() || c.RemovesDir()) {
				picks[c] = target(c)
			} else if !picked[one] && !target(c).IsDir() {
				delete(picks, c)
			}
		}
	}
}

// pinRepositories keeps the bases that give meaning to a touched repository's refs.
func (s *Session) pinRepositories(ctx context.Context, touches []snapshot.Touch, run base.Run) error {
	for _, t := range touches {
		if !t.Head.IsDir() || !strings.HasSuffix(string(t.Path), ".git") && !slices.Contains(s.w.gitDirs, t.Path) || s.places.scratch(t.Path) {
			continue
		}
		companions, err := gitrepo.Companions(tree.Live(), t.Path)
		if err == nil {
			err = s.ledger.Pin(ctx, companions, run)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// planBranch plans the commit of the picked changes to the work tree onto a new branch.
func (s *Session) planBranch(ctx context.Context, v *survey, picks change.Picks, name string) (*repo, error) {
	if len(s.w.gitDirs) == 0 {
		return nil, hint.New(fmt.Sprintf("%s is not a git repository", s.w.root), "commit without --branch")
	}
	dir := s.w.gitDirs[len(s.w.gitDirs)-1]
	one := &repo{}
	var err error
	if i := slices.IndexFunc(v.repos.list, func(r *repo) bool { return r.sides.Dir == dir }); i >= 0 {
		one = v.repos.list[i]
	} else if one.sides, err = v.repos.sides(dir); err != nil {
		return nil, err
	}
	var work []tree.Edit
	for _, c := range v.plan.Changes {
		if picks[c] != nil && c.Path.Below(s.w.root) {
			work = append(work, tree.Edit{Path: c.Path, Old: *c.Base, New: *c.Head})
		}
	}
	one.Entry, err = gitrepo.Branch(ctx, one.sides, s.w.root, name, work, "Uncommitted work of "+text.Command(s.meta.Command))
	for c := range picks {
		if !c.Path.Below(s.w.root) || slices.Contains(one.Skipped, c.Path) {
			delete(picks, c)
		}
	}
	return one, err
}
