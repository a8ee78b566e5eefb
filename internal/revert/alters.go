package revert

import (
	"bytes"
	"slices"

	"github.com/wouldbe-cli/wouldbe/diff"
)

// Alters reports whether result removes or rewords a line that edited has and older lacks. It stands in for
// Any when the text that the user edited is not known, and older is an even earlier one, or nil. A line that
// is put back as it was then looks like one that is edited further, so both count. A line that is moved or
// reformatted does not. For binary content, Alters is Any.
func Alters(older, edited, result []byte) bool {
	if slices.ContainsFunc([][]byte{older, edited, result}, isBinary) {
		return Any(older, edited, result)
	}
	edits := replacements(diff.CompareIgnoringSpace(edited, older))
	changes := replacements(diff.CompareIgnoringSpace(edited, result))
	addedAnywhere := map[string]bool{}
	for _, change := range changes {
		for _, line := range change.other {
			addedAnywhere[string(withoutSpace(line))] = true
		}
	}
	for _, change := range changes {
		for _, edit := range touching(edits, change) {
			from, to := shared(edit, change)
			if from >= to || sameButForSpace(change.edited, change.other) {
				continue
			}
			for _, line := range edit.edited[from-edit.from : to-edit.from] {
				if line = withoutSpace(line); len(line) > 0 && !addedAnywhere[string(line)] {
					return true
				}
			}
		}
	}
	return false
}

// sameButForSpace reports whether two runs of lines differ only in spaces and in where the lines break.
func sameButForSpace(a, b [][]byte) bool {
	return bytes.Equal(withoutSpace(bytes.Join(a, nil)), withoutSpace(bytes.Join(b, nil)))
}
