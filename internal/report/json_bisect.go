package report

import "github.com/wouldbe-cli/wouldbe/session"

// Bisection is the object of bisect.
func Bisection(b *session.Bisection) Object {
	var checkpoint *string
	if b.Checkpoint.Name != "" {
		checkpoint = &b.Checkpoint.Name
	}
	return struct {
		versioned
		Outcome    session.BisectOutcome `json:"outcome"`
		Checkpoint *string               `json:"checkpoint"`
		Culprits   []culpritJSON         `json:"culprits"`
		Runs       int                   `json:"runs"`
	}{Outcome: b.Outcome, Checkpoint: checkpoint, Culprits: convertAll(b.Culprits, culpritOf), Runs: b.Runs}
}

type culpritJSON struct {
	pathJSON
	Hunk int `json:"hunk"`
}

func culpritOf(c session.Culprit) culpritJSON { return culpritJSON{pathOf(c.Path), c.Hunk} }
