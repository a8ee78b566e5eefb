package change

import "github.com/wouldbe-cli/wouldbe/tree"

// hadSeveralVersions reports whether the session removed a file that the user saved during the same run.
func (m *renameMerger) hadSeveralVersions(c Change) bool {
	removedRealFile := c.removedFile() && c.Live.Exists()
	return removedRealFile && len(m.opts.Versions(c.Path)) > 1 && m.tracked(&c)
}

// checkRenamedBases makes a conflict of each rename by the session whose file may have been written
// from a version before the user's last save. The base of a removed file is chosen with no content to
// go by, so the choice is repeated here with the file under its new name.
func (m *renameMerger) checkRenamedBases() {
	for old, renamed := range m.renamed {
		from, _ := m.at(old)
		to, _ := m.at(renamed)
		if !m.hadSeveralVersions(*from) || to.Live.Exists() || !m.movableFile(to) {
			continue
		}
		if m.identified[old] {
			continue
		}
		builtOn, ambiguous := m.opts.BuiltOn(old, to.Head)
		if ambiguous {
			m.linkAsMove(from, to, &Change{
				Base: from.Base, Live: from.Live, Head: to.Head, Result: to.Head,
				Conflict: "you saved " + m.displayPath(old) + ", and " + m.opts.Other + " then wrote it here without your edit; it is not clear whether on purpose",
			})
			to.Move.IsBaseUnclear = true
		}
		if ambiguous || from.Conflict != "" {
			continue
		}
		if same, err := Equal(builtOn, from.Live); builtOn.Kind == tree.File && err == nil && !same {
			// The user has gone back from the version that the file has, as by a switch away and back. That is
			// an edit of theirs, which mergeSessionRenames takes along.
			from.Base, from.Conflict = builtOn, "you changed it, and "+m.opts.Other+" renamed it"
		}
	}
}

// baseOfRenamed returns the version of a file that the session has built on under a new name. The user's commits
// are merged into the new name, so that no read of the old one shows which of them it has.
func (m *renameMerger) baseOfRenamed(from *Change, renamed *tree.Node) *tree.Node {
	if len(m.opts.Versions(from.Path)) > 1 {
		if builtOn, ambiguous := m.opts.BuiltOn(from.Path, renamed); !ambiguous && builtOn.Kind == tree.File {
			return builtOn
		}
	}
	return from.Base
}
