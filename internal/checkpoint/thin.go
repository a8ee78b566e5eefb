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

// thin removes automatic checkpoints if they are too many or too large, until they are at three quarters of the
// limits. The step of a removed checkpoint is merged into the next one's. The newest checkpoint always stays, as
// do those that a rewind has pinned.
func (s *Store) thin(timeline Timeline) error {
	var count int
	var size int64
	for _, cp := range timeline.Marks {
		if cp.Expendable() {
			count, size = count+1, size+cp.Size
		}
	}
	budget := s.budget
	if count <= maxAutomatic && size <= budget {
		return nil
	}
	var stale []string
	for count > maxAutomatic*3/4 || size > budget*3/4 {
		i := timeline.leastNeeded()
		if i < 0 {
			break
		}
		gone, next := timeline.Marks[i], &timeline.Marks[i+1]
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
		timeline.Marks = slices.Delete(timeline.Marks, i, i+1)
	}
	if stale == nil {
		return nil
	}
	if err := s.WriteTimeline(timeline); err != nil {
		return err
	}
	for _, name := range stale {
		if err := os.Remove(s.checkpointFile(name)); err != nil {
			return err
		}
	}
	return s.DropUnsaved(timeline)
}

// leastNeeded returns the index of the expendable checkpoint to remove first, or -1. That is the one whose removal
// leaves the smallest gap in time for its age, so that the recent past keeps more checkpoints.
func (t Timeline) leastNeeded() int {
	best, least := -1, 0.0
	newest := t.Marks[len(t.Marks)-1].Time
	for i, cp := range t.Marks[:len(t.Marks)-1] {
		gap := t.Marks[i+1].Time.Sub(t.Marks[max(i-1, 0)].Time)
		if need := gap.Seconds() / (newest.Sub(cp.Time).Seconds() + 1); cp.Expendable() && (best < 0 || need < least) {
			best, least = i, need
		}
	}
	return best
}

// DropUnsaved removes the blobs that no checkpoint needs any more.
func (s *Store) DropUnsaved(timeline Timeline) error {
	unused, err := s.Blobs.Files()
	if err != nil {
		return err
	}
	for _, cp := range timeline.Marks {
		step, err := s.readStep(cp)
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
