package head

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/fault"
)

// CreateLike makes a session with no changes and this one's back end and policy, and lets fill amend it.
func (h *Head) CreateLike(ctx context.Context, name string, fill func(*Head) error) (*Handle, error) {
	m := Metadata{Home: h.meta.Home, Auto: h.meta.Auto, Isolation: h.meta.Isolation, Policy: h.meta.Policy}
	return Create(ctx, h.Workspace, CreateOptions{Name: name}, m, func(fresh *Head) error {
		if err := fresh.makeAreas(ctx, h.meta.Areas[0].Backend); err != nil {
			return err
		}
		if err := errors.Join(fresh.markStart(), copyVMDisk(ctx, h, fresh)); err != nil {
			return err
		}
		if err := saveAndLoad(fresh); err != nil {
			return err
		}
		return fill(fresh)
	})
}

func saveAndLoad(h *Head) error {
	if err := h.saveMeta(); err != nil {
		return err
	}
	return h.Load()
}

// An Ancestor is a session from which another was forked, directly or not. Its field names are stored.
type Ancestor struct {
	ID string
	// Until is when it was forked. What it did up to then is the fork's own past.
	Until int64
}

// Fork makes an independent session like this one, which must be paused. Unless rewind is nil, it plans
// the amendments that take the fork back to a checkpoint.
func (h *Head) Fork(ctx context.Context, name string, rewind func(*Head) ([]Amendment, error)) (*Handle, error) {
	if h.Running {
		if _, err := h.RecordBases(ctx); err != nil {
			return nil, err
		}
	}
	now := time.Now().UnixNano()
	if name != Throwaway {
		if err := h.noteFork(ctx, now); err != nil {
			return nil, err
		}
	}
	m := h.meta
	m.Areas, m.Unsettled, m.LedgerSize = nil, false, 0
	m.Ancestors = append(slices.Clone(m.Ancestors), Ancestor{h.Dir.ID(), now})
	made, err := Create(ctx, h.Workspace, CreateOptions{Name: name}, m, func(fork *Head) error {
		if err := copyInto(ctx, h, fork); err != nil || rewind == nil {
			return err
		}
		amendments, err := rewind(fork)
		if err != nil {
			return err
		}
		fork.meta.Due = nil
		if err := fork.Amend(ctx, amendments); err != nil {
			return err
		}
		return fork.noteFork(ctx, now)
	})
	if err == nil && name != Throwaway {
		made.StartJanitor()
	}
	return made, err
}

// noteFork notes that the session's edits are shared with a fork from a time on.
func (h *Head) noteFork(ctx context.Context, at int64) error {
	h.meta.UnrecordedFork = cmp.Or(h.meta.UnrecordedFork, at)
	if h.Running {
		return h.RecordForkedEdits(ctx)
	}
	return h.SaveMetaDurably()
}

func copyInto(ctx context.Context, h *Head, fork *Head) error {
	for _, a := range h.Areas[:len(h.meta.Areas)] {
		dir := fork.areaDir(a.Dir.Dir().Dir(), a.Backend)
		fork.meta.Areas = append(fork.meta.Areas, AreaMeta{a.Backend, a.Root, dir, a.Frozen})
		if err := os.Mkdir(string(dir), 0o700); err != nil {
			return err
		}
		if err := a.Fork(ctx, dir, h.Running); err != nil {
			return err
		}
		fault.Point("forking")
	}
	if err := h.Blobs.Share(string(fork.Dir.BlobsDir())); err != nil {
		return err
	}
	if err := h.Checkpoints.ShareWith(fork.Dir.CheckpointsDir(), fork.Dir.SavedDir()); err != nil {
		return err
	}
	if err := h.Sharer().ForkTo(fork.Sharer().Ledger); err != nil {
		return err
	}
	if err := h.WatchLog.ShareWith(string(fork.Dir.Path)); err != nil {
		return err
	}
	UnreadSaves(h).Write(string(fork.Dir.Path))
	if err := h.Bases.CopyTo(string(fork.Dir.Path)); err != nil {
		return err
	}
	if err := copyRejections(h, fork); err != nil {
		return err
	}
	if err := shareForkedEdits(h, fork); err != nil {
		return err
	}
	if err := copyVMDisk(ctx, h, fork); err != nil {
		return err
	}
	// The file is only ever replaced, so the two can share it.
	if err := os.Link(string(h.Dir.FeedbackFile()), string(fork.Dir.FeedbackFile())); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := OutboxOf(h.Handle).ForkTo(OutboxOf(fork.Handle)); err != nil {
		return err
	}
	fork.meta.LedgerSize = h.Bases.Size()
	if fork.meta.Start == 0 {
		if err := fork.markStart(); err != nil {
			return err
		}
	}
	return saveAndLoad(fork)
}
