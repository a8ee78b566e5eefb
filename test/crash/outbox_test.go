//go:build faults

package crash_test

import (
	"context"
	"os"
	"strconv"
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
	"github.com/wouldbe-cli/wouldbe/session"
)

func sendAll(ctx context.Context, s *session.Session) error {
	held, err := session.OutboxOf(s).Pushes()
	if err != nil {
		return err
	}
	sent, _, err := session.OutboxOf(s).Send(ctx, held, session.SendOptions{})
	if err == nil && len(sent) > 0 {
		err = sent[0].Err
	}
	return err
}

// holdingAForcePush returns a world whose remote adds a line to its file "pushes" for each push that it takes.
func holdingAForcePush(t *testing.T) *world {
	testenv.NeedTool(t, "git")
	for _, role := range []string{"AUTHOR", "COMMITTER"} {
		t.Setenv("GIT_"+role+"_NAME", "Test")
		t.Setenv("GIT_"+role+"_EMAIL", "test@example.invalid")
	}
	w := plainSite(t, "overlay").world(t)
	w.user(repository + `; git clone -q --bare . ~/remote.git; git remote add origin ~/remote.git; mkdir -p ~/remote.git/hooks
		printf '#!/bin/sh\necho push >>pushes\n' | install /dev/stdin ~/remote.git/hooks/post-receive`)
	s, err := w.open().Create(t.Context(), session.CreateOptions{Name: "s"})
	must(t, err)
	_, err = s.Run(t.Context(), session.Command{
		Args:   []string{"sh", "-ec", "git commit -q --amend -m reworded; git push -qf origin main"},
		Policy: session.Policy{HoldPush: new(true)}, Stderr: os.Stderr,
	})
	must(t, err)
	must(t, s.Close())
	return w
}

func TestKillWhileAPushIsSent(t *testing.T) {
	for step := 1; ; step++ {
		w := holdingAForcePush(t)
		point := w.interrupt("send", strconv.Itoa(step), "")
		w.do("send")
		w.user(`cd ~/remote.git; test "$(git log --format=%s main)/$(cat pushes)" = reworded/push`)
		if point == "" {
			t.Logf("%d steps", step)
			return
		}
	}
}

func TestAnUnknownOutcomeIsNotRetriedBlindly(t *testing.T) {
	for _, point := range []string{"outbox: sending", "outbox: sent"} {
		w := holdingAForcePush(t)
		if w.interrupt("send", point, "") == "" {
			t.Fatalf("%s was not reached", point)
		}
		w.user(`cd ~/remote.git; git update-ref refs/heads/main "$(git commit-tree -p main -m colleague main^{tree})"`)
		if err := w.try("send"); err == nil && point == "outbox: sending" {
			t.Error("a push that never arrived counts as sent")
		}
		w.user(`cd ~/remote.git; test "$(git log -1 --format=%s main)" = colleague`)
	}
}
