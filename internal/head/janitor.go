package head

import (
	"context"
	"os"
	"strings"
	"syscall"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/fault"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// janitorName is the argv[0] by which a re-executed program knows that it is the janitor.
const janitorName = "wouldbe-janitor"

// StartJanitor starts a process that nobody waits for, to do the slow work after a run or a commit: syncing the
// session's head, and removing what has expired. If the process cannot start, a later janitor does the removing,
// and the session counts as unsynced after a reboot.
func (h *Handle) StartJanitor() {
	w := h.Workspace
	if os.Getenv("WOULDBE_NO_JANITOR") != "" {
		return
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return
	}
	defer null.Close()
	process, err := os.StartProcess("/proc/self/exe", []string{janitorName, string(w.StateDir.Path), string(w.Root), w.Dir.Key() + "/" + h.Dir.ID()}, &os.ProcAttr{
		Dir: "/", Files: []*os.File{null, null, null}, Sys: &syscall.SysProcAttr{Setsid: true},
	})
	if err == nil {
		go func() { _, _ = process.Wait() }()
	}
}

// Sync writes the head to disk, and notes in the metadata that it is there. It does not hold the lock during the
// sync, and notes nothing if the session was written again meanwhile.
func (h *Handle) Sync(ctx context.Context) error {
	m, err := h.ReadMeta()
	if err != nil || m.Boot != bootID() {
		return err
	}
	goneForGood := disk.Exists(h.Dir.EndedMark()) && !disk.Exists(h.Dir.LoggedMark())
	if goneForGood || h.IsRunning() {
		return nil
	}
	// Taking the lock waits for any writer that has called AnnounceWrite and not yet finished.
	locked, err := h.lockUnloaded(ctx)
	if err != nil {
		return err
	}
	m, err = h.ReadMeta()
	running := h.IsRunning()
	locked.Unlock()
	if err != nil || running {
		return err
	}
	dirs := []tree.Path{h.Dir.Path}
	for _, a := range m.Areas {
		dirs = append(dirs, a.Dir)
	}
	fault.Point("syncing")
	if err := disk.SyncFilesystems(dirs); tree.Missing(err) && !h.HasName() {
		return nil // the session has ended meanwhile, and its files are gone
	} else if err != nil {
		return err
	}
	if locked, err = h.lockUnloaded(ctx); err != nil {
		return err
	}
	defer locked.Unlock()
	if locked.meta, err = h.ReadMeta(); err != nil || locked.meta.Writes != m.Writes {
		return err
	}
	locked.meta.Boot = ""
	return locked.SaveMetaDurably()
}

// JanitorsSession reports whether StartJanitor started this process, and returns the session that it was started
// for. The session is nil if its workspace cannot be opened.
func JanitorsSession() (h *Handle, isJanitor bool) {
	if len(os.Args) != 4 || os.Args[0] != janitorName {
		return nil, false
	}
	key, id, _ := strings.Cut(os.Args[3], "/")
	w, err := state.WorkspaceWithKey(tree.Path(os.Args[1]), tree.Path(os.Args[2]), key)
	if err != nil {
		return nil, true
	}
	return ByID(w, id, ""), true
}
