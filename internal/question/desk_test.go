package question

import (
	"context"
	"errors"
	"path/filepath"
	"testing"
)

// A bench is a desk whose every change is sent to a channel.
type bench struct {
	*Desk
	changes chan []Question
}

func newBench(t *testing.T) bench {
	dir, changes := t.TempDir(), make(chan []Question, 10)
	desk, err := NewDesk(Files{filepath.Join(dir, "questions"), filepath.Join(dir, "answers")}, func(waiting []Question) { changes <- waiting })
	if err != nil {
		t.Fatal(err)
	}
	return bench{desk, changes}
}

type outcome struct {
	allowed bool
	err     error
}

// ask returns once the question is listed.
func (b bench) ask(ctx context.Context, q Question) (Question, chan outcome) {
	done := make(chan outcome, 1)
	go func() {
		allowed, err := b.Ask(ctx, q)
		done <- outcome{allowed, err}
	}()
	waiting := <-b.changes
	return waiting[len(waiting)-1], done
}

func TestEachQuestionGetsItsOwnAnswer(t *testing.T) {
	b, run := newBench(t), Question{Kind: Program, Subject: "npm publish"}
	first, firstDone := b.ask(t.Context(), run)
	second, secondDone := b.ask(t.Context(), run)
	if err := errors.Join(b.files.Answer(first.ID, No), b.files.Answer(second.ID, Yes)); err != nil {
		t.Fatal(err)
	}
	if err := b.files.Answer(first.ID, Yes); !errors.Is(err, ErrNotWaiting) {
		t.Errorf("a second answer gave %v", err)
	}
	if left, err := b.files.Waiting(); len(left) > 0 || err != nil {
		t.Errorf("still waiting: %v, %v", left, err)
	}
	if no, yes := <-firstDone, <-secondDone; no != (outcome{}) || yes != (outcome{allowed: true}) {
		t.Errorf("got %v and %v", no, yes)
	}
}

func TestAWithdrawnQuestionTakesNoAnswer(t *testing.T) {
	b := newBench(t)
	ctx, withdraw := context.WithCancel(t.Context())
	q, done := b.ask(ctx, Question{Kind: Program, Subject: "npm publish"})
	withdraw()
	if got := <-done; got.allowed || !errors.Is(got.err, context.Canceled) {
		t.Errorf("got %v", got)
	}
	if err := b.files.Answer(q.ID, Yes); !errors.Is(err, ErrNotWaiting) || len(<-b.changes) > 0 {
		t.Errorf("a late answer gave %v", err)
	}
}

func TestAStandingAnswerCoversItsScope(t *testing.T) {
	b := newBench(t)
	if err := b.files.Remember(Question{Kind: Request, Scope: "POST /issues"}, Always); err != nil {
		t.Fatal(err)
	}
	ended, end := context.WithCancel(t.Context())
	end()
	for scope, want := range map[string]bool{"POST /issues": true, "DELETE /issues": false} {
		if allowed, _ := b.Ask(ended, Question{Kind: Request, Subject: "any", Scope: scope}); allowed != want {
			t.Errorf("%s: allowed is %v", scope, allowed)
		}
	}
}
