package session

import (
	"context"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Resolve makes content the session's version of a file, based on the real one as it is now. That
// settles a conflict, or edits a change before it lands.
func (s *Session) Resolve(ctx context.Context, pick Pick, content []byte) error {
	return s.rework(ctx, pick, func(c *change.Change) *tree.Node { return partOf(c.Result, c.Live, content) })
}

// Prefer settles a conflict in favour of the session: its version will replace the real one.
func (s *Session) Prefer(ctx context.Context, pick Pick) error {
	return s.rework(ctx, pick, func(c *change.Change) *tree.Node {
		_, _, head := c.Versions()
		return head
	})
}

func (s *Session) rework(ctx context.Context, pick Pick, head func(*change.Change) *tree.Node) error {
	leave, err := s.enterToChange(ctx)
	if err != nil {
		return err
	}
	defer leave()
	v, err := s.survey(ctx)
	if err != nil {
		return err
	}
	v.plan.MarkInUse()
	c := s.present(v).find(pick.Path)
	if c == nil || c.Fingerprint() != pick.Fingerprint {
		return errStale(pick.Path)
	} else if c.repo != nil {
		return hint.New("a repository cannot replace the real one", "commit with --branch, or discard its entry")
	}
	if err := s.storeDueCheckpoint(ctx); err != nil {
		return err
	}
	amendments, err := s.settlingPartner(c.file)
	if err != nil {
		return err
	}
	a, err := s.putting(c.file.Path, *head(c.file), *c.file.Live)
	amendments = append(amendments, a)
	// A conflict may lie in a directory above, which the user has deleted or replaced.
	for p := c.file.Path.Dir(); err == nil && c.Conflict != "" && p != "/"; p = p.Dir() {
		var live tree.Node
		pair := findPair(v.pairs, p)
		if live, err = tree.Live().Stat(p); err == nil && pair != nil && pair.Head.IsDir() && !pair.Base.SameInode(live.Entry) {
			a, err = s.putting(p, tree.Node{}, live)
			a.Action, a.Record.Listed = rebase, true
			amendments = append(amendments, a)
		}
	}
	if err != nil {
		return err
	}
	return s.amend(ctx, amendments)
}
