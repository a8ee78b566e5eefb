package plan

import (
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/revert"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// maxOldNames bounds how many files that commits removed are tried as an old name of one that a commit added.
const maxOldNames = 100

// takesBackUnderOldName is for a file that one of the session's commits has added. It reports whether result
// lacks an edit that the user had made to a file which that commit removed, and which the added one still has.
func (f *TakeBackFinder) takesBackUnderOldName(c *change.Change, result *tree.Node) bool {
	if c.Live.Kind != tree.File || c.Live.Ctime < f.since {
		return false
	}
	oldNames := f.possibleOldNames(c.Path)
	if len(oldNames) == 0 {
		return false
	}
	live, okLive := contentOf(*c.Live)
	after, okAfter := contentOf(*result)
	if !okLive || !okAfter {
		return false
	}
	return slices.ContainsFunc(oldNames, func(old tree.Path) bool {
		before, edited, ok := f.usersEditOfRemoved(old)
		return ok && !revert.Any(before, edited, live) && revert.Any(before, edited, after)
	})
}

// possibleOldNames lists the files that a commit of the session's removed as it added p, and likewise for each of those.
func (f *TakeBackFinder) possibleOldNames(p tree.Path) []tree.Path {
	names := []tree.Path{p}
	for i := 0; i < len(names); i++ {
		for _, e := range f.ownEdits(names[i]) {
			if !e.Stands || e.Before.Exists() {
				continue
			}
			for _, old := range e.RemovedAlong {
				if len(names) > maxOldNames {
					return names[1:]
				} else if !slices.Contains(names, old) {
					names = append(names, old)
				}
			}
		}
	}
	return names[1:]
}

// usersEditOfRemoved returns what a file held when one of the session's commits removed it, and what it would have held
// without the user's work since the session was made. It is false if the user has not touched the file, or if that is unknown.
func (f *TakeBackFinder) usersEditOfRemoved(p tree.Path) (before, edited []byte, ok bool) {
	edits := f.ownEdits(p)
	if len(edits) == 0 {
		return nil, nil, false
	}
	earlier, removal := edits[:len(edits)-1], edits[len(edits)-1]
	if !removal.Stands || removal.Before.Ctime < f.since {
		return nil, nil, false
	}
	original, known := originalOf(f.session, p)
	if !known || !isKept(original) {
		original, known = f.committed(p)
	}
	removed, kept := removal.replaced()
	before, okBefore := contentOf(original)
	edited, okEdited := contentOf(removed)
	readable := okBefore && okEdited
	_, landed := standingEdits(earlier)
	return landed.ApplyTo(before, edited), edited, known && kept && readable
}
