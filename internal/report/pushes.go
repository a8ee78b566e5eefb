package report

import (
	"fmt"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/session"
)

// PushLabel names a push as "feat to origin". It is escaped.
func PushLabel(p session.Push) string {
	ref := strings.Replace(strings.TrimPrefix(p.Ref, "refs/heads/"), "refs/tags/", "the tag ", 1)
	return text.Escape(ref + " to " + p.Remote)
}

// PushHeadline says in one escaped line what a push does.
func PushHeadline(p session.Push) string {
	switch {
	case p.New == "":
		return PushLabel(p)
	case p.Old == "":
		return PushLabel(p) + ": new there, " + text.Count(p.Count, "commit")
	}
	return PushLabel(p) + ": " + text.Count(p.Count, "commit")
}

// PushFlags returns the escaped reasons for care about a push.
func PushFlags(p session.Push) (flags []string) {
	if p.New == "" {
		flags = append(flags, "deletes it from the remote")
	} else if p.Force {
		flags = append(flags, fmt.Sprintf("a force push: it replaces %.7s", p.Old))
	}
	if len(p.Options) > 0 {
		flags = append(flags, text.Escape(fmt.Sprintf("with the options %q", p.Options)))
	}
	if p.Unknown {
		flags = append(flags, "a sending was cut off, so the next one asks the remote first")
	} else if p.Failure != "" {
		flags = append(flags, "the last sending failed: "+text.Escape(p.Failure))
	}
	return flags
}

// PushCommits returns an escaped line for each of the newest commits of a push, and one that counts the rest.
func PushCommits(p session.Push, most int) (lines []string) {
	for _, c := range p.Commits[:min(len(p.Commits), most)] {
		lines = append(lines, text.Escape(fmt.Sprintf("%.7s %s", c.ID, c.Subject)))
	}
	if rest := p.Count - len(lines); rest > 0 {
		lines = append(lines, "and "+text.Count(rest, "earlier commit"))
	}
	return lines
}

type pushJSON struct {
	ID      string             `json:"id"`
	Remote  string             `json:"remote"`
	Ref     string             `json:"ref"`
	Old     string             `json:"old"`
	New     string             `json:"new"`
	Force   bool               `json:"force"`
	Count   int                `json:"count"`
	Commits []pushedCommitJSON `json:"commits"`
	Flags   []string           `json:"flags"`
}

type pushedCommitJSON struct {
	ID      string `json:"id"`
	Subject string `json:"subject"`
}

func pushOf(p session.Push) pushJSON {
	return pushJSON{
		ID: p.ID, Remote: p.Remote, Ref: p.Ref, Old: p.Old, New: p.New, Force: p.Force, Count: p.Count, Flags: orEmpty(PushFlags(p)),
		Commits: convertAll(p.Commits, func(c session.PushedCommit) pushedCommitJSON { return pushedCommitJSON(c) }),
	}
}

type sentJSON struct {
	pushJSON
	Outcome string `json:"outcome"`
	Commit  string `json:"commit"`
	Error   string `json:"error,omitempty"`
}

func sentOf(s session.Sent) sentJSON {
	j := sentJSON{pushJSON: pushOf(s.Push), Outcome: "sent", Commit: s.Commit}
	if s.Err != nil {
		j.Outcome, j.Commit, j.Error = "held", "", s.Err.Error()
	} else if s.Emptied {
		j.Outcome = "emptied"
	}
	return j
}

// Outbox is the object of outbox: the pushes that are held, and what a sending has done.
func Outbox(sessionName string, held []session.Push, sent []session.Sent, ended bool) Object {
	return struct {
		versioned
		Session string     `json:"session"`
		Pushes  []pushJSON `json:"pushes"`
		Sent    []sentJSON `json:"sent"`
		Ended   bool       `json:"ended"`
	}{Session: sessionName, Pushes: convertAll(held, pushOf), Sent: convertAll(sent, sentOf), Ended: ended}
}
