// Package checkpoint stores the saved states of one session, each as what changed since the one before, and
// thins the automatic ones to a budget.
package checkpoint

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/internal/fault"
	"github.com/wouldbe-cli/wouldbe/internal/relocate"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Start names the checkpoint that every session has: the one with no changes.
const Start = "start"

// A Checkpoint is what a user is told of a saved state. Package session describes the fields.
type Checkpoint struct {
	Name      string
	Time      time.Time
	Label     string
	Sample    []string
	Changes   int
	Automatic bool
	Turn      Turn
}

// A Turn is an agent's work on one prompt or, without prompts, one run. The zero Turn is no command's work. Its field
// names are stored.
type Turn struct {
	Began  time.Time
	Prompt string
}

// A Store holds one session's checkpoints. The caller must hold the session's lock.
type Store struct {
	dir   tree.Path
	Blobs *blob.Store
	// budget bounds the bytes of the checkpoints that may be thinned.
	budget int64
	// syncBases makes durable the bases that a checkpoint refers to.
	syncBases func() error
}

// Open returns the store in dir, which is made when it is first needed. The contents of files go in blobsDir.
func Open(dir, blobsDir tree.Path, budget int64, syncBases func() error) *Store {
	return &Store{dir, blob.Open(string(blobsDir)), budget, syncBases}
}

// A SavedPath is the head and the base of a path that the session had changed when a checkpoint was made.
type SavedPath struct {
	Head blob.Version
	Base base.Record
	// Gone is set only in a step. It means that the session had changed the path at the checkpoint before, and no
	// longer has.
	Gone bool
}

// A Manifest is a session's state at a checkpoint, and does not depend on the back end. The same type holds a
// step, which has only the paths that differ from the checkpoint before.
type Manifest map[tree.Path]SavedPath

// A Timeline lists a session's checkpoints. Its field names are stored.
type Timeline struct {
	// Marks are the checkpoints, oldest first.
	Marks []Stored
	// Next is the number that names the next checkpoint, if the user gives it no name.
	Next int
	// HasPins is false in a list that was written before checkpoints could be pinned.
	HasPins bool
}

// A Stored is a checkpoint and the file that holds its step: what changed since the one before.
type Stored struct {
	Checkpoint
	Step string
	// Size is how many bytes of content the step added to the store.
	Size int64
	// Pinned means that a rewind has named this checkpoint as the way back.
	Pinned bool
}

// Expendable reports whether the checkpoint may be left out or thinned, to save space.
func (cp Stored) Expendable() bool { return cp.Automatic && !cp.Pinned }

// tipEvery is how many checkpoints are stored between two writes of the tip. The tip lists every changed path, so
// writing it each time would make a small checkpoint slow.
const tipEvery = 16

// A tip is the whole manifest of a recent checkpoint, so that a reader need not add up the steps before it.
type tip struct {
	Step  string
	State Manifest
}

var (
	timelineFormat = store.Format[Timeline]{Name: "checkpoints", Version: 1}
	stepFormat     = store.Format[Manifest]{Name: "checkpoint", Version: 1}
	tipFormat      = store.Format[tip]{Name: "tip", Version: 1}
)

func (s *Store) checkpointFile(name string) string { return string(s.dir.Join(name)) }

// Timeline reads the list of checkpoints, which is empty for a new store.
func (s *Store) Timeline() (Timeline, error) {
	timeline, err := timelineFormat.Read(s.checkpointFile("list"))
	if errors.Is(err, fs.ErrNotExist) {
		return Timeline{Next: 1, HasPins: true}, nil
	}
	if !timeline.HasPins {
		// In such a list, only the label tells what a rewind has left.
		for i, cp := range timeline.Marks {
			timeline.Marks[i].Pinned = strings.HasPrefix(cp.Label, "before the rewind to ")
		}
		timeline.HasPins = true
	}
	return timeline, err
}

func (m Manifest) apply(step Manifest) {
	for p, entry := range step {
		if entry.Gone {
			delete(m, p)
		} else {
			m[p] = entry
		}
	}
}

// StoreStep stores the last checkpoint of timeline, and then thins the store. state is the manifest of the
// checkpoint before, and step is what has changed since. The list is written after the step and its contents, so a
// crash never leaves a checkpoint that cannot be read.
func (s *Store) StoreStep(timeline Timeline, step, state Manifest) error {
	name := timeline.Marks[len(timeline.Marks)-1].Step
	if err := os.MkdirAll(string(s.dir), 0o700); err != nil {
		return err
	}
	if err := s.syncBases(); err != nil {
		return err
	}
	if err := s.Blobs.Sync(); err != nil {
		return err
	}
	if err := stepFormat.WriteDurably(s.checkpointFile(name), step); err != nil {
		return err
	}
	fault.Point("checkpointing")
	if err := s.WriteTimeline(timeline); err != nil {
		return err
	}
	if len(timeline.Marks)%tipEvery == 0 {
		state.apply(step)
		if err := tipFormat.Write(s.checkpointFile("tip"), tip{name, state}); err != nil {
			return err
		}
	}
	return s.thin(timeline)
}

// ManifestAt returns the session's state at the nth checkpoint of timeline, counting from 1.
func (s *Store) ManifestAt(timeline Timeline, n int) (Manifest, error) {
	state, checkpoints := Manifest{}, timeline.Marks[:n]
	if cached, err := tipFormat.Read(s.checkpointFile("tip")); err == nil && cached.State != nil {
		if i := slices.IndexFunc(checkpoints, func(cp Stored) bool { return cp.Step == cached.Step }); i >= 0 {
			state, checkpoints = cached.State, checkpoints[i+1:]
		}
	}
	for _, cp := range checkpoints {
		step, err := s.readStep(cp)
		if err != nil {
			return nil, err
		} else if len(state) == 0 && len(step) > 0 {
			state = step // spare a copy of what may be most of the session
		}
		state.apply(step)
	}
	return state, nil
}

// List returns the checkpoints, oldest first. Unless wanted is nil, it returns only those that changed
// a wanted path.
func (s *Store) List(wanted func(tree.Path) bool) (list []Checkpoint, err error) {
	timeline, err := s.Timeline()
	if err != nil {
		return nil, err
	}
	state := Manifest{}
	for _, cp := range timeline.Marks {
		changed := wanted == nil
		if wanted != nil {
			step, err := s.readStep(cp)
			if err != nil {
				return nil, err
			}
			for p, now := range step {
				was, had := state[p]
				kept := had && !now.Gone && sameVersion(was.Head, now.Head)
				changed = changed || (!kept && wanted(p))
			}
			state.apply(step)
		}
		if changed {
			list = append(list, cp.Checkpoint)
		}
	}
	return list, nil
}

func sameVersion(a, b blob.Version) bool {
	sameContent := a.Ref == b.Ref && a.Entry.Target == b.Entry.Target
	return sameContent && a.Entry.Kind == b.Entry.Kind && a.Entry.Perm == b.Entry.Perm
}

func (s *Store) readStep(cp Stored) (Manifest, error) {
	step, err := stepFormat.Read(s.checkpointFile(cp.Step))
	if errors.Is(err, fs.ErrNotExist) {
		err = store.Damaged(s.checkpointFile(cp.Step), "is missing")
	}
	return step, err
}

// WriteTimeline replaces the list of checkpoints, durably.
func (s *Store) WriteTimeline(t Timeline) error {
	return timelineFormat.WriteDurably(s.checkpointFile("list"), t)
}

// ShareWith gives the same checkpoints to an empty store on the same filesystem. Hard links are safe for that,
// because a store replaces its files and never writes into them.
func (s *Store) ShareWith(dir, blobsDir tree.Path) error {
	if err := s.Blobs.Share(string(blobsDir)); err != nil {
		return err
	}
	names, err := tree.Live().List(s.dir)
	if err == nil && len(names) > 0 {
		err = os.Mkdir(string(dir), 0o700)
	}
	for _, name := range names {
		if err == nil || errors.Is(err, fs.ErrNotExist) {
			err = os.Link(s.checkpointFile(name), string(dir.Join(name)))
		}
	}
	return err
}

// RelocateFiles writes, beside each of the store's files, its version for a workspace that has moved.
func (s *Store) RelocateFiles(m *relocate.Move) error {
	_, err := relocate.File(m, tipFormat, s.dir.Join("tip"), nil)
	t, _ := s.Timeline() // damage shows when a checkpoint is needed
	for _, cp := range t.Marks {
		_, stepErr := relocate.File(m, stepFormat, s.dir.Join(cp.Step), nil)
		err = errors.Join(err, stepErr)
	}
	return err
}
