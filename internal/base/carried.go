package base

import (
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

// withoutTime is what a file keeps when git writes it anew in another directory, as a switch does.
func (k renameKey) withoutTime() renameKey { return renameKey{name: k.name, size: k.size} }

// carriedAway returns the files that the session took along when it renamed the directory dir, and that the
// user deleted before their bases were recorded. Without a base each would land as the session's addition.
// present holds the keys of the real files that are still below dir.
func (c *capture) carriedAway(dir tree.Path, present map[renameKey]bool) (carried []*snapshot.Touch, err error) {
	seen, err := c.run.History.lastFilesBelow(dir)
	if err != nil || len(seen) == 0 {
		return nil, err
	}
	own := map[renameKey][]tree.Path{}
	for _, t := range c.touches {
		if t.Head.Kind == tree.File && !t.Path.In(dir) {
			key := renameKeyOf(t.Path, t.Head.Entry).withoutTime()
			own[key] = append(own[key], t.Path)
		}
	}
	for p, file := range seen {
		key := renameKeyOf(p, file)
		if present[key] || c.find(p) != nil {
			continue
		}
		if now, err := tree.Live().Stat(p); err != nil || now.Exists() {
			continue
		}
		for _, moved := range own[key.withoutTime()] {
			if strings.HasSuffix(string(moved), "/"+p.Rel(dir)) {
				carried = append(carried, &snapshot.Touch{Path: p})
				break
			}
		}
	}
	return carried, nil
}

// vanishedUnwatched reports whether the session has removed a directory that only the glance has seen, because the
// user removed it too before the watcher began.
func (c *capture) vanishedUnwatched(t snapshot.Touch, r *Record) bool {
	hadRealEntry := slices.ContainsFunc(r.Versions, func(v blob.Version) bool { return v.Entry.Exists() })
	if r.Listed || hadRealEntry || t.Head.Exists() {
		return false
	}
	// A real directory without a base is one that the session never had.
	now, err := tree.Live().Stat(t.Path)
	return err == nil && !now.Exists() && c.run.History.glancedDir(t.Path)
}

// glancedDir reports whether the glance has seen a directory at p.
func (h *History) glancedDir(p tree.Path) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.load() == nil && h.glanced[p] != nil && h.glanced[p].Version.Entry.IsDir()
}

// lastFilesBelow returns the last file that the glance or the watcher saw at each path below dir.
func (h *History) lastFilesBelow(dir tree.Path) (map[tree.Path]tree.Entry, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := h.load(); err != nil {
		return nil, err
	}
	files := map[tree.Path]tree.Entry{}
	for p, s := range h.glanced {
		if s.Version.Entry.Kind == tree.File && p.Below(dir) {
			files[p] = s.Version.Entry
		}
	}
	for p, versions := range h.seen {
		for _, s := range versions {
			if s.Version.Entry.Kind == tree.File && p.Below(dir) {
				files[p] = s.Version.Entry
			}
		}
	}
	return files, nil
}
