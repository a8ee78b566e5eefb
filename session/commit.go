package session

import (
	"context"
	"fmt"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/oplog"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// OnConflict says what a commit or an undo does at a conflict.
type OnConflict string

// The choices. Whatever version loses can be had back with Undo.
const (
	// Abort changes nothing. The empty string means the same.
	Abort OnConflict = "abort"
	// Skip lands the rest, and leaves the conflict pending.
	Skip OnConflict = "skip"
	// KeepReal keeps the real file, and drops the session's change.
	KeepReal OnConflict = "real"
	// KeepSession replaces the real file.
	KeepSession OnConflict = "session"
	// Markers writes both versions of a text, between conflict markers. Any other conflict aborts.
	Markers OnConflict = "markers"
)

func (o OnConflict) check() error {
	if slices.Contains([]OnConflict{"", Abort, Skip, KeepReal, KeepSession, Markers}, o) {
		return nil
	}
	return hint.New(fmt.Sprintf("%q is not a way to handle conflicts", string(o)), "use abort, skip, real, session or markers")
}

// CommitOptions say what to commit, and how.
type CommitOptions struct {
	Selection
	OnConflict OnConflict
	// DryRun changes nothing.
	DryRun bool
	// Keep keeps the session even if nothing is left pending.
	Keep bool
	// Expect, unless empty, must be the review's Digest.
	Expect string
	// Check, if it has Args, runs in a throwaway session on what the workspace would become. If it
	// fails, so does the commit, with ErrCheckFailed.
	Check Command
	// Branch lands the session's commits, and one for the selected work, on a git branch, and leaves the
	// work tree alone. The branch must be new, unless the session was made with CreateOptions.From. It
	// then moves if that is a fast-forward, or by a rebase.
	Branch string
	// Rebase says whether the commits of the session's HEAD are replayed on the user's branch.
	Rebase Rebase
	// Squash makes one git commit of what is selected, in place of the commits of the session's HEAD. It
	// goes on the user's branch, or on Branch. Squash needs a Message, and overrides Rebase without Branch.
	Squash bool
	// Message is that of the git commit which Squash or Branch makes.
	Message string
	// KeepCommits lands the session's git commits, stashes and index as they are. Without it, what was
	// discarded is taken out of them.
	KeepCommits bool
	// WorkspaceOnly lands what is selected of the workspace and its repository, and discards every change that
	// is Outside. One undo reverses both.
	WorkspaceOnly bool
	// At commits the state at a checkpoint.
	At string
	// AcceptUnsynced is described at ErrUnsynced.
	AcceptUnsynced bool
	// Unattended means that nobody has looked at the changes. One that takes back lines which the user
	// saved or committed while the session existed is then a conflict.
	Unattended bool
}

// Commit writes changes to the real files, all or nothing. The rest stays pending. If a real file
// changes meanwhile, Commit plans again, up to 10 times.
func (s *Session) Commit(ctx context.Context, opts CommitOptions) (*Result, error) {
	if err := opts.OnConflict.check(); err != nil {
		return nil, err
	}
	c := &committer{opts: opts, spoilers: map[tree.Path]int{}}
	if len(opts.Check.Args) > 0 {
		var err error
		if c.promised, err = s.check(ctx, opts); err != nil {
			return nil, err
		}
	}
	h, unlock, err := oplog.LockForWrite(ctx, s.handle)
	if err != nil {
		return nil, err
	}
	defer unlock()
	c.session = h
	return changeRealFiles(ctx, h.Workspace, c.attempt)
}

// planCommit decides what a commit does, and changes nothing.
func planCommit(ctx context.Context, h *head.Head, opts CommitOptions) (reviewedDecision, error) {
	if err := opts.checkHistory(); err != nil {
		return reviewedDecision{}, err
	}
	mayBeIncomplete := h.Meta().Unsynced() && !opts.AcceptUnsynced
	if mayBeIncomplete && !opts.DryRun {
		return reviewedDecision{}, hint.With(ErrUnsynced, "look it over with `wouldbe diff`, then commit with --accept-unsynced")
	}
	r, err := reviewAt(ctx, h, opts.At)
	if err == nil && opts.Expect != "" {
		err = r.checkDigest(ctx, opts.Expect)
	}
	if err != nil {
		return reviewedDecision{}, err
	}
	opts.Picks = slices.DeleteFunc(slices.Clone(opts.Picks), func(p Pick) bool { return r.isOvertaken(p.Path) })
	chosen, err := r.choose(opts.Selection)
	if err == nil && opts.WorkspaceOnly {
		err = narrowToWorkspace(r, chosen, opts)
	}
	if err == nil && opts.Branch == "" {
		err = plan.CheckOnSessionsBranch(ctx, h, chosen)
	}
	if err != nil {
		return reviewedDecision{}, publicError(err)
	}
	d, err := decideWithoutDiscarded(ctx, h, r, chosen, opts)
	if err == nil && opts.WorkspaceOnly {
		d.DropOutside()
		d.discardedOutside = r.Outside()
	}
	return d, publicError(err)
}

func (r *Review) checkDigest(ctx context.Context, expected string) error {
	digest, err := r.Digest(ctx)
	if err == nil && digest != expected {
		return hint.OfKind(ErrStale, "the changes are not those of the expected digest; nothing was committed", "review them again with `wouldbe status`")
	}
	return err
}
