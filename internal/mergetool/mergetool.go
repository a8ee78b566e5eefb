// Package mergetool settles a conflict in the tool that the user has given git. It has git run the tool, in a scratch
// repository, since git knows the arguments of some thirty tools.
package mergetool

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
)

// A Conflict is three versions of one text.
type Conflict struct {
	// Path only names the file for the tool.
	Path               string
	Base, Mine, Theirs []byte
}

// A Tool runs on a terminal, with the settings that git has in Workspace.
type Tool struct {
	Workspace string
	In        io.Reader
	Out, Err  io.Writer
}

// Resolve returns the text that the user has made of a conflict. Beside an error it returns what they had saved, if
// anything.
func (t Tool) Resolve(c Conflict) ([]byte, error) {
	settings, err := t.settings()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "wouldbe-merge-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	name := harmlessName(c.Path)
	if err := stage(dir, name, c); err != nil {
		return nil, err
	}
	run := gitIn(dir, slices.Concat(settings, []string{"mergetool", "--no-prompt", "--", name})...)
	run.Stdin, run.Stdout, run.Stderr = t.In, t.Out, t.Err
	runErr := run.Run()
	result, err := os.ReadFile(filepath.Join(dir, name))
	if runErr != nil {
		err = hint.With(fmt.Errorf("the merge tool did not resolve it (%w); nothing was changed", runErr), "save the result before you leave the tool")
	} else if countMarkers(result) > countMarkers(c.Mine)+countMarkers(c.Theirs) {
		err = hint.New("the conflict markers are still there; nothing was changed", "resolve every region in the tool")
	}
	if err != nil && bytes.Equal(result, c.marked()) {
		return nil, err
	}
	return result, err
}

func (c Conflict) marked() []byte {
	return diff.Merge(c.Base, c.Mine, c.Theirs).Markers("mine", "session")
}

// countMarkers counts the lines that open or close a conflict, whatever a tool has called the two sides.
func countMarkers(text []byte) (count int) {
	for line := range bytes.Lines(text) {
		if bytes.HasPrefix(line, []byte("<<<<<<<")) || bytes.HasPrefix(line, []byte(">>>>>>>")) {
			count++
		}
	}
	return count
}

// settings returns, as arguments for git, what the workspace's configuration says about merge tools.
func (t Tool) settings() (args []string, err error) {
	read := exec.Command("git", "config", "-z", "--get-regexp", `^(merge\.(gui)?tool|mergetool\..*)$`)
	read.Dir = t.Workspace
	out, _ := read.Output() // It fails if there are none.
	hasTool := false
	for entry := range strings.SplitSeq(strings.TrimSuffix(string(out), "\x00"), "\x00") {
		args, hasTool = append(args, "-c", strings.Replace(entry, "\n", "=", 1)), hasTool || strings.HasPrefix(entry, "merge.tool\n")
	}
	if !hasTool {
		return nil, hint.New("git has no merge tool", "name yours, as in `git config --global merge.tool vimdiff`")
	}
	return args, nil
}

// harmlessName keeps enough of an untrusted name for a tool to know the language. A custom tool's command may leave
// it unquoted.
func harmlessName(path string) string {
	return "merge-" + strings.Map(func(r rune) rune {
		if strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-", r) {
			return r
		}
		return '_'
	}, filepath.Base(path[max(len(path)-100, 0):]))
}

// stage makes a repository in which the file name is unmerged.
func stage(dir, name string, c Conflict) error {
	git := func(input []byte, args ...string) (string, error) {
		cmd := gitIn(dir, args...)
		cmd.Stdin = bytes.NewReader(input)
		out, err := cmd.Output()
		if failed, is := errors.AsType[*exec.ExitError](err); is {
			err = fmt.Errorf("git %s: %s", args[0], bytes.TrimSpace(failed.Stderr))
		}
		return strings.TrimSpace(string(out)), err
	}
	if _, err := git(nil, "init", "--quiet", "--template="); err != nil {
		return err
	}
	var entries []byte
	for i, text := range [][]byte{c.Base, c.Mine, c.Theirs} {
		id, err := git(text, "hash-object", "-w", "--stdin")
		if err != nil {
			return err
		}
		entries = fmt.Appendf(entries, "100644 %s %d\t%s\n", id, i+1, name)
	}
	_, err := git(entries, "update-index", "--index-info")
	// These attributes keep git from converting line ends, or running filters, on the tool's copies.
	return errors.Join(err, os.WriteFile(filepath.Join(dir, ".gitattributes"), []byte("* -text -filter -ident -working-tree-encoding\n"), 0o600),
		os.WriteFile(filepath.Join(dir, name), c.marked(), 0o600))
}

// gitIn returns a git command that no variable, such as a hook's GIT_DIR, can lead to another repository.
func gitIn(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command("git", args...)
	cmd.Dir = dir
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "GIT_") && !strings.HasPrefix(entry, "GIT_CONFIG") && !strings.HasPrefix(entry, "GIT_EXEC_PATH=")
	})
	return cmd
}
