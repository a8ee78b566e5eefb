package tui

import (
	"context"
	"strings"
	"testing"
)

// withCommits is a session whose only change is a repository with commits.
type withCommits struct {
	*memory
	commits Commits
}

func (w withCommits) Open(context.Context, string) (Session, error) { return w, nil }

func (w withCommits) List(context.Context) (Listing, error) {
	return Listing{Changes: []Change{{Path: ".git", Status: Modified, Section: SectionRepository, Summary: []string{"branch side created"}, HasCommits: true}}}, nil
}

func (w withCommits) Commits(context.Context, string) (Commits, error) { return w.commits, nil }

func TestSteppingThroughCommits(t *testing.T) {
	long := strings.Split("Fix a \x1b[2Jtypo\n"+numbered(12, nil), "\n")
	session := withCommits{newMemory(files{}, files{}), Commits{Folded: 1200, List: []Commit{
		{ID: "1111111aaa", Refs: "on branch side", Author: "Ada <ada@example.com>", Message: long, Reader: twoHunks()},
		{ID: "2222222bbb", Refs: "branch side", Message: []string{"Nothing"}, Flagged: true, Reader: newMemory(files{}, files{})},
	}}}
	u := newUser(t, 80, 24).run(Options{Workspace: session, Session: "s"}).sees("enter commits")
	u.types("\r").sees("1111111 on branch side", "1 of 2, 1,200 folded", "Ada <ada@example.com>", `Fix a \x1b[2Jtypo`, "three", ") next", "q back")
	u.seesNo("line 12").types("M").sees("1111111aaa", "line 12")
	u.types("q(").sees("This is the first commit.")
	u.types(")").sees("2 of 2", "shows no change to a file")
	u.types("L").sees("Commits, oldest first, after 1,200", "! 2222222")
	u.types("k\r").sees("1 of 2", "three")
	u.types("?").sees("back to the changes")
	u.types("q").sees("1 of 2").types("q").sees("branch side created")
}
