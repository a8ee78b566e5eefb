package change

import (
	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// followListedNames takes each edit that the session made under an alias to the name that the directory lists.
// Either the user has changed the case of the name since, or the command opened README as readme.
func (m *renameMerger) followListedNames() error {
	for i := range m.all {
		from := &m.all[i]
		isEdit := from.Base.Kind == tree.File && from.Head.Kind == tree.File && from.Live.Kind == tree.File
		if m.verdicts[i] != pending || !isEdit || from.Scratch {
			continue
		}
		name := m.letterCase.real.Listed(from.Path).Base()
		if name == from.Path.Base() || !m.movableFile(from) {
			continue
		}
		to := m.target(from.Path.Dir().Join(name))
		if to == nil {
			continue // The session has changed the file under both names, which checkCase makes a conflict.
		}
		merged, v, err := m.mergeAt(to.Path, *from.pair, to.Live)
		if err != nil {
			return err
		}
		if v == pending {
			from.Live = base.Nothing
			m.linkAsMove(from, to, merged)
		}
	}
	return nil
}
