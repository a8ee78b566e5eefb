package session

import (
	"context"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/change"
)

// A Clash says that committing either of two sessions would give the other a conflict.
type Clash struct {
	// Session is the other one, in the same workspace.
	Session string
	// Paths are where, sorted, and written as in Change.
	Paths []string
}

// findClashes sets the Clashes of one workspace's sessions. It reads the files that two of them have both changed,
// and takes no lock. Commits and refs are not compared.
func findClashes(ctx context.Context, all []description) {
	var readable []*description
	for i := range all {
		if d := &all[i]; d.footprint != nil {
			d.Clashes, readable = []Clash{}, append(readable, d)
		}
	}
	for i, later := range readable {
		for _, earlier := range readable[:i] {
			if ctx.Err() != nil {
				return
			}
			var paths []string
			for _, p := range earlier.footprint.Clashes(later.footprint) {
				paths = append(paths, earlier.handle.Workspace.DisplayPath(p))
			}
			if len(paths) > 0 {
				earlier.Clashes = append(earlier.Clashes, Clash{later.Name, paths})
				later.Clashes = append(later.Clashes, Clash{earlier.Name, paths})
			}
		}
	}
}

func footprintOf(r *Review) *change.Footprint {
	shape := change.Shape{Renames: map[*change.Change]*change.Change{}, Noise: map[*change.Change]bool{}}
	for _, c := range r.Changes {
		if c.from != nil {
			shape.Renames[c.file] = c.from
		}
		if c.Fold != "" {
			shape.Noise[c.file] = true
		}
		if c.MovedFrom != "" && r.removesDir(c.MovedFrom) {
			shape.MovedDirs = append(shape.MovedDirs, r.workspace.AbsPath(c.MovedFrom))
		}
	}
	shape.MovedDirs = slices.Compact(shape.MovedDirs)
	return r.survey.Files.Footprint(shape)
}

func (r *Review) removesDir(path string) bool {
	dir := r.survey.Files.Find(r.workspace.AbsPath(path))
	return dir != nil && dir.RemovesDir()
}
