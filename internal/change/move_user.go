package change

import (
	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// goneBases returns the base of each file that the session changed and the user no longer has at its
// path, and of each such directory above a change.
func (m *renameMerger) goneBases() files {
	gone, seen := files{}, map[*Change]bool{}
	for i := range m.all {
		c := &m.all[i]
		if m.verdicts[i] == unchanged || c.Live.Exists() || !c.Path.Below(m.opts.Root) {
			continue
		}
		if m.renamedAlike(c.Path) {
			continue
		}
		if c.Base.Kind == tree.File && m.tracked(c) {
			gone[c.Path] = c.Base
		}
		for dir := c; dir != nil && !dir.Live.Exists() && !seen[dir]; dir, _ = m.at(dir.Path.Dir()) {
			if seen[dir] = true; dir.Base.IsDir() && dir.Head.IsDir() && m.tracked(dir) {
				gone[dir.Path] = dir.Base
			}
		}
	}
	return gone
}

// renamedAlike reports whether the real files have the new name that the session gave a file.
func (m *renameMerger) renamedAlike(p tree.Path) bool {
	to, _ := m.at(m.renamed[p])
	return to != nil && to.Live.Exists()
}

// mergeUserRenames takes the session's changes to the new names that the user gave their files.
func (m *renameMerger) mergeUserRenames() error {
	gone := m.goneBases()
	if len(gone) == 0 {
		return nil
	}
	found, dirs := findUserRenames(m.ctx, gone, m.renamedAlike, m.opts)
	for from, to := range found {
		if m.hadBoth(from, to) {
			delete(found, from)
		} else if gone[from] != nil {
			m.userRenamedTo[to] = true
		}
	}
	for dir := range dirs {
		if gone[dir] == nil && !m.keptBelow(dir, gone) {
			delete(dirs, dir)
		}
	}
	for i := range m.all {
		c := &m.all[i]
		if gone[c.Path] == nil || c.Base.IsDir() {
			continue
		}
		to, byDir := found[c.Path], dirs.follow(c.Path)
		// If the session renamed the file too, the file follows the user's rename of its directory only if
		// the session's new name is inside that directory and the user has kept the file.
		own := m.renamed[c.Path]
		renamedAway := own != "" && (dirs.follow(own) == "" || !disk.Exists(byDir))
		withDir := byDir != "" && (to == "" || to == byDir)
		if withDir && !renamedAway {
			continue
		}
		if to == "" && byDir != "" && disk.Exists(byDir) {
			to = byDir
		}
		if err := m.followFile(c, to); err != nil {
			return err
		}
	}
	return m.followDirs(dirs, found)
}

// hadBoth reports whether the session has had a file at each of two paths, in which case the second
// path cannot be a new name for the first.
func (m *renameMerger) hadBoth(from, to tree.Path) bool {
	old, _ := m.at(from)
	c, _ := m.at(to)
	if old == nil || c == nil || !c.Base.Exists() {
		return false
	}
	return c.Base.Ino == 0 || c.Base.Ino != old.Base.Ino
}

// keptBelow reports whether dir lies in a directory that the session still has and the user does not.
func (m *renameMerger) keptBelow(dir tree.Path, gone files) bool {
	for ; dir.Below(m.opts.Root); dir = dir.Dir() {
		if gone[dir] != nil {
			return true
		}
	}
	return false
}

// followFile merges the change of a file with what the user did to it. renamed is the file's real path
// now, or "" if the file was not found.
func (m *renameMerger) followFile(from *Change, renamed tree.Path) error {
	other := m.opts.Other
	if own, v := m.at(m.renamed[from.Path]); own != nil {
		switch {
		case v != pending || !m.movable(own):
		case renamed != "":
			m.linkAsConflict(from, own, own.Head, "you renamed %s to %s, and %s renamed it to this", m.displayPath(from.Path), m.displayPath(renamed), other)
		case !m.opts.Undo: // whoever undoes a rename wants the old file back, even with the new one gone
			m.linkAsConflict(from, own, own.Head, "you deleted %s, and %s renamed it to this", m.displayPath(from.Path), other)
		}
		return nil
	}
	if renamed == "" {
		return nil
	}
	to := m.target(renamed)
	switch {
	case to == nil || !m.movableFile(from) || from.Head.IsDir():
		if from.Conflict != "" {
			from.Conflict = "you renamed it to " + m.displayPath(renamed) + ", and " + other + "'s change cannot follow it there"
		}
	case !from.Head.Exists() && m.hasOwnFileAt(renamed):
		// The session has the rename too, as after a switch to a branch from before it and back.
	case !from.Head.Exists():
		m.linkAsConflict(from, to, base.Nothing, "you renamed %s to this, and %s deleted it", m.displayPath(from.Path), other)
	default:
		merged, v, err := m.mergeAt(to.Path, *from.pair, to.Live)
		if err != nil {
			return err
		}
		m.applyRelocation(relocation{from, to, merged, v})
	}
	return nil
}

// hasOwnFileAt reports whether the session has written a file at p, even if that is no change.
func (m *renameMerger) hasOwnFileAt(p tree.Path) bool {
	c, _ := m.at(p)
	return c != nil && c.Head.Kind == tree.File
}

// A relocation is a change of the session's, merged at the path that the user's rename leads to.
type relocation struct {
	from, to, merged *Change
	verdict          verdict
}

func (m *renameMerger) applyRelocation(r relocation) {
	if r.verdict != pending {
		i, _ := m.find(r.from.Path)
		m.verdicts[i], r.from.Conflict = nothingToDo, ""
		return
	}
	if r.merged.Conflict != "" {
		r.merged.Conflict += " (you renamed it from " + m.displayPath(r.from.Path) + ")"
	}
	m.linkAsMove(r.from, r.to, r.merged)
}

// followDirs relocates the changes in directories that the user renamed. A changed directory follows
// with all that is changed below it, or not at all.
func (m *renameMerger) followDirs(dirs, found renamings) error {
	for i := 0; i < len(m.all) && len(dirs) > 0; {
		top, end := i, i+1
		if m.verdicts[top] == unchanged || dirs.follow(m.all[top].Path) == "" {
			i++
			continue
		}
		for end < len(m.all) && m.all[end].Path.Below(m.all[top].Path) {
			end++
		}
		i = end
		all, err := m.relocate(top, end, dirs, found)
		if err != nil {
			return err
		}
		for _, r := range all {
			m.applyRelocation(r)
		}
	}
	return nil
}

// relocate merges a range of the changes at their new paths. It returns none if one cannot follow.
func (m *renameMerger) relocate(start, end int, dirs, found renamings) (all []relocation, err error) {
	made := map[tree.Path]bool{}
	for i := start; i < end; i++ {
		from := &m.all[i]
		movedAlready := from.Move != nil && !from.Result.Exists()
		if m.verdicts[i] == unchanged || movedAlready {
			continue
		}
		path := dirs.follow(from.Path)
		if renamed := found[from.Path]; renamed != "" && renamed != path {
			if m.verdicts[i] == nothingToDo {
				continue
			}
			return nil, nil
		}
		to := m.target(path)
		if to == nil || from.Live.Exists() || !m.movableFile(from) {
			return nil, nil
		}
		merged, v, err := m.mergeAt(path, *from.pair, to.Live)
		if err != nil {
			return nil, err
		}
		if v == pending && merged.Result.Exists() && !made[path.Dir()] {
			if parent, err := tree.Live().Stat(path.Dir()); err != nil || !parent.IsDir() {
				return nil, err
			}
		}
		made[path] = merged.Result.IsDir() && merged.Conflict == ""
		all = append(all, relocation{from, to, merged, v})
	}
	return all, nil
}
