package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/question"
	"github.com/wouldbe-cli/wouldbe/internal/runner"
)

// A QuestionKind says what a question is about. Later releases may add kinds.
type QuestionKind string

// The kinds of question.
const (
	QuestionHost    QuestionKind = "host"
	QuestionProgram QuestionKind = "program"
	// QuestionRequest is about a request that would carry a token.
	QuestionRequest QuestionKind = "request"
)

// A Question is something that a running command waits to be allowed. Apart from ID and Kind, its strings come from
// the session, and are not to be trusted.
type Question struct {
	ID   string
	Kind QuestionKind
	// Text is the whole question, in one sentence.
	Text string
	// Subject is what is asked for, such as HOST:PORT or a command line. Asker names the program that asks, or is "".
	Subject, Asker string
	// Details are more lines for whoever wants to look closer.
	Details []string
	// Scope is what AnswerAlways and AnswerNever cover.
	Scope string
	Since time.Time
}

// An Answer is the user's decision on a Question.
type Answer string

// The answers. The first two are for one time, and the others for the rest of the session.
const (
	AnswerYes    Answer = "yes"
	AnswerNo     Answer = "no"
	AnswerAlways Answer = "always"
	AnswerNever  Answer = "never"
)

func asQuestions(asked []question.Question) (out []Question) {
	for _, q := range asked {
		out = append(out, Question{
			ID: q.ID, Kind: QuestionKind(q.Kind), Text: q.Text(), Subject: q.Subject, Asker: q.Asker,
			Details: q.Details, Scope: q.Scope, Since: q.Since,
		})
	}
	return out
}

// Questions returns the questions that wait for Answer, oldest first. It is cheap, and waits for no lock.
func (s *Session) Questions() ([]Question, error) {
	asked, err := runner.Questions(s.handle)
	return asQuestions(asked), err
}

// Answer answers the question with an ID. The error is ErrNotFound if that question is not waiting.
func (s *Session) Answer(ctx context.Context, id string, answer Answer) error {
	if !slices.Contains([]Answer{AnswerYes, AnswerNo, AnswerAlways, AnswerNever}, answer) {
		return hint.New(fmt.Sprintf("%q is not an answer", answer), "answer yes or no for this once, or always or never for the whole session")
	}
	err := runner.AnswerQuestion(ctx, s.handle, id, question.Answer(answer))
	if errors.Is(err, question.ErrNotWaiting) {
		return hint.OfKind(ErrNotFound, err.Error(), "`wouldbe questions` lists those that are")
	}
	return err
}

// ForgetAnswers takes back each AnswerAlways and AnswerNever about a request. Those about hosts and
// programs are rules of the policy, which a later rule replaces.
func (s *Session) ForgetAnswers(ctx context.Context) error {
	h, err := s.lock(ctx)
	if err != nil {
		return err
	}
	defer h.Unlock()
	return runner.ForgetAnswers(h)
}
