package change

import (
	"errors"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// maxFollowingEntries bounds the entries of one new directory of the user's that follow the session's rename.
const maxFollowingEntries = 10_000

// identifyBases finds the base of each removed file that had several versions while the session ran,
// if the session has one of them under a new name. It reports, by path, whether that base is certain.
func (m *renameMerger) identifyBases() map[tree.Path]bool {
	identified := map[tree.Path]bool{}
	var bySize map[int64][]*tree.Node
	for i := range m.all {
		c := &m.all[i]
		userChanged := c.Conflict != "" || !c.Live.Exists()
		if !c.pair.Unknown || c.Head.Exists() || !userChanged {
			continue
		}
		if bySize == nil {
			bySize = m.addedBySize()
		}
		for _, version := range slices.Backward(m.opts.Versions(c.Path)) {
			isCopy := func(added *tree.Node) bool {
				same, _ := sameContent(&version, added, false)
				return same
			}
			if version.Size > 0 && slices.ContainsFunc(bySize[version.Size], isCopy) {
				builtOn, isCertain := m.baseOfCopy(c.Path, &version, bySize[version.Size], isCopy)
				c.Base, c.pair = builtOn, &base.Pair{Path: c.Path, Base: builtOn, Head: c.Head}
				identified[c.Path] = isCertain
				break
			}
		}
	}
	return identified
}

// baseOfCopy returns the base of the removed file at p, given that one of the added files is a copy of its version matching.
// A copy with the same mtime was moved. One that was written anew may come from a later version, without the user's edit.
func (m *renameMerger) baseOfCopy(p tree.Path, matching *tree.Node, added []*tree.Node, isCopy func(*tree.Node) bool) (builtOn *tree.Node, isCertain bool) {
	wasMoved := func(file *tree.Node) bool { return file.Mtime == matching.Mtime && isCopy(file) }
	if slices.ContainsFunc(added, wasMoved) {
		return matching, true
	}
	builtOn, ambiguous := m.opts.BuiltOn(p, added[slices.IndexFunc(added, isCopy)])
	if builtOn.Kind != tree.File {
		builtOn = matching
	}
	return builtOn, !ambiguous
}

func (m *renameMerger) addedBySize() map[int64][]*tree.Node {
	bySize := map[int64][]*tree.Node{}
	for i := range m.all {
		if c := &m.all[i]; c.Head.Kind == tree.File && !c.Base.Exists() {
			bySize[c.Head.Size] = append(bySize[c.Head.Size], c.Head)
		}
	}
	return bySize
}

// findSessionRenames pairs what the session removed with what it added.
func (m *renameMerger) findSessionRenames() {
	gone, added := files{}, files{}
	for i := range m.all {
		switch c := &m.all[i]; {
		case m.verdicts[i] == unchanged:
		case c.removedFile() && m.tracked(c):
			gone[c.Path] = c.Base
		case c.Head.Kind == tree.File && !c.Base.Exists() && m.tracked(c):
			added[c.Path] = c.Head
		}
	}
	m.renamed = matchFiles(gone, added)
	for from, to := range m.renamed {
		// A patch cannot express a move into or out of the workspace.
		if from.In(m.opts.Root) != to.In(m.opts.Root) {
			delete(m.renamed, from)
		}
	}
	isGone := func(dir tree.Path) bool {
		c, _ := m.at(dir)
		return c != nil && c.Base.IsDir() && !c.Head.Exists()
	}
	isNew := func(dir tree.Path) bool {
		c, _ := m.at(dir)
		return c != nil && c.Head.IsDir() && !c.Base.Exists()
	}
	m.renamedDirs = matchDirs(gone, m.renamed, isGone, isNew)
	taken := map[tree.Path]bool{}
	for _, to := range m.renamed {
		taken[to] = true
	}
	// Empty, ignored and rewritten files, and symlinks, are known only by their place in a directory.
	for i := 0; i < len(m.all) && len(m.renamedDirs) > 0; i++ {
		c := &m.all[i]
		if c.Head.Exists() || c.Base.IsDir() || m.renamed[c.Path] != "" {
			continue
		}
		to, _ := m.at(m.renamedDirs.follow(c.Path))
		if to == nil || taken[to.Path] || to.Base.Exists() {
			continue
		}
		if c.Base.Exists() && to.Head.Kind == c.Base.Kind {
			m.renamed[c.Path] = to.Path
		}
	}
}

// mergeSessionRenames takes the user's edits to the new names that the session gave their files.
func (m *renameMerger) mergeSessionRenames() error {
	for old, renamed := range m.renamed {
		from, _ := m.at(old)
		to, v := m.at(renamed)
		edited := from.Conflict != "" && from.Live.Kind == from.Base.Kind && !to.Live.Exists()
		bothRenamed := !from.Live.Exists() && v == pending && to.Live.Kind == tree.File
		if !edited && !bothRenamed {
			continue
		}
		if !m.movableFile(from) || !m.movableFile(to) {
			continue
		}
		original, live := originalOf(m.baseOfRenamed(from, to.Head), to.Head), from.Live
		if bothRenamed {
			if live = to.Live; !related(original, live) {
				continue
			}
		}
		merged, v, err := m.mergeAt(to.Path, base.Pair{Base: original, Head: to.Head}, live)
		switch {
		case err != nil:
			return err
		case bothRenamed && v != pending:
			i, _ := m.find(to.Path)
			m.verdicts[i], to.Conflict = nothingToDo, ""
			continue
		case edited && merged.Conflict != "":
			merged.Conflict += " (" + m.opts.Other + " renamed it from " + m.displayPath(old) + ")"
		}
		m.linkAsMove(from, to, merged)
	}
	return nil
}

// movableFile is movable for a change whose content is to be merged. A database is several files.
func (m *renameMerger) movableFile(c *Change) bool { return m.movable(c) && Database(c) == "" }

// originalOf returns the base of a renamed file. If the base's content was not kept, the session's
// file under the new name supplies that content, provided that it has the base's digest. An equal size
// and mtime prove nothing, since a command may set the mtime back after an edit.
func originalOf(from, renamed *tree.Node) *tree.Node {
	if from.Digest == "" {
		return from
	}
	if same, _ := sameContent(from, renamed, false); !same {
		return from
	}
	return &tree.Node{Entry: from.Entry, Content: renamed.Content}
}

// userAdditions returns what the user has added to directories that the session removed.
func (m *renameMerger) userAdditions() (paths []tree.Path) {
	for i := range m.all {
		dir := &m.all[i]
		removed := m.verdicts[i] == pending && dir.Live.IsDir() && !dir.Head.Exists()
		if !removed || !dir.Base.IsDir() || !m.tracked(dir) {
			continue
		}
		// A directory that has had no entry added or removed since its base need not be read.
		if dir.Base.Unmodified(dir.Live.Entry) && dir.Live.Ctime < m.opts.Since {
			continue
		}
		names, _ := m.list(dir.Path) // checkRemovals reports the error
		j := i
		for _, name := range names {
			p := dir.Path.Join(name)
			var hasPair bool
			if j, hasPair = m.findAfter(j, p); !hasPair || m.isUserAddition(&m.all[j], m.verdicts[j]) {
				paths = append(paths, p)
			}
		}
	}
	return paths
}

// isUserAddition reports whether a path in a removed directory had nothing at it when the session began.
func (m *renameMerger) isUserAddition(c *Change, v verdict) bool {
	if !c.pair.Unknown {
		return v == unchanged && !c.Base.Exists()
	}
	versions := m.opts.Versions(c.Path)
	return len(versions) > 0 && !versions[0].Exists()
}

// moveUserAddition handles an entry that the user added to a directory which the session renamed. It
// moves the entry, and everything below it, to the directory's new name. If any part cannot move,
// nothing does.
func (m *renameMerger) moveUserAddition(top tree.Path) {
	dest := m.renamedDirs.follow(top)
	if dest == "" {
		return
	}
	if parent, _ := m.at(dest.Dir()); parent == nil || !parent.Head.IsDir() {
		return
	}
	var ends [][2]*Change
	add := func(p tree.Path, n tree.Node) error {
		from := &Change{Path: p, Base: base.Nothing, Head: base.Nothing, Live: &n}
		to := m.target(dest.Join(p.Rel(top)))
		plain := n.Kind == tree.File || n.Kind == tree.Symlink || n.IsDir()
		free := to != nil && !to.Live.Exists() && !to.Head.Exists()
		canFollow := plain && free && m.movableFile(from)
		if !canFollow || m.userRenamedTo[p] || len(ends) == maxFollowingEntries {
			return errors.ErrUnsupported
		}
		ends = append(ends, [2]*Change{from, to})
		return nil
	}
	n, err := tree.Live().Stat(top)
	if err != nil || add(top, n) != nil || tree.Walk(tree.Live(), top, add) != nil {
		return // checkRemovals will make a conflict of the entry
	}
	for _, end := range ends {
		from, to := end[0], end[1]
		m.linkAsMove(from, to, &Change{Base: base.Nothing, Live: from.Live, Head: base.Nothing, Result: from.Live})
	}
}
