package session

import (
	"cmp"
	"context"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/oplog"
	"github.com/wouldbe-cli/wouldbe/internal/runner"
	"github.com/wouldbe-cli/wouldbe/snapshot"
)

// A Diagnosis says what works on this machine, for one workspace.
type Diagnosis struct {
	// Backend is the one that a new session gets, or "" if none can run.
	Backend  string
	Findings []Finding
}

// A Finding is the outcome of trying one mechanism.
type Finding struct {
	Name string
	OK   bool
	// Detail says what was found, and Fix what to do about it.
	Detail, Fix string
}

// Diagnose tries each mechanism for real. It changes no real file.
func (w *Workspace) Diagnose(ctx context.Context) (Diagnosis, error) {
	backend, findings, err := runner.Diagnose(ctx, w.state)
	d := Diagnosis{Backend: string(backend)}
	for _, f := range findings {
		d.Findings = append(d.Findings, Finding(f))
	}
	return d, cmp.Or(err, context.Cause(ctx))
}

// MakeSubvolume turns the workspace, a plain directory on btrfs, into a subvolume with the same
// contents. It refuses while the workspace has sessions.
func (w *Workspace) MakeSubvolume(ctx context.Context) error {
	unlock, err := oplog.LockWorkspace(ctx, w.state)
	if err != nil {
		return err
	}
	defer unlock()
	if names, err := w.Names(); err != nil {
		return err
	} else if len(names) > 0 {
		return hint.New("the workspace has sessions: "+strings.Join(names, ", "), "commit or discard them first")
	}
	if w.state.StateDir.Path.In(w.state.Root) {
		return hint.New("the state directory is inside the workspace", "set WOULDBE_HOME to one outside it")
	}
	return snapshot.MakeSubvolume(ctx, w.state.Root, w.state.Progress("cloning"))
}
