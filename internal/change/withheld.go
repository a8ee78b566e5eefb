package change

import (
	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Withheld returns the paths at which the real version stays though the session has had another: the
// changes that are not picked, the files that the session has written and put back as they were, and
// those that it has from another branch. Each edit leads from the real version to the session's.
func (p *Plan) Withheld(picks Picks) (withheld []tree.Edit) {
	for _, c := range p.Changes {
		if picks[c] != nil || c.Scratch {
			continue
		}
		e := tree.Edit{Path: c.Path, Old: *c.Live, New: *c.Head}
		if c.detached {
			e.Old, _ = tree.Live().Stat(c.Path) // A file that cannot be looked at cannot be touched either.
		}
		withheld = append(withheld, e)
	}
	for _, c := range p.Unchanged {
		if !c.Scratch && hadOtherFile(c.Head, c.Live) {
			withheld = append(withheld, tree.Edit{Path: c.Path, Old: *c.Live, New: *c.Head})
		}
	}
	return append(withheld, WithheldOf(p.unchangedDetached)...)
}

// WithheldOf is Plan.Withheld for pairs that no plan has compared with the real files, and of which nothing lands.
func WithheldOf(pairs []base.Pair) (withheld []tree.Edit) {
	live := tree.Live().Cursor()
	defer live.Close()
	for _, p := range pairs {
		if now, err := live.Stat(p.Path); err == nil && hadOtherFile(p.Head, &now) {
			withheld = append(withheld, tree.Edit{Path: p.Path, Old: now, New: *p.Head})
		}
	}
	return withheld
}

// hadOtherFile reports whether a build in the session may have read something else than the real file, in a way
// that the real mtime does not show. A real file that is the later of the two counts as the user's edit instead.
func hadOtherFile(head, live *tree.Node) bool {
	if head.Kind == tree.File && live.Kind == tree.File {
		return head.Mtime > live.Mtime
	}
	return head.Kind == tree.File || live.Kind == tree.File
}
