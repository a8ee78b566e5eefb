package plan

import (
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/head"
)

// withPartner returns a change and, if it is one end of a merged rename, the other end.
func withPartner(c *change.Change) []*change.Change {
	if other := c.Partner(); other != nil {
		return []*change.Change{c, other}
	}
	return []*change.Change{c}
}

func mergesCleanly(c *change.Change) bool {
	return !slices.ContainsFunc(withPartner(c), func(end *change.Change) bool { return end.Conflict != "" })
}

// takeInAmendment returns the amendment that makes a change's result the head, based on the real version.
func takeInAmendment(h *head.Head, c *change.Change) (head.Amendment, error) {
	if c.Vacated() {
		return head.FollowAmendment(head.FollowReal, c.Path), nil
	}
	a, err := h.PutAmendment(c.Path, *c.Result, *c.Live)
	if !c.Result.Exists() && !c.Head.Exists() {
		a.Action = head.SetBase
		if c.Move != nil && c == c.Move.From {
			a.Record.MergedInto = c.Move.To.Path
		}
	}
	return a, err
}

// partnerAmendments is for a change that is about to get a new head and base. If the change is the new path of a
// merged rename, it returns the amendment that brings the old path up to date too.
func partnerAmendments(h *head.Head, c *change.Change) ([]head.Amendment, error) {
	if c.Move == nil || c != c.Move.To {
		return nil, nil
	}
	a, err := takeInAmendment(h, c.Move.From)
	return []head.Amendment{a}, err
}
