package session

import (
	"context"

	"github.com/wouldbe-cli/wouldbe/internal/oplog"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/internal/state"
)

// UndoOptions say what to undo.
type UndoOptions struct {
	// ID is an entry of the log. If it is 0, the latest commit or discard that is not yet undone.
	ID int
	// Session limits that to the session of this name, which must not have run since.
	Session    string
	OnConflict OnConflict
	// DryRun changes nothing.
	DryRun bool
}

// Undo reverses a commit or a discard, keeping the user's later edits. Its changes are then pending
// in their session again. With nothing to undo, the error is ErrNotFound.
func (w *Workspace) Undo(ctx context.Context, opts UndoOptions) (*Result, error) {
	if err := opts.OnConflict.check(); err != nil {
		return nil, err
	}
	return changeRealFiles(ctx, w.state, func(ctx context.Context) (*Result, error) { return undoOnce(ctx, w.state, opts) })
}

func undoOnce(ctx context.Context, w *state.Workspace, opts UndoOptions) (*Result, error) {
	u, unlock, err := oplog.BeginUndo(ctx, w, oplog.UndoRequest{ID: opts.ID, Session: opts.Session, Choice: plan.ConflictChoice(opts.OnConflict)})
	if err != nil {
		return nil, err
	}
	defer unlock()
	decided, err := u.Decide(ctx)
	if err != nil {
		return nil, publicError(err)
	}
	d := reviewedDecision{Decision: decided, review: buildReview(u.Session, decided.Survey)}
	result := d.result(u.Session.Name)
	result.Pending, result.Notes, result.Undid = 0, append(result.Notes, u.Notes...), publicEntry(u.Target())
	result.Notes = append(result.Notes, notesOnSentPushes(u.Session.Handle, "an undo cannot recall the push of %s; the remote keeps it")...)
	if opts.DryRun {
		return result, nil
	}
	result.ID, err = u.Apply(ctx, decided)
	result.Session = u.Session.Name // an ended session may come back under another name
	return result, d.markIfOutdated(err)
}
