//go:build faults

// Package crash_test interrupts every operation at every step, in every way, and checks that it has
// then happened wholly or not at all. It needs the build tag "faults".
package crash_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
	"github.com/wouldbe-cli/wouldbe/session"
)

// victimArg makes the test binary do one verb, in a process that may be killed.
const victimArg = "victim"

func TestMain(m *testing.M) {
	session.Init()
	unix.Umask(0o022)
	if len(os.Args) != 5 || os.Args[1] != victimArg {
		testenv.DefaultSignals()
		testenv.OwnMounts()
		m.Run()
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := perform(ctx, session.Options{Dir: os.Args[2], State: os.Args[3]}, os.Args[4])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
}

// perform does what one invocation of the command would.
func perform(ctx context.Context, opts session.Options, verb string) error {
	w, err := session.Open(ctx, opts)
	if err != nil {
		return err
	}
	name := "s"
	switch verb {
	case "recover":
		return nil
	case "undo":
		_, err = w.Undo(ctx, session.UndoOptions{})
		return err
	case "gc", "gc all":
		_, err = w.GC(ctx, verb == "gc all")
		return err
	default:
		_, _ = fmt.Sscanf(verb, "commit -s %s", &name) // any other verb is for s
	}
	s, err := w.Session(name)
	if err != nil {
		return err
	}
	switch verb {
	case "commit", "commit -s " + name:
		_, err = s.Commit(ctx, session.CommitOptions{})
	case "commit anyway":
		_, err = s.Commit(ctx, session.CommitOptions{AcceptUnsynced: true})
	case "rebase":
		_, err = s.Commit(ctx, session.CommitOptions{Rebase: session.RebaseOn})
	case "squash":
		_, err = s.Commit(ctx, session.CommitOptions{Squash: true, Message: "squashed"})
	case "commit part":
		_, err = s.Commit(ctx, session.CommitOptions{Selection: session.Selection{Paths: []string{"gone"}, Hunks: []session.Hunk{{Path: "text", Number: 1}}}})
	case "discard":
		_, err = s.Discard(ctx, session.DiscardOptions{})
	case "discard part":
		_, err = s.Discard(ctx, session.DiscardOptions{Selection: session.Selection{Paths: []string{"gone", "new"}, Hunks: []session.Hunk{{Path: "text", Number: 1}}}})
	case "checkpoint":
		_, err = s.Checkpoint(ctx, "saved")
	case "rewind start":
		_, err = s.Rewind(ctx, session.Start)
	case "rewind saved":
		_, err = s.Rewind(ctx, "saved")
	case "send":
		err = sendAll(ctx, s)
	case "refresh":
		_, err = s.Refresh(ctx)
	case "fork":
		_, err = s.Fork(ctx, "f", "")
	case "fork saved":
		_, err = s.Fork(ctx, "f", "saved")
	default:
		panic(verb)
	}
	return errors.Join(err, s.Close())
}

func TestShippedBinaryHasNoInjection(t *testing.T) {
	testenv.NeedTool(t, "go")
	// Whoever runs this binary under another user's name may not have given them the modules.
	t.Setenv("GOPROXY", "off")
	t.Setenv("GOFLAGS", os.Getenv("GOFLAGS")+" -buildvcs=false")
	t.Setenv("CGO_ENABLED", "0")
	if exec.Command("go", "list", "-deps", "../../cmd/wouldbe").Run() != nil {
		testenv.NeedRoot(t)
	}
	shipped := filepath.Join(testenv.Dir(t), "wouldbe")
	testenv.Run(t, "go", "build", "-o", shipped, "../../cmd/wouldbe")
	data, err := os.ReadFile(shipped)
	must(t, err)
	for _, word := range []string{"WOULDBE_FAULT", "WOULDBE_SKIP_SYNC"} {
		if bytes.Contains(data, []byte(word)) {
			t.Errorf("the shipped binary knows of %s", word)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
