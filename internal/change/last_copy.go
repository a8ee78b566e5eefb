package change

import (
	"fmt"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// checkLastCopies makes a conflict of each deletion of a real file that the session still has under a name which will not
// land, since the deletion alone would leave the file under neither name.
func (s *structure) checkLastCopies() {
	var stranded, free []*Change
	for i := range s.all {
		c := &s.all[i]
		isFree := s.verdicts[i] == pending && c.Conflict == ""
		// The user may have the file under a third name, if they have neither of those in the session's rename.
		isRenameOfMissing := c.Move != nil && !c.Move.From.Live.Exists() && !c.Move.To.Live.Exists()
		switch {
		case c.Move != nil && !isRenameOfMissing, c.Scratch:
		case isStranded(c, s.verdicts[i]):
			stranded = append(stranded, &Change{Path: c.Path, Base: base.Nothing, Live: base.Nothing, Head: c.Head, Result: c.Head})
		case isFree && c.Move == nil:
			free = append(free, c)
		}
	}
	if len(stranded) == 0 || s.opts.Undo {
		return
	}
	landsElsewhere := map[*Change]bool{}
	for _, deletion := range Renames(free) {
		landsElsewhere[deletion] = true
	}
	deletions := slices.DeleteFunc(free, func(c *Change) bool { return c.Head.Exists() || landsElsewhere[c] })
	for kept, deletion := range Renames(slices.Concat(stranded, deletions)) {
		deletion.markBlocked(fmt.Sprintf("the session has moved it to %s, where you have made another change", s.displayPath(kept.Path)))
		deletion.Incomplete = !s.isPending(kept.Path)
	}
}

// isStranded reports whether the session has a file, perhaps from another name, that does not land. Either it has
// replaced what the user has changed, or it is no change and the user has moved it away. The second happens if a
// `git switch` takes back the user's rename.
func isStranded(c *Change, v verdict) bool {
	if c.Head.Kind != tree.File {
		return false
	} else if v == unchanged {
		return !c.Live.Exists()
	}
	isConflict := v == pending && c.Conflict != ""
	isEditOf := func(earlier *tree.Node) bool { return earlier.Kind == tree.File && related(earlier, c.Head) }
	if !isConflict || !c.Live.Exists() {
		return isConflict
	}
	return !isEditOf(c.Base) && !isEditOf(c.Live)
}
