package sandbox

import (
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"
)

// A screen is a terminal with the user's interactive shell on it.
type screen struct {
	*world
	master *os.File
	mu     sync.Mutex
	unread string
}

func (w *world) openScreen() *screen {
	shell := exec.Command("bash", "--norc", "--noediting", "-i")
	shell.Env, shell.Dir = append([]string{"PS1=user> ", "REPORT=1", "HISTFILE="}, w.spec.Env...), w.ws
	master, err := pty.StartWithSize(shell, &pty.Winsize{Rows: 24, Cols: 80})
	w.must(err)
	s := &screen{world: w, master: master}
	go func() {
		buffer := make([]byte, 4096)
		for n, err := master.Read(buffer); err == nil; n, err = master.Read(buffer) {
			s.mu.Lock()
			s.unread += string(buffer[:n])
			s.mu.Unlock()
		}
	}()
	w.Cleanup(func() {
		w.must(shell.Process.Kill()) // The terminal then hangs up on what is left.
		w.equal(shell.Wait(), "signal: killed")
		master.Close()
	})
	s.expect("user> ")
	return s
}

// expect waits for each text in turn.
func (s *screen) expect(texts ...string) {
	s.Helper()
	for _, text := range texts {
		s.eventually(func() bool {
			s.mu.Lock()
			defer s.mu.Unlock()
			_, rest, found := strings.Cut(s.unread, text)
			if found {
				s.unread = rest
			}
			return found
		}, func() string {
			s.mu.Lock()
			defer s.mu.Unlock()
			return "no " + text + " in " + s.unread
		})
	}
}

func (s *screen) press(keys string, then ...string) {
	s.Helper()
	_, err := s.master.WriteString(keys)
	s.must(err)
	s.expect(then...)
}

// suspend presses Ctrl-Z. The shell waits only for its own children, so a grandchild that is
// reading could still take a key that is typed faster than a person can.
func (s *screen) suspend(prompt string) {
	s.Helper()
	s.press("\x1a", "Stopped", prompt)
	time.Sleep(100 * time.Millisecond)
}

// Arithmetic keeps the expected words out of the echo of what is typed.
const (
	echoLines = `sh -c 'echo ready$((1)); while read line; do echo "<$line>"; done'`
	showSizes = `sh -c 'trap "stty size" WINCH; echo ready$((1)); while :; do sleep 0.02; done'`
)

func TestResizeAndInterrupt(t *testing.T) {
	for _, tail := range []string{"", " </dev/null"} {
		s := newWorld(t).openScreen()
		s.press(as("host")+strings.Replace(showSizes, "stty size", "stty size </dev/tty", 1)+tail+"\n", "ready1")
		s.must(pty.Setsize(s.master, &pty.Winsize{Rows: 27, Cols: 91}))
		s.expect("27 91")
		s.press("\x03", "status=130", "user> ")
	}
}

func TestSuspendAndForeground(t *testing.T) {
	for _, tail := range []string{"", " | cat"} {
		s := newWorld(t).openScreen()
		s.press(as("host")+echoLines+tail+"\n", "ready1")
		for range 2 {
			s.suspend("user> ")
			s.press("fg\n", "done'")
			s.press("typed\n", "<typed>")
		}
		s.suspend("user> ")
		s.press("bg; wait %1; echo waited$((1))\n", "waited1", "user> ")
		s.press("fg\n", "done'")
		s.press("again\n", "<again>")
		s.press("\x04", "status=0 foreground=true", "user> ")
	}
}

func TestCommandThatSuspendsItself(t *testing.T) {
	for _, tail := range []string{"", " </dev/null"} {
		s := newWorld(t).openScreen()
		s.press(as("host")+`sh -c 'kill -TSTP 0; echo back$((1))'`+tail+"\n", "Stopped", "user> ")
		s.press("fg\n", "back1", "status=0")
	}
}

func TestShellInside(t *testing.T) {
	for _, shell := range []string{"sh -i", "bash --norc --noediting -i"} {
		s := newWorld(t).openScreen()
		s.press(as("host")+`env PS1=inner$((1)) `+shell+"\n", "inner1")
		s.press("tty; env "+as("type")+"\n", "/dev/console", "operation not permitted", "inner1")
		s.press(echoLines+"\n", "ready1")
		c := s.dial()
		s.must(c.Pause())
		s.must(c.Resume())
		s.press("typed\n", "<typed>")
		s.suspend("inner1")
		s.press("fg\n", "read line")
		s.press("\x04", "inner1")
		s.press("exit 5\n", "status=5 foreground=true", "user> ")
	}
}

func TestHangUp(t *testing.T) {
	w := newWorld(t)
	t.Run("terminal", func(t *testing.T) {
		inner := worldAt(w.top)
		inner.TB = t
		inner.openScreen().press(as("host")+`sh -c 'trap "echo bye >a; exit" HUP; echo ready$((1)); while :; do sleep 0.02; done'`+"\n", "ready1")
	})
	w.equal(w.output(w.host("host", "HOST cat a")), "bye")
}

func TestJoinFromASecondTerminal(t *testing.T) {
	w := newWorld(t)
	w.live("")
	s := w.openScreen()
	s.press(as("join")+showSizes+"\n", "ready1")
	s.must(pty.Setsize(s.master, &pty.Winsize{Rows: 27, Cols: 91}))
	s.expect("27 91")
	s.press("\x03", "status=130", "user> ")
	s.press(as("join")+`sh -c 'echo ready$((1)); read line </dev/tty; echo "<$line>"; tty'`+"\n", "ready1")
	s.press("typed\r", "<typed>", "/dev/pts/0", "status=0", "user> ")
}
