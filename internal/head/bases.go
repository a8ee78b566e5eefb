package head

import (
	"context"
	"slices"
	"sync"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/outline"
	"github.com/wouldbe-cli/wouldbe/overlay"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// RecordBases returns the paths that each area has touched, and records the base of each that has none yet.
func (h *Head) RecordBases(ctx context.Context) ([][]snapshot.Touch, error) {
	var reading sync.WaitGroup
	reading.Go(h.Bases.ReadAhead)
	listing := recallListing(h)
	touched, err := listTouched(ctx, h, EveryArea, listing.Shortcut)
	if reading.Wait(); err != nil {
		return nil, err
	}
	if wasListed := len(listing.Dirs) > 0; wasListed {
		// The neighbours were noted when the listing was made. If that was cut short, a decision notes them.
		if err := captureBases(ctx, h, touched); err != nil {
			return nil, err
		}
		return touched, noteCheckouts(ctx, h, touched, nil)
	}
	if h.onlyLooks {
		rememberListing(h, touched)
	}
	return recordBasesOf(ctx, h, touched, nil)
}

// listTouched returns what each wanted area lists, which may include paths that are not its own.
func listTouched(ctx context.Context, h *Head, wanted func(*Area) bool, shortcut overlay.Shortcut) (touched [][]snapshot.Touch, err error) {
	touched = make([][]snapshot.Touch, len(h.Areas))
	for i := range h.Areas {
		a := &h.Areas[i]
		if !wanted(a) {
			continue
		}
		if layered, isLayered := a.Area.(snapshot.Layered); isLayered {
			touched[i], err = layered.TouchedWith(ctx, shortcut)
		} else {
			touched[i], err = a.Touched(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	return touched, nil
}

// captureBases reduces what listTouched has found to each area's own paths, and records their bases.
func captureBases(ctx context.Context, h *Head, touched [][]snapshot.Touch) error {
	for i := range h.Areas {
		a := &h.Areas[i]
		touched[i] = slices.DeleteFunc(touched[i], func(t snapshot.Touch) bool { return !h.owns(a, t.Path) })
		if a.IsFrozen() {
			continue
		}
		run := base.Run{Start: h.meta.Start, Stopped: !h.Running, History: h.WatchLog, Scratch: h.Places.Scratch}
		run.Owns = func(p tree.Path) bool { return h.owns(a, p) }
		run.ProjectFile = ProjectFiles(tree.Live(), h.Workspace.Root)
		if err := h.Bases.Capture(ctx, touched[i], run); err != nil {
			return err
		}
		if err := pinRepositories(ctx, h, touched[i], run); err != nil {
			return err
		}
	}
	return nil
}

// recordBasesOf is captureBases, and also notes the neighbours and the checkouts of the paths.
func recordBasesOf(ctx context.Context, h *Head, touched [][]snapshot.Touch, unlisted outline.Prints) ([][]snapshot.Touch, error) {
	if err := captureBases(ctx, h, touched); err != nil {
		return nil, err
	}
	var noting sync.WaitGroup
	defer noting.Wait()
	noting.Go(func() {
		for i := range h.Areas {
			if !h.Areas[i].IsFrozen() {
				noteNeighbours(h, touched[i])
			}
		}
	})
	return touched, noteCheckouts(ctx, h, touched, unlisted)
}

// owns reports whether a change at p counts as one of this area's.
func (h *Head) owns(a *Area, p tree.Path) bool { return h.AreaOf(p) == a && !h.Places.Excludes(p) }

// Pairs returns the base and head of every path that the session may have changed.
func (h *Head) Pairs(ctx context.Context) (touched [][]snapshot.Touch, all []base.Pair, err error) {
	if touched, err = h.RecordBases(ctx); err != nil {
		return nil, nil, err
	}
	all, err = pairsOf(ctx, h, touched, nil)
	return touched, all, err
}

func pairsOf(ctx context.Context, h *Head, touched [][]snapshot.Touch, unlisted outline.Prints) (all []base.Pair, err error) {
	for i := range h.Areas {
		a := &h.Areas[i]
		pairs, err := h.Bases.Pairs(ctx, a, touched[i], unlisted, func(p tree.Path) bool { return h.owns(a, p) })
		if err != nil {
			return nil, err
		}
		if i == 0 {
			all = pairs
		} else {
			all = append(all, pairs...)
			slices.SortFunc(all, ComparePairs)
		}
	}
	return withoutAgentState(h, all)
}

// ComparePairs orders pairs by path.
func ComparePairs(a, b base.Pair) int { return a.Path.Compare(b.Path) }

// FindPair returns the pair for p among sorted pairs, or nil.
func FindPair(pairs []base.Pair, p tree.Path) *base.Pair {
	if i, ok := slices.BinarySearchFunc(pairs, base.Pair{Path: p}, ComparePairs); ok {
		return &pairs[i]
	}
	return nil
}

// withoutAgentState takes an agent's own state out of the pairs. In a file that the agent shares key by key, only
// the keys under review stay changed. A new directory that only leads to the agent's private files is left out.
func withoutAgentState(h *Head, pairs []base.Pair) ([]base.Pair, error) {
	state := h.meta.Policy.State
	for _, f := range state.Files {
		if p := FindPair(pairs, f.Path); p != nil {
			edit, keyed, err := h.Sharer().Pending(f.Path, h.View())
			if err != nil {
				return nil, err
			} else if keyed {
				*p = base.Pair{Path: f.Path, Base: &edit.Old, Head: &edit.New, Covers: p.Covers}
			}
		}
	}
	for _, b := range state.Bookkeeping {
		if p := FindPair(pairs, b.Path); p != nil && !p.Unknown && b.IsAllThatDiffers(*p.Base, *p.Head) {
			p.Base, p.Same = p.Head, true
		}
	}
	if len(state.Private) == 0 {
		return pairs, nil
	}
	from := len(pairs)
	for _, p := range slices.Backward(pairs) {
		empty := from == len(pairs) || !pairs[from].Path.In(p.Path)
		newEmptyDir := empty && p.Head.IsDir() && !p.Base.Exists()
		if !newEmptyDir || !state.LeadsToPrivate(p.Path) {
			from--
			pairs[from] = p
		}
	}
	return pairs[from:], nil
}
