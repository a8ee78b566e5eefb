package runner

import (
	"context"
	"fmt"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/oplog"
	"github.com/wouldbe-cli/wouldbe/internal/policy"
	"github.com/wouldbe-cli/wouldbe/internal/question"
)

func questionFiles(h *head.Handle) question.Files {
	return question.Files{Dir: string(h.Dir.QuestionsDir()), Standing: string(h.Dir.AnswersFile())}
}

// newDesk returns the desk for a run's questions. It announces each new question, except under an agent's preset,
// where a notice would garble the agent's screen. In the background, notices are laid over the screen instead.
func newDesk(h *head.Head, detached bool) (*question.Desk, error) {
	handle, quiet := h.Handle, h.Meta().Policy.Agent != "" && !detached
	var before []question.Question
	return question.NewDesk(questionFiles(handle), func(waiting []question.Question) {
		for _, q := range waiting {
			isNew := !slices.ContainsFunc(before, func(old question.Question) bool { return old.ID == q.ID })
			if isNew && !quiet {
				handle.Workspace.Notify("%s It is waiting for `wouldbe answer -s %s %s yes` (or no, always, never), or an answer in `wouldbe review`",
					q.Text(), handle.Name, q.ID)
			}
		}
		before = waiting
	})
}

// Questions returns what the running command waits for an answer to, oldest first. It takes no lock.
func Questions(h *head.Handle) ([]question.Question, error) {
	status, proxied, err := readProxyStatus(h)
	if err != nil || !h.IsRunning() {
		return nil, err
	}
	if !proxied || status.HasDesk {
		return questionFiles(h).Waiting()
	}
	// An earlier release is running the session. It lists only hosts, and takes only rules for an answer.
	var hosts []question.Question
	for _, host := range status.Asking {
		hosts = append(hosts, question.Question{ID: host, Kind: question.Host, Subject: host, Scope: host})
	}
	return hosts, nil
}

// AnswerQuestion answers the question with an ID. An answer for the whole session also settles the other
// waiting questions that it covers.
func AnswerQuestion(ctx context.Context, h *head.Handle, id string, answer question.Answer) error {
	waiting, err := Questions(h)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(waiting, func(q question.Question) bool { return q.ID == id })
	if i < 0 {
		return question.NotWaiting(id)
	}
	q, files := waiting[i], questionFiles(h)
	if !answer.Stands() && q.Since.IsZero() {
		return hint.New(fmt.Sprintf("%s is being run by an earlier wouldbe, which takes no answer for one time", h.Name), "answer always or never")
	} else if !answer.Stands() {
		return files.Answer(id, answer)
	}
	if err := remember(ctx, h, q, answer); err != nil {
		return err
	}
	for _, other := range waiting {
		if other.Kind == q.Kind && other.Scope == q.Scope {
			_ = files.Answer(other.ID, answer) // A new rule may have ended the question already.
		}
	}
	return nil
}

// remember stores an answer for the whole session. Where a rule of the policy can say the same, it becomes one.
func remember(ctx context.Context, handle *head.Handle, q question.Question, answer question.Answer) error {
	switch {
	case q.Kind == question.Host && answer.Allows():
		return Answer(ctx, handle, policy.KeyAllow, []string{q.Scope})
	case q.Kind == question.Host:
		return Answer(ctx, handle, policy.KeyDeny, []string{q.Scope})
	case q.Kind == question.Program && answer.Allows():
		return AddProgramRules(ctx, handle, policy.Rule{Key: policy.KeyAllowRun, Value: q.Scope})
	case q.Kind == question.Program:
		return AddProgramRules(ctx, handle, policy.Rule{Key: policy.KeyDenyRun, Value: q.Scope})
	}
	h, err := oplog.LockAndRecover(ctx, handle)
	if err != nil {
		return err
	}
	defer h.Unlock()
	return questionFiles(handle).Remember(q, answer)
}

// StandingAnswers returns the answers for the whole session that are not rules of its policy.
func StandingAnswers(h *head.Handle) ([]question.StandingAnswer, error) {
	return questionFiles(h).StandingAnswers()
}

// ForgetAnswers drops those answers, so that the session asks again.
func ForgetAnswers(h *head.Head) error { return disk.RemoveIfThere(h.Dir.AnswersFile()) }
