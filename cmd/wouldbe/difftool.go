package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/session"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A diffTool is a program of the user's that shows two versions.
type diffTool struct {
	command string
	// onDirs means that the tool runs once on two directories, and not once for each file.
	onDirs bool
}

func (d *diffTool) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&d.command, "tool", "", "show each change with this `SHELL` command, which is given the old file and the new")
	flags.BoolVar(&d.onDirs, "dir-diff", false, "run the tool once, on two directories")
	flags.Lookup("tool").Annotations = map[string][]string{outsideOnly: {}}
	flags.Lookup("dir-diff").Annotations = map[string][]string{outsideOnly: {}}
}

// showWithTool gives the tool copies, so that it can change neither the real files nor the session.
func (con *console) showWithTool(ctx context.Context, tool diffTool, changes []*session.Change, all bool) (err error) {
	if tool.command == "" {
		return hint.New("--dir-diff needs a tool", "name one, as in --tool meld")
	}
	var shown, rest []*session.Change
	for _, c := range changes {
		if c.Patchable() && (all || c.InWorkTree()) {
			shown = append(shown, c)
		} else {
			rest = append(rest, c)
		}
	}
	defer con.sayLeftOut("not shown:", rest)
	dir, err := os.MkdirTemp("", "wouldbe-diff-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	oldDir, newDir := filepath.Join(dir, "old"), filepath.Join(dir, "new")
	if err := errors.Join(os.Mkdir(oldDir, 0o700), os.Mkdir(newDir, 0o700)); err != nil {
		return err
	}
	for _, c := range shown {
		before, errBefore := copyForTool(oldDir, cmp.Or(c.OldPath, c.Path), c.Before())
		after, errAfter := copyForTool(newDir, c.Path, c.After())
		if err = cmp.Or(errBefore, errAfter, context.Cause(ctx)); err == nil && !tool.onDirs {
			err = con.runTool(ctx, tool.command, before, after)
		}
		if err != nil {
			return err
		}
	}
	if tool.onDirs && len(shown) > 0 {
		return con.runTool(ctx, tool.command, oldDir, newDir)
	}
	return nil
}

// copyForTool copies one version of a path below dir, and returns the copy's path. A symlink becomes a
// file that holds the link's target, so that the tool cannot follow the link.
func copyForTool(dir, path string, n tree.Node) (string, error) {
	if n.Kind == tree.Symlink {
		n = n.WithBytes([]byte(n.Target))
	} else if n.Kind != tree.File {
		return os.DevNull, nil
	}
	if filepath.IsAbs(path) {
		dir = filepath.Join(dir, "(outside)")
	}
	path = filepath.Join(dir, path)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o400)
	if err != nil {
		return "", err
	}
	return path, errors.Join(tree.CopyContent(f, n), f.Close())
}

func (con *console) runTool(ctx context.Context, command, before, after string) error {
	cmd := exec.Command("sh", "-c", command+` "$@"`, "sh", before, after)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = con.stdin, con.stdout, con.stderr
	// Most tools exit 1 to say that the files differ.
	switch err := cmd.Run(); {
	case cmd.ProcessState.ExitCode() == exitPipe:
		return exitError{status: exitPipe}
	case err != nil && cmd.ProcessState.ExitCode() != 1:
		return cmp.Or(context.Cause(ctx), fmt.Errorf("the tool %s: %w", command, err))
	}
	return nil
}
