package report

import (
	"time"

	"github.com/wouldbe-cli/wouldbe/session"
)

// Questions is the object of questions.
func Questions(sessionName string, questions []session.Question) Object {
	return struct {
		versioned
		Session   string         `json:"session"`
		Questions []questionJSON `json:"questions"`
	}{Session: sessionName, Questions: convertAll(questions, questionOf)}
}

type questionJSON struct {
	ID      string    `json:"id"`
	Kind    string    `json:"kind"`
	Text    string    `json:"text"`
	Subject string    `json:"subject"`
	Asker   string    `json:"asker"`
	Details []string  `json:"details"`
	Scope   string    `json:"scope"`
	Since   time.Time `json:"since,omitzero"`
}

func questionOf(q session.Question) questionJSON {
	return questionJSON{
		ID: q.ID, Kind: string(q.Kind), Text: q.Text, Subject: q.Subject, Asker: q.Asker,
		Details: orEmpty(q.Details), Scope: q.Scope, Since: q.Since,
	}
}
