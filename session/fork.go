package session

import (
	"context"

	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/oplog"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Fork makes an independent session from this one as it is now or, unless that is empty, at a
// checkpoint. It shares what it can with this one, and has the same checkpoints.
func (s *Session) Fork(ctx context.Context, name, checkpoint string) (*Session, error) {
	if err := state.CheckName("session", name); err != nil {
		return nil, err
	}
	return s.fork(ctx, name, checkpoint)
}

func (s *Session) fork(ctx context.Context, name, at string) (*Session, error) {
	h, err := s.lockAndPause(ctx)
	if err != nil {
		return nil, err
	}
	defer h.Unlock()
	if at == "" {
		return sessionOf(h.Fork(ctx, name, nil))
	}
	target, err := h.ManifestOf(ctx, at)
	if err != nil {
		return nil, err
	}
	everything := func(tree.Path, bool) bool { return true }
	return sessionOf(h.Fork(ctx, name, func(fork *head.Head) ([]head.Amendment, error) {
		// Nobody sees the fork until it is whole, so its records need not wait for its files.
		if err := plan.RewindRecords(ctx, fork, at, target, everything, func() error { return nil }); err != nil {
			return nil, err
		}
		return plan.Rewind(ctx, fork, target, everything, oplog.CommittedEdits)
	}))
}

// Try runs a command on a throwaway fork, so that what it writes is no change. If the command fails,
// the error is ErrCheckFailed.
func (s *Session) Try(ctx context.Context, check Command) error {
	trial, err := s.fork(ctx, head.Throwaway, "")
	if err != nil {
		return err
	}
	return runOnce(ctx, trial, check)
}
