package main

import (
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
)

const detachKey = "\x1c"

// inBackground starts a script in the session s, and stops it when the test ends.
func (d *desk) inBackground(script string) {
	d.Helper()
	d.sh(`wouldbe run -d -s s -- sh -c "$1"`, script)
	d.Cleanup(func() { d.sh("wouldbe stop -s s || true") }) // The session may have ended.
}

func TestAttachingAndDetaching(t *testing.T) {
	d := newDesk(t, "", "")
	d.inBackground(`echo what now; read x; echo "got $x"; read y; echo $x $y >a; exit 3`)
	d.sit("wouldbe attach").sees("what now", `Ctrl-\ detaches`).types("one\r").sees("got one").types(detachKey).sees("goes on running", "ended=0")
	d.sit("wouldbe attach").sees("what now", "got one").types("two\r").sees("ended with status 3", "A a", "ended=3")
	d.sit("wouldbe attach").sees("got one", "ended with status 3", "ended=3")
	d.expect("wouldbe commit >/dev/null 2>&1; cat a", "one two")
}

func TestAttachingToAFullScreenProgram(t *testing.T) {
	testenv.NeedTool(t, "less")
	d := newDesk(t, "seq 100 >a", "")
	d.inBackground("LESSHISTFILE=- less a; stty size")
	// Until less has begun, attaching shows the ordinary screen, which scrolls the user's own lines away.
	d.sit("wouldbe attach").sees("23\n").types(detachKey).sees("ended=0")
	d.sit("echo mine; wouldbe attach").sees("23\n").types("G").sees("100", "(END)").types(detachKey).sees("mine", "ended=0").seesNo("(END)")
	d.sit("stty rows 10 cols 40; wouldbe attach").sees("86\n:").types("q").sees("10 40", "ended=0")
}

func TestAnAttachedUserInterruptsTheCommand(t *testing.T) {
	d := newDesk(t, "", "")
	d.inBackground("touch a; echo working; exec sleep 60")
	d.sit("wouldbe attach").sees("working").types("\x03").sees("A a", "ended=130")
}

// No shell could continue a command in the background, so the key must not leave it stopped.
func TestAnAttachedUserCannotSuspendTheCommand(t *testing.T) {
	d := newDesk(t, "", "")
	d.inBackground(`echo working; read x; echo "got $x"`)
	d.sit("wouldbe attach").sees("working").types("\x1a").sees("^Z").types("one\r").sees("got one", "ended=0")
}
