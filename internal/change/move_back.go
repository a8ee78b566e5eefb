package change

import (
	"sync"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// restoreOldNames handles a file that the user renamed, and that the session has under its old name
// after removing the new one. `mv` leaves that, and so does a switch to a branch from before the rename.
//
// By itself the old name looks like a file that the user deleted, so a commit would remove the new name
// and write nothing in its place. restoreOldNames makes the old name an addition of the session's.
func (m *renameMerger) restoreOldNames() {
	removed, vacated, added := files{}, files{}, files{}
	for i := range m.all {
		switch c := &m.all[i]; {
		case !m.movable(c):
		case !c.Base.Exists() && c.Head.Kind == tree.File:
			added[c.Path] = c.Head
		case c.Base.Kind != tree.File:
		case !c.Head.Exists() && c.Live.Exists():
			removed[c.Path] = c.Base
		case c.Head.Kind == tree.File && !c.Live.Exists():
			vacated[c.Path] = c.Base
		}
	}
	if len(removed) == 0 || len(vacated) == 0 {
		return
	}
	tops := map[tree.Path]bool{}
	sessionsRenames := sync.OnceValue(func() renamings { return matchFiles(removed, added) })
	for oldName, newName := range matchFiles(vacated, removed) {
		// A look-alike that was there all along is another file.
		was, is := vacated[oldName], removed[newName]
		keptInode := was.Ino == is.Ino && was.Ino != 0
		// While commits clash, the session is shown git's version of a file, which has no inode. If the session has a third
		// name for the file, such a version is only left over from the user's rename.
		_, verdict := m.at(oldName)
		isLeftOver := was.Ino == 0 && verdict == unchanged && sessionsRenames()[newName] != ""
		if isUsersRename := keptInode || is.Ctime >= m.opts.Since; isUsersRename && !isLeftOver {
			tops[m.topmostMissing(oldName)] = true
		}
	}
	for top := range tops {
		m.markAdded(top)
	}
}

// topmostMissing returns the highest directory above p that the real files lack, or else p.
func (m *renameMerger) topmostMissing(p tree.Path) tree.Path {
	for {
		dir, _ := m.at(p.Dir())
		if dir == nil || dir.Live.Exists() {
			return p
		}
		p = dir.Path
	}
}

// markAdded makes an addition of all that the session has at and below top, which the real files lack.
func (m *renameMerger) markAdded(top tree.Path) {
	for i, _ := m.find(top); i < len(m.all) && m.all[i].Path.In(top); i++ {
		if c := &m.all[i]; c.Head.Exists() && m.verdicts[i] != repoInternal {
			c.pair = &base.Pair{Path: c.Path, Base: base.Nothing, Head: c.Head}
			c.Base, c.Result, c.Conflict, m.verdicts[i] = base.Nothing, c.Head, "", pending
		}
	}
}
