package runner

import (
	"context"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// hideFromGit keeps git in the session from taking the empty stand-ins of hidden files for their content:
// tracked ones are marked in the session's index, and the rest are ignored.
func hideFromGit(ctx context.Context, h *head.Head, spec *sandbox.Spec) error {
	names := h.HiddenFromGit(spec.Hide)
	if len(names) == 0 {
		return nil
	}
	view, exclude := h.View(), h.Workspace.GitDirs[len(h.Workspace.GitDirs)-1].Join("info/exclude")
	if n, err := view.Stat(exclude); err != nil {
		return err
	} else if n.Kind == tree.File {
		own, _ := change.Text(&n)
		spec.Replace = withEntry(spec.Replace, string(exclude), string(own)+"\n"+gitrepo.Excludes(names))
	}
	p := h.Workspace.GitDirs[0].Join("index")
	index, err := view.Stat(p)
	if err != nil || h.AreaOf(p) == nil {
		return err
	}
	markedIndex, marked, err := h.MarkHiddenInIndex(p, index)
	if !marked {
		return err
	}
	live, err := tree.Live().Stat(p)
	if err != nil {
		return err
	}
	if h.AreaOf(p).IsFrozen() || !index.Unmodified(live.Entry) {
		return h.AreaOf(p).Put(p, markedIndex)
	}
	// The run has not begun, so nothing else would note which version this started from.
	a, err := h.PutAmendment(p, markedIndex, index)
	if err != nil {
		return err
	}
	return h.Amend(ctx, []head.Amendment{a})
}
