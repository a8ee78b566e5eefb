package change

import (
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Footprint is what a commit of one plan does to the real files, arranged for comparing it with another's.
// It leaves out what never conflicts, and what is a conflict already.
type Footprint struct {
	// bySource has each effect under the real path that it starts from, and byTarget under the one that it writes.
	bySource, byTarget map[tree.Path]effect
	// sources is in the plan's order, but with noise last.
	sources   []tree.Path
	movedDirs []tree.Path
}

// An effect takes the real version at one path to a result, at the same path or, for a rename, at another.
type effect struct {
	source, target tree.Path
	live, result   *tree.Node
}

// A Shape is what a review has found out about a plan.
type Shape struct {
	// Renames maps the change at each rename's new path to the change at its old one.
	Renames map[*Change]*Change
	// MovedDirs are the directories that go because they were renamed. What others add there follows them.
	MovedDirs []tree.Path
	// Noise has the changes in places such as node_modules.
	Noise map[*Change]bool
}

// Footprint returns the plan's footprint.
func (p *Plan) Footprint(shape Shape) *Footprint {
	f := &Footprint{bySource: map[tree.Path]effect{}, byTarget: map[tree.Path]effect{}, movedDirs: shape.MovedDirs}
	renamed := map[*Change]bool{}
	for _, from := range shape.Renames {
		renamed[from] = true
	}
	var noise []tree.Path
	for _, c := range p.Changes {
		if c.YieldsToReal() || c.Conflict != "" || renamed[c] {
			continue
		}
		e := effect{c.Path, c.Path, c.Live, c.Result}
		if from := shape.Renames[c]; from != nil {
			e.source, e.live = from.Path, from.Live
		}
		f.bySource[e.source], f.byTarget[e.target] = e, e
		if shape.Noise[c] {
			noise = append(noise, e.source)
		} else {
			f.sources = append(f.sources, e.source)
		}
	}
	f.sources = append(f.sources, noise...)
	return f
}

// These bound what Clashes reads, since two sessions that installed or built the same things share tens of thousands
// of paths. Past them, two files clash if their sizes differ.
const (
	maxClashFiles = 500
	maxClashBytes = 16 << 20
)

// Clashes returns the paths, sorted, at which landing either footprint would give the other a conflict.
func (f *Footprint) Clashes(other *Footprint) []tree.Path {
	paths := slices.Concat(f.blockedBy(other), other.blockedBy(f))
	filesLeft, bytesLeft := maxClashFiles, int64(maxClashBytes)
	clash := func(ours, theirs effect) bool {
		if ours.result.Kind != tree.File || theirs.result.Kind != tree.File {
			return ours.clashesWith(theirs)
		}
		size := max(ours.result.Size, theirs.result.Size)
		if filesLeft == 0 || size > bytesLeft {
			return ours.result.Size != theirs.result.Size
		}
		filesLeft, bytesLeft = filesLeft-1, bytesLeft-size
		return ours.clashesWith(theirs)
	}
	for _, source := range f.sources {
		ours := f.bySource[source]
		theirs, shared := other.bySource[source]
		if !shared {
			// Two different files that end up at one path merge as two that were both added there.
			theirs, shared = other.byTarget[ours.target]
			ours.source, theirs.source, ours.live = ours.target, ours.target, base.Nothing
		}
		if shared && clash(ours, theirs) {
			paths = append(paths, ours.source)
		}
	}
	slices.SortFunc(paths, tree.Path.Compare)
	return slices.Compact(paths)
}

// clashesWith merges two effects on one real version, as a commit of the second would after one of the first.
// A file that a running command has replaced meanwhile cannot be read, and counts as a clash.
func (e effect) clashesWith(other effect) bool {
	bothRenamed := e.target != e.source && other.target != other.source
	if bothRenamed && e.target != other.target {
		return true
	}
	bothMadeDir := e.result.IsDir() && other.result.IsDir() && !e.live.IsDir()
	if same, _ := Equal(e.result, other.result); same || bothMadeDir {
		return false
	}
	c := Change{Path: e.source, Base: e.live, Live: e.result, Head: other.result}
	return c.merge(base.Pair{}, Options{}) != nil || c.Conflict != ""
}

// blockedBy returns the new paths of f whose directory the other footprint removes.
func (f *Footprint) blockedBy(other *Footprint) (paths []tree.Path) {
	for _, e := range f.byTarget {
		isNew := e.result.Exists() && (!e.live.Exists() || e.source != e.target)
		dir, changed := other.bySource[e.target.Dir()]
		if !isNew || !changed {
			continue
		}
		removed := dir.live.IsDir() && !dir.result.IsDir()
		if removed && !slices.ContainsFunc(other.movedDirs, dir.source.In) {
			paths = append(paths, e.target)
		}
	}
	return paths
}
