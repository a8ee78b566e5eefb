package main

import (
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
)

// threeEdits gives `seq 40` a hunk that can be split, and another further down.
const threeEdits = "sed -i 's/^3$/three/; s/^6$/six/; s/^30$/thirty/' a"

func TestStoryPickAHunkAndALine(t *testing.T) {
	d := newDesk(t, "seq 40 >a", threeEdits)
	u := d.review("three").types("\r] ").sees("1 of 1 picked").types("cy").sees("Committed part of 1 file").seesNo("thirty")
	d.expect("cat a", counting(map[int]string{30: "thirty"}))
	u.types("g/six\r cy").seesNo("+ six").quits()
	d.expect("cat a", counting(map[int]string{6: "6 six", 30: "thirty"}))
	d.expect("wouldbe diff | grep '^[-+][^-+]'", "-3 +three -6")
}

func TestStoryCommitDiscardAndUndo(t *testing.T) {
	d := newDesk(t, "echo 1 >gone", "rm gone; echo 2 >new")
	u := d.review("Deleted").types(" d").sees("Discard 1 change?", "D gone").types("y").sees("Discarded 1 change").seesNo("D gone")
	u.types("acy").sees("the session has ended")
	d.expect("ls", "gone new")
	u.types("z").sees("Undone", "[ ] A new").types("z").sees("[ ] D gone").quits()
	d.expect("ls; wouldbe diff --name-status --no-renames", "gone D gone A new")
}

func TestStoryPickLinesOfARenamedFile(t *testing.T) {
	d := newDesk(t, "seq 40 >a", threeEdits+"; mv a b")
	u := d.review("Renamed from a").types("\r] dy").sees("Discarded part of 1 file").seesNo("thirty")
	u.sees("Renamed from a").types("g]s] cy").sees("Committed part of 1 file").seesNo("Renamed from").quits()
	d.expect("ls; cat b", "b "+counting(map[int]string{6: "six"}))
	d.expect("wouldbe diff | grep '^[-+][^-+]'", "-3 +three")
}

func TestStoryResolveAConflictByRegion(t *testing.T) {
	d := newDesk(t, "seq 40 >a", "sed -i '5s/.*/theirs/; 20s/.*/theirs/; 35s/.*/theirs/' a; echo 1 >b")
	d.sh("sed -i '5s/.*/mine/; 20s/.*/mine/; 35s/.*/mine/' a")
	u := d.review("Conflict at your line 5").types("e").sees("Resolve the conflict first")
	u.types("\r2[").sees("✓ the session's").types("h.").seesNo("✓ the session's").types(",").sees("✓ the session's").quits()
	u = d.sit(`EDITOR='echo edited >' wouldbe review`).sees("✓ the session's").types("\r]3e").sees("Resolve a?").types("y").sees("Resolved a")
	d.expect("grep -c mine a", "3")
	u.types("hacy").sees("has ended").quits()
	d.expect("cat a", counting(map[int]string{5: "theirs", 20: "mine theirs", 35: "edited"}))
}

func TestStoryEditShellAndCheck(t *testing.T) {
	d := newDesk(t, "", "echo first >a")
	u := d.sit("EDITOR='sed -i s/first/second/' wouldbe review").sees("first").types("e").sees("second")
	u.types("!").sees("ready>").types("cp a b; exit\r").sees("[ ] A b")
	u.types(" xtest -e b\r").sees("The check failed", "Press Enter").types("\r").sees("Find out why?").types("n").sees("[x] A a")
	// The sleep starts first, because dash misses a Ctrl-C that comes while it forks.
	u.types("x\x15sleep 60 & echo check''ing; wait\r").sees("checking").types("\x03").sees("Press Enter").types("\r").sees("Find out why?").types("n").sees("[x] A a")
	u.types("ax\x15cmp a b && touch litter\r").sees("The check passed on 2 changes", "Press Enter").types("\r").sees("[x] A b")
	d.expect("ls", "")
	u.types("cy").sees("has ended").quits()
	d.expect("ls; cat a b", "a b second second")
}

func TestStoryFollowARunningSession(t *testing.T) {
	d := newDesk(t, "", "")
	agent := d.sit("wouldbe shell -n -s s").sees("ready>").types("echo seen >a; echo wro''te\r").sees("wrote")
	u := d.review("running", "seen").types(" ").sees("[x] A a")
	agent.types("echo unseen >a; echo 1 >b\r")
	u.sees("unseen", "[ ] A a", "changed", "[ ] A b").types("c").sees("Nothing is picked")
	u.types(" c").sees("Commit 1 change?")
	agent.types("echo later >a; echo ag''ain\r").sees("again")
	u.types("y").sees("has changed since it was shown")
	d.expect("ls", "")
	u.types("\r").sees("later").types(" cy").sees("Committed 1 change")
	d.expect("ls; cat a", "a later")
	agent.types("exit\r").sees("ended=0")
	u.seesNo("running").quits()
}

func TestStoryPickerTimelineRewindAndFork(t *testing.T) {
	d := newDesk(t, "wouldbe run -n -s other -- touch elsewhere", "echo 1 >first; wouldbe checkpoint one")
	d.inSession("echo 2 >second; wouldbe checkpoint two")
	d.sit("wouldbe").sees("Sessions", "other").types("g\r").sees("A elsewhere").quits()
	u := d.review("second").types("t").sees("one", "two", "start").types("\r").sees("Changes in checkpoint two", "A second").seesNo("A first")
	u.types("q").sees("Checkpoints").types("jr").sees("Rewind to one?").types("y").sees("Rewound to one").seesNo("A second")
	d.expect("wouldbe diff -s s --name-status", "A first")
	u.types("t").sees("Checkpoints").types("Fbranch\r").sees("Forked branch").types("y").sees("wouldbe  branch", "A first")
	u.types("S").sees("Sessions", "other").types("q").seesNo("Sessions").types("acy").sees("has ended").quits()
	d.expect("ls; wouldbe list | awk 'NR > 1 { print $1 }' | sort", "first other s")
}

func TestStoryNotesAndPicksOutlastTheScreen(t *testing.T) {
	d := newDesk(t, "seq 40 >a", threeEdits+"; echo 1 >b; echo 1 >c")
	d.sit("wouldbe review >../feedback").sees("three").types("\r] dy").sees("Discarded").seesNo("thirty").
		types("gCspell it out\r").sees("✎ spell it out").types("h. . ").sees("2 of 3 picked").quits()
	d.expect("grep -e thirty -e spell ../feedback | grep -c .", "2")
	d.inSession("echo 2 >c")
	d.review("[x] A b", "[ ] A c", "✎", "Dropped 1 pick").types("cy").sees("Committed 1 change").quits()
	d.expect("ls", "a b")
}

func TestStoryNoiseBuriesNothing(t *testing.T) {
	testenv.NeedTool(t, "git")
	d := newDesk(t, "git init -q; echo node_modules >.gitignore; mkdir -p src/old; seq 40 >src/a.js; seq 3 >src/old/1; seq 4 >src/old/2",
		`mkdir -p node_modules/x .venv/lib/__pycache__; for i in $(seq 1100); do echo needle >node_modules/x/$i-b.js; done
		touch node_modules/x/.gitattributes .venv/lib/__pycache__/c .venv/cfg; mv src/old src/new
		mv src/a.js src/b.js; echo needle >>src/b.js; echo other >README`)
	u := d.review("▸ node_modules/", "▸ .venv/", "▸ src/{old → new}/", "b.js ← ").seesNo("Look twice").seesNo("Deleted")
	u.types("/b.js\r").sees("Renamed from src/a.js").types("n").sees("node_modules/x/1-b.js").quits()
	d.review("other").types("\r/needle\r").sees("Renamed from src/a.js").types("/nowhere\r").sees("No match").quits()
	d.expect("wouldbe status | grep -c venv", "1")
}

func TestStoryCommitPatch(t *testing.T) {
	d := newDesk(t, "seq 40 >a; printf 'x\\r\\ny' >b", threeEdits+"; printf 'x\\r\\nthirty' >b")
	u := d.sit("EDITOR='sed -i s/thirty/edited/' wouldbe commit -p").sees("(1/2) Commit this hunk").types("s\r").sees("(1/3)")
	u.types("n\r").sees("(2/3)").types("y\r").sees("(3/3)").types("e\r").sees("(1/1)").types("e\r").sees("ended=0")
	d.expect("cat a; printf 'x\\r\\nedited' | cmp b", counting(map[int]string{6: "six", 30: "edited"}))
	d.expect("wouldbe diff a | grep '^[-+][^-+]'", "-3 +three -edited +thirty")
	u = d.sit("EDITOR='sed -i s/^-3/-4/' wouldbe commit -p").sees("(1/2)").types("e\r").sees("does not fit")
	u.types("n\rq\r").sees("ended=0")
	d.expect("sed -n 3p a", "3")
}
