// Package session runs commands on copy-on-write views of a workspace, lists what they changed, and
// commits or discards it. The wouldbe command is built on it.
//
// A program that uses it must call [Init] first in main, and in TestMain.
package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/policy"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Init takes over, and never returns, if this process was started by the package as one of its
// helpers. Otherwise it does nothing.
func Init() {
	sandbox.Init()
	runJanitor()
}

// Options say which workspace to open.
type Options struct {
	// Dir is the workspace. If it is empty, that is the git work tree that encloses the current
	// directory, or else the current directory.
	Dir string
	// State is the state directory. If it is empty, that is $WOULDBE_HOME, or else
	// $XDG_STATE_HOME/wouldbe.
	State string
	// MovedFrom, unless empty, is where the workspace was before a move that cannot be seen to be one,
	// as to another filesystem. The sessions and the log that were left there become this workspace's.
	MovedFrom string
	// Notify is told what a user should know that is no error, a line at a time. It may be nil.
	Notify func(message string)
	// Progress is told how far long work has come, from any goroutine. It may be nil.
	Progress func(what string, done, total int64)
}

// A Workspace is a real project directory, with its sessions and its log. It is safe for concurrent
// use, also with other processes.
type Workspace struct {
	root     tree.Path
	gitDirs  []tree.Path
	home     tree.Path // "" if there is none
	state    state
	dir      tree.Path // its part of the state directory
	settings policy.Settings
	opts     Options
}

// Open opens a workspace. It first finishes or rolls back any commit that was interrupted. If the
// workspace has been renamed, its sessions and its log follow it.
func Open(ctx context.Context, opts Options) (*Workspace, error) {
	root, err := realDir(cmp.Or(opts.Dir, "."))
	if err != nil {
		return openRemoved(ctx, opts, errNoWorkspace(err))
	}
	top, gitDirs, inRepo := gitrepo.Discover(string(root))
	if inRepo && opts.Dir == "" {
		root = top
	}
	st, err := openState(opts.State)
	if err != nil {
		return nil, err
	}
	if root.In(st.dir) {
		return nil, hint.New(fmt.Sprintf("%s is inside the state directory", root), "run wouldbe in your project")
	}
	w, err := newWorkspace(st, root, opts)
	if err != nil {
		return nil, err
	}
	w.gitDirs = gitDirs
	w.state.reserve().releaseIfFull()
	if err = w.findState(ctx); err == nil && opts.MovedFrom != "" {
		err = w.adopt(ctx, opts.MovedFrom)
	}
	if err != nil {
		return nil, err
	}
	return w, w.recoverAll(ctx)
}

func errNoWorkspace(why error) error {
	return hint.With(fmt.Errorf("workspace: %w", why), "name a directory that exists with -w")
}

// openRemoved opens a workspace that is no longer there, if it has a log: a commit may have removed
// it, and that can be undone. Otherwise it returns missing.
func openRemoved(ctx context.Context, opts Options, missing error) (*Workspace, error) {
	root, err := resolve(opts.Dir)
	st, stateErr := openState(opts.State)
	if opts.Dir == "" || err != nil || stateErr != nil {
		return nil, missing
	}
	w, err := newWorkspace(st, root, opts)
	if err != nil {
		return nil, missing
	}
	gone := w.leftBehind()
	i := slices.IndexFunc(gone, func(other *Workspace) bool { return other.root == root })
	if i < 0 {
		return nil, missing
	}
	w.dir = gone[i].dir
	return w, w.recoverAll(ctx)
}

func newWorkspace(st state, root tree.Path, opts Options) (w *Workspace, err error) {
	st = st.holding(root)
	w = &Workspace{root: root, state: st, dir: st.workspace(root), opts: opts}
	if home := os.Getenv("HOME"); filepath.IsAbs(home) {
		w.home, _ = realDir(home) // a home that is not there is not captured
	}
	w.settings, err = policy.LoadSettings(string(w.home))
	return w, err
}

// Dir returns the workspace's real, absolute path.
func (w *Workspace) Dir() string { return string(w.root) }

func realDir(path string) (tree.Path, error) {
	abs, err := filepath.Abs(path)
	if err == nil {
		abs, err = filepath.EvalSymlinks(abs)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s does not exist", path)
	} else if err != nil {
		return "", err
	}
	if info, err := os.Stat(abs); err != nil {
		return "", err
	} else if !info.IsDir() {
		return "", fmt.Errorf("%s is not a directory", path)
	}
	return tree.Path(abs), nil
}

func (w *Workspace) notify(format string, args ...any) {
	if w.opts.Notify != nil {
		w.opts.Notify(fmt.Sprintf(format, args...))
	}
}

func (w *Workspace) progress(what string) func(done, total int64) {
	return func(done, total int64) {
		if w.opts.Progress != nil {
			w.opts.Progress(what, done, total)
		}
	}
}

// show returns a path as output has it: relative to the workspace, or absolute outside it.
func (w *Workspace) show(p tree.Path) string {
	if p.In(w.root) {
		return p.Rel(w.root)
	}
	return string(p)
}

// path is the reverse of show.
func (w *Workspace) path(shown string) tree.Path {
	if filepath.IsAbs(shown) {
		return tree.Path(filepath.Clean(shown))
	}
	return tree.Path(filepath.Join(string(w.root), shown))
}

// prepare makes the workspace's part of the state directory.
func (w *Workspace) prepare() error {
	link := string(w.dir.Join("workspace"))
	if _, err := os.Lstat(link); err == nil {
		return nil
	}
	if err := w.prepareEncryptedState(); err != nil {
		return err
	}
	for _, dir := range []tree.Path{w.state.dir.Join("pending"), w.state.dir.Join("areas"), w.dir.Join("names"), w.dir.Join("sessions"), w.dir.Join("log")} {
		if err := os.MkdirAll(string(dir), 0o700); err != nil {
			return hint.With(err, "set WOULDBE_HOME to a directory that you can write")
		}
	}
	w.state.reserve().fill()
	// A full disk may have no inode for the locks that a discard and gc take.
	for _, lock := range []tree.Path{w.dir.Join("lock"), w.state.dir.Join("gc")} {
		f, err := os.OpenFile(string(lock), os.O_CREATE, 0o600)
		if err != nil {
			return err
		}
		f.Close()
	}
	if err := w.noteDirectory(); err != nil {
		return err
	}
	if err := os.Symlink(string(w.root), link); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// sibling returns the workspace whose state is under the given key.
func (w *Workspace) sibling(key string) (*Workspace, error) {
	if key == w.dir.Base() && readClaim(w.dir).root == w.root {
		return w, nil
	}
	other := *w
	other.dir = w.dir.Dir().Join(key)
	root, err := os.Readlink(string(other.dir.Join("workspace")))
	other.root, other.gitDirs = tree.Path(root), nil
	return &other, cmp.Or(err, other.checkNotFollowed())
}

// all returns every workspace that has state. One whose path has been lost is left out, as is one
// whose state is halfway through a move.
func (w *Workspace) all() ([]*Workspace, error) {
	keys, err := tree.Live().List(w.dir.Dir())
	var all []*Workspace
	for _, key := range keys {
		if other, err := w.sibling(key); err == nil {
			all = append(all, other)
		}
	}
	return all, err
}
