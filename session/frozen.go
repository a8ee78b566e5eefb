package session

import (
	"context"
	"fmt"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/snapshot"
)

// NeedsBranch returns the error that a full commit without CommitOptions.Branch would give because the
// session started from a revision and the user is elsewhere, or nil.
func (s *Session) NeedsBranch(ctx context.Context) error {
	if m, err := s.handle.ReadMeta(); err != nil || m.From == "" {
		return nil // damage is for the commit to report
	}
	h, err := s.lock(ctx)
	if err != nil {
		return err
	}
	defer h.Unlock()
	r, err := reviewAt(ctx, h, "")
	if err != nil {
		return err
	}
	chosen, err := r.choose(Selection{})
	if err != nil {
		return err
	}
	return plan.CheckOnSessionsBranch(ctx, h, chosen)
}

// StartedAs returns an error if the session contradicts the Frozen, Live or From of opts.
func (s *Session) StartedAs(opts CreateOptions) error {
	if !opts.Frozen && !opts.Live && opts.From == "" {
		return nil
	}
	m, err := s.handle.ReadMeta()
	if err != nil {
		return nil // damage is for the next step to report
	}
	isLive := !m.Frozen && m.Areas[0].Backend == snapshot.Overlay
	switch {
	case opts.From != "" && opts.From != m.From:
		return hint.New(fmt.Sprintf("the session %s exists, and did not start from %s", s.Name(), text.Quote(opts.From)), "leave out --from, or name another session")
	case opts.Frozen && isLive:
		return hint.New(fmt.Sprintf("the session %s exists, and is not frozen", s.Name()), "leave out --frozen, or name another session")
	case opts.Live && m.Frozen:
		return hint.New(fmt.Sprintf("the session %s exists, and is frozen", s.Name()), "`wouldbe refresh` brings your later work into it; or name another session")
	}
	return nil
}
