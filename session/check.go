package session

import (
	"cmp"
	"context"
	"fmt"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
)

// Check runs opts.Check on what the workspace would be after Commit, and changes nothing.
func (s *Session) Check(ctx context.Context, opts CommitOptions) error {
	_, err := s.check(ctx, opts)
	return err
}

func (s *Session) check(ctx context.Context, opts CommitOptions) (checked fingerprints, err error) {
	trial, checked, err := s.stageTrial(ctx, opts)
	if err != nil {
		return nil, err
	}
	return checked, runOnce(ctx, trial, opts.Check)
}

// runOnce runs a check in a throwaway session, and then drops and closes the session.
func runOnce(ctx context.Context, s *Session, check Command) error {
	defer s.Close()
	exit, err := s.Run(ctx, check)
	if dropErr := s.Drop(context.WithoutCancel(ctx)); err == nil && exit.Status != 0 {
		return hint.OfKind(ErrCheckFailed, fmt.Sprintf("the check exited with %d; nothing was committed", exit.Status), "fix the session, or pick other changes")
	} else if dropErr != nil || err != nil {
		return cmp.Or(err, dropErr)
	}
	return nil
}

// stageTrial makes a throwaway session that holds what a commit would write.
func (s *Session) stageTrial(ctx context.Context, opts CommitOptions) (trial *Session, checked fingerprints, err error) {
	h, err := s.lockAndPause(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer h.Unlock()
	d, err := planCommit(ctx, h, opts)
	if err != nil {
		return nil, nil, err
	}
	trial, err = sessionOf(plan.CreateTrial(ctx, h, d.Decision))
	return trial, d.fingerprints(), err
}
