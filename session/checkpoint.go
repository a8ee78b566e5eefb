package session

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/checkpoint"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Start names the checkpoint that every session has: the one with no changes.
const Start = "start"

// A Checkpoint is a saved state of a session.
type Checkpoint struct {
	// Name is a number unless one was given.
	Name string
	Time time.Time
	// Label says when it was made, and Sample names some of what changed since the one before.
	Label  string
	Sample []string
	// Changes counts the paths that changed since the one before.
	Changes int
	// Automatic checkpoints are thinned to stay under a disk budget, except those that a rewind has left.
	Automatic bool
	// Turn is when the agent's turn, or else the run, that made the changes began. It is zero if no command made them.
	// Prompt is that turn's, or "".
	Turn   time.Time
	Prompt string
}

func checkpointOf(cp checkpoint.Checkpoint) Checkpoint {
	return Checkpoint{
		Name: cp.Name, Time: cp.Time, Label: cp.Label, Sample: cp.Sample, Changes: cp.Changes, Automatic: cp.Automatic,
		Turn: cp.Turn.Began, Prompt: cp.Turn.Prompt,
	}
}

// Checkpoint saves the session's state. A running session is paused meanwhile. The name may be empty.
func (s *Session) Checkpoint(ctx context.Context, name string) (Checkpoint, error) {
	if name != "" {
		if err := state.CheckName("checkpoint", name); err != nil {
			return Checkpoint{}, err
		} else if _, err := strconv.Atoi(name); err == nil || name == Start {
			return Checkpoint{}, hint.New(fmt.Sprintf("%q is a name that wouldbe gives", name), "choose one that is not a number, nor start")
		}
	}
	h, err := s.lockAndPause(ctx)
	if err != nil {
		return Checkpoint{}, err
	}
	defer h.Unlock()
	label := "after "
	if h.Running {
		label = "during "
	}
	cp, err := h.StoreCheckpoint(ctx, checkpoint.Checkpoint{Name: name, Time: time.Now(), Label: label + text.Command(h.Meta().Command)})
	return checkpointOf(cp), err
}

// Checkpoints lists the session's checkpoints, oldest first. With paths, it lists only those that
// changed something at or below one of them.
func (s *Session) Checkpoints(ctx context.Context, paths ...string) ([]Checkpoint, error) {
	h, err := s.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer h.Unlock()
	if err := h.StoreDueCheckpoint(ctx); err != nil {
		return nil, err
	}
	f, err := newFilter(h.Workspace, Selection{Paths: paths})
	if err != nil {
		return nil, err
	}
	var list []Checkpoint
	var wanted func(tree.Path) bool
	if len(paths) == 0 {
		list = []Checkpoint{{Name: Start, Time: time.Unix(0, h.Meta().Created), Label: "no changes"}}
	} else {
		wanted = func(p tree.Path) bool { return f.match(p, false) }
	}
	stored, err := h.Checkpoints.List(wanted)
	if err != nil {
		return nil, err
	}
	for _, cp := range stored {
		list = append(list, checkpointOf(cp))
	}
	return list, nil
}
