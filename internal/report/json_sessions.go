package report

import (
	"time"

	"github.com/wouldbe-cli/wouldbe/session"
)

// Sessions is the object of list.
func Sessions(infos []session.Info) Object {
	return struct {
		versioned
		Sessions []sessionJSON `json:"sessions"`
	}{Sessions: convertAll(infos, sessionOf)}
}

type sessionJSON struct {
	Name      string `json:"name"`
	Workspace string `json:"workspace"`
	Backend   string `json:"backend"`
	Frozen    bool   `json:"frozen"`
	From      string `json:"from,omitempty"`
	State     string `json:"state"`
	Running   bool   `json:"running"`
	attentionJSON
	Created   time.Time   `json:"created"`
	Command   []string    `json:"command"`
	Changes   int         `json:"changes"`
	Conflicts int         `json:"conflicts"`
	Flagged   int         `json:"flagged"`
	Pushes    int         `json:"pushes"`
	Lines     linesJSON   `json:"lines"`
	Clashes   []clashJSON `json:"clashes,omitzero"`
	Size      int64       `json:"size"`
	Error     string      `json:"error,omitempty"`
}

func sessionOf(info session.Info) sessionJSON {
	j := sessionJSON{
		Name: info.Name, Workspace: info.Workspace, Backend: info.Backend, State: SessionState(info), Running: info.Running,
		Frozen: info.Frozen, From: info.From, Created: info.Created, Command: orEmpty(info.Command), Changes: info.Changes, Size: info.Size,
		attentionJSON: attentionOf(info.Attention, info.Run), Conflicts: info.Conflicts, Flagged: info.Flagged, Pushes: info.Pushes,
		Lines: linesJSON(info.Lines), Clashes: clashesOf(info.Clashes),
	}
	if info.Err != nil {
		j.Error = info.Err.Error()
	}
	return j
}

// SessionState returns the one word that list shows for a session, with or without --json.
func SessionState(info session.Info) string {
	switch {
	case info.Err != nil:
		return "damaged"
	case info.Running:
		return "running"
	case info.Unsynced:
		return "unsynced"
	}
	return "stopped"
}

// Log is the object of log.
func Log(entries []session.Entry) Object {
	return struct {
		versioned
		Entries []logEntryJSON `json:"entries"`
	}{Entries: convertAll(entries, logEntryOf)}
}

type logEntryJSON struct {
	ID       int          `json:"id"`
	Kind     session.Kind `json:"kind"`
	Time     time.Time    `json:"time"`
	Session  string       `json:"session"`
	Command  []string     `json:"command"`
	Changes  *int         `json:"changes"`
	Undone   bool         `json:"undone"`
	Undoes   int          `json:"undoes,omitempty"`
	UndoneBy int          `json:"undone_by,omitempty"`
}

func logEntryOf(e session.Entry) logEntryJSON {
	j := logEntryJSON{
		ID: e.ID, Kind: e.Kind, Time: e.Time, Session: e.Session, Command: orEmpty(e.Command),
		Undone: e.UndoneBy != 0, Undoes: e.Undoes, UndoneBy: e.UndoneBy,
	}
	if e.Changes >= 0 {
		j.Changes = &e.Changes
	}
	return j
}

// Checkpoint is the object of checkpoint and rewind.
func Checkpoint(cp session.Checkpoint) Object {
	return struct {
		versioned
		Checkpoint checkpointJSON `json:"checkpoint"`
	}{Checkpoint: checkpointOf(cp)}
}

// Checkpoints is the object of checkpoints.
func Checkpoints(list []session.Checkpoint) Object {
	return struct {
		versioned
		Checkpoints []checkpointJSON `json:"checkpoints"`
	}{Checkpoints: convertAll(list, checkpointOf)}
}

type checkpointJSON struct {
	Name      string    `json:"name"`
	Time      time.Time `json:"time"`
	Label     string    `json:"label"`
	Changes   int       `json:"changes"`
	Sample    []string  `json:"sample"`
	Automatic bool      `json:"automatic"`
}

func checkpointOf(cp session.Checkpoint) checkpointJSON {
	return checkpointJSON{Name: cp.Name, Time: cp.Time, Label: cp.Label, Changes: cp.Changes, Sample: orEmpty(cp.Sample), Automatic: cp.Automatic}
}

// Fork is the object of fork, given the name of the new session.
func Fork(name string) Object {
	return struct {
		versioned
		Session string `json:"session"`
	}{Session: name}
}

// Race is the object of race.
func Race(r *session.RaceResult) Object {
	object := struct {
		versioned
		Attempts  []attemptJSON `json:"attempts"`
		Committed string        `json:"committed,omitempty"`
		ID        int           `json:"id,omitempty"`
	}{Attempts: convertAll(r.Attempts, attemptOf)}
	if r.Committed != nil {
		object.Committed, object.ID = r.Committed.Session, r.Committed.ID
	}
	return object
}

type attemptJSON struct {
	Number  int     `json:"attempt"`
	Session string  `json:"session"`
	Passed  bool    `json:"passed"`
	Status  int     `json:"status"`
	Result  string  `json:"result"`
	Changes int     `json:"changes"`
	Lines   int     `json:"lines"`
	Seconds float64 `json:"seconds"`
	Log     string  `json:"log"`
}

func attemptOf(a session.Attempt) attemptJSON {
	return attemptJSON{
		Number: a.Number, Session: a.Session, Passed: a.Passed, Status: a.Status, Result: a.Outcome(),
		Changes: a.Changes, Lines: a.Lines, Seconds: a.Duration.Seconds(), Log: a.Log,
	}
}
