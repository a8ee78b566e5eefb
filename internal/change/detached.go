package change

import (
	"context"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// newWithDetached is New for options that have Detached. Such paths are compared as Between does.
func newWithDetached(ctx context.Context, pairs []base.Pair, opts Options) (*Plan, error) {
	var attached, detached []base.Pair
	for _, p := range pairs {
		// The directories stay in the ordinary plan, for the sake of the attached paths below them.
		staysDir := p.Base.IsDir() && p.Head.IsDir()
		if staysDir || !opts.Detached(p.Path) || opts.IsRepoInternal(p.Path) {
			attached = append(attached, p)
		} else if p.Head.Kind != tree.Socket {
			detached = append(detached, p)
		}
	}
	opts.Detached = nil
	plan, err := New(ctx, attached, opts)
	if err != nil {
		return nil, err
	}
	own, err := Between(detached, opts.Scratch)
	if err != nil {
		return nil, err
	}
	for _, p := range detached {
		if c := own.Find(p.Path); c != nil {
			c.detached = true
		} else if !opts.Scratch(p.Path) {
			plan.unchangedDetached = append(plan.unchangedDetached, p)
		}
	}
	// Where both plans have a path, the ordinary one has only added it, from the real files.
	plan.Changes = slices.DeleteFunc(plan.Changes, func(c *Change) bool { return own.Find(c.Path) != nil })
	plan.Changes = append(plan.Changes, own.Changes...)
	slices.SortFunc(plan.Changes, func(a, b *Change) int { return a.Path.Compare(b.Path) })
	return plan, nil
}
