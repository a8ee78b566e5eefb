package session

import (
	"slices"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/runner"
)

// Attention says whether a session needs its user, and why.
type Attention string

// The kinds of attention. The first two are of a running session, and the others of a stopped one.
const (
	AttentionWorking Attention = "working"
	// AttentionWaiting means that a question has no answer yet, or that the agent waits for its user.
	AttentionWaiting Attention = "waiting"
	AttentionDone    Attention = "done"
	// AttentionFailed means that the last run was killed, or ended with a status other than 0, and was not stopped.
	AttentionFailed Attention = "failed"
	// AttentionConflict means that the last run did not fail, and that a full commit would stop at a conflict.
	AttentionConflict Attention = "conflict"
)

// A RunState is how a session's last run is going, or how it ended. A command that joins a run has no part in it.
type RunState struct {
	Running bool
	// Detached means that it is running in the background, so that Workspace.Attach can take its terminal.
	Detached bool
	// Began is zero if no run is on record. Ended is zero too while the run lasts, and if it was killed.
	Began, Ended time.Time
	// Status is as in Exit, or 125 if wouldbe failed. It means nothing while Ended is zero.
	Status int
	// Killed means that the run stored no status: its wouldbe was killed, or the machine went down.
	Killed bool
	// Stopped means that Workspace.Stop ended the run.
	Stopped bool
	// Waiting is the reason that SetWaiting was given during this run, or "". WaitingSince is when.
	Waiting      string
	WaitingSince time.Time
	// Questions is as Session.Questions returns it.
	Questions []Question
	// Ports are those of a private network that are reachable on the machine, in order.
	Ports []Port
}

// A Port is a TCP port of a session's private network, and the one at 127.0.0.1 that leads to it.
type Port struct{ Session, Host uint16 }

// RunState returns the state of the session's last run. It is cheap, and waits for no lock.
func (s *Session) RunState() RunState { return runStateOf(s.handle) }

func runStateOf(h *head.Handle) RunState {
	run, running := head.LastRun(h)
	if !running {
		return RunState{Began: run.Began, Ended: run.Ended, Status: run.Status, Killed: run.Unfinished(), Stopped: head.WasStopped(h, run)}
	}
	wait, _ := head.Waiting(h, run)
	state := RunState{Running: true, Began: run.Began, Waiting: wait.Reason, WaitingSince: wait.Since}
	asked, _ := runner.Questions(h) // Questions that cannot be read are reported to whoever tries to answer them.
	state.Questions, state.Detached = asQuestions(asked), head.HasHolder(h.Workspace.Dir.Background(h.Name))
	for _, port := range runner.Ports(h, run) {
		state.Ports = append(state.Ports, Port(port))
	}
	return state
}

// SetWaiting says why the running command is waiting for its user or, with "", that it is working again. An
// agent's hooks call it. It holds until the run ends, and waits for no lock.
func (s *Session) SetWaiting(reason string) error { return head.SetWaiting(s.handle, reason) }

// Attention returns the attention of a session that is in this state and has so many conflicts.
func (r RunState) Attention(conflicts int) Attention {
	waits := r.Waiting != "" || len(r.Questions) > 0
	switch {
	case r.Running && waits:
		return AttentionWaiting
	case r.Running:
		return AttentionWorking
	case r.Killed || r.Status != 0 && !r.Stopped:
		return AttentionFailed
	case conflicts > 0:
		return AttentionConflict
	}
	return AttentionDone
}

// WaitsAnew reports whether the run waits for something that it did not wait for in an earlier state. An agent that
// only gives another reason for the same wait does not.
func (r RunState) WaitsAnew(before RunState) bool {
	if r.Waiting != "" && !r.WaitingSince.Equal(before.WaitingSince) {
		return true
	}
	return slices.ContainsFunc(r.Questions, func(q Question) bool {
		return !slices.ContainsFunc(before.Questions, func(old Question) bool { return old.ID == q.ID })
	})
}
