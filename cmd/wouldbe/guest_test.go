//go:build guests

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
)

// The tests here boot guests, which is slow under emulation. test/vm/guests runs them.

func init() { patience = 2 * time.Minute }

// guestVariables name the accelerator, and the quicker of the two kernels that test/vm/guests provides. $STOCK_KERNEL is
// the other, as its package has it.
func guestVariables() []string {
	stock := os.Getenv("WOULDBE_VM_KERNEL")
	return []string{"WOULDBE_VM_ACCEL=" + os.Getenv("WOULDBE_VM_ACCEL"), "WOULDBE_VM_KERNEL=" + stock + "/uncompressed", "STOCK_KERNEL=" + stock}
}

// runWithGuests runs the scripts that match some patterns, with more variables.
func runWithGuests(t *testing.T, patterns []string, variables ...string) {
	params := scriptParams(t, "", testenv.Dir(t))
	params.Files = nil
	for _, pattern := range patterns {
		names, _ := filepath.Glob("../../testdata/" + pattern + ".txtar")
		if len(names) == 0 {
			t.Fatalf("no script matches %s", pattern)
		}
		params.Files = append(params.Files, names...)
	}
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		env.Vars = slices.Concat(env.Vars, guestVariables(), variables)
		env.Defer(func() {
			// A script that fails may leave a guest running in the background.
			stop := exec.Command("sh", "-c", `for s in $(wouldbe list | awk '$2 == "running" { print $1 }'); do wouldbe stop -s $s; done`)
			stop.Dir, stop.Env = env.Cd, env.Vars
			_ = stop.Run()
		})
		return setup(env)
	}
	testscript.Run(t, params)
}

func TestGuest(t *testing.T) { runWithGuests(t, []string{"guest/*"}) }

func TestGuestOver9p(t *testing.T) {
	runWithGuests(t, []string{"guest/files"}, "WOULDBE_VM_SHARE=9p")
}

// TestGuestPassesOrdinaryScripts runs scripts that know nothing of virtual machines, with one configured for every run.
func TestGuestPassesOrdinaryScripts(t *testing.T) {
	config := testenv.Dir(t)
	err := os.Mkdir(filepath.Join(config, "wouldbe"), 0o755)
	if err == nil {
		err = os.WriteFile(filepath.Join(config, "wouldbe/config.toml"), []byte("vm = true\nvm-cpus = 1\nvm-memory = '1GiB'\n"), 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	runWithGuests(t, []string{"script/core_*", "script/time_running", "script/merge_commit_running", "script/policy_logins"}, "XDG_CONFIG_HOME="+config)
}

func TestGuestWithReadOnlyTerminalInput(t *testing.T) {
	newDesk(t, "true", "").sit("env "+strings.Join(guestVariables(), " ")+` wouldbe run --vm --vm-cpus 1 -n -- sh -c 'echo rea$0; head -1 | tr a-z A-Z' dy </dev/tty >/dev/tty`).
		sees("ready").types("quiet\r").sees("QUIET", "ended=0")
}

func TestGuestOnATerminal(t *testing.T) {
	d := newDesk(t, "seq 100 >a", "")
	env := ""
	for _, pair := range guestVariables() {
		env += fmt.Sprintf("%q ", pair)
	}
	u := d.sit("env " + env + "HISTFILE= PS1='host> ' bash --norc -i").sees("host>")

	// Ctrl-C works while the guest is still booting.
	u.types("wouldbe run --vm -n -s s -- true; echo status=$?\r")
	d.sh("until wouldbe list 2>/dev/null | grep -q running; do sleep 0.05; done; sleep 0.5")
	u.types("\x03").sees("status=130")

	u.types(`clear; wouldbe run -s s --vm-cpus 1 -- sh -c 'trap "stty size" WINCH; stty size; until read x; do :; done; echo $x >typed; HISTFILE= PS1="guest> " bash --norc'` + "\r")
	u.sees("24 80")
	d.must(pty.Setsize(u.master, &pty.Winsize{Cols: 70, Rows: 20}))
	u.sees("20 70")
	// Ctrl-Z suspends the whole run, and a shell inside has job control of its own.
	u.types("\x1a").sees("Stopped").types("clear; fg\r").sees("read x").types("text\r").sees("guest>")
	u.types("clear; sh -c 'echo sleep$0; exec sleep 600' ing\r").sees("sleeping").types("\x1a").sees("Stopped")
	u.types("clear; kill -9 %1; sudo sh -c 'echo root$0; exec sleep 600' ed\r").sees("rooted").types("\x03").types("echo status=$?\r").sees("status=130")

	// A command that joins has a terminal of its own.
	d.sit("wouldbe run -s s -- env LESSHISTFILE=- less a").sees("23\n").types("G").sees("100", "(END)").types("q").sees("ended=0")
	// In a pipeline, the terminal stays the host's.
	d.sit("wouldbe run -s s -- sh -c 'test -t 0 && test -t 2 && echo ready >&2; tr a-z A-Z' | cat").sees("ready").types("quiet\r\x04").sees("QUIET", "ended=0")
	d.sit("wouldbe run -s s -- sh -c 'cat a; sleep 2' | LESSHISTFILE=- less").sees("23\n").types("G").sees("100", "(END)").types("q").sees("ended=0")

	u.types("exit 7\r").sees("commit?").types("y").sees("committed 1 added").types("clear; exit\r").sees("ended=0")
	d.expect("cat typed", "text")

	// A command at the end of a pipeline can read single keys from the terminal.
	d.sit("seq 100 | env "+env+"LESSHISTFILE=- wouldbe run --vm --vm-cpus 1 -n -- less").
		sees("23\n").types("G").sees("100", "(END)").types("q").sees("ended=0")
}
