package main

import (
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/containerd/continuity/fs/fstest"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/internal/testenv"
	"github.com/wouldbe-cli/wouldbe/session"
)

func TestMain(m *testing.M) {
	session.Init()
	if strings.HasSuffix(os.Args[0], ".test") { // and not a script's wouldbe
		testenv.DefaultSignals()
		testenv.OwnMounts()
	}
	testscript.Main(m, map[string]func(){"wouldbe": main})
}

// TestScripts runs testdata/script. Each script starts in the workspace $WORK/ws, with $WORK as its
// home directory. WOULDBE_BACKEND is passed on, and WOULDBE_TEST_DIR says where all that goes.
func TestScripts(t *testing.T) {
	if err := sandbox.Available(); err != nil {
		testenv.Missing(t, err.Error())
	}
	testscript.Run(t, scriptParams(t, os.Getenv("WOULDBE_BACKEND"), testenv.Dir(t)))
}

// TestScriptsOnOtherBackEnds runs them on the back ends that need no virtual machine. The two share most of their
// code, so each takes half of the scripts, unless WOULDBE_TEST_LONG is set.
func TestScriptsOnOtherBackEnds(t *testing.T) {
	for half, on := range []struct{ backend, filesystem string }{{"btrfs", "btrfs"}, {"copy", "xfs"}} {
		t.Run(on.backend, func(t *testing.T) {
			params := scriptParams(t, on.backend, testenv.Loop(t, on.filesystem, 8<<30).Path)
			if os.Getenv("WOULDBE_TEST_LONG") == "" {
				params.Files = slices.DeleteFunc(params.Files, func(name string) bool {
					return int(crc32.ChecksumIEEE([]byte(filepath.Base(name)))%2) != half
				})
			}
			testscript.Run(t, params)
		})
	}
}

// makeSubvolume puts a subvolume with the same files in a directory's place.
func makeSubvolume(dir string) error {
	const script = `mv "$0" "$0.plain"; btrfs -q subvolume create "$0"; cp -a "$0.plain/." "$0"; rm -r "$0.plain"`
	if out, err := exec.Command("sh", "-ec", script, dir).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

// scripts lists the scripts. Those with the line "# Overlay only." are not for the other back ends.
func scripts(t *testing.T, overlay bool) []string {
	t.Helper()
	names, _ := filepath.Glob("../../testdata/script/*.txtar")
	return slices.DeleteFunc(names, func(name string) bool {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		return !overlay && slices.Contains(strings.Split(string(text), "\n"), "# Overlay only.")
	})
}

func scriptParams(t *testing.T, backend, root string) testscript.Params {
	t.Helper()
	testdata, err := filepath.Abs("../../testdata")
	if err != nil {
		t.Fatal(err)
	}
	overlay := backend == "" || backend == "overlay"
	return testscript.Params{
		Files: scripts(t, overlay), WorkdirRoot: root, RequireExplicitExec: true, RequireUniqueNames: true,
		Setup: func(env *testscript.Env) error {
			env.Cd = filepath.Join(env.WorkDir, "ws")
			env.Vars = append(env.Vars, "HOME="+env.WorkDir, "WOULDBE_BACKEND="+backend, "WOULDBE_NO_JANITOR=1", "PWD="+env.Cd, "TESTDATA="+testdata,
				"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.invalid", "GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.invalid")
			if backend == "zfs" {
				// Before OpenZFS 2.2, the layers over home cannot be kept on ZFS.
				state, err := os.MkdirTemp("/var/tmp", "wb")
				if err != nil {
					return err
				}
				env.Defer(func() { _ = testenv.Remove(state) }) // a leftover there fails no test
				env.Setenv("WOULDBE_HOME", state)
			}
			if err := os.MkdirAll(env.Cd, 0o755); err != nil || backend != "btrfs" {
				return err
			}
			return makeSubvolume(env.Cd)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": scriptExits, "eventually": scriptEventually, "same-tree": scriptSameTree, "holds": scriptHolds,
			"recipe": scriptRecipe,
		},
		// [lacks:NAME] skip: true where a tool, or root, is missing; but in CI that is an error.
		Condition: func(cond string) (bool, error) {
			name, ok := strings.CutPrefix(cond, "lacks:")
			switch {
			case cond == "overlay":
				return overlay, nil
			case cond == "zfs":
				return backend == "zfs", nil
			case cond == "root":
				return os.Geteuid() == 0, nil
			case !ok:
				return false, fmt.Errorf("unknown condition %q", cond)
			}
			_, err := exec.LookPath(name)
			if name == "root" {
				if err = nil; os.Geteuid() != 0 && os.Getenv("WOULDBE_TEST_USER_PASS") != "" {
					return true, nil
				} else if os.Geteuid() != 0 {
					err = errors.New("needs root")
				}
			}
			if os.Getenv("CI") != "" {
				return false, err
			}
			return err != nil, nil
		},
	}
}

// exits STATUS PROGRAM [ARG...] runs a program and checks its exit status.
func scriptExits(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			ts.Fatalf("%v", err)
		}
		got = exit.ExitCode()
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

// patience is how long a test waits for what should come soon.
var patience = 30 * time.Second

// eventually PROGRAM [ARG...] runs a program until it succeeds.
func scriptEventually(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(patience); ts.Exec(args[0], args[1:]...) != nil; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("%q never succeeded", args)
		}
	}
}

// same-tree A B compares two directories, with code that shares nothing with ours.
func scriptSameTree(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(fstest.CheckDirectoryEqual(ts.MkAbs(args[0]), ts.MkAbs(args[1])))
}

// holds FILE [LINE...] checks all the lines of a file, or of stdout, with tabs as spaces.
func scriptHolds(ts *testscript.TestScript, _ bool, args []string) {
	got := strings.ReplaceAll(strings.TrimSuffix(ts.ReadFile(args[0]), "\n"), "\t", " ")
	if want := strings.Join(args[1:], "\n"); got != want {
		ts.Fatalf("%s holds %q, want %q", args[0], got, want)
	}
}
