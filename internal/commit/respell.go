package commit

import (
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// findRespellings handles renames that change only the case of a name. In a case-insensitive
// directory the new name is taken until the old one has gone, so such additions come last.
func (p *plan) findRespellings() {
	removed := map[string]bool{}
	for _, s := range p.swaps {
		if !s.top().New.Exists() {
			removed[text.FoldCase(s.top().Path)] = true
		}
	}
	if len(removed) == 0 {
		return
	}
	var last []*swap
	p.swaps = slices.DeleteFunc(p.swaps, func(s *swap) bool {
		if s.respelled = !s.top().Old.Exists() && removed[text.FoldCase(s.top().Path)]; s.respelled {
			last = append(last, s)
		}
		return s.respelled
	})
	p.swaps = append(p.swaps, last...)
}

// toRecheck returns the edits whose targets can be checked before the first step. A respelled name
// may lead to the old file until then. The rename that puts it in place replaces nothing.
func (p *plan) toRecheck() []tree.Edit {
	skipped := map[tree.Path]bool{}
	for _, s := range p.swaps {
		if s.respelled {
			for _, e := range s.edits {
				skipped[e.Path] = true
			}
		}
	}
	if len(skipped) == 0 {
		return p.job.Edits
	}
	return slices.DeleteFunc(slices.Clone(p.job.Edits), func(e tree.Edit) bool { return skipped[e.Path] })
}
