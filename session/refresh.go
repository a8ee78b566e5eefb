package session

import (
	"context"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Refreshed says what Refresh did.
type Refreshed struct {
	// Paths counts those at which the session has taken in the user's version.
	Paths int
	// Conflicts were left alone.
	Conflicts []Conflict
}

// Refresh brings the user's later edits into the session, running or not: into files that the
// session has changed too, and into a frozen snapshot.
func (s *Session) Refresh(ctx context.Context) (r Refreshed, err error) {
	leave, err := s.enter(ctx)
	if err != nil {
		return r, err
	}
	defer leave()
	if err := s.hold(ctx); err != nil {
		return r, err
	}
	follower := s.newHeadFollower(ctx)
	if r, err = s.refreshFiles(ctx); err != nil {
		return r, err
	}
	if follower != nil {
		follower.refreshed = true
	}
	if _, err := follower.follow(ctx); err != nil || s.client == nil {
		return r, err
	}
	return r, s.client.Refresh()
}

func (s *Session) refreshFiles(ctx context.Context) (r Refreshed, err error) {
	v, err := s.survey(ctx)
	if err == nil {
		v, err = s.catchUp(ctx, v, true)
	}
	if err != nil {
		return r, err
	}
	amendments, err := s.mergeIntoHead(v.plan.Changes)
	if err != nil {
		return r, err
	}
	s.keepEarlierBases(amendments)
	// Where the session has its own change, a directory must stay for it.
	held := map[tree.Path]bool{}
	for _, c := range slices.Concat(v.plan.Changes, v.plan.Raw) {
		if c.Vacated() && mergesCleanly(c) {
			continue
		}
		for p := c.Path; !held[p]; p = p.Dir() {
			held[p] = true
		}
	}
	for _, c := range v.plan.Changes {
		held[change.Database(c)] = true
		if c.Conflict != "" && !c.Implied {
			r.Conflicts = append(r.Conflicts, Conflict{s.w.show(c.Path), c.Conflict})
		}
	}
	takeIn := func(p tree.Path, head, live *tree.Node) error {
		same, err := change.Equal(head, live)
		free := !held[p] || head.IsDir() && live.IsDir()
		if parent := v.plan.Find(p.Dir()); !same && free && !v.repos.needs(p) && (parent == nil || parent.Head.IsDir()) {
			amendments = append(amendments, following(follow, p))
		}
		return err
	}
	for _, c := range slices.Concat(v.plan.Idle, v.plan.Moot) {
		if err := takeIn(c.Path, c.Head, c.Live); err != nil {
			return r, err
		}
	}
	if a := s.areas[0]; a.Base() != nil {
		if err := s.walkStale(ctx, v, a.Base(), a.Root, takeIn); err != nil {
			return r, err
		}
	}
	// On overlay the real files show by themselves, except below what the session has replaced.
	var cover tree.Path
	for _, p := range v.pairs {
		if !p.Covers || cover != "" && p.Path.In(cover) || s.areaOf(p.Path).Base() != nil {
			continue
		}
		if cover = p.Path; p.Head.IsDir() || v.plan.Find(cover) == nil && !held[cover] {
			if err := s.walkStale(ctx, v, emptyTree{}, cover, takeIn); err != nil {
				return r, err
			}
		}
	}
	if r.Paths = len(amendments); r.Paths > 0 {
		if err := s.storeDueCheckpoint(ctx); err != nil {
			return r, err
		}
		defer s.w.startJanitor(s)
	}
	return r, s.amend(ctx, amendments)
}

// mergeIntoHead returns the amendments that bring the user's edits into those of changes that merge
// cleanly. The session then has both sides' edits, based on the real files as they are now. Either end
// of a merged rename stands for both.
func (s *Session) mergeIntoHead(changes []*change.Change) (amendments []amendment, err error) {
	done := map[*change.Change]bool{}
	for _, c := range changes {
		unmerged := c.Result == c.Head && c.Move == nil
		if done[c] || unmerged || !mergesCleanly(c) {
			continue
		}
		for _, end := range withPartner(c) {
			a, err := s.takingIn(end)
			if err != nil {
				return nil, err
			}
			amendments, done[end] = append(amendments, a), true
		}
	}
	return amendments, nil
}

type emptyTree struct{}

func (emptyTree) Stat(tree.Path) (tree.Node, error) { return tree.Node{}, nil }
func (emptyTree) List(tree.Path) ([]string, error)  { return nil, nil }

// walkStale visits the paths below dir that a frozen session has not touched, and whose real version
// may have changed since it was frozen.
func (s *Session) walkStale(ctx context.Context, v *survey, frozen tree.Reader, dir tree.Path, visit func(p tree.Path, head, live *tree.Node) error) error {
	names, err := tree.Live().List(dir)
	if err != nil {
		return err
	}
	more, err := frozen.List(dir)
	if err != nil {
		return err
	}
	names = append(names, more...)
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		p := dir.Join(name)
		if err := context.Cause(ctx); err != nil {
			return err
		} else if s.places.excludes(p) {
			continue
		}
		live, err := tree.Live().Stat(p)
		if err != nil {
			return err
		}
		pair := findPair(v.pairs, p)
		if pair == nil {
			was, err := frozen.Stat(p)
			pair = &base.Pair{Head: &live}
			if err == nil && !was.Unmodified(live.Entry) && (was.Ino != 0 || was.Mtime != live.Mtime || live.Ctime >= s.meta.Created) {
				err = visit(p, &was, &live)
			}
			if err != nil {
				return err
			}
		}
		if live.IsDir() && (pair.Head.IsDir() || v.plan.Find(p) == nil) {
			if err := s.walkStale(ctx, v, frozen, p, visit); err != nil {
				return err
			}
		}
	}
	return nil
}
