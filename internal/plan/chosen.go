package plan

import (
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Chosen holds the changes of a survey that the user has selected.
type Chosen struct {
	Whole map[*change.Change]bool
	Parts map[*change.Change]*Part
	Repos map[*Repo]bool
	// Sources holds where each renamed file came from, if only part of it is chosen.
	Sources map[*change.Change]*change.Change
}

// AddFile chooses a change whole. If the change is one end of a merged rename, it chooses the other end too,
// because landing the deletion alone would lose the edits that the new path carries.
func (chosen *Chosen) AddFile(c *change.Change) {
	chosen.Whole[c] = true
	if other := c.Partner(); other != nil && (other.Vacated() || !other.Implied) {
		chosen.Whole[other] = true
	}
}

// NewChosen returns a choice of nothing.
func NewChosen() *Chosen {
	return &Chosen{
		Whole: map[*change.Change]bool{}, Parts: map[*change.Change]*Part{},
		Repos: map[*Repo]bool{}, Sources: map[*change.Change]*change.Change{},
	}
}

// ChooseAll chooses every change of a survey.
func ChooseAll(survey *Survey) *Chosen {
	chosen := NewChosen()
	for _, c := range survey.Files.Changes {
		chosen.AddFile(c)
	}
	for _, repo := range survey.Repos.List {
		chosen.Repos[repo] = true
	}
	return chosen
}

// A Part is some of the changed lines of a text file.
type Part struct {
	// Chosen is the real file with the picked lines changed: what a commit writes.
	Chosen []byte
	// Remaining is the session's file without them: what a discard leaves.
	Remaining []byte
}

// A PathFilter selects paths. It may note which of its patterns have matched.
type PathFilter func(p tree.Path, isDir bool) bool
