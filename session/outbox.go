package session

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/oplog"
	"github.com/wouldbe-cli/wouldbe/internal/outbox"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// An Outbox has the pushes that a session has made under Policy.HoldPush. They keep the session from ending.
type Outbox struct{ session *Session }

// OutboxOf returns a session's outbox.
func OutboxOf(s *Session) Outbox { return Outbox{s} }

// A Push is a held update of one ref of a remote. Ref, Options and Commits come from the session, and are not to be
// trusted.
type Push struct {
	// ID changes whenever the session pushes something else to the ref.
	ID, Remote, Ref string
	// Old is what the remote had, and is "" for a new ref. New is "" for a deletion.
	Old, New string
	// Force means that New does not build on Old.
	Force bool
	// Options are those of `git push -o`.
	Options []string
	// Commits has up to 100 of the Count commits that the remote lacks, newest first.
	Commits []PushedCommit
	Count   int
	// Unknown means that a sending was cut off. The next one asks the remote first.
	Unknown bool
	// Failure says why the last sending failed, or is "".
	Failure string
}

// A PushedCommit is one line of a push's history.
type PushedCommit struct{ ID, Subject string }

func publicPush(p outbox.Push) Push {
	push := Push{
		ID: p.ID(), Remote: p.Remote, Ref: p.Ref, Old: p.Old, New: p.New, Force: p.Force, Options: p.Options, Count: p.Count,
		Unknown: p.Attempt != nil, Failure: p.Failure,
	}
	for _, c := range p.Commits {
		push.Commits = append(push.Commits, PushedCommit(c))
	}
	return push
}

func heldPushes(h *head.Handle) (pushes []Push, err error) {
	contents, err := head.OutboxOf(h).Read()
	for _, p := range contents.Held {
		pushes = append(pushes, publicPush(p))
	}
	return pushes, err
}

// Pushes returns those that are held, oldest first. It waits for no lock.
func (o Outbox) Pushes() ([]Push, error) { return heldPushes(o.session.handle) }

// SendOptions say how to send.
type SendOptions struct {
	// OnlyLanded leaves a push held unless its commits are on a real branch or tag. Otherwise they are sent from the
	// session, unless they hold what was discarded.
	OnlyLanded bool
	// Keep keeps the session even if nothing is left pending.
	Keep bool
	// MayPrompt lets git ask for a password on this process's terminal. Output, unless nil, gets what git and the
	// remote say.
	MayPrompt bool
	Output    io.Writer
}

// A Sent is what has become of one push.
type Sent struct {
	Push
	// Commit is what the remote's ref is now. It differs from New if a rebase or a discard has rewritten the commits.
	Commit string
	// Emptied means that none of its commits was left, so that it was dropped.
	Emptied bool
	// Err says why it is still held, if it is.
	Err error
}

// Send sends pushes with the user's own git, each with a lease on what the remote had. That cannot be undone. The
// error is about the outbox as a whole; each push has its own. ended means that the session is gone.
func (o Outbox) Send(ctx context.Context, pushes []Push, opts SendOptions) (sent []Sent, ended bool, err error) {
	ids, err := o.idsOf(pushes)
	if err != nil || len(ids) == 0 {
		return nil, false, err
	}
	handle := o.session.handle
	sender := outbox.Sender{Repository: realRepository(handle.Workspace), Box: head.OutboxOf(handle)}
	sender.Repository.MayPrompt, sender.Repository.Output = opts.MayPrompt, opts.Output
	if !opts.OnlyLanded {
		sender.Import = func(commit string) (bool, error) {
			h, err := o.session.lockAndPause(ctx)
			if err != nil {
				return false, err
			}
			defer h.Unlock()
			return plan.ImportCommit(ctx, h, commit)
		}
	}
	outcomes, err := sender.Send(ctx, ids)
	for _, each := range outcomes {
		sent = append(sent, Sent{publicPush(each.Push), each.Commit, each.Emptied, each.Err})
	}
	if err == nil && !opts.Keep {
		ended, err = o.endIfIdle(ctx)
	}
	return sent, ended, err
}

// Drop forgets pushes. It leaves their commits in the session. ended means that the session is gone.
func (o Outbox) Drop(ctx context.Context, pushes []Push) (ended bool, err error) {
	ids, err := o.idsOf(pushes)
	if err == nil && len(ids) > 0 {
		err = head.OutboxOf(o.session.handle).Drop(ids...)
	}
	if err != nil || len(ids) == 0 {
		return false, err
	}
	return o.endIfIdle(ctx)
}

func (o Outbox) idsOf(pushes []Push) (ids []string, err error) {
	held, err := o.Pushes()
	for _, p := range pushes {
		if !slices.ContainsFunc(held, func(other Push) bool { return other.ID == p.ID }) {
			return nil, errors.Join(err, hint.OfKind(ErrStale, "the push "+p.ID+" is no longer held as it was shown", "see `wouldbe outbox`"))
		}
		ids = append(ids, p.ID)
	}
	return ids, err
}

// endIfIdle ends a stopped session that only its pushes had kept.
func (o Outbox) endIfIdle(ctx context.Context) (ended bool, err error) {
	if head.OutboxOf(o.session.handle).HoldsAny() || o.session.handle.IsRunning() {
		return false, nil
	}
	h, unlock, err := oplog.LockForWrite(ctx, o.session.handle)
	if err != nil {
		return false, err
	}
	defer unlock()
	r, err := reviewAt(ctx, h, "")
	if err != nil || h.Running || len(r.Changes) > 0 {
		return false, err
	}
	err = oplog.EndEmpty(ctx, h, len(r.survey.Pairs))
	return err == nil, err
}

func realRepository(w *state.Workspace) outbox.Repository {
	if len(w.GitDirs) == 0 {
		return outbox.Repository{GitDir: w.Root.Join(".git"), WorkDir: w.Root}
	}
	return outbox.Repository{GitDir: w.GitDirs[0], WorkDir: head.Worktree(w)}
}

// notesOnSentPushes puts each push that has left into a format.
func notesOnSentPushes(h *head.Handle, format string) (notes []string) {
	contents, _ := head.OutboxOf(h).Read() // The notes are only advice.
	for _, p := range contents.Sent {
		notes = append(notes, text.Escape(fmt.Sprintf(format, p.Label())))
	}
	slices.Sort(notes)
	return slices.Compact(notes)
}
