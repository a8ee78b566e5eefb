package head

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/fault"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// markEnded makes the link that says the session has ended, unless the link exists or the session is gone.
func (h *Handle) markEnded() error {
	if err := os.Symlink("ended", string(h.Dir.EndedMark())); !errors.Is(err, fs.ErrExist) && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// GiveUpName ends the session. Its files stay for as long as a log entry may bring it back.
func (h *Head) GiveUpName() error {
	if err := h.markEnded(); err != nil {
		return err
	}
	if h.Name == "" || !h.HasName() {
		return nil
	}
	fault.Point("ending")
	return disk.RemoveIfThere(h.Workspace.Dir.NameLink(h.Name))
}

// TakeNameBack gives an ended session its name back or, if that is taken, one like it.
func (h *Head) TakeNameBack() error {
	if h.Name = h.meta.Name; !h.HasName() {
		if err := h.claimName(h.Name, ""); errors.Is(err, state.ErrExists) {
			if err := h.claimName("", h.meta.Name); err != nil {
				return err
			}
			h.Workspace.Notify("the name %s is taken, so the changes are pending in %s", h.meta.Name, h.Name)
			h.meta.Name = h.Name
			if err := h.SaveMetaDurably(); err != nil {
				return err
			}
		} else if err != nil {
			return err
		}
	}
	return disk.RemoveIfThere(h.Dir.EndedMark())
}

func (h *Handle) destroyAreas(areas []AreaMeta) error {
	for _, a := range areas {
		backend, err := a.Implementation()
		if err == nil {
			err = backend.Destroy(h.Place(a))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Destroy removes a session that has ended and that nothing refers to.
func (h *Head) Destroy() error { return h.removeFiles(h.meta.Areas) }

func (h *Handle) removeFiles(areas []AreaMeta) error {
	if err := h.destroyAreas(areas); err != nil {
		return err
	}
	// Whoever waits for the session's lock, as the janitor may, makes the lock file again once it is gone.
	// So the directory first moves to where nobody looks for it. A full disk may refuse that.
	dir := h.Workspace.Dir.RemovedSession(h.Dir.ID())
	if os.Rename(string(h.Dir.Path), string(dir)) != nil {
		dir = h.Dir.Path
	}
	fault.Point("removing")
	// A call that was under way during the rename can still make a file. The session is gone all the same,
	// and the collector takes what is left of it.
	if err := tree.RemoveAll(dir); !errors.Is(err, unix.ENOTEMPTY) {
		return err
	}
	return nil
}

// DestroyIfUnused removes the session unless some process is using it, and reports whether it tried.
// wasEnded means that the caller saw it ended, so that it must stay if an undo has brought it back since.
func (h *Handle) DestroyIfUnused(wasEnded bool) (tried bool, err error) {
	lock, err := store.TryLock(string(h.Dir.LockFile()))
	if lock == nil {
		return false, err
	}
	defer lock.Close()
	broughtBack := wasEnded && !disk.Exists(h.Dir.EndedMark())
	if broughtBack || h.IsRunning() {
		return false, nil
	}
	m, _ := h.ReadMeta() // without it, the areas are collected as orphans
	return true, h.removeFiles(m.Areas)
}

// LockToEnd locks a stopped session that cannot be brought up to date, so that it can be ended. The
// Head has only its metadata. It is nil if that cannot be read, or if the session is running.
func (h *Handle) LockToEnd(ctx context.Context) (*Head, error) {
	locked, err := h.lockUnloaded(ctx)
	if err != nil {
		return nil, err
	}
	if locked.meta, err = h.ReadMeta(); err != nil || h.IsRunning() {
		locked.Unlock()
		return nil, nil
	}
	return locked, nil
}

// fewEntries is the number of touched paths up to which removing a session is quicker than starting the janitor.
const fewEntries = 64

// End ends the session without a log entry. size is how many paths it has touched, or is negative if that is not
// known. A small session is removed at once, and any other is left to the janitor.
func (h *Head) End(size int) error {
	if err := h.GiveUpName(); err != nil {
		return err
	}
	onlyLayers := !slices.ContainsFunc(h.meta.Areas, func(a AreaMeta) bool { return a.Backend != snapshot.Overlay })
	quickToRemove := onlyLayers && size >= 0 && size <= fewEntries
	if quickToRemove && !disk.Exists(h.Dir.LoggedMark()) {
		return h.Destroy()
	}
	h.StartJanitor()
	return nil
}
