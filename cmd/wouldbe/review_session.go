package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/session"
	"github.com/wouldbe-cli/wouldbe/tree"
	"github.com/wouldbe-cli/wouldbe/tui"
)

// reviewSession carries out the review screen's decisions.
type reviewSession struct {
	*reviewReader
	workspace *reviewWorkspace
	s         *session.Session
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

// Edit runs the editor outside the session, on a copy, so that the editor's swap and backup files do
// not become changes.
func (r *reviewSession) Edit(ctx context.Context, t tui.Terminal, path string) error {
	changes := r.last.Load().Changes
	i := slices.IndexFunc(changes, func(c *session.Change) bool { return c.Path == path })
	if i < 0 || changes[i].After().Kind != tree.File {
		return hint.New("the session has no file there", "open a shell in the session with !")
	}
	_, after, err := changes[i].Sides(true)
	if err != nil {
		return err
	}
	edited, err := r.EditText(ctx, t, path, after.Data)
	if err != nil || bytes.Equal(edited, after.Data) {
		return err
	}
	if err := r.Resolve(ctx, path, changes[i].Fingerprint(), edited); err != nil {
		kept, keepErr := writeTempFile(path, edited)
		return hint.With(errors.Join(err, keepErr), "your edit is kept in "+kept)
	}
	return nil
}

func writeTempFile(name string, content []byte) (string, error) {
	dir, err := os.MkdirTemp("", "wouldbe-edit-")
	if err != nil {
		return "", err
	}
	file := filepath.Join(dir, filepath.Base(name))
	return file, os.WriteFile(file, content, 0o600)
}

func (*reviewReader) EditText(_ context.Context, t tui.Terminal, path string, content []byte) ([]byte, error) {
	file, err := writeTempFile(path, content)
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(filepath.Dir(file))
	editor := exec.Command("sh", "-c", cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")+` "$1"`, "editor", file)
	editor.Stdin, editor.Stdout, editor.Stderr = t.In, t.Out, t.Err
	if err := editor.Run(); err != nil {
		return nil, hint.With(errors.New("the editor failed: "+err.Error()), "set $EDITOR")
	}
	return os.ReadFile(file)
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
	return r.s.Check(ctx, opts)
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
	return &reviewReader{review: func(ctx context.Context) (*session.Review, error) { return session.Compare(ctx, from, to) }}, nil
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
