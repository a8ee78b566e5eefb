package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/internal/testenv"
)

// A desk is a scratch home with a workspace in it.
type desk struct {
	*testing.T
	home, ws string
}

// newDesk runs a script in the real workspace, and then another, unless it is empty, in the session s.
func newDesk(t *testing.T, real, inSession string) *desk {
	t.Helper()
	if err := sandbox.Available(); err != nil {
		testenv.Missing(t, err.Error())
	}
	t.Parallel()
	home := testenv.Dir(t)
	d := &desk{t, home, filepath.Join(home, "ws")}
	d.must(os.Mkdir(d.ws, 0o755))
	if d.sh(real); inSession != "" {
		d.inSession(inSession)
	}
	return d
}

func (d *desk) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *desk) command(script string, args ...string) *exec.Cmd {
	cmd := exec.Command("sh", append([]string{"-ec", script, "sh"}, args...)...)
	cmd.Dir = d.ws
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + d.home, "TERM=xterm-256color", "LANG=C.UTF-8", "SHELL=/bin/sh", "PS1=ready> ",
		"WOULDBE_NO_JANITOR=1", "GOCOVERDIR=" + os.Getenv("GOCOVERDIR"),
	}
	return cmd
}

func (d *desk) sh(script string, args ...string) string {
	d.Helper()
	out, err := d.command(script, args...).CombinedOutput()
	if err != nil {
		d.Fatalf("%s %q: %v\n%s", script, args, err, out)
	}
	return strings.Join(strings.Fields(string(out)), " ")
}

func (d *desk) inSession(script string) {
	d.Helper()
	d.sh(`wouldbe run -n -s s -- sh -ec "$1"`, script)
}

// expect checks what a script prints, with each run of white space as one space.
func (d *desk) expect(script, want string) {
	d.Helper()
	if got := d.sh(script); got != want {
		d.Errorf("%s printed %q, want %q", script, got, want)
	}
}

// counting is what `seq 40` prints, with some lines replaced, as expect wants it.
func counting(replaced map[int]string) string {
	words := make([]string, 40)
	for i := range words {
		if words[i] = strconv.Itoa(i + 1); replaced[i+1] != "" {
			words[i] = replaced[i+1]
		}
	}
	return strings.Join(words, " ")
}

// A sitter is a person at an emulated terminal, on the far side of a real pty.
type sitter struct {
	*desk
	master *os.File
	mu     sync.Mutex
	screen *vt.Emulator
}

// sit runs a script in a terminal of 80x24, which then shows how it ended.
func (d *desk) sit(script string) *sitter {
	d.Helper()
	cmd := d.command(`trap : INT; sh -c "$1" || status=$?; echo "ended=${status:-0}"`, script)
	master, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: 80, Rows: 24})
	d.must(err)
	u := &sitter{desk: d, master: master, screen: vt.NewEmulator(80, 24)}
	// Both copies end with an error when the pty closes.
	drained := make(chan struct{})
	go func() { defer close(drained); _, _ = io.Copy(u, master) }()
	go func() { _, _ = io.Copy(master, u.screen) }()
	d.Cleanup(func() {
		if d.Failed() {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // It may have ended already.
		}
		select {
		case <-drained:
		case <-time.After(5 * time.Second):
			d.Error("the terminal is still in use")
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // Otherwise the wait below would not end.
		}
		master.Close()
		_ = cmd.Wait() // The screen has told its status.
	})
	return u
}

func (d *desk) review(sees ...string) *sitter {
	d.Helper()
	return d.sit("wouldbe review -s s").sees(sees...)
}

func (u *sitter) Write(p []byte) (int, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.screen.Write(p)
}

func (u *sitter) types(keys string) *sitter {
	u.Helper()
	_, err := u.master.WriteString(keys)
	u.must(err)
	return u
}

func (u *sitter) until(what string, holds func(screen string) bool) *sitter {
	u.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		u.mu.Lock()
		screen := u.screen.String()
		u.mu.Unlock()
		if holds(screen) {
			return u
		} else if time.Now().After(deadline) {
			u.Fatalf("waited in vain for %s; the screen is:\n%s", what, screen)
		}
	}
}

func (u *sitter) sees(texts ...string) *sitter {
	u.Helper()
	return u.until(fmt.Sprintf("%q", texts), func(screen string) bool {
		return !slices.ContainsFunc(texts, func(s string) bool { return !strings.Contains(screen, s) })
	})
}

func (u *sitter) seesNo(text string) *sitter {
	u.Helper()
	return u.until("the end of "+text, func(screen string) bool { return !strings.Contains(screen, text) })
}

func (u *sitter) quits() {
	u.Helper()
	u.types("q").sees("ended=0")
}
