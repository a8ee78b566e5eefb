package session

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/internal/fault"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A saved path is one whose head differed from the real file's at a checkpoint.
type saved struct {
	Head blob.Version
	Base base.Record
	// Gone, in a step, means that the path is no longer among them.
	Gone bool
}

// A manifest is a session's state at a checkpoint. It does not depend on the back end.
type manifest map[tree.Path]saved

// timeline lists a session's checkpoints, oldest first.
type timeline struct {
	Marks []mark
	Next  int
	// HasPins is false in a list from before marks could be pinned.
	HasPins bool
}

// A mark is a checkpoint and the file that holds its step: what changed since the one before.
type mark struct {
	Checkpoint
	Step string
	Size int64
	// Pinned means that a rewind has named this checkpoint as the way back.
	Pinned bool
}

// expendable reports whether the checkpoint may be left out or thinned, to save space.
func (m mark) expendable() bool { return m.Automatic && !m.Pinned }

// tipEvery is how many checkpoints go by before the tip, which is as large as the session, is written anew.
const tipEvery = 16

// tip is the manifest of a recent checkpoint, which spares adding up the steps before it.
type tip struct {
	Step  string
	State manifest
}

var (
	timelineFormat = store.Format[timeline]{Name: "checkpoints", Version: 1}
	stepFormat     = store.Format[manifest]{Name: "checkpoint", Version: 1}
	tipFormat      = store.Format[tip]{Name: "tip", Version: 1}
)

func (s *Session) checkpointDir() tree.Path { return s.dir.Join("checkpoints") }

func (s *Session) checkpointFile(name string) string { return string(s.checkpointDir().Join(name)) }

func (s *Session) timeline() (timeline, error) {
	t, err := timelineFormat.Read(s.checkpointFile("list"))
	if errors.Is(err, fs.ErrNotExist) {
		return timeline{Next: 1, HasPins: true}, nil
	}
	if !t.HasPins {
		// In such a list, only the label tells what a rewind has left.
		for i, m := range t.Marks {
			t.Marks[i].Pinned = strings.HasPrefix(m.Label, "before the rewind to ")
		}
		t.HasPins = true
	}
	return t, err
}

func (m manifest) apply(step manifest) {
	for p, entry := range step {
		if entry.Gone {
			delete(m, p)
		} else {
			m[p] = entry
		}
	}
}

// storeStep writes the newest mark of t. It exists once the list names it.
func (s *Session) storeStep(t timeline, step, state manifest) error {
	name := t.Marks[len(t.Marks)-1].Step
	if err := os.MkdirAll(string(s.checkpointDir()), 0o700); err != nil {
		return err
	}
	if err := errors.Join(s.ledger.Sync(), s.saved.Sync(), stepFormat.WriteDurably(s.checkpointFile(name), step)); err != nil {
		return err
	}
	fault.Point("checkpointing")
	if err := timelineFormat.WriteDurably(s.checkpointFile("list"), t); err != nil {
		return err
	}
	if len(t.Marks)%tipEvery == 0 {
		state.apply(step)
		if err := tipFormat.Write(s.checkpointFile("tip"), tip{name, state}); err != nil {
			return err
		}
	}
	return s.thin(t)
}

// manifestAt returns the state after the first n marks.
func (s *Session) manifestAt(t timeline, n int) (manifest, error) {
	state, marks := manifest{}, t.Marks[:n]
	if cached, err := tipFormat.Read(s.checkpointFile("tip")); err == nil && cached.State != nil {
		if i := slices.IndexFunc(marks, func(m mark) bool { return m.Step == cached.Step }); i >= 0 {
			state, marks = cached.State, marks[i+1:]
		}
	}
	for _, m := range marks {
		step, err := s.readStep(m)
		if err != nil {
			return nil, err
		} else if len(state) == 0 && len(step) > 0 {
			state = step // spare a copy of what may be most of the session
		}
		state.apply(step)
	}
	return state, nil
}

func (s *Session) readStep(m mark) (manifest, error) {
	step, err := stepFormat.Read(s.checkpointFile(m.Step))
	if errors.Is(err, fs.ErrNotExist) {
		err = store.Damaged(s.checkpointFile(m.Step), "is missing")
	}
	return step, err
}
