package session

import (
	"context"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/oplog"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
)

// DiscardOptions say what to discard.
type DiscardOptions struct {
	Selection
	// Keep keeps the session even if nothing is left pending.
	Keep bool
}

// Discard takes changes out of the session. It touches no real file, and Undo brings them back. On
// a disk too full to keep them, they are gone for good: the Result then has no ID, and Notify is told.
func (s *Session) Discard(ctx context.Context, opts DiscardOptions) (*Result, error) {
	s.handle.Workspace.StateDir.Reserve().ReleaseIfFull()
	whole := opts.everything() && !opts.Keep
	h, unlock, err := oplog.LockForWrite(ctx, s.handle)
	if err != nil && whole {
		if err := oplog.DiscardUnlockable(ctx, s.handle, err); err != nil {
			return nil, err
		}
		return &Result{Session: s.Name(), Ended: true}, nil
	} else if err != nil {
		return nil, err
	}
	defer unlock()
	if whole && !h.Running {
		// The session is only put aside, so this costs the same however much it holds.
		id, err := oplog.DiscardWhole(ctx, h, oplog.Entry{Kind: oplog.KindDiscard, Changes: -1, Ends: true})
		return &Result{ID: id, Session: h.Name, Ended: true}, err
	}
	r, err := reviewAt(ctx, h, "")
	if err != nil {
		return nil, err
	}
	chosen, err := r.choose(opts.Selection)
	if err != nil {
		return nil, err
	}
	d := reviewedDecision{Decision: plan.DecideDiscard(r.survey, chosen), review: r}
	result := d.result(h.Name)
	// A push makes no sense once the commits that it would send are gone.
	dropsPushes := opts.everything() || slices.Contains(d.DropRepos, r.survey.Repos.Own())
	isEmpty := result.Pending == 0 && (dropsPushes || len(r.Pushes) == 0)
	result.Ended = isEmpty && !opts.Keep && !h.Running
	e := oplog.Entry{Kind: oplog.KindDiscard, Changes: len(result.Changes), Ends: result.Ended}
	if result.Ended {
		result.ID, err = oplog.DiscardWhole(ctx, h, e)
	} else {
		result.ID, err = oplog.DiscardPaths(ctx, h, d.Decision, e)
	}
	if err == nil && dropsPushes && !result.Ended && len(r.Pushes) > 0 {
		err = head.OutboxOf(h.Handle).DropAll()
		result.Notes = append(result.Notes, "its held pushes are dropped, and an undo does not bring those back")
	}
	if !result.Ended {
		result.Notes = append(result.Notes, notesOnSentPushes(h.Handle, "the push of %s has been sent, so its commits keep what they hold")...)
	}
	return result, publicError(err)
}

// Drop ends a session and leaves no entry in the log, so that it cannot be undone.
func (s *Session) Drop(ctx context.Context) error {
	h, err := s.lock(ctx)
	if err != nil {
		return err
	}
	defer h.Unlock()
	if err := h.Attach(ctx); err != nil {
		return err
	} else if h.Running {
		return hint.New(h.Name+" is still running", "wait for its command to end")
	}
	return h.End(-1)
}
