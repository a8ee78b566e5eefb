package base

import (
	"maps"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A renameKey is what a file keeps when a directory above it is renamed.
type renameKey struct {
	name        string
	size, mtime int64
}

func renameKeyOf(p tree.Path, e tree.Entry) renameKey { return renameKey{p.Base(), e.Size, e.Mtime} }

// A carriedSearch has what carriedAway needs for every directory, so that its cost follows the directory's size.
type carriedSearch struct {
	// seen has the last file that the glance or the watcher saw at each of paths, which are in order.
	seen  map[tree.Path]tree.Entry
	paths []tree.Path
	// ownTails has each ending of the path of each of the session's files, and ownStamps the size and the mtime of each.
	ownTails  map[string]bool
	ownStamps map[renameKey]bool
}

func (c *capture) newCarriedSearch() (*carriedSearch, error) {
	seen, err := c.run.History.lastFiles()
	s := &carriedSearch{
		seen: seen, paths: slices.SortedFunc(maps.Keys(seen), tree.Path.Compare),
		ownTails: map[string]bool{}, ownStamps: map[renameKey]bool{},
	}
	for _, t := range c.touches {
		if t.Head.Kind != tree.File {
			continue
		}
		s.ownStamps[renameKeyOf(t.Path, t.Head.Entry).withoutName()] = true
		for _, tail, more := strings.Cut(string(t.Path), "/"); more; _, tail, more = strings.Cut(tail, "/") {
			s.ownTails[tail] = true
		}
	}
	return s, err
}

// withoutName is what a file keeps when it is renamed itself.
func (k renameKey) withoutName() renameKey { return renameKey{size: k.size, mtime: k.mtime} }

// carriedAway returns the files that the session may have taken out of the directory dir before it removed or renamed
// that, and that the user deleted before their bases were recorded. Without a base each would land as the session's
// addition. present holds the keys of the real files that are still below dir.
func (c *capture) carriedAway(dir tree.Path, present map[renameKey]bool) (carried []*snapshot.Touch, err error) {
	if c.carried == nil {
		if c.carried, err = c.newCarriedSearch(); err != nil {
			return nil, err
		}
	}
	s := c.carried
	from, _ := slices.BinarySearchFunc(s.paths, dir, tree.Path.Compare)
	for _, p := range s.paths[from:] {
		if !p.In(dir) {
			break
		}
		key := renameKeyOf(p, s.seen[p])
		if p == dir || present[key] || c.find(p) != nil {
			continue
		}
		sessionMayHaveIt := s.ownTails[p.Rel(dir)] || s.ownStamps[key.withoutName()]
		if now, err := tree.Live().Stat(p); sessionMayHaveIt && err == nil && !now.Exists() {
			carried = append(carried, &snapshot.Touch{Path: p})
		}
	}
	return carried, nil
}

// vanishedUnwatched reports whether the session has removed or replaced a directory that only the glance has seen, because the
// user removed it too before the watcher began.
func (c *capture) vanishedUnwatched(t snapshot.Touch, r *Record) bool {
	hadRealEntry := slices.ContainsFunc(r.Versions, func(v blob.Version) bool { return v.Entry.Exists() })
	if r.Listed || hadRealEntry {
		return false
	}
	// If the directory still exists, the user made it and the session never had it.
	now, err := tree.Live().Stat(t.Path)
	return err == nil && !now.Exists() && c.run.History.glancedDir(t.Path)
}

// glancedDir reports whether the glance has seen a directory at p.
func (h *History) glancedDir(p tree.Path) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.load() == nil && h.glanced[p] != nil && h.glanced[p].Version.Entry.IsDir()
}

// lastFiles returns the last file that the glance or the watcher saw at each path.
func (h *History) lastFiles() (map[tree.Path]tree.Entry, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := h.load(); err != nil {
		return nil, err
	}
	files := map[tree.Path]tree.Entry{}
	for p, s := range h.glanced {
		if s.Version.Entry.Kind == tree.File {
			files[p] = s.Version.Entry
		}
	}
	for p, versions := range h.seen {
		for _, s := range versions {
			if s.Version.Entry.Kind == tree.File {
				files[p] = s.Version.Entry
			}
		}
	}
	return files, nil
}
