package session

import (
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// maxTakeBackNotes is how many take-backs a commit names one by one.
const maxTakeBackNotes = 5

// findTakeBacks returns a conflict for each of changes that takes back the user's work, or nil.
func findTakeBacks(changes []*Change) (takeBacks []Conflict) {
	for _, c := range changes {
		if c.repo != nil && len(c.repo.TakenBack) > 0 {
			takeBacks = append(takeBacks, Conflict{c.Path, "the change " + c.repo.TakenBack[0]})
		} else if i := slices.IndexFunc(c.Flags, plan.IsTakeBack); i >= 0 {
			takeBacks = append(takeBacks, Conflict{c.Path, "the change " + c.Flags[i]})
		}
	}
	return takeBacks
}

// takeBackNotes tells the user of take-backs that land, since they may have committed without a review.
func takeBackNotes(takeBacks []Conflict) (notes []string) {
	for i, c := range takeBacks {
		if i == maxTakeBackNotes {
			return append(notes, "the same goes for "+text.Count(len(takeBacks)-i, "more change"))
		}
		notes = append(notes, text.Quote(c.Path)+": "+c.Reason)
	}
	return notes
}
