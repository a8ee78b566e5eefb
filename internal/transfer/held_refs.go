package transfer

import (
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
)

// takeOutHeldRefs leaves out the tracking refs that held pushes have moved. If they landed, git would take the commits
// for pushed.
func takeOutHeldRefs(x Export, all entrySet, repo *plan.Repo) error {
	dir := repo.Sides.Dir
	if len(repo.Sides.HeldRefs) == 0 {
		return nil
	} else if packed := all[dir.Join("packed-refs")]; packed != nil && packed.Head.Exists() {
		return hint.New("the session has packed refs that held pushes have moved, so a bundle cannot leave them out",
			"commit the session, or leave the repository out with --exclude")
	}
	for _, ref := range repo.Sides.HeldRefs {
		delete(all, dir.Join(ref))
		delete(all, dir.Join("logs/"+ref))
	}
	if head.OutboxOf(x.Head.Handle).HoldsAny() {
		x.Head.Workspace.Notify("a bundle has the commits of held pushes, and not the pushes")
	}
	return nil
}
