package main

import (
	"io"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
)

func TestListFitsATerminal(t *testing.T) {
	d := newDesk(t, "", "echo 1 >a; : "+strings.Repeat("long ", 40))
	d.sh("wouldbe run -n -s other -- sh -c 'echo 2 >a; exit 3' || true")
	d.sit("wouldbe list --all").sees(d.ws+"\n", "failed", "…\n  clashes with other in a", "  exit status 3; clashes with s in a", "ended=0")
}

func TestAQuestionRingsTheTerminal(t *testing.T) {
	testenv.NeedTool(t, "curl")
	d := newDesk(t, "", "")
	cmd := d.command("wouldbe run -n -s s --net ask -- curl -s --noproxy '' http://127.0.0.1:9/")
	terminal, err := pty.Start(cmd)
	d.must(err)
	defer terminal.Close()
	var written []byte
	for buf := make([]byte, 1024); !strings.Contains(string(written), "127.0.0.1:9?\a\a"); {
		n, err := terminal.Read(buf)
		if written = append(written, buf[:n]...); err != nil {
			t.Fatalf("%v, after %q", err, written)
		}
	}
	if !strings.Contains(string(written), "\x1b]9;wouldbe: s in ws is waiting: Let ") {
		t.Errorf("the terminal got %q", written)
	}
	d.sh("wouldbe answer no")
	_, _ = io.Copy(io.Discard, terminal) // This ends with EIO.
	d.must(cmd.Wait())
}

func TestNotificationSequence(t *testing.T) {
	for variable, want := range map[string]string{
		"":            "\x1b]9;wouldbe: a,\\x1b\\a?\a\a",
		"VTE_VERSION": "\x1b]777;notify;wouldbe;a,\\x1b\\a?\a\a",
		"TMUX":        "\x1bPtmux;\x1b\x1b]9;wouldbe: a,\\x1b\\a?\a\x1b\\\a",
	} {
		getenv := func(name string) string { return map[string]string{variable: "1"}[name] }
		if got := notificationSequence("a;\x1b\aœ", getenv); got != want {
			t.Errorf("with %q set, got %q, want %q", variable, got, want)
		}
	}
}

func TestTheDashboard(t *testing.T) {
	d := newDesk(t, "mkdir ../far; wouldbe run -n -w ../far -s old -- sh -c 'touch x; exit 4' || true", "")
	d.Cleanup(func() { d.sh("wouldbe stop -s s || true") })
	u := d.sit("wouldbe dashboard").sees("/far", "old", "failed", "exit status 4", "1 change")
	u.types("gnecho 1 >a\r").sees("needs a shell").types("\r")
	u.types("n\x15no-such-program\r").sees("That did not work", "no-such-program").types("\r")
	u.types("n\x15"+`-s s sh -c 'echo as""k; read x; echo $x >a; echo sle""eps; sleep 60'`+"\r").sees("Started s", "1 working")
	u.types("\r").sees("ask").types("typed\r").sees("sleeps").types(detachKey).sees("Sessions", "+1/-0")
	u.types("s").sees("Stop s?").types("y").sees("Stopped s", "you stopped it", " 1 failed ")
	u.types("n").sees("Run in").seesNo(": -s s").types("\r")
	u.types("r").sees("[ ] A a").types("acy").sees("has ended").types("q").sees("Sessions", " 1 failed ").seesNo("+1/-0").quits()
	d.expect("cat a", "typed")
}

func TestAnsweringInTheDashboard(t *testing.T) {
	testenv.NeedTool(t, "curl")
	d := newDesk(t, "", "")
	d.Cleanup(func() { d.sh("wouldbe stop -s s || true") })
	d.sh(`wouldbe run -d -s s --net ask -- sh -c "curl -s --noproxy '' http://127.0.0.1:9/ >reply"`)
	u := d.sit("wouldbe dashboard").sees("1 waiting", "127.0.0.1:9?")
	u.types("\tD").sees("1 done").quits()
	d.expect("wouldbe policy show -s s | grep -c '^deny.*127.0.0.1:9'", "1")
}
