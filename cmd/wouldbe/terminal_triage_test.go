package main

import (
	"strings"
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
)

func TestAFailedCheckLeadsToItsHunk(t *testing.T) {
	d := newDesk(t, "seq 40 >a; seq 40 >b", "sed -i 2s/$/x/ a b")
	d.inSession("sed -i '20s/$/BROKEN/; 38s/$/y/' b")
	u := d.review("M a").types("x! grep -q BROKEN b\r").sees("The check failed", "Press Enter").types("\r").sees("Find out why?")
	u.types("y").sees("✗ The check fails because of this", "20BROKEN", "first fails at checkpoint 2", "◷ 2: after sh").quits()
	u = d.review("✗").types(".\r]").sees("✗ The check fails").types(" dy").sees("Discarded").seesNo("20BROKEN")
	u.quits()
	d.review("M a").types("p").sees("BROKEN").types("q").sees("M a").quits()
}

func TestTheSecondRoundShowsOnlyWhatIsNew(t *testing.T) {
	d := newDesk(t, "seq 40 >a", "sed -i 2s/$/early/ a; echo 1 >b")
	d.review("2early").types("i").sees("has not been reviewed").types("\r").seesNo("has not been").quits()
	d.inSession("sed -i 30s/$/middle/ a")
	d.inSession("sed -i 38s/$/late/ a")
	d.review("2early").quits() // A review that is only opened does not count.
	if patch := d.sh("wouldbe diff --since-review"); strings.Contains(patch, "early") || !strings.Contains(patch, "30middle") {
		t.Errorf("the changes since the review are %s", patch)
	}
	u := d.review("2early").types("i").sees("since your last review", "30middle").seesNo("2early")
	u.types("q").sees("2early").types("T").sees("in the latest turn", "38late").seesNo("30middle")
	u.types("q\rT").sees("in the turn of checkpoint 1", "2early").types("q").sees("pick hunk").quits()
}

func TestTheEditorRunsInsideTheSession(t *testing.T) {
	d := newDesk(t, "true", "echo 1 >./-a; echo neighbour >b")
	u := d.sit(`EDITOR='echo x >~/.viminfo; cat b >>' wouldbe review`).sees("A -a").types("e").sees("+2")
	u.quits()
	d.expect("wouldbe diff --name-status; wouldbe run -s s -- cat ./-a; ls -A", "A -a A b 1 neighbour")
}

func TestTheEditorLeavesOtherRunsAlone(t *testing.T) {
	d := newDesk(t, "true", "echo 1 >a; echo mine >~/.viminfo")
	d.sh("wouldbe run -s s -- false || true")
	u := d.sit(`EDITOR='echo editing; read line; echo 2 >>' wouldbe review`).sees("A a").types("/a\r\re").sees("editing")
	agent := d.sit(`wouldbe run -s s -- sh -c 'echo joined; read line; echo 3 >b'`).sees("joined")
	u.types("\r").sees("+2").quits()
	agent.types("\r").sees("ended=0")
	d.expect("wouldbe await -s s >/dev/null 2>&1 || echo failed; wouldbe diff --name-status | wc -l", "failed 3")
}

func TestAReviewNoticesANewRun(t *testing.T) {
	d := newDesk(t, "true", "echo 1 >a")
	u := d.review("A a")
	d.inSession("echo later >c")
	u.sees("A c").quits()
}

func TestADesktopEditorGetsTheFileOverSSHOrElseACopy(t *testing.T) {
	d := newDesk(t, `mkdir ~/bin; printf '#!/bin/sh\necho "$@" >~/args; test -f "$2" && echo copy >>"$2"; true' >~/bin/code; chmod +x ~/bin/code`, "echo 1 >a")
	const review = `PATH=~/bin:$PATH EDITOR='code --wait' wouldbe review`
	d.sit(review).sees("A a").types("e").sees("+ copy").quits()
	d.sit("PATH=~/bin:$PATH wouldbe ide").sees("add it?").types("y").sees("ended=0")
	d.sit(review).sees("A a").types("e").until("the editor", func(string) bool { return strings.Contains(d.sh("cat ~/args"), "--file-uri") }).quits()
}

func TestResolvingInTheMergeTool(t *testing.T) {
	testenv.NeedTool(t, "git")
	d := newDesk(t, `printf '1\r\n' >'a;b'`, `printf 'session\r\n' >'a;b'`)
	d.sh(`printf 'mine\r\n' >'a;b'`)
	u := d.review("Conflict at your line 1").types("M").sees("git has no merge tool").types("\r")
	d.sh(`git config --global merge.tool marks; git config --global mergetool.marks.cmd 'git merge-file -p $LOCAL $BASE $REMOTE >$MERGED; true'`)
	u.types("M").sees("markers are still there", "your edit is kept").types("\r")
	d.sh(`git config --global merge.tool join; git config --global mergetool.join.cmd 'cat $BASE $LOCAL $REMOTE >$MERGED'`)
	u.types("M").sees("Resolved a;b").types("acy").sees("has ended").quits()
	d.expect(`tr '\r' R <'a;b'; ls -A`, "1R mineR sessionR a;b")
}
