package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/report"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/session"
)

func newQuestions(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "questions",
		Short:   "List what a running session waits to be allowed",
		Example: "  wouldbe questions -s fix",
		Args:    noArgs,
		RunE: a.onSession(func(_ context.Context, t target, _ []string) error {
			questions, err := t.s.Questions()
			switch {
			case err != nil:
				return err
			case a.json:
				return a.printJSON(report.Questions(t.s.Name(), questions))
			case len(questions) == 0:
				a.say("no question is waiting")
				return nil
			}
			_, err = fmt.Fprint(a.stdout, describeQuestions(questions))
			return err
		}),
	}
	a.jsonFlag(cmd)
	return cmd
}

func describeQuestions(questions []session.Question) string {
	var out strings.Builder
	for _, q := range questions {
		fmt.Fprintf(&out, "%s  %s\n", q.ID, text.Escape(q.Text))
		for _, line := range q.Details {
			fmt.Fprintf(&out, "      %s\n", text.Escape(line))
		}
	}
	return out.String()
}

func newAnswer(a *app) *cobra.Command {
	var forget bool
	cmd := &cobra.Command{
		Use:   "answer [ID] yes|no|always|never",
		Short: "Answer a running session's question",
		Long: `Answer a question that "wouldbe questions" lists. yes and no are for this once; always and never are for
the rest of the session. The ID may be left out while only one question is waiting.`,
		Example:   "  wouldbe answer yes\n  wouldbe answer -s fix k3xq always",
		ValidArgs: []string{"yes", "no", "always", "never"},
		Args: func(cmd *cobra.Command, args []string) error {
			if forget {
				return noArgs(cmd, args)
			}
			return cobra.RangeArgs(1, 2)(cmd, args)
		},
		RunE: a.onSession(func(ctx context.Context, t target, args []string) error {
			if forget {
				return t.s.ForgetAnswers(ctx)
			}
			id, answer := strings.Join(args[:len(args)-1], ""), session.Answer(strings.ToLower(args[len(args)-1]))
			return a.answer(ctx, t.s, id, answer)
		}),
	}
	cmd.Flags().BoolVar(&forget, "forget", false, "take back each always and never about a request or a push")
	return cmd
}

// answer answers the question with an ID or, for "", the only one. It repeats the question, which may not be the
// one that the user saw last.
func (a *app) answer(ctx context.Context, s *session.Session, id string, answer session.Answer) error {
	questions, err := s.Questions()
	if err != nil {
		return err
	}
	if id == "" && len(questions) == 0 {
		return hint.OfKind(session.ErrNotFound, "no question of "+s.Name()+" is waiting", "`wouldbe list` shows which sessions are waiting")
	} else if id == "" && len(questions) > 1 {
		return hint.New(text.Count(len(questions), "question")+" are waiting", "put the ID of one before the answer; `wouldbe questions` lists them")
	}
	var asked session.Question
	if i := slices.IndexFunc(questions, func(q session.Question) bool { return id == "" || q.ID == id }); i >= 0 {
		asked = questions[i]
	}
	if err := s.Answer(ctx, cmp.Or(asked.ID, id), answer); err != nil {
		return err
	}
	if answer == session.AnswerAlways || answer == session.AnswerNever {
		a.say("%s %s, for %s", asked.Text, answer, asked.Scope)
	} else {
		a.say("%s %s", asked.Text, answer)
	}
	return nil
}
