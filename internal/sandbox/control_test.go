package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/supervisor"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
	"github.com/wouldbe-cli/wouldbe/internal/testenv"
)

func TestRefreshAndRoot(t *testing.T) {
	w := newWorld(t)
	w.outside("echo old >a")
	_, c := w.live("cat a")
	w.outside("echo new >t; mv t a")
	w.must(c.Refresh())
	root, err := c.Root()
	w.must(err)
	w.must(os.WriteFile(wire.FDPath(int(root.Fd()))+w.ws+"/b", []byte("through"), 0o644))
	w.must(root.Close())
	w.equal(w.join(c, "cat a b"), "new\nthrough")
	w.equal(w.outside("ls"), "a")
}

func TestPause(t *testing.T) {
	for _, confined := range []bool{false, true} {
		w := newWorld(t)
		log := w.layers().Upper + w.ws + "/log"
		if confined {
			w.confine()
			log = w.ws + "/log"
		}
		_, first := w.live(": >log; for i in 1 2; do (while :; do /bin/echo >>log; done) & done")
		size := func() int64 {
			info, err := os.Stat(log)
			w.must(err)
			return info.Size()
		}
		second := w.dial()
		w.must(errors.Join(first.Pause(), second.Pause(), first.Resume()))
		before := size()
		time.Sleep(100 * time.Millisecond)
		w.equal(size(), before)
		w.contains(fmt.Sprint(first.Resume()), "not paused")
		w.must(second.Close())
		w.eventually(func() bool { return size() > before }, w.warned)
		w.equal(w.join(first, "echo joined"), "joined")
	}
}

func TestWaitsForJoinedCommands(t *testing.T) {
	w := newWorld(t)
	s, _ := w.start("sh", "-c", "until [ -e joined ]; do sleep 0.01; done; exit 3")
	c := w.dial()
	w.equal(w.join(c, ": >joined; sleep 0.3; echo done"), "done")
	status, err := s.Wait()
	w.must(err)
	w.equal(status, 3)
	w.equal(c.Refresh(), ErrEnded)
	_, err = Dial(w.spec.Control)
	w.equal(err, ErrEnded)
}

func TestCancelledJoinLeavesTheSandboxRunning(t *testing.T) {
	w := newWorld(t)
	_, c := w.live("")
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	status, err := c.Join(ctx, Spec{Argv: []string{"sleep", "600"}, Dir: w.ws})
	w.must(err)
	w.equal(status, 129)
	status, err = c.Join(t.Context(), Spec{Argv: []string{"no-such-program"}, Dir: w.ws})
	w.must(err)
	w.equal(status, 127)
	w.equal(w.join(c, "echo alive"), "alive")
}

func TestDoorSurvivesAPause(t *testing.T) {
	for _, confined := range []bool{false, true} {
		w := newWorld(t)
		if confined {
			w.confine()
		}
		w.spec.ServeInside = func(conn net.Conn) {
			defer conn.Close()
			c, err := Dial(w.spec.Control)
			if err == nil {
				err = errors.Join(c.Pause(), c.Resume(), c.Close())
			}
			fmt.Fprintln(conn, err)
		}
		w.equal(w.inside(as("dial")+"unix $WOULDBE_SOCKET"), "<nil>\nok")
	}
}

func (w *world) greet(listener net.Listener, err error) string {
	w.must(err)
	w.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			fmt.Fprint(conn, "hello ")
			conn.Close()
		}
	}()
	return listener.Addr().String()
}

func TestHostSocketsAreCutOffUnlessPassed(t *testing.T) {
	w := newWorld(t)
	for _, path := range []string{w.home + "/captured", w.top + "/elsewhere"} {
		w.greet(net.Listen("unix", path))
		w.contains(w.inside(as("dial")+"unix "+path), "connect: ")
		w.spec.Pass = append(w.spec.Pass, path)
		w.equal(w.inside(as("dial")+"unix "+path), "hello ok")
	}
	w.equal(w.inside("find /run -type s"), "")
	if version, _ := supervisor.LandlockVersion(); version < supervisor.LandlockScopes {
		testenv.Missing(t, "needs Landlock scopes")
	}
	w.contains(w.inside(as("dial")+"unix "+w.greet(net.Listen("unix", "@"+w.top))), "not permitted")
}

func TestPrivateNetwork(t *testing.T) {
	w := newWorld(t)
	outside := w.greet(net.Listen("tcp", "127.0.0.1:0"))
	w.equal(w.inside(as("dial")+"tcp "+outside), "hello ok")
	w.spec.PrivateNet, w.spec.Listen = true, []string{"127.0.0.1:80"}
	s, c := w.live(as("serve") + "127.0.0.1:8000 >/dev/null &")
	w.greet(s.Listeners()[0], nil)
	w.contains(w.join(c, as("dial")+"tcp "+outside), "connection refused")
	w.equal(w.join(c, as("dial")+"tcp 127.0.0.1:80"), "hello ok")
	var conn net.Conn
	var err error
	w.eventually(func() bool {
		conn, err = s.DialInside(t.Context(), "127.0.0.1:8000")
		return err == nil
	}, func() string { return err.Error() })
	reply, err := io.ReadAll(conn)
	w.must(errors.Join(err, conn.Close()))
	w.equal(string(reply), "from inside")
}

func TestTrace(t *testing.T) {
	w := newWorld(t)
	w.outside("touch read unread written")
	var events []string
	w.spec.Trace = func(e Event) {
		if e.Kind == Exec {
			events = append(events, strings.Join(e.Argv, ","))
		} else if strings.HasPrefix(e.Path, w.ws) {
			events = append(events, e.Path[len(w.ws):])
		}
	}
	const script = "cat read read; : >written; test -e missing || true"
	w.inside(script)
	if want := []string{"sh,-ec," + script, "cat,read,read", "/read"}; !slices.Equal(events, want) {
		t.Errorf("got %q, want %q", events, want)
	}
}

func TestCommandHasNoPrivileges(t *testing.T) {
	w := newWorld(t)
	w.equal(w.inside("grep -E '^(CapAmb|NoNewPrivs|Seccomp):' /proc/self/status | xargs"), "CapAmb: 0000000000000000 NoNewPrivs: 1 Seccomp: 2")
	w.equal(w.inside("! readlink /proc/1/fd/3; "+as("keyring")), "function not implemented")
}

func TestNestedSandboxesAndDebuggers(t *testing.T) {
	testenv.NeedTool(t, "unshare", "strace")
	w := newWorld(t)
	w.equal(w.inside("unshare -Urm sh -ec 'mount -t tmpfs t .; id -u'; strace -fo /dev/null echo traced"), "0\ntraced")
	if os.Geteuid() != 0 {
		w.equal(w.inside("unshare -Urmpf --mount-proc sh -c 'echo $$'"), "1")
	}
}

func TestConfine(t *testing.T) {
	w := newWorld(t)
	w.outside("echo real >~/rc; echo dummy >~/secret; echo state >~/state/a; mkdir d")
	w.confine()
	w.spec.Hide = []string{w.home + "/secret"}
	output, _ := w.run("sh", "-c", "echo 1 >a; mv a d; cat d/a ~/rc; exec 2>/dev/null; cat ~/secret ~/state/a; rm ~/rc; truncate -s0 ~/rc; echo 2 >~/rc")
	w.equal(output, "1\nreal")
	w.equal(w.outside("cat ~/rc"), "real")
	before := w.outside("stat -c '%a %y %z' ~/rc")
	w.inside("ln -s ~/rc link; chmod 600 d/a; touch d/a; touch -h link; cp -a d e; ! chmod 0 link; ! touch ~/rc; " + as("mark") + "~/rc")
	w.equal(w.outside("stat -c '%a %y %z' ~/rc"), before)
	w.spec.PrivateNet, w.spec.Argv = true, []string{"true"}
	_, err := Start(t.Context(), w.spec)
	w.contains(fmt.Sprint(err), "network cannot be limited")
}
