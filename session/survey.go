package session

import (
	"context"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A survey is a session's changes at one moment.
type survey struct {
	places *places
	// touched has a list for each area.
	touched [][]snapshot.Touch
	pairs   []base.Pair
	plan    *change.Plan
	repos   *repos
	// againstReal means that the plan is of landing the session's changes on the real files.
	againstReal bool
}

// capture lists what each area has touched, and records the bases of what is new in that.
func (s *Session) capture(ctx context.Context) ([][]snapshot.Touch, error) {
	return s.captureSome(ctx, func(*area) bool { return true })
}

func (s *Session) captureSome(ctx context.Context, wanted func(*area) bool) ([][]snapshot.Touch, error) {
	touched := make([][]snapshot.Touch, len(s.areas))
	for i := range s.areas {
		a := &s.areas[i]
		if !wanted(a) {
			continue
		}
		touches, err := a.Touched(ctx)
		if err != nil {
			return nil, err
		}
		touched[i] = slices.DeleteFunc(touches, func(t snapshot.Touch) bool { return !s.owns(a, t.Path) })
		if a.Base() != nil {
			continue
		}
		run := base.Run{Start: s.meta.Start, Stopped: !s.running, History: s.history, Scratch: s.places.scratch}
		run.ProjectFile = projectFiles(tree.Live(), s.w.root)
		if err := s.ledger.Capture(ctx, touched[i], run); err != nil {
			return nil, err
		}
		if err := s.pinRepositories(ctx, touched[i], run); err != nil {
			return nil, err
		}
		noteNeighbours(s, touched[i])
	}
	return touched, nil
}

func (s *Session) owns(a *area, p tree.Path) bool { return s.areaOf(p) == a && !s.places.excludes(p) }

// pairs returns the base and head of every path that the session may have changed.
func (s *Session) pairs(ctx context.Context) (touched [][]snapshot.Touch, all []base.Pair, err error) {
	if touched, err = s.capture(ctx); err != nil {
		return nil, nil, err
	}
	for i := range s.areas {
		a := &s.areas[i]
		pairs, err := s.ledger.Pairs(ctx, a, touched[i], func(p tree.Path) bool { return s.owns(a, p) })
		if err != nil {
			return nil, nil, err
		}
		if i == 0 {
			all = pairs
		} else {
			all = append(all, pairs...)
			slices.SortFunc(all, comparePairs)
		}
	}
	all, err = s.withoutAgentState(all)
	return touched, all, err
}

func comparePairs(a, b base.Pair) int { return a.Path.Compare(b.Path) }

func findPair(pairs []base.Pair, p tree.Path) *base.Pair {
	if i, ok := slices.BinarySearchFunc(pairs, base.Pair{Path: p}, comparePairs); ok {
		return &pairs[i]
	}
	return nil
}

// survey works out what a commit would do now. The session is entered.
func (s *Session) survey(ctx context.Context) (*survey, error) {
	touched, pairs, err := s.pairs(ctx)
	if err != nil {
		return nil, err
	}
	v, err := s.surveyPairs(ctx, pairs, s.head())
	if err == nil {
		v.touched = touched
	}
	return v, err
}

func (s *Session) surveyPairs(ctx context.Context, pairs []base.Pair, head tree.Reader) (v *survey, err error) {
	v = &survey{places: s.places, pairs: pairs, againstReal: true, repos: s.newRepos(head, s.baseOf(pairs))}
	v.plan, err = change.New(ctx, pairs, planOptions(ctx, v.repos))
	if err != nil {
		return nil, err
	}
	v.plan.Workspace = s.w.root
	return v, v.repos.review(ctx, v)
}

// matters reports whether anything has changed but caches, and the directories made to hold them.
func (v *survey) matters() bool {
	return v.repos.matter() || slices.ContainsFunc(v.plan.Changes, func(c *change.Change) bool {
		_, cache := v.places.scratchDir(c.Path)
		return !cache && !c.Implied
	})
}

// router reads each path from the tree that pick gives for it.
type router func(p tree.Path) tree.Reader

func (r router) Stat(p tree.Path) (tree.Node, error) { return r(p).Stat(p) }
func (r router) List(p tree.Path) ([]string, error)  { return r(p).List(p) }

// across joins one tree of each area, with the real files where an area has none.
func (s *Session) across(of func(area) tree.Reader) tree.Reader {
	areas := s.areas
	readers := make([]tree.Reader, len(areas))
	for i, a := range areas {
		readers[i] = of(a)
	}
	live := tree.Live()
	return router(func(p tree.Path) tree.Reader {
		if i := slices.IndexFunc(areas, func(a area) bool { return p.In(a.Root) }); i >= 0 && readers[i] != nil {
			return readers[i]
		}
		return live
	})
}

// head is the machine as the session sees it.
func (s *Session) head() tree.Reader { return s.across(area.Head) }

// frozen is the machine as the session found it, as far as its back ends keep that.
func (s *Session) frozen() tree.Reader { return s.across(area.Base) }

// baseOf is the machine with the base of each pair, and of each pinned path, in place.
func (s *Session) baseOf(pairs []base.Pair) tree.Reader {
	return &patched{under: s.frozen(), fill: func(put func(tree.Path, *tree.Node)) {
		for _, p := range s.ledger.Paths() {
			if findPair(pairs, p) == nil {
				// With no head to go by, the first version is the one that the session started from.
				if r := s.ledger.Get(p); len(r.Versions) > 0 {
					n := s.blobs.Node(r.Versions[0])
					put(p, &n)
				} else {
					put(p, base.Nothing)
				}
			}
		}
		for _, p := range pairs {
			put(p.Path, p.Base)
		}
	}}
}
