package base

import (
	"slices"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// maxUnwatched is how long after a run's start a save is still taken to be the only one since the glance.
// Past it, the user may have made an edit and taken it back, and the session may have read the file between.
const maxUnwatched = 2 * time.Second

// glancedAt returns what the glance saw at p, which is absent if nothing was there. known is false if the
// glance did not get there, or found something that had changed at or after the time start. The caller
// must hold h.mu, and must have loaded the logs.
func (h *History) glancedAt(p tree.Path, start int64) (at observedVersion, known bool) {
	nearest := p
	for nearest != "/" && h.glanced[nearest] == nil {
		nearest = nearest.Dir()
	}
	found := h.glanced[nearest]
	if found == nil || found.Version.Entry.Ctime >= start {
		return observedVersion{}, false
	}
	for dir := nearest.Dir(); dir != "/" && h.glanced[dir] != nil; dir = dir.Dir() {
		if mayBeNewDir(h.glanced[dir].Version.Entry, start) {
			return observedVersion{}, false
		}
	}
	if nearest == p {
		return *found, true
	}
	return observedVersion{Path: p}, found.Listed || !found.Version.Entry.IsDir()
}

// versionsSince is versionsAt with the glance's version put first, if the user changed the file before the
// watcher saw it. now is the real version.
func (h *History) versionsSince(start int64, p tree.Path, now blob.Version) (seen []observedVersion, covered bool, err error) {
	if seen, covered, err = h.versionsAt(p); err != nil {
		return nil, false, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	original, known := h.glancedAt(p, start)
	was, next := original.Version.Entry, now.Entry
	if len(seen) > 0 {
		next = seen[0].Version.Entry
	} else if covered {
		next = tree.Entry{}
	}
	missedChange := known && !looksUnchanged(was, next)
	eitherIsDir := was.IsDir() || next.IsDir()
	if !missedChange || eitherIsDir || next.Ctime > start+int64(maxUnwatched) {
		return seen, covered, nil
	}
	if len(seen) == 0 && covered {
		seen = []observedVersion{{Path: p}}
	}
	return slices.Concat([]observedVersion{original}, seen), true, nil
}

// Original returns the real version that p had at the time since, when the session first ran. It is absent
// if nothing was there. known is false if no run has seen that version. A known file has no Content if
// none was kept.
func (h *History) Original(p tree.Path, since int64) (original tree.Node, known bool) {
	for _, run := range []*History{h.first, h} {
		for _, s := range run.unchangedSince(p, since) {
			n := run.node(s)
			if n.Kind != tree.File || readable(n) {
				return n, true
			}
			original, known = tree.Node{Entry: n.Entry}, true
		}
	}
	return original, known
}

// copyOf returns the content of a version if the glance or an earlier run has kept it, or else nil.
func (h *History) copyOf(p tree.Path, version tree.Entry) tree.Content {
	for _, run := range []*History{h.first, h} {
		for _, s := range run.unchangedSince(p, version.Ctime+1) {
			if n := run.node(s); n.Unmodified(version) && readable(n) {
				return n.Content
			}
		}
	}
	return nil
}

// unchangedSince returns what the glance and the watcher first saw at p, if that has been there since
// before the time since. A log that cannot be read has seen nothing.
func (h *History) unchangedSince(p tree.Path, since int64) (found []observedVersion) {
	seen, covered, _ := h.versionsAt(p)
	h.mu.Lock()
	defer h.mu.Unlock()
	if glanced, known := h.glancedAt(p, since); known {
		found = append(found, glanced)
	}
	if !covered {
		return found
	}
	first := observedVersion{Path: p}
	if len(seen) > 0 {
		first = seen[0]
	}
	// A missing file has no ctime, but its deletion would have updated that of the directory above.
	witness := first
	for at := p; !witness.Version.Entry.Exists() && at != "/"; {
		if at = at.Dir(); h.seen[at] != nil {
			witness = h.seen[at][0]
		}
	}
	if witness.Version.Entry.Ctime < since {
		found = append(found, first)
	}
	return found
}

func readable(n tree.Node) bool {
	content, err := n.Open()
	return err == nil && content.Close() == nil
}

// OriginalFiles returns the wanted files that the workspace had at the time since, as far as they are known.
func (h *History) OriginalFiles(since int64, wanted func(tree.Path) bool) map[tree.Path]*tree.Node {
	files := map[tree.Path]*tree.Node{}
	for _, p := range slices.Concat(h.first.filePaths(), h.filePaths()) {
		if files[p] != nil || !wanted(p) {
			continue
		}
		if n, _ := h.Original(p, since); n.Kind == tree.File {
			files[p] = &n
		}
	}
	return files
}

// filePaths lists the paths at which the glance or the watcher first saw a file, some of them twice.
func (h *History) filePaths() (paths []tree.Path) {
	h.mu.Lock()
	defer h.mu.Unlock()
	_ = h.load() // a log that cannot be read has seen nothing
	for p, s := range h.glanced {
		if s.Version.Entry.Kind == tree.File {
			paths = append(paths, p)
		}
	}
	for p, seen := range h.seen {
		if seen[0].Version.Entry.Kind == tree.File {
			paths = append(paths, p)
		}
	}
	return paths
}
