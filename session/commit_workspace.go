package session

import (
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// narrowToWorkspace leaves chosen only what a commit with WorkspaceOnly lands.
func narrowToWorkspace(r *Review, chosen *plan.Chosen, opts CommitOptions) error {
	if opts.Branch != "" || opts.At != "" {
		return hint.New("--workspace-only does not go with --branch or --at", "commit without it, and then discard the rest")
	}
	named := slices.Clone(opts.Paths)
	for _, hunk := range opts.Hunks {
		named = append(named, hunk.Path)
	}
	for _, path := range named {
		if r.survey.IsOutside(r.workspace.AbsPath(path)) {
			return hint.New(text.Quote(path)+" is outside the workspace, so --workspace-only would discard it", "commit that path first, by itself")
		}
	}
	return plan.UnchooseOutside(r.survey, chosen)
}

// Outside counts the changes that a commit with WorkspaceOnly discards.
func (r *Review) Outside() (count int) {
	for _, c := range r.Changes {
		if c.Outside {
			count++
		}
	}
	return count
}
