package main

import "testing"

func TestANoteReachesTheAgentWhileTheReviewIsOpen(t *testing.T) {
	d := newDesk(t, "seq 30 >a", "sed -i '2s/$/x/;20s/$/y/' a")
	d.sh("wouldbe feedback --add 'from a script' a:20")
	u := d.review("[ ] M a", "✎ from a script")
	u.types("lC").sees("Note on this hunk").types("rename it\r").sees("kept for the agent", "✎ rename it")
	d.expect("wouldbe feedback --take | grep -e ^On -e '^+'", "On a:20: from a script On a:2: rename it +2x")
	u.types("R").sees("rename it (delivered)")

	d.inSession("sed -i 's/2x/two/' a")
	u.types("R").sees("rename it (delivered, outdated)", "from a script (delivered)")
	u.types("]C").sees("Note on this hunk").types(", again\r").seesNo("from a script (delivered)")
	d.expect("wouldbe feedback | grep ^On", "On a:20: from a script, again")
	u.quits()
}
