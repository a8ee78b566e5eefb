// Package checkpoint stores the saved states of one session, each as what changed since the one before, and
// thins the automatic ones to a budget.
package checkpoint

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"strings"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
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

// LastStep names the step of the newest checkpoint, or returns "" if there is none.
func (t Timeline) LastStep() string {
	if len(t.Marks) == 0 {
		return ""
	}
	return t.Marks[len(t.Marks)-1].Step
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

var (
	timelineFormat = store.Format[Timeline]{Name: "checkpoints", Version: 1}
	stepFormat     = store.Format[Manifest]{Name: "checkpoint", Version: 1}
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

// after returns the state that a step leads to. It uses up both manifests, which spares a copy of what may be most
// of the session.
func (m Manifest) after(step Manifest) Manifest {
	if len(m) == 0 && len(step) > 0 {
		m = step
	}
	m.apply(step)
	return m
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

// StoreStep stores the last checkpoint of timeline, and then thins the store. step is what has changed since
// the checkpoint before, and is used up. The list is written after the step and its contents, so a
// crash never leaves a checkpoint that cannot be read.
func (s *Store) StoreStep(timeline Timeline, step Manifest) error {
	name := timeline.LastStep()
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
	if err := disk.UnlessFull(s.renewTip(timeline, step)); err != nil {
		return err
	}
	return s.thin(timeline)
}

// ManifestAt returns the session's state at the nth checkpoint of timeline, counting from 1.
func (s *Store) ManifestAt(timeline Timeline, n int) (Manifest, error) {
	return s.addUp(timeline.Marks[:n], func(tree.Path) bool { return true })
}

// LastOutline returns the state at the last checkpoint. It has every directory, but of the rest only what is
// directly in a wanted one.
func (s *Store) LastOutline(timeline Timeline, wanted func(dir tree.Path) bool) (Manifest, error) {
	state, err := s.addUp(timeline.Marks, wanted)
	maps.DeleteFunc(state, func(p tree.Path, saved SavedPath) bool { return !saved.Head.Entry.IsDir() && !wanted(p.Dir()) })
	return state, err
}

// addUp returns the state after checkpoints. It may be wrong about the files in a directory that is not wanted.
func (s *Store) addUp(checkpoints []Stored, wanted func(dir tree.Path) bool) (Manifest, error) {
	state, later := s.readTip(checkpoints, wanted)
	for _, cp := range later {
		step, err := s.readStep(cp)
		if err != nil {
			return nil, err
		}
		state = state.after(step)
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

// RelocateFiles writes, beside each of the store's files, its version for a workspace that has moved. The tip
// is dropped, and made again when it is due.
func (s *Store) RelocateFiles(m *relocate.Move) error {
	err := s.dropTip()
	t, _ := s.Timeline() // damage shows when a checkpoint is needed
	for _, cp := range t.Marks {
		_, stepErr := relocate.File(m, stepFormat, s.dir.Join(cp.Step), nil)
		err = errors.Join(err, stepErr)
	}
	return err
}
