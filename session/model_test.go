package session_test

import (
	"flag"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
	"github.com/wouldbe-cli/wouldbe/session"
)

func TestMain(m *testing.M) {
	session.Init()
	unix.Umask(0o022)
	if len(os.Args) == 3 {
		switch top := os.Args[2]; os.Args[1] {
		case opRole:
			servePuppet(func(o op) reply { return obeyOp(top, o) })
		case taskRole:
			servePuppet((&worker{top: top}).do)
		}
	}
	testenv.DefaultSignals()
	testenv.OwnMounts()
	// The command line comes later and wins: -rapid.checks=1000 -rapid.seed=0 is a long, random run.
	for name, value := range map[string]string{"checks": "4", "seed": "1", "steps": "20", "nofailfile": "true"} {
		if err := flag.Set("rapid."+name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// TestModel does random things in sessions and to the real files, and checks the promises after
// each. Alone, a session must match a direct run exactly. With a user at work there is no such
// oracle, so every line is traced instead: none may go or come unless the session saw to that.
func TestModel(t *testing.T) {
	for _, on := range []struct{ backend, filesystem string }{
		{"overlay", ""}, {"copy", ""}, {"btrfs", "btrfs"}, {"overlay", "xfs"}, {"copy", "xfs"},
	} {
		t.Run(filepath.Join(on.backend, on.filesystem), func(t *testing.T) {
			dir := testenv.Dir(t)
			t.Setenv("HOME", dir)
			t.Setenv("XDG_CONFIG_HOME", dir)
			t.Setenv("WOULDBE_NO_JANITOR", "1")
			if on.filesystem != "" {
				dir = testenv.Loop(t, on.filesystem, 2<<30).Path
			}
			if on.backend == "btrfs" {
				testenv.NeedTool(t, "btrfs")
			}
			cases, steps := 0, 0
			for _, company := range []string{"alone", "with a user"} {
				t.Run(company, func(t *testing.T) {
					rapid.Check(t, func(rt *rapid.T) {
						cases++
						top := filepath.Join(dir, strconv.Itoa(cases))
						testenv.Run(t, "mkdir", top)
						if on.backend == "btrfs" {
							testenv.Run(t, "btrfs", "subvolume", "create", top+"/ws")
						}
						m := newModel(rt, top, on.backend)
						rt.Repeat(m.actions(company != "alone"))
						m.finish(rt)
						steps += m.steps
					})
				})
			}
			t.Logf("%d cases, %d steps", cases, steps)
		})
	}
}
