package main

import (
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
)

func TestSendingAndDroppingOnTheReviewScreen(t *testing.T) {
	testenv.NeedTool(t, "git")
	d := newDesk(t, `git init -q -b main; git config user.name T; git config user.email t@example.invalid
		git commit -q --allow-empty -m first; git clone -q --bare . ~/remote.git; git remote add origin ~/remote.git
		wouldbe run -n -s s --hold-push -- sh -ec 'git commit -q --amend --allow-empty -m new; git push -qf origin main; git push -q origin main:side'`, "")
	d.sit("wouldbe review").sees("main to origin", "a force push", "side to origin").
		types("Os").sees("Send it now?").types("y").sees("Sent main").seesNo("a force push").
		types("Od").sees("Drop it?").types("y").sees("Dropped the push").seesNo("side to origin").types("q").sees("ended=0")
	d.expect("git -C ~/remote.git for-each-ref --format='%(refname:short) %(subject)'", "main new")
}
