package plan

import (
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// OutdatedByExport returns the sources that must be newer than the picked products, wherever those are imported.
// exported reports the paths whose change the export holds.
func OutdatedByExport(h *head.Head, survey *Survey, picks change.Picks, exported func(tree.Path) bool) ([]tree.Path, error) {
	files := survey.Files
	edits, err := files.Edits(picks)
	if err != nil {
		return nil, err
	}
	withheld := withheldBy(survey, picks)
	// The real files here have these changes already, but those of the importer may not.
	committed := slices.DeleteFunc(slices.Clone(files.Unchanged), func(c *change.Change) bool {
		return !h.Bases.Get(c.Path).Landed || survey.Repos.IsInternal(c.Path)
	})
	for _, c := range slices.Concat(files.NothingToDo, committed) {
		if !c.Scratch && !exported(c.Path) {
			withheld = append(withheld, tree.Edit{Path: c.Path, Old: *c.Live, New: *c.Head})
		}
	}
	return landingOf(h, commitSettings(h), edits, withheld).OutdatedElsewhere(), nil
}
