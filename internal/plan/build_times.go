package plan

import (
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/mtime"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// CommitEdits returns the edits of a commit, and the real files to touch after it, with the times
// that make the next build right.
func CommitEdits(h *head.Head, d *Decision) ([]tree.Edit, []mtime.Touch, error) {
	return TimedEdits(h, d, mtime.Landing{Since: h.Meta().Created, Frozen: h.Areas[0].IsFrozen()})
}

// TimedEdits is CommitEdits with the landing's settings given, as an undo needs.
func TimedEdits(h *head.Head, d *Decision, landing mtime.Landing) (edits []tree.Edit, touches []mtime.Touch, err error) {
	plan := d.Survey.Files
	if edits, err = plan.Edits(d.Land); err != nil || len(edits) == 0 {
		return nil, nil, err
	}
	landing.Edits, landing.Withheld = edits, plan.Withheld(d.Land)
	landing.Roles, landing.Excluded = mtime.NewRoles(h.View(), h.Workspace.Root), h.Places.Excludes
	landing.Began = h.Meta().Created
	landing.Original = func(p tree.Path) tree.Entry {
		n, _ := originalOf(h, p)
		return n.Entry
	}
	return edits, landing.Retime(), nil
}
