package checkpoint

import "time"

// HoldWork reports whether the user may want a checkpoint back. That goes for any that the user has asked for or that a
// rewind has left, and for an automatic one that was made after since and adds a change which has not been committed.
func (s *Store) HoldWork(since time.Time) (bool, error) {
	timeline, err := s.Timeline()
	if err != nil {
		return false, err
	}
	for _, cp := range timeline.Marks {
		if !cp.Expendable() {
			return true, nil
		} else if cp.Time.Before(since) {
			continue
		}
		step, err := s.readStep(cp)
		if err != nil {
			return false, err
		}
		for _, saved := range step {
			if !saved.Gone && !saved.isAsCommitted() {
				return true, nil
			}
		}
	}
	return false, nil
}

// isAsCommitted reports whether the path was saved only because a commit had moved its base.
func (saved SavedPath) isAsCommitted() bool {
	entry := saved.Head.Entry
	return saved.Base.Landed && (entry.IsDir() || saved.Base.Same == entry.Stamp())
}
