package tui

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// A Questioner is a Session that asks about more than hosts. A Session need not be one.
type Questioner interface {
	// Questions takes the place of Network.Asking, and is called as often.
	Questions(ctx context.Context) ([]Question, error)
	// AnswerQuestion answers for this once or, with forSession, for all that the question's Scope covers.
	AnswerQuestion(ctx context.Context, id string, allow, forSession bool) error
}

// A Question is something that a running session waits to be allowed.
type Question struct {
	ID string
	// Text is one sentence, and Details are more lines.
	Text    string
	Details []string
	// Scope is what an answer for the session covers. It is a host if AboutHost is set.
	Scope     string
	AboutHost bool
}

// hostQuestioner makes a Questioner of a session that can only ask about hosts, and remembers every answer.
type hostQuestioner struct{ Network }

func (h hostQuestioner) Questions(ctx context.Context) (questions []Question, err error) {
	hosts, err := h.Asking(ctx)
	for _, host := range hosts {
		questions = append(questions, Question{ID: host, Text: "Let the session reach " + host + "?", Scope: host, AboutHost: true})
	}
	return questions, err
}

func (h hostQuestioner) AnswerQuestion(ctx context.Context, host string, allow, _ bool) error {
	return h.Answer(ctx, host, allow)
}

const questionPollInterval = 250 * time.Millisecond

// An inbox follows the questions of a running session, and answers them.
type inbox struct {
	app     *app
	network Network
	// asker, unless nil, takes the answers in place of network.
	asker Questioner
	// running reports whether the session still runs and its review is still open.
	running func() bool
	// waiting has the questions that wait for an answer, oldest first.
	waiting []Question
	// answered counts the user's answers. A poll that began before an answer is out of date.
	answered int
	polling  bool
}

func (in *inbox) questioner() Questioner {
	if in.asker != nil {
		return in.asker
	}
	if q, ok := in.network.(Questioner); ok {
		return q
	}
	return hostQuestioner{in.network}
}

// watch starts to poll, unless polling has begun. Polling stops when the session does.
func (in *inbox) watch() {
	if !in.polling {
		in.poll()
	}
}

func (in *inbox) poll() {
	in.polling = in.running()
	if !in.polling {
		in.waiting = nil
		return
	}
	answered := in.answered
	in.app.spawn(func() callback {
		waiting, err := in.questioner().Questions(in.app.ctx)
		return func() {
			if err != nil {
				in.app.say(danger, err.Error())
			}
			if answered == in.answered {
				in.waiting = waiting
			}
			in.app.after(questionPollInterval, in.poll)
		}
	})
}

// commands answer the oldest question. A question can appear at any moment, so it opens no dialog and
// is not answered with y or n: a key that was meant for something else must not answer it.
func (in *inbox) commands() []command {
	if len(in.waiting) == 0 {
		return nil
	} else if _, reading := in.app.top().(*textPage); reading {
		return nil
	}
	q := in.waiting[0]
	allow := bind("A", "allow what is asked for, this once", func() { in.answer(q, true, false) }).inKeyBar("allow once")
	deny := bind("D", "refuse it, this once", func() { in.answer(q, false, false) }).inKeyBar("refuse")
	if q.AboutHost {
		allow = bind("A", "allow the host that is asked for", func() { in.answer(q, true, true) }).inKeyBar("allow")
		deny = bind("D", "deny it", func() { in.answer(q, false, true) }).inKeyBar("deny")
	}
	return []command{allow, deny, bind("Q", "the whole question, and more answers", func() { in.open(q) }).inKeyBar("question")}
}

// open shows a question on a page of its own, whose keys answer that question even if others come and go.
func (in *inbox) open(q Question) {
	choice := func(key, label string, allow, forSession bool) command {
		return bind(key, label, func() { in.app.back(); in.answer(q, allow, forSession) }).inKeyBar(label)
	}
	var lines []string
	for _, line := range slices.Concat([]string{q.Text, ""}, q.Details, []string{"", "Always and never hold for the whole session, and cover: " + q.Scope}) {
		lines = append(lines, text.Escape(line))
	}
	in.app.push(newTextPage(in.app, "Question", strings.Join(lines, "\n"),
		choice("y", "yes", true, false), choice("n", "no", false, false), choice("Y", "always", true, true), choice("N", "never", false, true)))
}

func (in *inbox) answer(q Question, allow, forSession bool) {
	in.send(q, allow, forSession, in.questioner())
}

// setHost allows or denies a host, whether or not it is being asked about.
func (in *inbox) setHost(host string, allow bool) {
	in.send(Question{ID: host, Scope: host}, allow, true, hostQuestioner{in.network})
}

func (in *inbox) send(q Question, allow, forSession bool, to Questioner) {
	in.app.start("Answering", func(ctx context.Context, _ Progress) error {
		return to.AnswerQuestion(ctx, q.ID, allow, forSession)
	}, func(err error) {
		if err != nil {
			in.app.fail(err)
			return
		}
		in.answered++
		in.waiting = slices.DeleteFunc(slices.Clone(in.waiting), func(other Question) bool { return other.ID == q.ID })
		message := "Denied " + q.Scope
		if allow {
			message = "Allowed " + q.Scope
		}
		if !forSession {
			message += ", this once"
		}
		in.app.say(good, message)
	})
}

// drawQuestion shows the oldest question. If it does not fit, it keeps the end of a host, or else its start.
func (in *inbox) drawQuestion(l *rowBuilder) {
	more := ""
	if len(in.waiting) > 1 {
		more = " (" + text.Count(len(in.waiting)-1, "other") + " waiting)"
	}
	q, room := in.waiting[0], l.room-2
	shown := keepStart(q.Text, room)
	if q.AboutHost {
		shown = keepEnd(q.Text, room)
	}
	l.add(style{attrs: bold}, " "+shown).add(style{}, more)
}
