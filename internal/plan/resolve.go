package plan

import (
	"context"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// ReplaceVersion makes version the session's own for a change, based on the real file as it is now.
func ReplaceVersion(ctx context.Context, h *head.Head, survey *Survey, c *change.Change, version tree.Node) error {
	if dir, ok := survey.Files.DataDirOf(c.Path); ok && c.Conflict != "" {
		return hint.New("the database in "+text.Quote(h.Workspace.DisplayPath(dir.Path()))+" cannot be resolved file by file",
			"discard it to keep yours, or commit it with --on-conflict session")
	}
	if err := h.StoreDueCheckpoint(ctx); err != nil {
		return err
	}
	amendments, err := partnerAmendments(h, c)
	if err != nil {
		return err
	}
	a, err := h.PutAmendment(c.Path, version, *c.Live)
	amendments = append(amendments, a)
	// A conflict may lie in a directory above, which the user has deleted or replaced.
	for p := c.Path.Dir(); err == nil && c.Conflict != "" && p != "/"; p = p.Dir() {
		var live tree.Node
		pair := head.FindPair(survey.Pairs, p)
		hasOwnDir := pair != nil && pair.Head.IsDir()
		if live, err = tree.Live().Stat(p); err == nil && hasOwnDir && !pair.Base.SameInode(live.Entry) {
			a, err = h.PutAmendment(p, tree.Node{}, live)
			a.Action, a.Record.Listed = head.SetBase, true
			amendments = append(amendments, a)
		}
	}
	if err != nil {
		return err
	}
	return h.Amend(ctx, amendments)
}
