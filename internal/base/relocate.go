package base

import (
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/relocate"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Relocate writes the new versions of the ledger and of the histories in and beside runDir, for a
// directory that has moved. It returns the new ledger's size, for Expect.
func (l *Ledger) Relocate(m *relocate.Move, runDir tree.Path) (size int64, err error) {
	if err := l.load(); err != nil {
		return 0, err
	}
	for _, dir := range []tree.Path{runDir, runDir.Dir().Join(firstScanDir)} {
		for _, log := range []string{historyFile, glanceFile, savesFile} {
			if _, err := relocate.File(m, historyFormat, dir.Join(log), nil); err != nil {
				return 0, err
			}
		}
	}
	if _, err := relocate.File(m, unreadFormat, runDir.Dir().Join(unreadFile), nil); err != nil {
		return 0, err
	}
	return relocate.File(m, ledgerFormat, tree.Path(l.path), func(batch *[]Record) {
		*batch = slices.DeleteFunc(*batch, func(r Record) bool { return m.Displaces(r.Path) })
	})
}
