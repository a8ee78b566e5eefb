package tui

import (
	"context"
	"time"
)

// A Board is what the dashboard can see and do.
type Board interface {
	// Rows is called several times a second, and must not wait. Each workspace's row is followed by its sessions'.
	Rows() ([]BoardRow, error)
	// Start runs a command line, as the user typed it, in the background. It returns the session's name.
	Start(ctx context.Context, workspace, commandLine string) (name string, err error)
	Resume(ctx context.Context, s SessionRef) error
	Stop(ctx context.Context, s SessionRef) error
	// Attach and Review have the terminal until they return.
	Attach(ctx context.Context, s SessionRef) error
	Review(ctx context.Context, s SessionRef) error
	// AnswerQuestion is as in Questioner.
	AnswerQuestion(ctx context.Context, s SessionRef, id string, allow, forSession bool) error
}

// A SessionRef names a session among those of all workspaces.
type SessionRef struct{ Workspace, Name string }

// A BoardRow is a session or, if Name is empty, a workspace.
type BoardRow struct {
	SessionRef
	Command string
	// Attention is one word, such as "waiting", and Urgency says how to show it.
	Attention string
	Urgency   Urgency
	// Detached means that the session is running on a terminal of its own.
	Running, Detached bool
	// Since is when the session came into its present state.
	Since time.Time
	// Changes is negative, and Lines is empty, while they are not known.
	Changes int
	Lines   string
	// Notes come with the most pressing first.
	Notes     []BoardNote
	Questions []Question
}

// A BoardNote is one more thing to know about a session.
type BoardNote struct {
	Text    string
	Urgency Urgency
}

// Urgency says how much something needs the user.
type Urgency uint8

// The urgencies.
const (
	UrgencyNone Urgency = iota
	// UrgencyReady is for work that can be reviewed, and UrgencyWaiting for what cannot go on without the user.
	UrgencyReady
	UrgencyWaiting
	UrgencyFailed
)

func (u Urgency) tone() tone {
	return [...]tone{UrgencyNone: dim, UrgencyReady: good, UrgencyWaiting: warn, UrgencyFailed: danger}[min(u, UrgencyFailed)]
}
