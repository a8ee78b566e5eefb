package session

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/wouldbe-cli/wouldbe/internal/fault"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// createLike makes a session with no changes and this one's back end and policy, and lets fill
// amend it. This session is entered.
func (s *Session) createLike(ctx context.Context, name string, fill func(*Session) error) (*Session, error) {
	m := meta{Home: s.meta.Home, Auto: s.meta.Auto, Isolation: s.meta.Isolation, Policy: s.meta.Policy}
	return s.w.create(ctx, CreateOptions{Name: name}, m, func(fresh *Session) error {
		if err := fresh.makeAreas(ctx, s.meta.Areas[0].Backend); err != nil {
			return err
		}
		if err := errors.Join(fresh.markStart(), fresh.saveMeta(), fresh.load()); err != nil {
			return err
		}
		return fill(fresh)
	})
}

// Fork makes an independent session from this one as it is now or, unless that is empty, at a
// checkpoint. It shares what it can with this one, and has the same checkpoints.
func (s *Session) Fork(ctx context.Context, name, checkpoint string) (*Session, error) {
	if err := checkName("session", name); err != nil {
		return nil, err
	}
	return s.fork(ctx, name, checkpoint)
}

func (s *Session) fork(ctx context.Context, name, checkpoint string) (*Session, error) {
	leave, err := s.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	var state manifest
	if err = s.hold(ctx); err == nil && checkpoint != "" {
		state, err = s.manifestOf(ctx, checkpoint)
	}
	if err == nil && s.running {
		_, err = s.capture(ctx)
	}
	if err != nil {
		return nil, err
	}
	m := s.meta
	m.Areas, m.Unsettled, m.LedgerSize = nil, false, 0
	fork, err := s.w.create(ctx, CreateOptions{Name: name}, m, func(fork *Session) error {
		if err := s.copyInto(ctx, fork); err != nil || state == nil {
			return err
		}
		amendments, err := fork.planRewind(ctx, state, nil)
		if err != nil {
			return err
		}
		fork.meta.Due = nil
		return fork.amend(ctx, amendments)
	})
	if err == nil && name != throwaway {
		s.w.startJanitor(fork)
	}
	return fork, err
}

func (s *Session) copyInto(ctx context.Context, fork *Session) error {
	for _, a := range s.areas {
		dir := fork.areaDir(a.Dir.Dir().Dir(), a.Backend)
		fork.meta.Areas = append(fork.meta.Areas, areaMeta{a.Backend, a.Root, dir})
		if err := os.Mkdir(string(dir), 0o700); err != nil {
			return err
		}
		if err := a.Fork(ctx, dir, s.running); err != nil {
			return err
		}
		fault.Point("forking")
	}
	if err := errors.Join(s.blobs.Share(string(fork.dir.Join("blobs"))), s.saved.Share(string(fork.dir.Join("saved")))); err != nil {
		return err
	}
	if err := errors.Join(s.shareCheckpoints(fork), s.sharer().ForkTo(fork.sharer().Ledger)); err != nil {
		return err
	}
	if err := s.ledger.CopyTo(string(fork.dir)); err != nil {
		return err
	}
	fork.meta.LedgerSize = s.ledger.Size()
	if fork.meta.Start == 0 {
		if err := fork.markStart(); err != nil {
			return err
		}
	}
	return errors.Join(fork.saveMeta(), fork.load())
}

// shareCheckpoints links their files, which are only ever replaced.
func (s *Session) shareCheckpoints(fork *Session) error {
	names, err := tree.Live().List(s.checkpointDir())
	if err == nil && len(names) > 0 {
		err = os.Mkdir(string(fork.checkpointDir()), 0o700)
	}
	for _, name := range names {
		if err == nil || errors.Is(err, fs.ErrNotExist) {
			err = os.Link(s.checkpointFile(name), fork.checkpointFile(name))
		}
	}
	return err
}

// Try runs a command on a throwaway fork, so that what it writes is no change. If the command fails,
// the error is ErrCheckFailed.
func (s *Session) Try(ctx context.Context, check Command) error {
	trial, err := s.fork(ctx, throwaway, "")
	if err != nil {
		return err
	}
	return trial.runOnce(ctx, check)
}
