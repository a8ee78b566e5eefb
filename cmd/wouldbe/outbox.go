package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/report"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/session"
)

func newOutbox(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "outbox",
		Short:   "List, send or drop the pushes that a session holds",
		Example: "  wouldbe outbox\n  wouldbe outbox send feat\n  wouldbe outbox drop",
		Args:    noArgs,
		RunE: a.onPushes(func(_ context.Context, t target, held []session.Push) error {
			if a.json {
				return a.printJSON(report.Outbox(t.s.Name(), held, nil, false))
			} else if len(held) == 0 && isTerminal(a.stderr) {
				a.say("%s holds no push", t.s.Name())
			}
			_, err := fmt.Fprint(a.stdout, strings.Join(append(pushLines(held, a.palette(a.stdout), 100), ""), "\n"))
			return err
		}),
	}
	send := &cobra.Command{
		Use:   "send [REF|ID...]",
		Short: "Send held pushes with your own git",
		Long: `Send every held push, or those that are named, with your own git and credentials. If the commits have
landed, what landed is sent. Otherwise they are sent from the session, which may still be running. This cannot be undone.`,
		RunE: a.onPushes(func(ctx context.Context, t target, chosen []session.Push) error {
			sent, ended, err := session.OutboxOf(t.s).Send(ctx, chosen, a.sendOptions())
			if err != nil && len(sent) == 0 {
				return err
			}
			return a.finishOutbox(t, sent, ended, errors.Join(err, a.saySent(t.s, sent)))
		}),
	}
	drop := &cobra.Command{
		Use:   "drop [REF|ID...]",
		Short: "Forget held pushes, and keep their commits",
		RunE: a.onPushes(func(ctx context.Context, t target, chosen []session.Push) error {
			ended, err := session.OutboxOf(t.s).Drop(ctx, chosen)
			if err != nil {
				return err
			}
			for _, p := range chosen {
				a.say("dropped the push of %s", report.PushLabel(p))
			}
			return a.finishOutbox(t, nil, ended, nil)
		}),
	}
	for _, each := range []*cobra.Command{cmd, send, drop} {
		a.jsonFlag(each)
	}
	cmd.AddCommand(send, drop)
	return cmd
}

// onPushes gives a verb the pushes that its arguments name, or all of them.
func (a *app) onPushes(verb func(context.Context, target, []session.Push) error) func(*cobra.Command, []string) error {
	return a.onSession(func(ctx context.Context, t target, names []string) error {
		held, err := session.OutboxOf(t.s).Pushes()
		if err != nil {
			return err
		}
		isNamed := func(p session.Push, name string) bool {
			return slices.Contains([]string{p.ID, p.Ref, strings.TrimPrefix(p.Ref, "refs/heads/"), strings.TrimPrefix(p.Ref, "refs/tags/")}, name)
		}
		for _, name := range names {
			if !slices.ContainsFunc(held, func(p session.Push) bool { return isNamed(p, name) }) {
				return hint.New(fmt.Sprintf("%s holds no push to %s", t.s.Name(), text.Quote(name)), "`wouldbe outbox` lists those that it does")
			}
		}
		return verb(ctx, t, slices.DeleteFunc(held, func(p session.Push) bool {
			return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return isNamed(p, name) })
		}))
	})
}

// finishOutbox prints the JSON of a sending or a drop, unless that has failed.
func (a *app) finishOutbox(t target, sent []session.Sent, ended bool, failure error) error {
	if failure != nil || !a.json {
		return failure
	}
	held, err := session.OutboxOf(t.s).Pushes()
	if err != nil {
		return err
	}
	return a.printJSON(report.Outbox(t.s.Name(), held, sent, ended))
}

func (a *app) sendOptions() session.SendOptions {
	return session.SendOptions{MayPrompt: isTerminal(a.stderr), Output: escapingWriter{a.stderr}}
}

// An escapingWriter passes on what a remote says, which may repeat what the session wrote.
type escapingWriter struct{ io.Writer }

func (w escapingWriter) Write(said []byte) (int, error) {
	_, err := io.WriteString(w.Writer, text.EscapeLines(strings.ReplaceAll(string(said), "\r", "\n")))
	return len(said), err
}

// saySent says what has become of each push, and returns an error if any is still held.
func (con *console) saySent(s *session.Session, sent []session.Sent) error {
	var failures []string
	for _, each := range sent {
		switch label := report.PushLabel(each.Push); {
		case each.Err != nil:
			failures = append(failures, fmt.Sprintf("the push of %s is still held: %v", label, each.Err))
		case each.Emptied:
			con.say("dropped the push of %s, since none of its commits is left", label)
		case each.Commit != each.New:
			con.say("sent %s as it landed, at %.7s", label, each.Commit)
		default:
			con.say("sent %s", label)
		}
	}
	if len(failures) == 0 {
		return nil
	}
	// Sending is not always the remedy: the session may have amended a commit since, to take a secret out of it.
	next := "`wouldbe outbox -s %s` shows the commits as they were pushed, even if the session has amended or dropped them since; " +
		"`wouldbe outbox send` sends those, and `wouldbe outbox drop` forgets them"
	return hint.New(strings.Join(failures, "; "), fmt.Sprintf(next, s.Name()))
}

// sayHeld is for after a commit that has sent nothing.
func (con *console) sayHeld(s *session.Session) {
	if held, _ := session.OutboxOf(s).Pushes(); len(held) > 0 && !con.json { // The commit has read the outbox already.
		con.say("nothing was pushed: `wouldbe outbox send -s %s` sends what it holds, and `wouldbe outbox drop` forgets it", s.Name())
	}
}

// pushLines lists pushes, each with its flags and some of its commits.
func pushLines(pushes []session.Push, p palette, mostCommits int) (lines []string) {
	for _, push := range pushes {
		line := p.paint(faint, push.ID) + "  " + report.PushHeadline(push)
		if flags := report.PushFlags(push); len(flags) > 0 {
			line += "  " + p.paint(red, strings.Join(flags, "; "))
		}
		lines = append(lines, line)
		for _, commit := range report.PushCommits(push, mostCommits) {
			lines = append(lines, "  "+commit)
		}
	}
	return lines
}
