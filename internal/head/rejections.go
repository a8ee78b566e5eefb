package head

import (
	"errors"
	"io/fs"
	"math"
	"slices"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Rejection is a change to one file that the user has discarded. Its contents are in the session's blobs.
type Rejection struct {
	Path tree.Path
	// Before is the session's file with the change, and Left is that file without it. The content of a large
	// file may be missing. A new directory that was discarded whole has a rejection too.
	Before, Left blob.Version
	// Whole means that all of the file's change was discarded. PartLanded means that an earlier change of
	// the session's to that file has been committed.
	Whole, PartLanded bool
	// Periods are when the rejection has stood, oldest first. An undo or a rewind ends one.
	Periods []Period
}

// A Period is a stretch of time, in nanoseconds since the epoch. Until is Now while it lasts.
type Period struct{ From, Until int64 }

// Now is later than any checkpoint.
const Now = math.MaxInt64

func (r *Rejection) standsAt(t int64) bool {
	return slices.ContainsFunc(r.Periods, func(p Period) bool { return p.From <= t && t <= p.Until })
}

// setStanding begins or ends a period, and reports whether it had to.
func (r *Rejection) setStanding(stands bool) bool {
	if stands == r.standsAt(Now) {
		return false
	} else if now := time.Now().UnixNano(); stands {
		r.Periods = append(r.Periods, Period{now, Now})
	} else {
		r.Periods[len(r.Periods)-1].Until = now
	}
	return true
}

// A Discard is the rejections that the user made at one time.
type Discard struct {
	ID         string
	Held       gitrepo.Holdings
	Rejections []Rejection
}

var rejectionsFormat = store.Format[[]Discard]{Name: "rejections", Version: 1}

func readDiscards(h *Head) ([]Discard, error) {
	all, err := rejectionsFormat.Read(string(h.Dir.RejectionsFile()))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return all, err
}

// Rejections lists what the user had discarded of a session at a time, oldest first. That time is Now, or a
// checkpoint's. What an undo or a rewind has brought back is left out.
func Rejections(h *Head, at int64) ([]Discard, error) {
	all, err := readDiscards(h)
	for i := range all {
		all[i].Rejections = slices.DeleteFunc(all[i].Rejections, func(r Rejection) bool { return !r.standsAt(at) })
	}
	return slices.DeleteFunc(all, func(d Discard) bool { return len(d.Rejections) == 0 }), err
}

// SetRejected stores that the rejections of d stand, or that they no longer do. Doing so twice does no harm.
func SetRejected(h *Head, d Discard, stands bool) error {
	if len(d.Rejections) == 0 {
		return nil
	}
	all, err := readDiscards(h)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(all, func(stored Discard) bool { return stored.ID == d.ID })
	if i < 0 {
		i, all = len(all), append(all, Discard{d.ID, d.Held, slices.Clone(d.Rejections)})
	}
	paths := map[tree.Path]bool{}
	for _, r := range d.Rejections {
		paths[r.Path] = true
	}
	for j := range all[i].Rejections {
		if r := &all[i].Rejections[j]; paths[r.Path] {
			r.setStanding(stands)
		}
	}
	return rejectionsFormat.WriteDurably(string(h.Dir.RejectionsFile()), all)
}

// RewindRejections makes the rejections at the selected paths as they were at a time, around amend, which
// does so for the files. Those that stood then are restored first, and the others are ended last, so that a
// crash in between lets nothing rejected land.
func RewindRejections(h *Head, to int64, selected func(p tree.Path, stood bool) bool, amend func() error) error {
	all, err := readDiscards(h)
	if err != nil {
		return err
	}
	set := func(stands bool) error {
		changed := false
		for _, d := range all {
			for i := range d.Rejections {
				if r := &d.Rejections[i]; r.standsAt(to) == stands && selected(r.Path, stands) {
					changed = r.setStanding(stands) || changed
				}
			}
		}
		if !changed {
			return nil
		}
		return rejectionsFormat.WriteDurably(string(h.Dir.RejectionsFile()), all)
	}
	if err := set(true); err != nil {
		return err
	}
	if err := amend(); err != nil {
		return err
	}
	return set(false)
}

// CheckpointTime returns when a checkpoint that exists was made. For the start it is 0.
func CheckpointTime(h *Head, name string) (int64, error) {
	t, err := h.Checkpoints.Timeline()
	if err != nil {
		return 0, err
	}
	for _, mark := range t.Marks {
		if mark.Name == name {
			return mark.Time.UnixNano(), nil
		}
	}
	return 0, nil
}

func copyRejections(h, fork *Head) error {
	all, err := readDiscards(h)
	if all == nil || err != nil {
		return err
	}
	return rejectionsFormat.WriteDurably(string(fork.Dir.RejectionsFile()), all)
}
