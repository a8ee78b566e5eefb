package tui

import (
	"context"
	"errors"
	"strings"
	"testing"
)

type withUnreadableRejections struct{ *memory }

func (w withUnreadableRejections) Open(context.Context, string) (Session, error) { return w, nil }

func (withUnreadableRejections) Rejections(context.Context) ([]string, error) {
	return nil, errors.New("damaged file")
}

func TestFeedbackSaysWhenEarlierRejectionsCannotBeRead(t *testing.T) {
	u := newUser(t, 100, 30).run(Options{Workspace: withUnreadableRejections{twoHunks()}, Session: "s"}).sees("three")
	u.types("\r] dy").seesNo("thirty").types("p").sees("Feedback on the changes").types("q").sees("pick hunk")
	feedback := u.quits().Feedback
	for _, want := range []string{"I rejected these lines of a", "may be missing: damaged file"} {
		if !strings.Contains(feedback, want) {
			t.Errorf("no %q in:\n%s", want, feedback)
		}
	}
}
