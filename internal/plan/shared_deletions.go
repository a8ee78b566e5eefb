package plan

import (
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// SharedDeletions returns what the real files lack too, below each removed directory of which the decision drops all. No
// review lists such a deletion, but a commit or a branch would take it, and it may be half of the user's rename.
func (d *Decision) SharedDeletions() (deletions []*change.Change) {
	files, stays := d.Survey.Files, map[tree.Path]bool{}
	if len(d.Drop) == 0 {
		return nil
	}
	for _, c := range files.Changes {
		isPending := d.Drop[c] == nil || d.Parts[c] != nil
		for p := c.Path; isPending && !stays[p]; p = p.Dir() {
			stays[p] = true
		}
	}
	isFound := map[tree.Path]bool{}
	for _, c := range files.NothingToDo {
		if c.Head.Exists() || c.Live.Exists() {
			continue
		}
		dir := files.Find(c.Path.Dir())
		comesBack := dir != nil && dir.RemovesDir() && !stays[dir.Path]
		if comesBack || isFound[c.Path.Dir()] {
			deletions, isFound[c.Path] = append(deletions, c), true
		}
	}
	return deletions
}
