package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"

	"github.com/wouldbe-cli/wouldbe/session"
	"github.com/wouldbe-cli/wouldbe/tui"
)

// reviewSession carries out the review screen's decisions.
type reviewSession struct {
	*reviewReader
	workspace *reviewWorkspace
	s         *session.Session
	blame     *session.Blame
}

func (r *reviewSession) LoadState() ([]byte, error)   { return r.s.Notes() }
func (r *reviewSession) SaveState(state []byte) error { return r.s.SetNotes(state) }

func selectionOf(picks ...tui.Pick) session.Selection {
	return session.Picked(sessionPicks(picks)...)
}

// commitOptionsOf returns the options that commit picks as the screen has shown them.
func commitOptionsOf(picks []tui.Pick) session.CommitOptions {
	opts := session.CommitOptions{Selection: selectionOf(picks...)}
	if slices.ContainsFunc(picks, func(p tui.Pick) bool { return p.Rebase }) {
		opts.Rebase = session.RebaseOn
	}
	return opts
}

// outcome ends the display of progress, and converts a result for the screen.
func (r *reviewSession) outcome(result *session.Result, err error) (tui.Outcome, error) {
	r.workspace.setProgress(nil)
	if err != nil {
		return tui.Outcome{}, err
	}
	for _, note := range result.Notes {
		r.workspace.postponeMessage(note)
	}
	return tui.Outcome{Ended: result.Ended}, nil
}

func (r *reviewSession) Commit(ctx context.Context, picks []tui.Pick, progress tui.Progress) (tui.Outcome, error) {
	r.workspace.setProgress(progress)
	return r.outcome(r.s.Commit(ctx, commitOptionsOf(picks)))
}

func (r *reviewSession) CommitWorkspace(ctx context.Context, picks []tui.Pick, progress tui.Progress) (tui.Outcome, error) {
	r.workspace.setProgress(progress)
	opts := commitOptionsOf(picks)
	opts.WorkspaceOnly = true
	return r.outcome(r.s.Commit(ctx, opts))
}

func (r *reviewSession) Unpicked(ctx context.Context, picks []tui.Pick) []string {
	return unpickedInCommits(ctx, r.s, commitOptionsOf(picks))
}

func (r *reviewSession) Discard(ctx context.Context, picks []tui.Pick, progress tui.Progress) (tui.Outcome, error) {
	r.workspace.setProgress(progress)
	return r.outcome(r.s.Discard(ctx, session.DiscardOptions{Selection: selectionOf(picks...)}))
}

func (r *reviewSession) Undo(ctx context.Context) error {
	_, err := r.outcome(r.workspace.w.Undo(ctx, session.UndoOptions{Session: r.s.Name()}))
	return err
}

func (r *reviewSession) Resolve(ctx context.Context, path, fingerprint string, content []byte) error {
	return r.s.Resolve(ctx, session.Pick{Path: path, Fingerprint: fingerprint}, content)
}

func (r *reviewSession) Take(ctx context.Context, path, fingerprint string, side tui.Side) error {
	if side == tui.Theirs {
		return r.s.Prefer(ctx, session.Pick{Path: path, Fingerprint: fingerprint})
	}
	_, err := r.s.Discard(ctx, session.DiscardOptions{Selection: selectionOf(tui.Pick{Path: path, Fingerprint: fingerprint}), Keep: true})
	return err
}

// onTerminal returns a command that uses the screen's terminal.
func onTerminal(t tui.Terminal, args ...string) session.Command {
	cmd := session.Command{Args: args}
	cmd.Stdin, _ = t.In.(*os.File)
	cmd.Stdout, _ = t.Out.(*os.File)
	cmd.Stderr, _ = t.Err.(*os.File)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = cmp.Or(cmd.Stdin, os.Stdin), cmp.Or(cmd.Stdout, os.Stderr), cmp.Or(cmd.Stderr, os.Stderr)
	return cmd
}

func (r *reviewSession) Shell(ctx context.Context, t tui.Terminal) error {
	cmd := onTerminal(t, userShell())
	cmd.Inside = insideServer{r.workspace.w, r.s.Name()}.serve
	_, err := r.s.Run(ctx, cmd)
	return err
}

func (r *reviewSession) Check(ctx context.Context, t tui.Terminal, picks []tui.Pick, command string) error {
	opts := commitOptionsOf(picks)
	opts.Check = onTerminal(t, "sh", "-c", command)
	err := r.s.Check(ctx, opts)
	if err != nil && !errors.Is(err, session.ErrCheckFailed) {
		return tui.NotCheckedError{Err: err}
	}
	return err
}

var (
	_ tui.RejectionKeeper = (*reviewSession)(nil)
	_ tui.RunWatcher      = (*reviewSession)(nil)
)

func (r *reviewSession) HasRunSinceListing() bool {
	now, listed := r.s.RunState(), r.last.Load()
	return listed != nil && (now.Running || !now.Began.Equal(listed.Run.Began))
}

func (r *reviewSession) Checkpoints(ctx context.Context) ([]tui.Checkpoint, error) {
	checkpoints, err := r.s.Checkpoints(ctx)
	list := make([]tui.Checkpoint, len(checkpoints))
	for i, cp := range checkpoints {
		list[i] = tui.Checkpoint{Name: cp.Name, Label: describeCheckpoint(cp), Time: cp.Time, Changes: cp.Changes}
		if i == 0 && cp.Changes == 0 {
			list[i].Changes = -1 // The label already says that there are no changes.
		}
	}
	return list, err
}

func (r *reviewSession) Step(ctx context.Context, checkpoint string) (tui.Reader, error) {
	checkpoints, err := r.s.Checkpoints(ctx)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(checkpoints, func(cp session.Checkpoint) bool { return cp.Name == checkpoint })
	from, to := session.Moment{Session: r.s, Checkpoint: checkpoints[max(i-1, 0)].Name}, session.Moment{Session: r.s, Checkpoint: checkpoint}
	return readerBetween(from, to), nil
}

func (r *reviewSession) Rewind(ctx context.Context, checkpoint string) error {
	_, err := r.s.Rewind(ctx, checkpoint)
	return err
}

func (r *reviewSession) Fork(ctx context.Context, checkpoint, name string) error {
	fork, err := r.s.Fork(ctx, name, checkpoint)
	if err != nil {
		return err
	}
	return fork.Close()
}
