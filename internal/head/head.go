// Package head is one session: its areas, its bases and its metadata.
//
// A [Handle] refers to a session. Taking its lock returns a [Head], and everything that needs the lock is a
// method of that, or takes one. Whoever takes the lock first finishes what a crash left in the session.
package head

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/internal/checkpoint"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/internal/store"
)

// A Head is a session while this process holds its lock: its own version of the files, and the bases
// that those started from. Only taking the lock gives one. Call Unlock, and do not use it afterwards.
type Head struct {
	*Handle
	// Areas has those of the metadata, in their order, and then the live parts of frozen overlays.
	Areas  []Area
	Places *Places
	Bases  *base.Ledger
	// Blobs holds the contents of bases and of log entries.
	Blobs       *blob.Store
	Checkpoints *checkpoint.Store
	// WatchLog is what has been seen of the real workspace during the last run.
	WatchLog *base.History
	// GitMemo has what git has said about the repositories' objects while the lock was held.
	GitMemo gitrepo.Memo
	// Running means that a command was running when the lock was taken, and has not been seen to end.
	Running bool

	meta Metadata
	// onlyLooks is described at OnlyLook.
	onlyLooks bool
	// client is connected to the running command's supervisor, once Attach has been called.
	client   *sandbox.Client
	lockFile *os.File
}

// LockIfNotEnded locks the session and finishes whatever a crash left unfinished in it.
func (h *Handle) LockIfNotEnded(ctx context.Context) (*Head, error) {
	locked, err := h.LockEvenIfEnded(ctx)
	if !h.HasName() && h.Name != Throwaway {
		if err == nil {
			locked.Unlock()
		}
		return nil, h.ErrEnded()
	}
	return locked, err
}

// LockEvenIfEnded is like LockIfNotEnded, and also locks a session that has ended. An undo or a recovery may bring
// such a session back.
func (h *Handle) LockEvenIfEnded(ctx context.Context) (*Head, error) {
	locked, err := h.lockUnloaded(ctx)
	if err != nil {
		return nil, err
	}
	if err = locked.Load(); err == nil {
		err = locked.finishAmending(ctx)
	}
	if err == nil && !locked.Running {
		err = locked.FinishRun(ctx)
	}
	if err != nil {
		locked.Unlock()
		return nil, err
	}
	return locked, nil
}

// lockUnloaded takes the lock and reads nothing, so that it works on a session that is damaged or not yet made.
func (h *Handle) lockUnloaded(ctx context.Context) (*Head, error) {
	h.mu.Lock()
	ownLocks.add(1)
	file, err := store.Lock(ctx, string(h.Dir.LockFile()), func() { h.Workspace.Notify("waiting for another wouldbe to finish with %s", h.Name) })
	if err != nil {
		ownLocks.add(-1)
		h.mu.Unlock()
		return nil, asDamageIfMissing(err, h.Dir.Path)
	}
	return newHead(h, file), nil
}

// tryLockUnloaded is lockUnloaded without waiting. It returns nil if it cannot take the lock.
func (h *Handle) tryLockUnloaded() *Head {
	if !h.mu.TryLock() {
		return nil
	}
	ownLocks.add(1)
	file, _ := store.TryLock(string(h.Dir.LockFile()))
	if file == nil {
		ownLocks.add(-1)
		h.mu.Unlock()
		return nil
	}
	return newHead(h, file)
}

func newHead(h *Handle, lockFile *os.File) *Head {
	return &Head{Handle: h, Bases: h.cache.bases, Blobs: h.cache.blobs, Checkpoints: h.cache.checkpoints, lockFile: lockFile}
}

// Unlock gives up the lock, and resumes the command if it was paused.
func (h *Head) Unlock() {
	if h.client != nil {
		h.client.Close()
		h.client = nil
	}
	if h.WatchLog != nil {
		h.WatchLog.Close()
	}
	h.lockFile.Close()
	ownLocks.add(-1)
	h.mu.Unlock()
}

// Load reads the metadata anew, and opens the areas.
func (h *Head) Load() error {
	m, err := h.cache.meta.Read()
	if err != nil {
		return asDamageIfMissing(err, h.Dir.MetaFile())
	}
	if h.cache.watchLog == nil || m.Runs != h.cache.watchedRun {
		h.cache.watchLog, h.cache.watchedRun = base.OpenHistory(string(h.Dir.RunDir(m.Runs)), h.Git), m.Runs
	}
	h.WatchLog = h.cache.watchLog
	h.meta, h.Running = m, h.IsRunning()
	h.Bases.Expect(m.LedgerSize)
	if m.Unsettled && !h.Workspace.Dir.Claim().InPlace() {
		h.Bases.KeepInMemory(h.Workspace.ErrGone()) // the run's bases are not at this path any more
	}
	return h.openAreas()
}

func (h *Head) openAreas() error {
	h.Areas = nil
	for _, a := range h.meta.Areas {
		backend, err := a.Implementation()
		if err != nil {
			return err
		}
		opened, err := backend.Open(h.Place(a))
		if err != nil {
			return err
		}
		h.Areas = append(h.Areas, Area{Area: opened, AreaMeta: a})
	}
	h.Areas = withLiveParts(h.Areas)
	h.Places = NewPlaces(h.Workspace, &h.meta)
	return nil
}

// Attach connects to the running command's supervisor. A run that is just ending is waited for,
// and the session is then a stopped one.
func (h *Head) Attach(ctx context.Context) error {
	for began := time.Now(); h.Running && h.client == nil; {
		client, err := sandbox.Dial(string(h.Dir.ControlSocket()))
		if err == nil {
			h.client = client
			return nil
		}
		if h.Running = h.IsRunning(); !h.Running {
			return h.FinishRun(ctx)
		}
		if time.Since(began) > 10*time.Second || ctx.Err() != nil {
			return hint.With(fmt.Errorf("%s is running and does not answer: %w", h.Name, err), "wait for its command to end")
		}
		time.Sleep(5 * time.Millisecond)
	}
	return nil
}

// Pause keeps the head still until Unlock, by pausing the session's processes if it has any.
func (h *Head) Pause(ctx context.Context) error {
	if err := h.Attach(ctx); err != nil || h.client == nil {
		return err
	}
	if err := h.client.Pause(); err == nil {
		return nil
	}
	// The run may have ended between the two calls.
	h.client.Close()
	h.client = nil
	time.Sleep(20 * time.Millisecond)
	if err := h.Attach(ctx); err != nil || h.client == nil {
		return err
	}
	return h.client.Pause()
}

// TakeClient hands over the connection that Attach has made. The caller closes it.
func (h *Head) TakeClient() *sandbox.Client {
	client := h.client
	h.client = nil
	return client
}

// RefreshMounts makes a paused command see what has been written to its layers or to the real files.
func (h *Head) RefreshMounts() error {
	if h.client == nil {
		return nil
	}
	return h.client.Refresh()
}
