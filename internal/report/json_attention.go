package report

import "github.com/wouldbe-cli/wouldbe/session"

// Session is the object that the user's notify program gets: one session of list.
func Session(info session.Info) Object {
	return struct {
		versioned
		sessionJSON
	}{sessionJSON: sessionOf(info)}
}

// attentionJSON is what list and status both say of a session's last run.
type attentionJSON struct {
	Attention session.Attention `json:"attention"`
	// ExitStatus is null unless the last run has ended and stored one.
	ExitStatus *int           `json:"exit_status"`
	WaitingFor string         `json:"waiting_for,omitempty"`
	Questions  []questionJSON `json:"questions"`
	Ports      []portJSON     `json:"ports"`
}

type portJSON struct {
	Session uint16 `json:"port"`
	Host    uint16 `json:"host_port"`
}

func attentionOf(attention session.Attention, run session.RunState) attentionJSON {
	j := attentionJSON{
		Attention: attention, WaitingFor: run.Waiting, Questions: convertAll(run.Questions, questionOf),
		Ports: convertAll(run.Ports, func(p session.Port) portJSON { return portJSON(p) }),
	}
	if !run.Ended.IsZero() {
		j.ExitStatus = &run.Status
	}
	return j
}

type linesJSON struct {
	Added   int  `json:"added"`
	Deleted int  `json:"deleted"`
	Partial bool `json:"partial"`
}

type clashJSON struct {
	Session string     `json:"session"`
	Paths   []pathJSON `json:"paths"`
}

// clashesOf keeps a nil list nil, since that means that nobody has looked.
func clashesOf(clashes []session.Clash) []clashJSON {
	if clashes == nil {
		return nil
	}
	return convertAll(clashes, func(c session.Clash) clashJSON { return clashJSON{c.Session, convertAll(c.Paths, pathOf)} })
}
