package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/testenv"
)

func TestWritesStayInTheUpperLayer(t *testing.T) {
	w := newWorld(t)
	w.outside("echo 1 >a; echo 1 >gone")
	w.equal(w.inside("echo 2 >a; rm gone; echo 3 >~/rc; mv ~/rc rc; cat a rc"), "2\n3")
	w.equal(w.outside("cat a gone; ls"), "1\n1\na\ngone")
	w.equal(w.upper(), "ws ws/a ws/gone ws/rc")
	w.equal(w.inside("ls"), "a\nrc")
	w.equal(w.outside("ls -A ~/state/work"), "")
}

func TestTheRestIsReadOnly(t *testing.T) {
	w := newWorld(t)
	output, _ := w.run("sh", "-c", "echo 1 >$TOP/leak; ls -A ~/state; echo 1 >~/state/leak")
	w.equal(strings.Count(output, "Read-only file system"), 2)
	w.equal(strings.Count(output, "\n"), 1)
}

func TestStatus(t *testing.T) {
	w := newWorld(t)
	w.outside("echo 'exit 9' >plain; cp plain script; chmod +x script")
	for _, c := range []struct {
		argv   []string
		status int
		output string
	}{
		{[]string{"sh", "-c", "exit 7"}, 7, ""},
		{[]string{"sh", "-c", "kill $$"}, 143, ""},
		{[]string{"no-such-program"}, 127, "wouldbe: no-such-program: command not found"},
		{[]string{"./plain"}, 126, "wouldbe: ./plain: permission denied"},
		{[]string{"./script"}, 9, ""},
		{[]string{"printf", "[%s]", "a  b", "", "\xff"}, 0, "[a  b][][\xff]"},
	} {
		output, status := w.run(c.argv...)
		w.equal(status, c.status)
		w.equal(output, c.output)
	}
}

func TestLooksLikeOutside(t *testing.T) {
	w := newWorld(t)
	const script = "id -u; id -g; pwd; umask; ulimit -n; env | sort; stat -c '%a %Y' . ~; grep SigIgn /proc/self/status"
	w.outside("chmod 750 ~; touch -d 2001-01-01 ~")
	want := w.outside("env -i " + strings.Join(w.spec.Env, " ") + " sh -c \"$(cat <<'E'\n" + script + "\nE\n)\"")
	w.equal(w.inside(script), want)
	w.equal(w.inside("ls /proc/self/fd"), "0\n1\n2\n3")
	w.inside("echo 1 >/dev/shm/a; head -c1 /dev/urandom >/dev/null; test -c /dev/ptmx")
}

func (w *world) host(role, script string) *exec.Cmd {
	cmd := exec.Command("bash", "-ec", strings.ReplaceAll(script, "HOST ", roleVariable+"="+role+" exec $SELF "))
	cmd.Env, cmd.Dir = w.spec.Env, w.ws
	return cmd
}

func (w *world) output(cmd *exec.Cmd) string {
	w.Helper()
	output, err := cmd.CombinedOutput()
	if err != nil {
		w.Fatalf("%v: %s", err, output)
	}
	return strings.TrimSpace(string(output))
}

func TestInheritedDescriptors(t *testing.T) {
	w := newWorld(t)
	w.equal(w.output(w.host("host", "HOST sh -c 'cat /dev/stdin $0 /dev/fd/3' <(echo b) 3< <(echo c) < <(echo a)")), "a\nb\nc")
}

func TestNothingOutlivesTheRun(t *testing.T) {
	for _, confined := range []bool{false, true} {
		w := newWorld(t)
		if confined {
			w.confine()
		}
		reader, writer, err := os.Pipe()
		w.must(err)
		w.spec.Stdin = writer
		w.inside("exec 4>&0; (trap '' TERM; setsid sleep 600 &)")
		w.must(writer.Close())
		ready := []unix.PollFd{{Fd: int32(reader.Fd())}}
		_, err = unix.Poll(ready, 0)
		w.must(errors.Join(err, reader.Close()))
		w.equal(ready[0].Revents, unix.POLLHUP)
	}
}

// background starts a host, and returns once its command has said that it is ready.
func (w *world) background(script string) (*exec.Cmd, func() string) {
	cmd := w.host("host", script)
	file, output := w.capture()
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = file, file, &unix.SysProcAttr{Setsid: true}
	w.must(cmd.Start())
	w.eventually(func() bool { return strings.Contains(output(), "ready") }, output)
	return cmd, output
}

func TestKilledHostTakesTheSandboxWithIt(t *testing.T) {
	w := newWorld(t)
	cmd, _ := w.background("HOST sh -c 'echo 1 >a; : >log; echo ready; while :; do echo >>log; done'")
	w.must(cmd.Process.Kill())
	w.contains(fmt.Sprint(cmd.Wait()), "killed")
	w.equal(w.output(w.host("host", "HOST sh -ec 'n=$(wc -l <log); sleep 0.1; test $n = $(wc -l <log); cat a'")), "1")
}

func TestSignalsArriveOnce(t *testing.T) {
	for _, group := range []int{1, -1} {
		w := newWorld(t)
		cmd, output := w.background(`HOST sh -c 'trap "echo got; n=1" USR1; echo ready; until [ "$n" ]; do :; done; sleep 0.3'`)
		w.must(unix.Kill(group*cmd.Process.Pid, unix.SIGUSR1))
		w.must(cmd.Wait())
		w.equal(output(), "ready\ngot")
	}
}

func TestCancel(t *testing.T) {
	w := newWorld(t)
	ctx, cancel := context.WithCancel(t.Context())
	w.spec.Argv = []string{"sleep", "600"}
	s, err := Start(ctx, w.spec)
	w.must(err)
	cancel()
	status, err := s.Wait()
	w.must(err)
	w.equal(status, 143)
}

func TestFailedStartRunsNothing(t *testing.T) {
	w := newWorld(t)
	w.spec.Argv = []string{"touch", w.ws + "/ran"}
	refusal := errors.New("refused")
	spec := w.spec
	spec.BeforeExec = func() error { return refusal }
	_, err := Start(t.Context(), spec)
	w.equal(errors.Is(err, refusal), true)

	spec = w.spec
	spec.Dir = w.ws + "/missing"
	_, err = Start(t.Context(), spec)
	w.contains(fmt.Sprint(err, hint.Of(err)), "cannot enter")
	w.equal(w.upper(), "")

	w.layers().Sealed = []string{w.layers().Upper}
	_, err = Start(t.Context(), w.spec)
	w.equal(errors.Is(err, ErrNoOverlay), true)
	w.contains(hint.Of(err), "--backend copy")
}

func BenchmarkStart(b *testing.B) {
	w := newWorld(b)
	w.spec.Argv = []string{"true"}
	for b.Loop() {
		s, err := Start(b.Context(), w.spec)
		w.must(err)
		_, err = s.Wait()
		w.must(err)
	}
}

func (w *world) confine() {
	w.Helper()
	if err := LandlockAvailable(); err != nil {
		testenv.Missing(w, err.Error())
	}
	w.spec.Captures, w.spec.Confine = nil, &Confine{Writable: []string{w.ws}}
}

func TestIgnoredSignalsStayIgnored(t *testing.T) {
	w := newWorld(t)
	const ignore, show = "trap '' HUP INT TSTP TTOU; ", "grep SigIgn /proc/self/status"
	w.equal(w.output(w.host("host", ignore+"HOST "+show)), w.output(w.host("host", ignore+"exec "+show)))
}
