package main

import (
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
)

func TestTheQuestionAfterARun(t *testing.T) {
	for name, c := range map[string]struct{ key, says, left string }{
		"yes": {"y", "committed 1 added", "a"}, "discard": {"d", "discarded", ""},
		"keep": {"k", "kept as", "touch"}, "interrupt": {"\x03", "kept as", "touch"},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t, "", "")
			d.sit("wouldbe touch a").sees("A a", "commit? [y] yes").types(c.key).sees(c.says, "ended=0")
			d.expect("ls; wouldbe list 2>/dev/null | awk 'NR > 1 { print $1 }'", c.left)
		})
	}
}

func TestReviewingAfterARun(t *testing.T) {
	d := newDesk(t, "", "")
	d.sit("wouldbe sh -c 'touch a b; exit 7'").sees("commit?").types("r").sees("[ ] A b").
		types(" cy").sees("Committed 1 change").types("q").sees("ended=7")
	d.expect("ls; wouldbe diff --name-status", "a A b")
}

func TestInterruptingARunStillAsks(t *testing.T) {
	d := newDesk(t, "", "")
	d.sit(`wouldbe sh -c 'touch a; echo working; exec sleep 60'`).sees("working").types("\x03").sees("commit?").types("y").sees("ended=130")
	d.expect("ls", "a")
}

func TestSuspendingARunAndItsReview(t *testing.T) {
	testenv.NeedTool(t, "bash")
	d := newDesk(t, "", "")
	u := d.sit("PS1='ready> ' bash --norc -i").sees("ready>")
	u.types(`wouldbe run -s s -- sh -c 'echo work""ing; read x; echo $x >a'` + "\r").sees("working").types("\x1a").sees("Stopped")
	u.types("clear; wouldbe status; fg\r").sees("running", "read x").types("typed\r").sees("commit?").types("r").sees("[ ] A a")
	u.types("\x1a").sees("Stopped").types("fg\r").sees("[ ] A a").types("acy").sees("has ended")
	u.types("q").seesNo("has ended").sees("Committed").types("exit 0\r").sees("ended=0")
	d.expect("cat a", "typed")
}

func TestAFullScreenProgramInASession(t *testing.T) {
	testenv.NeedTool(t, "less")
	d := newDesk(t, "seq 100 >a", "")
	d.sit("LESSHISTFILE=- wouldbe less a").sees("23\n").types("G").sees("100", "(END)").types("q").sees("nothing changed", "ended=0")
}

func TestTheQuestionAfterAPipedScript(t *testing.T) {
	d := newDesk(t, "", "")
	d.sit("echo 'touch a b' | wouldbe sh").sees("commit?").types("r").sees("[ ] A b").
		types(" cy").sees("Committed 1 change").quits()
	d.sit("wouldbe touch c </dev/null").sees("kept as", "ended=0")
	d.expect("ls", "a")
}

func TestCommittingOnlyTheWorkspace(t *testing.T) {
	d := newDesk(t, "", "touch a ~/junk")
	d.review("[ ] A a").types("A").sees("workspace's 1 change?", "discards 1 change outside").types("y").sees("has ended").quits()
	d.sit("wouldbe touch b ~/junk").sees("[w] workspace only").types("w").sees("committed 1 added", "ended=0")
	d.expect("ls . ~; wouldbe list", ".: a b "+d.home+": ws")
}

func TestStartingAnAgentOffersItsStoppedSession(t *testing.T) {
	d := newDesk(t, `printf '#!/bin/sh\necho "run$*" >>a\n' >~/claude; chmod +x ~/claude; wouldbe run -n -s s -- ~/claude`, "")
	d.sit("wouldbe ~/claude").sees("stopped session s", "[c] continue").types("q").sees("ended=125")
	d.sit("wouldbe ~/claude").sees("[n] new").types("n").sees("commit?").types("d").sees("ended=0")
	d.sit("wouldbe ~/claude -c").sees("conversation's edits", "[c] continue").types("c").sees("commit?").types("y").sees("ended=0")
	d.expect("cat a; wouldbe list", "run run-c")
}
