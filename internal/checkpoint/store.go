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
}

// A Store holds one session's checkpoints. Its user holds the session's lock.
type Store struct {
	dir   tree.Path
	Blobs *blob.Store
	// budget bounds the bytes of the checkpoints that may be thinned.
	budget int64
	// syncBases makes durable the bases that a checkpoint refers to.
	syncBases func() error
}

// Open returns the store in dir, which is made when it is first needed. Contents go in blobsDir.
func Open(dir, blobsDir tree.Path, budget int64, syncBases func() error) *Store {
	return &Store{dir, blob.Open(string(blobsDir)), budget, syncBases}
}

// A SavedPath path is one whose head differed from the real file's at a checkpoint.
type SavedPath struct {
	Head blob.Version
	Base base.Record
	// Gone, in a step, means that the path is no longer among them.
	Gone bool
}

// A Manifest is a session's state at a checkpoint. It does not depend on the back end.
type Manifest map[tree.Path]SavedPath

// Timeline lists a session's checkpoints, oldest first.
type Timeline struct {
	Marks []Stored
	Next  int
	// HasPins is false in a list from before marks could be pinned.
	HasPins bool
}

// A Stored is a checkpoint and the file that holds its step: what changed since the one before.
type Stored struct {
	Checkpoint
	Step string
	Size int64
	// Pinned means that a rewind has named this checkpoint as the way back.
	Pinned bool
}

// Expendable reports whether the checkpoint may be left out or thinned, to save space.
func (m Stored) Expendable() bool { return m.Automatic && !m.Pinned }

// tipEvery is how many checkpoints go by before the tip, which is as large as the session, is written anew.
const tipEvery = 16

// tip is the manifest of a recent checkpoint, which spares adding up the steps before it.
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
	t, err := timelineFormat.Read(s.checkpointFile("list"))
	if errors.Is(err, fs.ErrNotExist) {
		return Timeline{Next: 1, HasPins: true}, nil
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

func (m Manifest) apply(step Manifest) {
	for p, entry := range step {
		if entry.Gone {
			delete(m, p)
		} else {
			m[p] = entry
		}
	}
}

// StoreStep writes the newest mark of t. It exists once the list names it.
func (s *Store) StoreStep(t Timeline, step, state Manifest) error {
	name := t.Marks[len(t.Marks)-1].Step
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
	if err := s.WriteTimeline(t); err != nil {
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

// ManifestAt returns the state after the first n marks.
func (s *Store) ManifestAt(t Timeline, n int) (Manifest, error) {
	state, marks := Manifest{}, t.Marks[:n]
	if cached, err := tipFormat.Read(s.checkpointFile("tip")); err == nil && cached.State != nil {
		if i := slices.IndexFunc(marks, func(m Stored) bool { return m.Step == cached.Step }); i >= 0 {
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

// List returns the checkpoints, oldest first. Unless wanted is nil, it returns only those that changed
// a wanted path.
func (s *Store) List(wanted func(tree.Path) bool) (list []Checkpoint, err error) {
	t, err := s.Timeline()
	if err != nil {
		return nil, err
	}
	state := Manifest{}
	for _, m := range t.Marks {
		changed := wanted == nil
		if wanted != nil {
			step, err := s.readStep(m)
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
			list = append(list, m.Checkpoint)
		}
	}
	return list, nil
}

func sameVersion(a, b blob.Version) bool {
	sameContent := a.Ref == b.Ref && a.Entry.Target == b.Entry.Target
	return sameContent && a.Entry.Kind == b.Entry.Kind && a.Entry.Perm == b.Entry.Perm
}

func (s *Store) readStep(m Stored) (Manifest, error) {
	step, err := stepFormat.Read(s.checkpointFile(m.Step))
	if errors.Is(err, fs.ErrNotExist) {
		err = store.Damaged(s.checkpointFile(m.Step), "is missing")
	}
	return step, err
}

// WriteTimeline replaces the list of checkpoints, durably.
func (s *Store) WriteTimeline(t Timeline) error {
	return timelineFormat.WriteDurably(s.checkpointFile("list"), t)
}

// ShareWith gives an empty store on the same filesystem the same checkpoints. It links their files,
// which are only ever replaced.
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
