// Package try accepts the command line of binpash/try, and carries it out with sessions.
package try

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/session"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// These are try's own exit statuses.
const (
	exitInconsistent = 1
	exitFailure      = 2
)

// Config is what an invocation needs besides its arguments.
type Config struct {
	In, Out, Err *os.File
	// Release is the version of wouldbe that -v prints.
	Release string
	// Backend is the back end of a new session, as in session.CreateOptions.
	Backend string
}

// A try is one invocation.
type try struct {
	Config
	options
}

// Main runs a command line, without the program's name, and returns its exit status.
func Main(ctx context.Context, args []string, config Config) int {
	opts, err := parse(args)
	t, status := &try{config, opts}, 0
	switch {
	case err != nil:
		err = hint.With(err, "see `try -h`")
	case t.help:
		_, err = fmt.Fprint(t.Out, Usage)
	case t.version:
		_, err = fmt.Fprintf(t.Out, "try version 0.2.0 (wouldbe %s)\n", t.Release)
	default:
		status, err = t.dispatch(ctx)
	}
	if err == nil {
		return status
	}
	t.say(err.Error())
	if next := session.Hint(err); next != "" {
		fmt.Fprintln(t.Err, "hint: "+text.EscapeLines(next))
	}
	if _, conflict := errors.AsType[*session.ConflictError](err); conflict || errors.Is(err, session.ErrStale) {
		return exitInconsistent
	}
	return exitFailure
}

func (t *try) say(message string) { fmt.Fprintln(t.Err, "try: "+text.EscapeLines(message)) }

func (t *try) dispatch(ctx context.Context) (int, error) {
	if len(t.args) == 0 {
		return 0, t.stackWithoutRunning(ctx)
	}
	verb := t.args[0]
	if verb == "summary" || verb == "commit" || verb == "explore" {
		if len(t.args) > 1 {
			t.dir = t.args[1]
		}
		lacksDir := t.dir == "" && verb != "explore"
		if len(t.args) > 2 || lacksDir {
			return 0, hint.New(verb+" takes one sandbox directory", "see `try -h`")
		}
	}
	b, err := t.open(ctx, t.dir)
	if err != nil {
		return 0, err
	}
	defer b.close()
	shell := cmp.Or(os.Getenv("TRY_SHELL"), os.Getenv("SHELL"), "/bin/sh")
	switch verb {
	case "summary", "commit":
		sum, err := t.summarise(ctx, b)
		switch {
		case err != nil:
			return 0, err
		case verb == "commit" && t.afterRun == commitWithoutAsking:
			return 0, t.commit(ctx, b, sum, sum.shown)
		case verb == "commit":
			return 0, t.prompt(ctx, b, sum)
		case len(sum.shown) == 0:
			return exitInconsistent, nil
		}
		return 0, sum.print(t.Out)
	case "explore":
		return t.run(ctx, b, shell)
	}
	// Without the final exit, the shell would exec the last command in place of itself.
	return t.run(ctx, b, shell, "-c", strings.Join(t.args, " ")+"\nexit")
}

// stackWithoutRunning handles -L with no command: a new sandbox gets the changes of the lower sandboxes.
func (t *try) stackWithoutRunning(ctx context.Context) error {
	b, err := t.open(ctx, t.dir)
	if err != nil {
		return err
	}
	defer b.close()
	if err := t.ensureSession(ctx, b); err != nil || b.dir != "" {
		return err
	}
	return t.printDir(b, t.Out)
}

func (t *try) command(b *sandbox, args []string) (cmd session.Command, err error) {
	cmd = session.Command{Args: args, Stdin: t.In, Stdout: t.Out, Stderr: t.Err, InheritFiles: true}
	if cmd.Dir, err = syscall.Getwd(); err != nil {
		return cmd, fmt.Errorf("the current directory: %w", err)
	}
	// A sandbox can be used again from outside its workspace, so that directory is made copy-on-write too.
	if !tree.Path(cmd.Dir).In(tree.Path(b.w.Dir())) && cmd.Dir != "/" {
		cmd.Policy.Capture = []string{cmd.Dir}
	}
	cmd.Policy.Hide = t.hide
	if t.offline {
		cmd.Policy.Net = "off"
	}
	if t.trace != "" {
		cmd.Policy.Trace = new(true)
	}
	return cmd, nil
}

func (t *try) run(ctx context.Context, b *sandbox, args ...string) (int, error) {
	cmd, err := t.command(b, args)
	if err == nil {
		err = t.ensureSession(ctx, b)
	}
	if err != nil {
		return 0, err
	}
	exit, err := b.s.Run(ctx, cmd)
	keptInNamedDir := b.dir != "" && t.afterRun == keepQuietly
	needsSummary := !keptInNamedDir || t.trace != ""
	if err != nil || !needsSummary {
		return exit.Status, err
	}
	sum, err := t.summarise(ctx, b)
	if err == nil && t.trace != "" {
		err = t.writeTrace(b, sum)
	}
	if err == nil && b.dir == "" && !t.worthKeeping(sum) {
		err = errors.Join(b.s.Drop(ctx), b.s.Close())
		b.s = nil
	}
	switch {
	case err != nil:
	case t.afterRun == commitWithoutAsking:
		err = t.commit(ctx, b, sum, sum.shown)
	case t.afterRun == askToCommit:
		err = t.prompt(ctx, b, sum)
	case t.afterRun == keepAndPrintDir:
		err = t.printDir(b, t.Out)
	case b.dir == "" && b.s != nil:
		err = t.printDir(b, t.Err)
	}
	return exit.Status, err
}

// worthKeeping reports whether a sandbox has changes of its own. Changes that -I or -E may have left out
// of the summary count too.
func (t *try) worthKeeping(sum summary) bool {
	if filtered := len(t.include)+len(t.exclude) > 0; filtered {
		return len(sum.all) > 0
	}
	return len(sum.shown) > 0
}

func (t *try) printDir(b *sandbox, to io.Writer) error {
	if err := b.save(); err != nil {
		return err
	}
	_, err := fmt.Fprintln(to, b.dir)
	return err
}

func (t *try) writeTrace(b *sandbox, sum summary) error {
	activity, err := b.s.Activity()
	if err != nil {
		return err
	}
	reads := slices.Concat(activity.Programs, activity.Files)
	slices.Sort(reads)
	var out strings.Builder
	out.WriteString("#reads\n")
	for _, path := range slices.Compact(reads) {
		fmt.Fprintln(&out, text.Escape(path))
	}
	out.WriteString("#writes\n")
	for _, it := range sum.all {
		fmt.Fprintln(&out, text.Escape(string(it.path)))
	}
	return os.WriteFile(t.trace, []byte(out.String()), 0o666)
}

func (t *try) commit(ctx context.Context, b *sandbox, sum summary, lines []item) error {
	if len(lines) == 0 {
		return nil
	}
	result, err := b.s.Commit(ctx, session.CommitOptions{Selection: session.Picked(sum.picks(lines)...)})
	if err != nil {
		return hint.With(err, fmt.Sprintf("the changes are kept: see `wouldbe review -w %s -s %s`", text.Quote(b.w.Dir()), b.s.Name()))
	}
	for _, note := range result.Notes {
		t.say(note)
	}
	if !result.Ended && b.dir == "" {
		t.say(fmt.Sprintf("%s left out, and pending in the wouldbe session %s", text.Count(result.Pending, "change"), b.s.Name()))
	}
	return nil
}

// prompt reads its answer from standard input even if that is not a terminal, since scripts pipe one in.
func (t *try) prompt(ctx context.Context, b *sandbox, sum summary) error {
	if len(sum.shown) == 0 {
		return nil
	}
	if err := sum.print(t.Err); err != nil {
		return err
	}
	fmt.Fprint(t.Err, "\nCommit these changes? [y/i/N] ")
	switch strings.ToLower(strings.TrimSpace(readLine(t.In))) {
	case "y", "yes":
		return t.commit(ctx, b, sum, sum.shown)
	case "i":
		lines, err := t.edit(sum.shown)
		if err != nil {
			return errors.Join(err, t.printDir(b, t.Out))
		} else if len(lines) > 0 {
			return t.commit(ctx, b, sum, lines)
		}
	}
	fmt.Fprintln(t.Err, "Not committing.")
	return t.printDir(b, t.Out)
}

// readLine reads one byte at a time, so that the input after the line is left for the next reader.
func readLine(r io.Reader) string {
	var line []byte
	for one := make([]byte, 1); len(line) < 100; line = append(line, one[0]) {
		if n, _ := r.Read(one); n == 0 || one[0] == '\n' { // An error ends the line, as the end of input does.
			break
		}
	}
	return string(line)
}

// edit returns the lines that the user leaves in an editor.
func (t *try) edit(lines []item) (kept []item, err error) {
	dir, err := os.MkdirTemp("", "try-edit-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	file, list := filepath.Join(dir, "changes"), []byte("# Delete the lines of the changes to leave out.\n")
	for _, it := range lines {
		list = fmt.Appendln(list, it)
	}
	if err := os.WriteFile(file, list, 0o600); err != nil {
		return nil, err
	}
	editor := cmp.Or(os.Getenv("EDITOR"), os.Getenv("VISUAL"), "vi")
	cmd := exec.Command("sh", "-c", editor+` "$1"`, "sh", file)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = t.In, t.Out, t.Err
	if err := cmd.Run(); err != nil {
		return nil, fmt.Errorf("the editor %s: %w", editor, err)
	}
	list, err = os.ReadFile(file)
	left := map[string]bool{}
	for line := range strings.Lines(string(list)) {
		left[strings.TrimSpace(line)] = true
	}
	return slices.DeleteFunc(slices.Clone(lines), func(it item) bool { return !left[it.String()] }), err
}
