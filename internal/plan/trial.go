package plan

import (
	"context"

	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// CreateTrial makes a throwaway session in which the workspace looks as it would after a decision was carried out.
func CreateTrial(ctx context.Context, h *head.Head, d *Decision) (*head.Handle, error) {
	edits, touches, err := CommitEdits(ctx, h, d)
	if err != nil {
		return nil, err
	}
	// Writing a file anew gives it the time that touching it would.
	for _, t := range touches {
		if n, err := tree.Live().Stat(t.Path); err == nil {
			edits = append(edits, tree.Edit{Path: t.Path, Old: n, New: n})
		}
	}
	for _, repo := range d.LandRepos {
		edits = append(edits, repo.Edits...)
	}
	return h.CreateLike(ctx, head.Throwaway, func(trial *head.Head) error {
		var amendments []head.Amendment
		for _, e := range edits {
			a, err := trial.PutAmendment(e.Path, e.New, e.Old)
			if err != nil {
				return err
			}
			amendments = append(amendments, a)
		}
		return trial.Amend(ctx, amendments)
	})
}
