package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/mattn/go-shellwords"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/ide"
	"github.com/wouldbe-cli/wouldbe/internal/mergetool"
	"github.com/wouldbe-cli/wouldbe/session"
	"github.com/wouldbe-cli/wouldbe/tree"
	"github.com/wouldbe-cli/wouldbe/tui"
)

// userEditor returns the start of a shell command.
func userEditor() string { return cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi") }

func editorArgs(file string) []string {
	return []string{"sh", "-c", userEditor() + ` "$1"`, "editor", file}
}

// Edit runs the editor inside the session, with the project around the file. A desktop editor cannot run there. It
// gets the file over SSH once `wouldbe ide` has set that up, and until then a copy.
func (r *reviewSession) Edit(ctx context.Context, t tui.Terminal, path string) error {
	review := r.last.Load()
	c := findChange(review, path)
	if c == nil || c.After().Kind != tree.File {
		return hint.New("the session has no file there", "open a shell in the session with !")
	}
	file := c.PathInSession(review)
	words, _ := shellwords.Parse(userEditor()) // The shell reports what cannot be parsed.
	if len(words) == 0 || !ide.NeedsDesktop(words[0]) {
		return r.editInside(ctx, t, file)
	}
	program := words[0]
	access, err := sshAccessTo(target{r.workspace.w, r.s})
	if isSetUp, _ := access.config.HasLine(); err != nil || !isSetUp || !ide.WorksOverSSH(program) {
		return r.editCopy(ctx, t, c)
	}
	if !filepath.IsAbs(file) {
		file = filepath.Join(r.workspace.w.Dir(), file)
	}
	open, err := access.open(program, file)
	if err != nil {
		return err
	}
	open.Args = slices.Insert(open.Args, 1, words[1:]...)
	return open.Run()
}

func (r *reviewSession) editInside(ctx context.Context, t tui.Terminal, file string) error {
	if !filepath.IsAbs(file) {
		file = "./" + file // A name may start with - or +.
	}
	release, err := keepRunning(target{r.workspace.w, r.s})
	if err != nil {
		return err
	}
	defer release()
	cmd := onTerminal(t, editorArgs(file)...)
	cmd.Dir, cmd.Inside = r.workspace.w.Dir(), insideServer{r.workspace.w, r.s.Name()}.serve
	exit, err := session.EditingOf(r.s).Run(ctx, cmd)
	if err == nil && exit.Status != 0 {
		return hint.New(fmt.Sprintf("the editor exited with %d", exit.Status), "set $EDITOR to one that runs in a terminal")
	}
	return err
}

func (r *reviewSession) editCopy(ctx context.Context, t tui.Terminal, c *session.Change) error {
	_, after, err := c.Sides(true)
	if err != nil {
		return err
	}
	began := time.Now()
	edited, err := r.EditText(ctx, t, c.Path, after.Data)
	switch unchanged := bytes.Equal(edited, after.Data); {
	case err == nil && unchanged && time.Since(began) < time.Second:
		return hint.New("the editor returned at once, so its copy of the file is gone", "make it wait, as in EDITOR='code --wait' or EDITOR='gvim -f'")
	case err != nil || unchanged:
		return err
	}
	return r.resolveOrKeep(ctx, c.Path, c.Fingerprint(), edited)
}

// resolveOrKeep makes what the user has written the session's version, or else says where it is kept.
func (r *reviewSession) resolveOrKeep(ctx context.Context, path, fingerprint string, content []byte) error {
	if err := r.Resolve(ctx, path, fingerprint, content); err != nil {
		return keepEdit(err, path, content)
	}
	return nil
}

// keepEdit stores what the user has written in vain, and adds its place to the error that says why.
func keepEdit(why error, path string, content []byte) error {
	kept, err := writeTempFile(path, content)
	return hint.With(errors.Join(why, err), "your edit is kept in "+kept)
}

var _ tui.MergeToolRunner = (*reviewSession)(nil)

func (r *reviewSession) RunMergeTool(ctx context.Context, t tui.Terminal, c tui.Change) error {
	content, err := r.Content(ctx, c)
	if err != nil {
		return err
	}
	tool := mergetool.Tool{Workspace: r.workspace.w.Dir(), In: t.In, Out: t.Out, Err: t.Err}
	merged, err := tool.Resolve(mergetool.Conflict{Path: c.Path, Base: content.Base, Mine: content.Before, Theirs: content.After})
	if err != nil && len(merged) > 0 {
		return keepEdit(err, c.Path, merged)
	} else if err != nil {
		return err
	}
	return r.resolveOrKeep(ctx, c.Path, c.Fingerprint, merged)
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
	args := editorArgs(file)
	editor := exec.Command(args[0], args[1:]...)
	editor.Stdin, editor.Stdout, editor.Stderr = t.In, t.Out, t.Err
	if err := editor.Run(); err != nil {
		return nil, hint.With(errors.New("the editor failed: "+err.Error()), "set $EDITOR")
	}
	return os.ReadFile(file)
}
