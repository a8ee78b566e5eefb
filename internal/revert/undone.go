package revert

import (
	"bytes"
	"slices"

	"github.com/wouldbe-cli/wouldbe/diff"
)

// UndoneOnlyIn returns edited without those of the user's edits that other takes back and keeper does not. A place
// counts if keeper has just what edited has. If keeper adds lines next to the user's, other may have some of those too, so
// the place then counts only if other does nothing but take the edit back.
func UndoneOnlyIn(original, edited, other, keeper []byte) []byte {
	if slices.ContainsFunc([][]byte{original, edited, other, keeper}, isBinary) {
		if bytes.Equal(other, original) && bytes.Equal(keeper, edited) {
			return original
		}
		return edited
	}
	edits, keepers := replacements(diff.Compare(edited, original)), replacements(diff.Compare(edited, keeper))
	comparison := diff.Compare(edited, other)
	hunks := comparison.Hunks(0)
	var undone diff.Selection
	for i, change := range replacements(comparison) {
		beside := touching(keepers, change)
		keeperOnlyAdds := !slices.ContainsFunc(beside, func(r replacement) bool { return len(r.edited) > 0 })
		onlyTakesBack := len(change.edited) > 0 && slices.ContainsFunc(touching(edits, change), change.withdraws)
		isKept := len(beside) == 0 || keeperOnlyAdds && onlyTakesBack
		if undoesAny(edits, change) && isKept {
			undone.Add(hunks[i])
		}
	}
	return comparison.Apply(undone)
}

// Withdrawn returns edited without those of the user's edits that they have since taken out of now, and that keeper
// still has. An edit that they have only corrected stays.
func Withdrawn(original, edited, now, keeper []byte) []byte {
	if slices.ContainsFunc([][]byte{original, edited, now, keeper}, isBinary) {
		return UndoneOnlyIn(original, edited, now, keeper)
	}
	edits, keepers := replacements(diff.Compare(edited, original)), replacements(diff.Compare(edited, keeper))
	comparison := diff.Compare(edited, now)
	hunks := comparison.Hunks(0)
	var withdrawn diff.Selection
	for i, change := range replacements(comparison) {
		if slices.ContainsFunc(touching(edits, change), change.withdraws) && len(touching(keepers, change)) == 0 {
			withdrawn.Add(hunks[i])
		}
	}
	return comparison.Apply(withdrawn)
}

// withdraws reports whether r reverses an edit exactly, or only deletes lines that the edit wrote.
func (r replacement) withdraws(edit replacement) bool {
	isInside := edit.from <= r.from && r.to <= edit.to
	isWhole := edit.from == r.from && r.to == edit.to
	return isInside && len(r.other) == 0 || isWhole && slices.EqualFunc(r.other, edit.other, bytes.Equal)
}
