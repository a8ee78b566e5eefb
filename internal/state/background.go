package state

import "github.com/wouldbe-cli/wouldbe/tree"

// A BackgroundDir holds what belongs to the latest run in the background under one session name. It is not in the
// session's own directory, because a run can end its session, and its status must still be there afterwards.
type BackgroundDir struct{ tree.Path }

// BackgroundsDir names the directory that holds every BackgroundDir of the workspace.
func (d WorkspaceDir) BackgroundsDir() tree.Path { return d.Join("background") }

// Background returns the BackgroundDir of a session name.
func (d WorkspaceDir) Background(name string) BackgroundDir {
	return BackgroundDir{d.BackgroundsDir().Join(name)}
}

// HolderLock names the lock that the run's process holds for its life. Its content is the terminal's secret.
func (d BackgroundDir) HolderLock() tree.Path { return d.Join("holder") }

// TerminalSocket names the socket through which users attach.
func (d BackgroundDir) TerminalSocket() tree.Path { return d.Join("terminal") }

// RecordFile names the file that says which run it is, and how it ended.
func (d BackgroundDir) RecordFile() tree.Path { return d.Join("record") }

// StopMark names the link that says which of the session's runs the user has told to end.
func (d SessionDir) StopMark() tree.Path { return d.Join("stop") }
