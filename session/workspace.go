// Package session runs commands on copy-on-write views of a workspace, lists what they changed, and
// commits or discards it. The wouldbe command is built on it.
//
// A program that uses it must call [Init] first in main, and in TestMain.
package session

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/move"
	"github.com/wouldbe-cli/wouldbe/internal/notify"
	"github.com/wouldbe-cli/wouldbe/internal/oplog"
	"github.com/wouldbe-cli/wouldbe/internal/proxy"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/internal/sshd"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/internal/vm"
)

// Init takes over, and never returns, if this process was started by the package as one of its
// helpers. Otherwise it does nothing.
func Init() {
	sandbox.Init()
	vm.TakeOverIfAsked()
	oplog.RunJanitorIfAsked()
	notify.RunHelperIfAsked()
	runHookIfAsked()
	runGitHelperIfAsked()
	proxy.ConnectIfAsked()
	sshd.ServeIfAsked()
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
	state *state.Workspace
}

// Open opens a workspace. It first finishes or rolls back any commit that was interrupted. If the
// workspace has been renamed, its sessions and its log follow it.
func Open(ctx context.Context, opts Options) (*Workspace, error) {
	root, err := disk.RealDir(cmp.Or(opts.Dir, "."))
	if err != nil {
		return openRemoved(ctx, opts, errNoWorkspace(err))
	}
	top, gitDirs, inRepo := gitrepo.Discover(string(root))
	if inRepo && opts.Dir == "" {
		root = top
	}
	w, err := state.Open(root, gitDirs, opts.forState())
	if err != nil {
		return nil, err
	}
	w.StateDir.Reserve().ReleaseIfFull()
	if err = move.FindState(ctx, w); err == nil && opts.MovedFrom != "" {
		err = move.AdoptState(ctx, w, opts.MovedFrom)
	}
	if err != nil {
		return nil, err
	}
	return &Workspace{w}, oplog.RecoverAll(ctx, w)
}

func (opts Options) forState() state.Options {
	return state.Options{State: opts.State, Notify: opts.Notify, Progress: opts.Progress}
}

func errNoWorkspace(why error) error {
	return hint.With(fmt.Errorf("workspace: %w", why), "name a directory that exists with -w")
}

// openRemoved opens a workspace that is no longer there, if it has a log: a commit may have removed
// it, and that can be undone. Otherwise it returns missing.
func openRemoved(ctx context.Context, opts Options, missing error) (*Workspace, error) {
	root, err := disk.ResolvePath(opts.Dir)
	if opts.Dir == "" || err != nil {
		return nil, missing
	}
	w, err := state.Open(root, nil, opts.forState())
	if err != nil {
		return nil, missing
	}
	gone := w.LeftBehind()
	i := slices.IndexFunc(gone, func(other *state.Workspace) bool { return other.Root == root })
	if i < 0 {
		return nil, missing
	}
	w.Dir = gone[i].Dir
	return &Workspace{w}, oplog.RecoverAll(ctx, w)
}

// Dir returns the workspace's real, absolute path.
func (w *Workspace) Dir() string { return string(w.state.Root) }
