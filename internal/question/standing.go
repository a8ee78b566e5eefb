package question

import (
	"errors"
	"io/fs"

	"github.com/wouldbe-cli/wouldbe/internal/store"
)

// A StandingAnswer settles every question of a kind and scope, for as long as the session lives. Its field names
// are stored.
type StandingAnswer struct {
	Kind   Kind
	Scope  string
	Answer Answer
}

var standingFormat = store.Format[[]StandingAnswer]{Name: "answers", Version: 1}

// StandingAnswers returns the answers that Remember has stored, oldest first.
func (f Files) StandingAnswers() ([]StandingAnswer, error) {
	answers, err := standingFormat.Read(f.Standing)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return answers, err
}

// Remember makes an answer stand for all questions like q. The caller must hold the session's lock.
func (f Files) Remember(q Question, a Answer) error {
	answers, err := f.StandingAnswers()
	if err != nil {
		return err
	}
	return standingFormat.WriteDurably(f.Standing, append(answers, StandingAnswer{q.Kind, q.Scope, a}))
}

// standingAnswer returns "" if no answer stands for q. If the file cannot be read, the user is asked again.
func (f Files) standingAnswer(q Question) (answer Answer) {
	answers, _ := f.StandingAnswers()
	for _, a := range answers {
		if a.Kind == q.Kind && a.Scope == q.Scope {
			answer = a.Answer
		}
	}
	return answer
}
