package session

import (
	"context"
	"fmt"
	"maps"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// decideWithoutDiscarded is decide, with the git commits that land as opts.KeepCommits asks. It also finds
// what those hold of the changes that stay pending.
func decideWithoutDiscarded(ctx context.Context, h *head.Head, r *Review, chosen *plan.Chosen, opts CommitOptions) (d reviewedDecision, err error) {
	d.review = r
	if opts.KeepCommits {
		err = r.survey.KeepCommits(ctx)
	} else if opts.Squash {
		err = r.survey.AllowInexactCleaning(ctx)
	}
	if err != nil {
		return d, err
	}
	repos := maps.Clone(chosen.Repos)
	if d.Decision, err = decide(ctx, h, r.survey, chosen, opts); err != nil {
		return d, err
	}
	if !opts.KeepCommits {
		again, err := d.RejectDropped(ctx)
		if again && err == nil {
			chosen.Repos = repos
			d.Decision, err = decide(ctx, h, r.survey, chosen, opts)
		}
		if err != nil {
			return d, err
		}
	}
	for _, c := range r.Changes {
		if c.repo != nil {
			c.Conflict = c.repo.Conflict
		}
	}
	if opts.Squash {
		return d, nil // Its commit has only what is picked.
	}
	unpicked, err := d.Unpicked(ctx, func(c *change.Change) bool {
		// Nothing lands at the old name of a file that the user has renamed, so its new name decides.
		if c.Vacated() && d.Land[c.Partner()] != nil {
			return d.Parts[c.Partner()] == nil
		}
		return d.Land[c] != nil || d.ToBranch && chosen.Whole[c]
	})
	for _, p := range unpicked {
		d.unpicked = append(d.unpicked, h.Workspace.DisplayPath(p))
	}
	return d, err
}

// unpickedWarning says that commits hold changes to paths which stay pending.
func unpickedWarning(paths []string) string {
	return fmt.Sprintf("the git commits hold unpicked changes to %s; only what you discard first is taken out of them", text.QuoteSome(paths))
}
