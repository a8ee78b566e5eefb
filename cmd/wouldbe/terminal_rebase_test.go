package main

import (
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
)

// divergedDesk has a session s whose commit and the user's have diverged. The session's script runs first.
func divergedDesk(t *testing.T, script string) *desk {
	testenv.NeedTool(t, "git")
	return newDesk(t, `git init -q -b main; git config user.name T; git config user.email t@example.invalid
		seq 9 >a; git add a; git commit -qm first
		wouldbe run -n -s s -- sh -ec '`+script+`; echo 1 >b; git add b; git commit -qm session'
		sed -i 1s/1/mine/ a; git commit -qam mine`, "")
}

const lineAndStatus = "git log --format=%s; git status -s; git branch --format='%(refname:short)'"

func TestYesAfterARunRebases(t *testing.T) {
	d := divergedDesk(t, "true")
	d.sit("wouldbe run -s s -- true").sees("if you commit, branch main gets the session's 1 commit, after yours", "commit?").
		seesNo("wouldbe/s").types("y").sees("ended=0")
	d.expect(lineAndStatus, "session mine first main")
}

func TestYesOnTheReviewScreenRebases(t *testing.T) {
	d := divergedDesk(t, "true")
	d.sit("wouldbe review").sees("[ ] A b").types("ac").sees("In git, branch main gets the session's 1 commit").
		types("y").sees("has ended").types("q").sees("ended=0")
	d.expect(lineAndStatus, "session mine first main")
}

func TestYesSaysWhereCommitsGoThatClash(t *testing.T) {
	d := divergedDesk(t, "sed -i 1s/1/x/ a; git commit -qam clash; git revert --no-edit HEAD")
	d.sit("wouldbe run -s s -- true").sees("go to the new branch wouldbe/s", "commit?").types("y").sees("ended=0")
	d.expect(lineAndStatus, "mine first ?? b main wouldbe/s")
}
