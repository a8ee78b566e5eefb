package session

import (
	"context"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/policy"
)

// CreateOptions describe a new session.
type CreateOptions struct {
	// Name may be empty. One is then made from Stem, and the session ends with a run that changes
	// nothing but caches.
	Name string
	// Stem is what a made-up name starts with, such as the program's name.
	Stem string
	// Backend is "overlay", "btrfs", "zfs" or "copy". Empty or "auto" chooses one.
	Backend string
	// Frozen keeps the workspace and its repository as they are now, until Session.Refresh. Files that git
	// ignores, and huge ones, may stay live.
	Frozen bool
	// Live overrides the configuration key frozen. It does not thaw a back end that always freezes.
	Live bool
	// From names a branch or another revision. The session is then frozen, and has HEAD, the index and the
	// tracked files at that revision, beside the files that git ignores.
	From string
}

// Create makes a session. If the name is taken, the error is ErrExists.
func (w *Workspace) Create(ctx context.Context, opts CreateOptions) (*Session, error) {
	if _, err := disk.RealDir(w.Dir()); err != nil {
		return nil, errNoWorkspace(err)
	}
	return sessionOf(head.CreateEmpty(ctx, w.state, head.CreateOptions(opts)))
}

// Backends returns the values that CreateOptions.Backend takes.
func Backends() []string { return policy.BackendNames() }
