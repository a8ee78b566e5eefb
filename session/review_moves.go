package session

import (
	"context"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// minPartialMove is how many files must leave a directory that stays, all for one place, to count as its move.
const minPartialMove = 3

// A directoryMove is a pair of directories, between which files have moved and kept their names.
type directoryMove struct{ from, to tree.Path }

// markEdits finds the renames that also change the file.
func markEdits(changes []*Change) {
	var renames []*Change
	for _, c := range changes {
		if c.from != nil {
			renames = append(renames, c)
		}
	}
	_ = tree.Spread(context.Background(), len(renames), func(from, to int) error { // The work returns no error.
		for _, c := range renames[from:to] {
			same, _ := change.Equal(c.from.Live, c.file.Result) // A file that cannot be read may have been edited.
			c.Edited = !same
		}
		return nil
	})
}

// markMoves finds the directories whose files have moved to one new place.
func (b *reviewBuilder) markMoves(changes []*Change) {
	moved := map[directoryMove][]*Change{}
	for _, c := range changes {
		if c.from == nil {
			continue
		}
		if m, found := b.outermostMove(c.from.Path, c.file.Path); found {
			moved[m] = append(moved[m], c)
		}
	}
	for m, members := range moved {
		if len(members) < minPartialMove && !b.isMostOf(m.from, len(members)) {
			continue
		}
		for _, c := range members {
			c.MovedFrom, c.MovedTo = b.session.Workspace.DisplayPath(m.from), b.session.Workspace.DisplayPath(m.to)
		}
	}
}

// outermostMove returns the highest pair of directories whose move explains a rename.
func (b *reviewBuilder) outermostMove(from, to tree.Path) (top directoryMove, found bool) {
	root := b.session.Workspace.Root
	for m := (directoryMove{from, to}); m.from.Base() == m.to.Base(); {
		m = directoryMove{m.from.Dir(), m.to.Dir()}
		reachedTop := root.In(m.from) || root.In(m.to)
		oneHoldsOther := m.from.In(m.to) || m.to.In(m.from)
		if reachedTop || found && oneHoldsOther {
			break
		}
		top, found = m, true
	}
	return top, found
}

// isMostOf reports whether a directory is gone, and had fewer than twice that many files.
func (b *reviewBuilder) isMostOf(dir tree.Path, moved int) bool {
	if c := b.survey.Files.Find(dir); c == nil || !c.RemovesDir() {
		return false
	}
	files := 0
	for _, c := range b.survey.Files.Under(dir) {
		if !c.Live.IsDir() {
			files++
		}
	}
	return moved*2 > files
}
