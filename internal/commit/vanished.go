package commit

import (
	"context"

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

// findVanished fills in which of the files that the job deleted were gone before it could keep them.
func (r *Receipt) findVanished(ctx context.Context, edits []tree.Edit) error {
	gone := make([]bool, len(edits))
	err := tree.Spread(ctx, len(edits), func(from, to int) error {
		backups := tree.Live().Cursor()
		defer backups.Close()
		for i := from; i < to; i++ {
			if e := &edits[i]; e.Old.Kind == tree.File && !e.New.Exists() {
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
