package oplog

import (
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// dataDirsChangedAgain returns the data directories from which the entry dropped changes, and which the session has
// changed since. To put the dropped files back among the newer ones would corrupt the database, so an undo can only
// leave them out. pairs returns the session's pairs.
func (u *Undoer) dataDirsChangedAgain(pairs func() ([]base.Pair, error), changedSince func(tree.Path) (bool, error)) (again []change.DataDir, err error) {
	priors := u.record.Priors
	finder := change.DataDirFinder{Versions: func(p tree.Path) []*tree.Node {
		if i := slices.IndexFunc(priors, func(was prior) bool { return was.Base.Path == p }); i >= 0 {
			return []*tree.Node{{Entry: priors[i].Head.Entry}}
		}
		return nil
	}}
	for i, was := range priors {
		if u.record.Amendments[i].Action != head.SetBase {
			finder.Visit(was.Base.Path)
		}
	}
	for _, dir := range finder.Found {
		now, err := pairs()
		if err != nil {
			return nil, err
		}
		for _, pair := range now {
			if !dir.Holds(pair.Path) {
				continue
			}
			if changed, err := changedSince(pair.Path); err != nil {
				return nil, err
			} else if changed {
				again = append(again, dir)
				break
			}
		}
	}
	if len(again) > 0 && u.choice != plan.SkipConflicts && u.choice != plan.KeepReal {
		conflict := plan.NewConflictError(u.Session.Workspace.DisplayPath(again[0].Path()), "the session has changed this database again since")
		return nil, hint.With(conflict, "--on-conflict skip keeps the session's newer version; for the older one, discard the directory first")
	}
	return again, nil
}
