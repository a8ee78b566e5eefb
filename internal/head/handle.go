package head

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/internal/checkpoint"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Handle refers to a session, and can do only what is safe without its lock. It is safe for concurrent
// use, also with other processes. Close it.
type Handle struct {
	Workspace *state.Workspace
	Dir       state.SessionDir
	// Name is the one by which the session was opened. The session loses it when it ends.
	Name string
	Git  *GitBlobs

	// mu is held along with the lock file. It guards cache.
	mu    sync.Mutex
	cache cache
}

// A cache holds what a Handle keeps from one lock to the next, so that a log is read only once.
type cache struct {
	meta        *store.Cached[Metadata]
	blobs       *blob.Store
	checkpoints *checkpoint.Store
	bases       *base.Ledger
	// watchLog is what the watcher saw during the run with the number watchedRun.
	watchLog   *base.History
	watchedRun int
	// warnedAbout holds the large copies that the user has been told of.
	warnedAbout map[tree.Path]bool
}

// ByID returns the handle of the session with an ID, which need not exist.
func ByID(w *state.Workspace, id, name string) *Handle {
	dir := w.Dir.Session(id)
	blobs := blob.Open(string(dir.BlobsDir()))
	bases := base.Open(string(dir.Path), blobs)
	return &Handle{
		Workspace: w, Dir: dir, Name: name, Git: &GitBlobs{root: w.Root, sessionDir: dir.Path},
		cache: cache{
			meta:  metaFormat.Cached(string(dir.MetaFile())),
			blobs: blobs, bases: bases, warnedAbout: map[tree.Path]bool{},
			checkpoints: checkpoint.Open(dir.CheckpointsDir(), dir.SavedDir(), w.Settings.CheckpointBudget, bases.Sync),
		},
	}
}

// Close releases what the Handle holds in this process. The session itself is kept.
func (h *Handle) Close() error {
	h.cache.blobs.Close()
	h.cache.checkpoints.Blobs.Close()
	return errors.Join(h.Git.close(), tree.RemoveAll(h.TempDir()))
}

// TempDir names a directory for this Handle's temporary files. The caller makes it, and Close removes it.
func (h *Handle) TempDir() tree.Path { return h.Dir.Join(fmt.Sprintf("tmp-%d-%p", os.Getpid(), h)) }

// HasName reports whether the session still has its name, which it loses when it ends.
func (h *Handle) HasName() bool { return h.Workspace.IsNameOf(h.Name, h.Dir) }

// ErrEnded returns the error for using the session after it has ended.
func (h *Handle) ErrEnded() error {
	return hint.OfKind(state.ErrNotFound, fmt.Sprintf("the session %s has ended", h.Name), "`wouldbe log` shows how")
}

// ReadMeta reads the stored metadata. Without the lock, another process may replace it at any time.
func (h *Handle) ReadMeta() (Metadata, error) {
	m, err := metaFormat.Read(string(h.Dir.MetaFile()))
	return m, asDamageIfMissing(err, h.Dir.MetaFile())
}

func asDamageIfMissing(err error, path tree.Path) error {
	if errors.Is(err, fs.ErrNotExist) {
		return store.Damaged(string(path), "is missing")
	}
	return err
}

// Place describes one of the session's areas to its back end.
func (h *Handle) Place(a AreaMeta) snapshot.Place {
	return snapshot.Place{Root: a.Root, Dir: a.Dir, Skip: h.Workspace.StateDir.Private()}
}

// IsRunning reports whether a run holds the run lock. It takes a shared lock to find out, so that two
// processes which both ask never take each other for a run.
func (h *Handle) IsRunning() bool {
	f, err := os.Open(string(h.Dir.RunLock()))
	if err != nil {
		return false
	}
	defer f.Close()
	return isLockedByRun(f)
}

func isLockedByRun(lock *os.File) bool {
	return errors.Is(unix.Flock(int(lock.Fd()), unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK)
}

// Size returns the disk space that the session holds, leaving out whatever cannot be measured.
func (h *Handle) Size(ctx context.Context) int64 {
	used, apparent := VMDiskSize(h)
	size := max(0, disk.TreeSize(h.Dir.Path)-apparent) + used
	m, _ := h.ReadMeta()
	for _, a := range m.Areas {
		if backend, err := a.Implementation(); err == nil {
			if opened, err := backend.Open(h.Place(a)); err == nil {
				usage, _ := opened.Usage(ctx)
				size += usage
			}
		}
	}
	return size
}

// ByName returns the session of that name. With no name, it returns the only one there is.
func ByName(w *state.Workspace, name string) (*Handle, error) {
	if name == "" {
		names, err := w.Names()
		switch {
		case err != nil:
			return nil, err
		case len(names) == 0:
			return nil, hint.OfKind(state.ErrNotFound, fmt.Sprintf("there is no session in %s", w.Root), w.NotFoundHint(cmp.Or(w.LeftBehindHint(""), "start one with `wouldbe run COMMAND`")))
		case len(names) > 1:
			return nil, hint.New("there are several sessions: "+strings.Join(names, ", "), "name one with -s")
		}
		name = names[0]
	}
	if err := state.CheckName("session", name); err != nil {
		return nil, err
	}
	w.FreeAbandonedName(name)
	id, err := os.Readlink(string(w.Dir.NameLink(name)))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, hint.OfKind(state.ErrNotFound, fmt.Sprintf("there is no session %s in %s", name, w.Root), w.NotFoundHint(cmp.Or(w.LeftBehindHint(name), "`wouldbe list` shows the sessions")))
	} else if err != nil {
		return nil, store.Damaged(string(w.Dir.NameLink(name)), "is not a symlink")
	}
	return ByID(w, id, name), nil
}
