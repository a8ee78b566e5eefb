package state

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/policy"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Workspace is a real project directory and the place of its state. It is safe for concurrent use.
type Workspace struct {
	Root tree.Path
	// GitDirs are the workspace's git directory and then, if that is another, the common one.
	GitDirs []tree.Path
	// Home is empty if the user has none.
	Home     tree.Path
	StateDir Dir
	Dir      WorkspaceDir
	Settings policy.Settings
	opts     Options
}

// Options say where state is kept, and who is told of what happens.
type Options struct {
	// State is the state directory that the user has named, or is empty for the default.
	State string
	// Notify and Progress may be nil.
	Notify   func(message string)
	Progress func(what string, done, total int64)
}

// Open returns the workspace at root, which is a real path. It makes nothing on disk.
func Open(root tree.Path, gitDirs []tree.Path, opts Options) (*Workspace, error) {
	d, err := openDir(opts.State)
	if err != nil {
		return nil, err
	}
	if root.In(d.Path) {
		return nil, hint.New(fmt.Sprintf("%s is inside the state directory", root), "run wouldbe in your project")
	}
	w, err := newWorkspace(d, root, opts)
	w.GitDirs = gitDirs
	return w, err
}

// WorkspaceWithKey returns a workspace whose part of the state directory another process has found.
func WorkspaceWithKey(state, root tree.Path, key string) (*Workspace, error) {
	w, err := newWorkspace(Dir{state}, root, Options{})
	w.Dir = w.StateDir.WorkspaceByKey(key)
	return w, err
}

func newWorkspace(d Dir, root tree.Path, opts Options) (w *Workspace, err error) {
	d = d.holding(root)
	w = &Workspace{Root: root, StateDir: d, Dir: d.workspace(root), opts: opts}
	if home := os.Getenv("HOME"); filepath.IsAbs(home) {
		w.Home, _ = disk.RealDir(home) // a home that is not there is not captured
	}
	w.Settings, err = policy.LoadSettings(string(w.Home))
	return w, err
}

// Notify tells the user something that is no error.
func (w *Workspace) Notify(format string, args ...any) {
	if w.opts.Notify != nil {
		w.opts.Notify(fmt.Sprintf(format, args...))
	}
}

// Progress returns the function that tells the user how far some work has come.
func (w *Workspace) Progress(what string) func(done, total int64) {
	return func(done, total int64) {
		if w.opts.Progress != nil {
			w.opts.Progress(what, done, total)
		}
	}
}

// DisplayPath returns a path as output has it: relative to the workspace, or absolute outside it.
func (w *Workspace) DisplayPath(p tree.Path) string {
	if p.In(w.Root) {
		return p.Rel(w.Root)
	}
	return string(p)
}

// AbsPath is the reverse of DisplayPath.
func (w *Workspace) AbsPath(shown string) tree.Path {
	if filepath.IsAbs(shown) {
		return tree.Path(filepath.Clean(shown))
	}
	return tree.Path(filepath.Join(string(w.Root), shown))
}

// Prepare makes the workspace's part of the state directory.
func (w *Workspace) Prepare() error {
	link := string(w.Dir.RootLink())
	if _, err := os.Lstat(link); err == nil {
		return nil
	}
	if err := w.prepareEncryptedState(); err != nil {
		return err
	}
	for _, dir := range []tree.Path{w.StateDir.PendingDir(), w.StateDir.Path.Join("areas"), w.Dir.NamesDir(), w.Dir.SessionsDir(), w.Dir.LogDir()} {
		if err := os.MkdirAll(string(dir), 0o700); err != nil {
			return hint.With(err, "set WOULDBE_HOME to a directory that you can write")
		}
	}
	w.StateDir.Reserve().Fill()
	// A full disk may have no inode for the locks that a discard and gc take.
	for _, lock := range []tree.Path{w.Dir.LockFile(), w.StateDir.CollectLock()} {
		f, err := os.OpenFile(string(lock), os.O_CREATE, 0o600)
		if err != nil {
			return err
		}
		f.Close()
	}
	if err := w.NoteDirectory(); err != nil {
		return err
	}
	if err := os.Symlink(string(w.Root), link); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// Sibling returns the workspace whose state is under the given key.
func (w *Workspace) Sibling(key string) (*Workspace, error) {
	if key == w.Dir.Key() && w.Dir.Claim().Root == w.Root {
		return w, nil
	}
	other := *w
	other.Dir = w.StateDir.WorkspaceByKey(key)
	root, err := os.Readlink(string(other.Dir.RootLink()))
	other.Root, other.GitDirs = tree.Path(root), nil
	return &other, cmp.Or(err, other.CheckNotFollowed())
}

// All returns every workspace that has state in the same state directory as w. It leaves out those whose path
// cannot be read, and those whose state is halfway through a move.
func (w *Workspace) All() ([]*Workspace, error) {
	keys, err := tree.Live().List(w.Dir.Dir())
	var all []*Workspace
	for _, key := range keys {
		if other, err := w.Sibling(key); err == nil {
			all = append(all, other)
		}
	}
	return all, err
}

// Warn is Notify for a message that needs no formatting.
func (w *Workspace) Warn(message string) { w.Notify("%s", message) }

// PendingLink names the link that holds the ID of a log entry which is neither done nor rolled back.
func (w *Workspace) PendingLink() tree.Path { return w.StateDir.PendingDir().Join(w.Dir.Key()) }
