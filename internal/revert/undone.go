package revert

import (
	"bytes"
	"slices"

	"github.com/wouldbe-cli/wouldbe/diff"
)

// UndoneOnlyIn returns edited without those of the user's edits that other takes back and keeper does not. It counts only
// the places where keeper has just what edited has.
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
		if undoesAny(edits, change) && len(touching(keepers, change)) == 0 {
			undone.Add(hunks[i])
		}
	}
	return comparison.Apply(undone)
}
