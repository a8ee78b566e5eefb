package commit

import (
	"context"
	"maps"
	"slices"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// alreadyDeleted reports whether next, a new version of p, is a deletion that somebody else has done.
func alreadyDeleted(p tree.Path, next tree.Entry) bool {
	if next.Exists() {
		return false
	}
	now, err := tree.Live().Stat(p)
	return err == nil && !now.Exists()
}

// isToBeKept reports whether an edit deletes a file that the job keeps. It keeps none in the leaving directories.
func isToBeKept(e *tree.Edit, leaving []tree.Path) bool {
	return e.Old.Kind == tree.File && !e.New.Exists() && !slices.ContainsFunc(leaving, e.Path.In)
}

// findVanished fills in which of the files that the job deleted were gone before it could keep them.
func (r *Receipt) findVanished(ctx context.Context, job Job) error {
	edits, leaving := job.Edits, slices.Collect(maps.Keys(job.MoveTo))
	gone := make([]bool, len(edits))
	err := tree.Spread(ctx, len(edits), func(from, to int) error {
		backups := tree.Live().Cursor()
		defer backups.Close()
		for i := from; i < to; i++ {
			if e := &edits[i]; isToBeKept(e, leaving) {
				var kept tree.Entry
				dir, name, err := backups.Parent(r.Old(e.Path))
				if err == nil {
					kept, err = dir.Lstat(name)
				}
				notKeptWhole := !kept.Exists() || kept.Size < e.Old.Size
				gone[i] = tree.Missing(err) || err == nil && notKeptWhole
			}
		}
		return nil
	})
	r.Vanished = map[tree.Path]bool{}
	for i := range gone {
		if gone[i] {
			r.Vanished[edits[i].Path] = true
		}
	}
	return err
}
