package session

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/clock"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/runner"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/internal/terminal"
)

// DetachKey is the key that ends Workspace.Attach, as it is shown to users.
const DetachKey = terminal.DetachKey

// An Outcome is how a session's last run ended.
type Outcome struct {
	// Session is the session's name.
	Session string
	// Status is what `wouldbe run` exits with. It is 0 if the session has never run, and means nothing if Killed is set.
	Status int
	// Killed means that the run stored no status: its wouldbe was killed, or the machine went down.
	Killed bool
	// Detached means that the run had a Holder. The fields below are empty for any other, and after a kill.
	Detached bool
	// Output is the terminal's scrollback and last screen. It has no escape sequences but those of styles and links.
	Output string
	// Messages are those that were given to Holder.Finish.
	Messages string
	// Ended means that the session ended with the run.
	Ended bool
}

// RunName returns the session name that Await, Attach and Stop take name to mean. With no name, that is the only
// session's or, if there is none, that of the latest run in the background.
func (w *Workspace) RunName(name string) (string, error) {
	if name != "" {
		return name, state.CheckName("session", name)
	}
	h, err := head.ByName(w.state, "")
	if err == nil {
		return h.Name, h.Close()
	}
	if latest := head.LatestBackgroundName(w.state); latest != "" && errors.Is(err, ErrNotFound) {
		return latest, nil
	}
	return "", err
}

// Await waits until a session is not running and, after a run in the background, until its Holder has finished. For
// a day, it also finds such a run whose session ended with it.
func (w *Workspace) Await(ctx context.Context, name string) (Outcome, error) {
	name, err := w.RunName(name)
	if err != nil {
		return Outcome{}, err
	}
	dir := w.state.Dir.Background(name)
	for {
		if err := clock.WaitWhile(ctx, func() bool { return head.HasHolder(dir) }); err != nil {
			return Outcome{}, err
		}
		// If a Holder has come meanwhile, the outcome is not yet the last word.
		if outcome, err := awaitRun(ctx, w.state, name); !head.HasHolder(dir) {
			return outcome, err
		}
	}
}

func awaitRun(ctx context.Context, w *state.Workspace, name string) (Outcome, error) {
	h, err := head.ByName(w, name)
	if err != nil {
		if record := head.ReadBackgroundRecord(w.Dir.Background(name)); record.SessionEnded && errors.Is(err, ErrNotFound) {
			return outcomeOf(name, record), nil
		}
		return Outcome{}, err
	}
	defer h.Close()
	run, err := head.AwaitRun(ctx, h)
	if err != nil {
		return Outcome{}, err
	}
	if record := head.ReadBackgroundRecord(w.Dir.Background(name)); record.SessionID == h.Dir.ID() && record.RunBegan.Equal(run.Began) {
		return outcomeOf(name, record), nil
	}
	return Outcome{Session: name, Status: run.Status, Killed: run.Unfinished()}, nil
}

func outcomeOf(name string, r head.BackgroundRecord) Outcome {
	return Outcome{Session: name, Status: r.Status, Killed: !r.Finished, Detached: true, Output: r.Output, Messages: r.Messages, Ended: r.SessionEnded}
}

// Stop ends a session's run, whether or not it is in the background, and waits as Await does. Every process gets
// SIGTERM, and SIGKILL two seconds later.
func (w *Workspace) Stop(ctx context.Context, name string) (wasRunning bool, err error) {
	if name, err = w.RunName(name); err != nil {
		return false, err
	}
	dir := w.state.Dir.Background(name)
	h, err := head.ByName(w.state, name)
	if err != nil {
		_, err = w.Await(ctx, name) // This finds a session that has ended with its run.
		return false, err
	}
	defer h.Close()
	// A Holder's command may be yet to start.
	if err := clock.WaitWhile(ctx, func() bool { return head.HasHolder(dir) && !h.IsRunning() }); err != nil {
		return false, err
	}
	if wasRunning, err = runner.Stop(ctx, h); err != nil {
		return wasRunning, err
	}
	return wasRunning, clock.WaitWhile(ctx, func() bool { return head.HasHolder(dir) && !h.IsRunning() })
}

// A Visit is how Attach ended.
type Visit struct {
	// Detached means that the user left, and the command goes on. Otherwise the session is not running.
	Detached bool
	// SawScreen is false if the run had ended before the terminal could be connected.
	SawScreen bool
	// Notices are the lines given to Holder.Notify that no earlier visit returned.
	Notices []string
}

// Attach connects a terminal, as in and out, to that of a run in the background, until the user presses DetachKey
// or the run is over. It then gives the terminal its modes back. Several terminals can be attached at once.
func (w *Workspace) Attach(ctx context.Context, name string, in, out *os.File) (visit Visit, err error) {
	if name, err = w.RunName(name); err != nil {
		return visit, err
	}
	// A Holder has no terminal to offer while it is starting or finishing.
	for dir := w.state.Dir.Background(name); head.HasHolder(dir); clock.Sleep(ctx, 10*time.Millisecond) {
		secret, err := os.ReadFile(string(dir.HolderLock()))
		if err != nil {
			return visit, err
		}
		last, err := terminal.Attach(ctx, terminal.Address{Socket: string(dir.TerminalSocket()), Secret: string(secret)}, in, out)
		visit = Visit{last.Detached, visit.SawScreen || last.SawScreen, append(visit.Notices, last.Notices...)}
		if err != nil || visit.Detached {
			return visit, err
		}
	}
	h, err := head.ByName(w.state, name)
	if err != nil {
		_, err = w.Await(ctx, name) // This finds a session that has ended with its run.
		return visit, err
	}
	defer h.Close()
	if !visit.SawScreen && h.IsRunning() {
		return visit, hint.New(name+" was not started with -d, so it has no terminal of its own", "look around in it with `wouldbe shell -s "+name+"`")
	}
	return visit, nil
}
