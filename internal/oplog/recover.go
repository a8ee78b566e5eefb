package oplog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// LockWorkspace waits until no other commit, discard or undo is under way in the workspace, and then
// finishes or rolls back one that was interrupted.
func LockWorkspace(ctx context.Context, w *state.Workspace) (unlock func(), err error) {
	if err := w.Prepare(); err != nil {
		return nil, err
	}
	lock, err := store.Lock(ctx, string(w.Dir.LockFile()), func() { w.Notify("waiting for another commit in %s", w.Root) })
	if err != nil {
		return nil, err
	}
	if err := recoverLocked(ctx, w); err != nil {
		lock.Close()
		return nil, err
	}
	return func() { lock.Close() }, nil
}

// recoverWorkspace finishes or rolls back the workspace's unfinished entry. It takes the lock only if there is
// one.
func recoverWorkspace(ctx context.Context, w *state.Workspace) error {
	if !disk.Exists(w.PendingLink()) {
		return nil
	}
	unlock, err := LockWorkspace(ctx, w)
	if err == nil {
		unlock()
	}
	return err
}

// RecoverAll finishes or rolls back the unfinished entries of every workspace. The others matter too, because
// their commits may have written to home. It does not wait for another workspace that is locked.
func RecoverAll(ctx context.Context, w *state.Workspace) error {
	var others []*state.Workspace
	for _, view := range w.InEveryState() {
		keys, err := tree.Live().List(view.StateDir.PendingDir())
		if err != nil && view == w {
			return err
		}
		for _, key := range keys {
			if other, err := view.Sibling(key); other != w && err == nil {
				others = append(others, other)
			}
		}
	}
	for _, other := range others {
		lock, err := store.TryLock(string(other.Dir.LockFile()))
		if lock != nil {
			err = recoverLocked(ctx, other)
			lock.Close()
		}
		if err != nil {
			w.Notify("an interrupted commit in %s cannot be recovered: %v", other.Root, err)
		}
	}
	return recoverWorkspace(ctx, w)
}

func recoverLocked(ctx context.Context, w *state.Workspace) error {
	target, err := os.Readlink(string(w.PendingLink()))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var id int
	if _, err := fmt.Sscan(target, &id); err != nil {
		return errUnrecoverable(w, store.Damaged(string(w.PendingLink()), "names no entry"))
	}
	e, err := finishOrRollBack(context.WithoutCancel(ctx), w, id, nil, nil)
	switch {
	case err != nil:
		return errUnrecoverable(w, err)
	case e != nil:
		w.Notify("finished an interrupted %s of %s in %s", e.Kind, e.Name, w.Root)
	default:
		w.Notify("rolled back an interrupted commit in %s; its changes are still pending", w.Root)
	}
	return nil
}

func errUnrecoverable(w *state.Workspace, err error) error {
	return hint.With(fmt.Errorf("cannot recover an interrupted commit: %w", err),
		fmt.Sprintf("remove the cause and run wouldbe again. To give up, remove %s; replaced files are kept under %s", w.PendingLink(), w.Dir.LogDir()))
}

// LockAndRecover locks a session that has not ended, after finishing or rolling back any interrupted
// commit in its workspace.
func LockAndRecover(ctx context.Context, handle *head.Handle) (*head.Head, error) {
	if err := recoverWorkspace(ctx, handle.Workspace); err != nil {
		return nil, err
	}
	return handle.LockIfNotEnded(ctx)
}

// LockForWrite takes the workspace's lock and then the session's, and pauses the session's command.
// unlock gives up both locks.
func LockForWrite(ctx context.Context, handle *head.Handle) (h *head.Head, unlock func(), err error) {
	unlockWorkspace, err := LockWorkspace(ctx, handle.Workspace)
	if err != nil {
		return nil, nil, err
	}
	if err = handle.Workspace.CheckNotFollowed(); err == nil {
		h, err = handle.LockIfNotEnded(ctx)
	}
	if err != nil {
		unlockWorkspace()
		return nil, nil, err
	}
	locked := h
	unlock = func() { locked.Unlock(); unlockWorkspace() }
	if err := h.Pause(ctx); err != nil {
		unlock()
		return nil, nil, err
	}
	return h, unlock, nil
}
