package main

import (
	"context"
	"fmt"

	"github.com/wouldbe-cli/wouldbe/internal/report"
	"github.com/wouldbe-cli/wouldbe/session"
	"github.com/wouldbe-cli/wouldbe/tui"
)

func pushesForScreen(pushes []session.Push) (shown []tui.Push) {
	for _, p := range pushes {
		shown = append(shown, tui.Push{ID: p.ID, Headline: report.PushHeadline(p), Flags: report.PushFlags(p), Commits: report.PushCommits(p, len(p.Commits))})
	}
	return shown
}

func (r *reviewSession) SendPush(ctx context.Context, t tui.Terminal, id string) (string, tui.Outcome, error) {
	opts := session.SendOptions{MayPrompt: true, Output: escapingWriter{t.Out}}
	sent, ended, err := session.OutboxOf(r.s).Send(ctx, []session.Push{{ID: id}}, opts)
	switch {
	case err != nil:
		return "", tui.Outcome{}, err
	case len(sent) == 0:
		return "", tui.Outcome{}, session.ErrStale
	case sent[0].Err != nil:
		return "", tui.Outcome{}, fmt.Errorf("the push is still held: %w", sent[0].Err)
	case sent[0].Emptied:
		return "Dropped the push, since none of its commits is left", tui.Outcome{Ended: ended}, nil
	}
	return "Sent " + report.PushLabel(sent[0].Push), tui.Outcome{Ended: ended}, nil
}

func (r *reviewSession) DropPush(ctx context.Context, id string) (tui.Outcome, error) {
	ended, err := session.OutboxOf(r.s).Drop(ctx, []session.Push{{ID: id}})
	return tui.Outcome{Ended: ended}, err
}
