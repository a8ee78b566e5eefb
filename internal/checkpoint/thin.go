package checkpoint

import (
	"errors"
	"maps"
	"os"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/store"
)

// maxAutomatic is how many automatic checkpoints are kept, however small they are.
const maxAutomatic = 200

// thin drops automatic checkpoints while they are too many or too large. The one to go is that which
// leaves the smallest gap for its age, so the recent past stays dense. The newest always stays,
// as do those that a rewind has left.
func (s *Store) thin(t Timeline) error {
	var count int
	var size int64
	for _, m := range t.Marks {
		if m.Expendable() {
			count, size = count+1, size+m.Size
		}
	}
	budget := s.budget
	if count <= maxAutomatic && size <= budget {
		return nil
	}
	var stale []string
	for count > maxAutomatic*3/4 || size > budget*3/4 {
		i := t.leastNeeded()
		if i < 0 {
			break
		}
		gone, next := t.Marks[i], &t.Marks[i+1]
		step, err := s.readStep(gone)
		later, laterErr := s.readStep(*next)
		if err := errors.Join(err, laterErr); err != nil {
			return err
		}
		if step == nil {
			step = Manifest{}
		}
		maps.Copy(step, later)
		stale = append(stale, gone.Step, next.Step)
		if count, size = count-1, size-gone.Size; next.Expendable() {
			size -= next.Size
		}
		next.Step, next.Size, next.Changes = store.NewID(), 0, 0
		for _, entry := range step {
			if next.Size += entry.Head.Entry.Size; !entry.Head.Entry.IsDir() {
				next.Changes++
			}
		}
		if next.Expendable() {
			size += next.Size
		}
		if err := stepFormat.WriteDurably(s.checkpointFile(next.Step), step); err != nil {
			return err
		}
		t.Marks = slices.Delete(t.Marks, i, i+1)
	}
	if stale == nil {
		return nil
	}
	if err := s.WriteTimeline(t); err != nil {
		return err
	}
	for _, name := range stale {
		if err := os.Remove(s.checkpointFile(name)); err != nil {
			return err
		}
	}
	return s.DropUnsaved(t)
}

func (t Timeline) leastNeeded() int {
	best, least := -1, 0.0
	newest := t.Marks[len(t.Marks)-1].Time
	for i, m := range t.Marks[:len(t.Marks)-1] {
		gap := t.Marks[i+1].Time.Sub(t.Marks[max(i-1, 0)].Time)
		if need := gap.Seconds() / (newest.Sub(m.Time).Seconds() + 1); m.Expendable() && (best < 0 || need < least) {
			best, least = i, need
		}
	}
	return best
}

// DropUnsaved removes the blobs that no checkpoint needs any more.
func (s *Store) DropUnsaved(t Timeline) error {
	unused, err := s.Blobs.Files()
	if err != nil {
		return err
	}
	for _, m := range t.Marks {
		step, err := s.readStep(m)
		if err != nil {
			return err
		}
		for _, entry := range step {
			delete(unused, entry.Head.Ref.File)
		}
	}
	for file := range unused {
		err = errors.Join(err, s.Blobs.Remove(file))
	}
	return err
}
