package tui

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
)

// TestMain runs the screen on the sample if asked, for the tests that need a process of its own and
// for looking at it by hand.
func TestMain(m *testing.M) {
	how := os.Getenv("WOULDBE_TUI_SAMPLE")
	if how == "" {
		testenv.DefaultSignals()
		os.Exit(m.Run())
	}
	s := sample()
	if how == "panic" {
		s.extra[0].Section = 99
	}
	result, err := Run(context.Background(), Options{Workspace: s, Session: "s", Terminal: Terminal{os.Stdin, os.Stdout, os.Stderr}})
	fmt.Println(result.Feedback, err)
}

// A user sits at an emulated terminal, on the far side of a real pty.
type user struct {
	*testing.T
	master, tty *os.File
	mu          sync.Mutex
	screen      *vt.Emulator
	output      strings.Builder
	done        chan struct{}
	result      Result
	err         error
}

func newUser(t *testing.T, width, height int) *user {
	t.Helper()
	for name, value := range map[string]string{"TERM": "xterm-256color", "COLORTERM": "truecolor", "NO_COLOR": "", "TMUX": ""} {
		t.Setenv(name, value)
	}
	master, tty, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	u := &user{T: t, master: master, tty: tty, screen: vt.NewEmulator(width, height), done: make(chan struct{})}
	u.must(pty.Setsize(master, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}))
	// Both copies end with an error when the pty closes.
	var shown sync.WaitGroup
	shown.Go(func() { _, _ = io.Copy(u, master) })
	go func() { _, _ = io.Copy(master, u.screen) }()
	t.Cleanup(func() {
		tty.Close()
		shown.Wait()
		master.Close()
	})
	return u
}

func (u *user) Write(p []byte) (int, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.output.Write(p)
	return u.screen.Write(p)
}

func (u *user) must(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func (u *user) run(opts Options) *user {
	ctx, cancel := context.WithCancel(context.Background())
	opts.Terminal = Terminal{u.tty, u.tty, u.tty}
	go func() {
		defer close(u.done)
		u.result, u.err = Run(ctx, opts)
	}()
	u.Cleanup(func() {
		cancel()
		<-u.done
	})
	return u
}

// reviewing opens a session at 80x24, and waits for the first frame.
func reviewing(t *testing.T, m *memory) *user {
	t.Helper()
	return newUser(t, 80, 24).run(Options{Workspace: m, Session: "s"}).sees("wouldbe")
}

func (u *user) types(keys string) *user {
	u.Helper()
	_, err := u.master.WriteString(keys)
	u.must(err)
	return u
}

func (u *user) text() string {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.screen.String()
}

// brightness is that of the title bar's background, up to 255.
func (u *user) brightness() (red uint32) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if bg := u.screen.CellAt(0, 0).Style.Bg; bg != nil {
		red, _, _, _ = bg.RGBA()
	}
	return red >> 8
}

func (u *user) until(what string, ok func() bool) *user {
	u.Helper()
	for deadline := time.Now().Add(15 * time.Second); !ok(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			u.Fatalf("waited in vain for %s; the screen is:\n%s", what, u.text())
		}
	}
	return u
}

func (u *user) sees(texts ...string) *user {
	u.Helper()
	return u.until(fmt.Sprintf("%q", texts), func() bool {
		screen := u.text()
		return !slices.ContainsFunc(texts, func(s string) bool { return !strings.Contains(screen, s) })
	})
}

func (u *user) seesNo(text string) *user {
	u.Helper()
	return u.until("the end of "+text, func() bool { return !strings.Contains(u.text(), text) })
}

func (u *user) finds(m *memory, in *files, want files) *user {
	u.Helper()
	return u.until(fmt.Sprintf("the files to be %q", want), func() (same bool) {
		m.with(func() { same = maps.Equal(*in, want) })
		return same
	})
}

func (u *user) caused(m *memory, call string) *user {
	u.Helper()
	return u.until(call, func() (found bool) {
		m.with(func() { found = slices.Contains(m.calls, call) })
		return found
	})
}

func (u *user) exits() {
	u.Helper()
	u.until("the exit", func() bool {
		select {
		case <-u.done:
			return true
		default:
			return false
		}
	})
}

func (u *user) quits() Result {
	u.Helper()
	u.types("q").exits()
	u.must(u.err)
	return u.result
}

func TestTheTerminalIsRestored(t *testing.T) {
	for how, signal := range map[string]syscall.Signal{"int": unix.SIGINT, "term": unix.SIGTERM, "hup": unix.SIGHUP, "panic": 0} {
		t.Run(how, func(t *testing.T) {
			u := newUser(t, 80, 24)
			before, err := unix.IoctlGetTermios(int(u.tty.Fd()), unix.TCGETS)
			u.must(err)
			cmd := exec.Command(os.Args[0])
			cmd.Env = append(os.Environ(), "WOULDBE_TUI_SAMPLE="+how)
			cmd.Stdin, cmd.Stdout, cmd.Stderr = u.tty, u.tty, u.tty
			u.must(cmd.Start())
			if signal != 0 {
				u.sees("thesis.tex").must(cmd.Process.Signal(signal))
			}
			u.must(cmd.Wait())
			after, err := unix.IoctlGetTermios(int(u.tty.Fd()), unix.TCGETS)
			if u.must(err); *after != *before {
				t.Errorf("the terminal's settings went from %v to %v", before, after)
			}
			u.sees(map[bool]string{true: "panic", false: "<nil>"}[signal == 0]).until("the normal screen", func() bool {
				u.mu.Lock()
				defer u.mu.Unlock()
				return !u.screen.IsAltScreen() && !u.screen.CursorHidden()
			})
		})
	}
}
