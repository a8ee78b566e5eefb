package session

import (
	"context"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/oplog"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Resolve makes content the session's version of a file, based on the real one as it is now. That
// settles a conflict, or edits a change before it lands.
func (s *Session) Resolve(ctx context.Context, pick Pick, content []byte) error {
	return s.replaceVersion(ctx, pick, func(c *change.Change) *tree.Node { return plan.PartOf(c.Result, c.Live, content) })
}

// Prefer settles a conflict in favour of the session: its version will replace the real one.
func (s *Session) Prefer(ctx context.Context, pick Pick) error {
	return s.replaceVersion(ctx, pick, func(c *change.Change) *tree.Node {
		_, _, head := c.Versions()
		return head
	})
}

func (s *Session) replaceVersion(ctx context.Context, pick Pick, version func(*change.Change) *tree.Node) error {
	h, unlock, err := oplog.LockForWrite(ctx, s.handle)
	if err != nil {
		return err
	}
	defer unlock()
	r, err := reviewAt(ctx, h, "")
	if err != nil {
		return err
	}
	c := r.find(pick.Path)
	if c == nil || c.Fingerprint() != pick.Fingerprint {
		return errStale(pick.Path)
	} else if c.repo != nil {
		return hint.New("a repository cannot replace the real one", "commit with --branch, or discard its entry")
	}
	return plan.ReplaceVersion(ctx, h, r.survey, c.file, *version(c.file))
}
