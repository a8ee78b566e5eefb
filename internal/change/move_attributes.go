package change

import "github.com/wouldbe-cli/wouldbe/internal/base"

// hasUsersAttributes reports whether the session removed a directory whose mode, owner or attributes the
// user has changed.
func (m *renameMerger) hasUsersAttributes(c Change) bool {
	removedRealDir := c.Base.IsDir() && c.Live.IsDir() && !c.Head.Exists()
	return removedRealDir && !sameAttrs(c.Base, c.Live) && m.tracked(&c)
}

// moveDirAttributes takes such a change to the new name that the session gave the directory. A directory
// that the user has made private would otherwise land open to others again.
func (m *renameMerger) moveDirAttributes() error {
	for i := 0; i < len(m.all) && len(m.renamedDirs) > 0; i++ {
		from := &m.all[i]
		if !m.hasUsersAttributes(*from) {
			continue
		}
		to, v := m.at(m.renamedDirs.follow(from.Path))
		if v != pending || !to.AddsDir() || !m.movable(to) {
			continue
		}
		merged, _, err := m.mergeAt(to.Path, base.Pair{Base: from.Base, Head: to.Head}, from.Live)
		if err != nil {
			return err
		}
		if merged.Conflict != "" {
			merged.Conflict += " (" + m.opts.Other + " renamed it from " + m.displayPath(from.Path) + ")"
		}
		m.linkAsMove(from, to, merged)
	}
	return nil
}
