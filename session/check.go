package session

import (
	"cmp"
	"context"
	"fmt"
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
	return checked, trial.runOnce(ctx, opts.Check)
}

// runOnce runs a check in a throwaway session, and drops that.
func (s *Session) runOnce(ctx context.Context, check Command) error {
	defer s.Close()
	exit, err := s.Run(ctx, check)
	if dropErr := s.Drop(context.WithoutCancel(ctx)); err == nil && exit.Status != 0 {
		return failure(ErrCheckFailed, fmt.Sprintf("the check exited with %d; nothing was committed", exit.Status), "fix the session, or pick other changes")
	} else if dropErr != nil || err != nil {
		return cmp.Or(err, dropErr)
	}
	return nil
}

// stageTrial makes a throwaway session that holds what a commit would write.
func (s *Session) stageTrial(ctx context.Context, opts CommitOptions) (trial *Session, checked fingerprints, err error) {
	leave, err := s.enter(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer leave()
	if err := s.hold(ctx); err != nil {
		return nil, nil, err
	}
	d, err := s.decide(ctx, opts)
	if err != nil {
		return nil, nil, err
	}
	edits, touches, err := commitEdits(s, d)
	if err != nil {
		return nil, nil, err
	}
	edits = append(edits, asEdits(touches)...)
	for _, one := range d.landRepos {
		edits = append(edits, one.Edits...)
	}
	trial, err = s.createLike(ctx, throwaway, func(trial *Session) error {
		var amendments []amendment
		for _, e := range edits {
			a, err := trial.putting(e.Path, e.New, e.Old)
			if err != nil {
				return err
			}
			amendments = append(amendments, a)
		}
		return trial.amend(ctx, amendments)
	})
	return trial, d.fingerprints(), err
}
