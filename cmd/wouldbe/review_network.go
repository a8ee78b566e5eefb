package main

import (
	"context"

	"github.com/wouldbe-cli/wouldbe/session"
	"github.com/wouldbe-cli/wouldbe/tui"
)

func (r *reviewSession) Activity(context.Context) (tui.Activity, error) {
	activity, err := r.s.Activity()
	shown := tui.Activity{Programs: activity.Programs, Files: activity.Files}
	for _, h := range activity.Hosts {
		shown.Hosts = append(shown.Hosts, tui.Host(h))
	}
	shown.Stopped = stoppedLines(activity)
	for _, c := range activity.Calls {
		shown.Calls = append(shown.Calls, c.Tool+"  "+c.Input)
	}
	return shown, err
}

func (r *reviewSession) Asking(context.Context) ([]string, error) { return r.s.Asking() }

func (r *reviewSession) Answer(ctx context.Context, host string, allow bool) error {
	if allow {
		return r.s.Allow(ctx, host)
	}
	return r.s.Deny(ctx, host)
}

func (r *reviewSession) Questions(context.Context) ([]tui.Question, error) {
	questions, err := r.s.Questions()
	return questionsForScreen(questions), err
}

func questionsForScreen(questions []session.Question) (shown []tui.Question) {
	for _, q := range questions {
		shown = append(shown, tui.Question{ID: q.ID, Text: q.Text, Details: q.Details, Scope: q.Scope, AboutHost: q.Kind == session.QuestionHost})
	}
	return shown
}

func (r *reviewSession) AnswerQuestion(ctx context.Context, id string, allow, forSession bool) error {
	return r.s.Answer(ctx, id, answerOf(allow, forSession))
}

func answerOf(allow, forSession bool) session.Answer {
	switch {
	case allow && forSession:
		return session.AnswerAlways
	case allow:
		return session.AnswerYes
	case forSession:
		return session.AnswerNever
	}
	return session.AnswerNo
}
