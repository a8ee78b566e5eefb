package base

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A command may write a file from a copy that it read in any earlier run, and so take back what the user has
// saved since. To tell that, a session keeps the user's versions that each of its runs has seen. A run notes
// them in a small log of their own, so that its end need not read the history of the whole workspace.

const (
	// keptSavesBudget bounds the content of the saves that outlive their runs.
	keptSavesBudget = 64 << 20
	// maxIgnoredSave is the largest such save of a file that git ignores, which leaves out most logs.
	maxIgnoredSave = 64 << 10
	// maxSaves is how many versions of one file Saves returns.
	maxSaves = 16
)

func savesLog(dir string) *store.Log[[]observedVersion] {
	return historyFormat.Log(filepath.Join(dir, savesFile))
}

// logSaves appends those of batch to log that the user has saved since the session first ran.
func (w Watch) logSaves(log *store.Log[[]observedVersion], batch []observedVersion) error {
	var saves []observedVersion
	for _, s := range batch {
		if w.isSave(s) {
			saves = append(saves, s)
		}
	}
	if saves == nil {
		return nil
	}
	return log.Append(saves)
}

func (w Watch) isSave(s observedVersion) bool {
	hasContent := s.Git != "" || s.Version.Ref.File != ""
	if !hasContent || !w.changedInSession(s.Version.Entry) {
		return false
	}
	inWorktree := s.Path.Below(w.Roots[0]) && !strings.Contains(string(s.Path), "/.git/")
	return inWorktree && (s.Version.Entry.Size <= maxIgnoredSave || !w.Ignored(s.Path))
}

func (w Watch) changedInSession(e tree.Entry) bool {
	return w.FirstStart != 0 && e.Ctime >= w.FirstStart
}

// Saves returns the latest versions that the user has saved at p and that some run has seen, oldest first.
func (h *History) Saves(p tree.Path) (versions []tree.Node) {
	for _, run := range []*History{h.first, h} {
		saves := run.allSaves()[p]
		for _, s := range saves[max(0, len(saves)-maxSaves):] {
			versions = append(versions, run.node(s))
		}
	}
	return versions[max(0, len(versions)-maxSaves):]
}

// allSaves returns the log of saves by path. A log that cannot be read has none.
func (h *History) allSaves() map[tree.Path][]observedVersion {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.saves == nil {
		h.saves = map[tree.Path][]observedVersion{}
		_ = savesLog(h.dir).Read(func(batch []observedVersion) {
			for _, s := range batch {
				h.saves[s.Path] = append(h.saves[s.Path], s)
			}
		})
	}
	return h.saves
}

// keepSaves adds the first and the last version of each file in the run's log of saves to those that the
// session keeps.
func (h *History) keepSaves() error {
	ours := h.allSaves()
	if len(ours) == 0 {
		return nil
	}
	kept, room := h.first.allSaves(), int64(keptSavesBudget)
	for _, saves := range kept {
		for _, s := range saves {
			room -= s.cost()
		}
	}
	var added []observedVersion
	for _, p := range slices.Sorted(maps.Keys(ours)) {
		for _, s := range []observedVersion{ours[p][0], ours[p][len(ours[p])-1]} {
			isThis := func(other observedVersion) bool { return other.Version.Entry.Unmodified(s.Version.Entry) }
			if s.cost() > room || slices.ContainsFunc(kept[p], isThis) {
				continue
			}
			var err error
			if s.Version, err = h.first.blobs.Keep(h.blobs.Node(s.Version)); errors.Is(err, tree.ErrNoContent) {
				continue
			} else if err != nil {
				return err
			}
			added, kept[p], room = append(added, s), append(kept[p], s), room-s.cost()
		}
	}
	if added == nil {
		return nil
	}
	return savesLog(h.first.dir).Append(added)
}

// cost is roughly the room that keeping a version takes.
func (s observedVersion) cost() int64 {
	if s.Git != "" {
		return observationCost
	}
	return observationCost + s.Version.Entry.Size
}
