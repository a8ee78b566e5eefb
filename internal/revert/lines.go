package revert

import (
	"bytes"
	"slices"

	"github.com/wouldbe-cli/wouldbe/diff"
)

// Any reports whether result takes back any of the user's edits. For binary content, Any can tell only
// if result is the original again, or is gone.
func Any(original, edited, result []byte) bool {
	if slices.ContainsFunc([][]byte{original, edited, result}, isBinary) {
		return !bytes.Equal(original, edited) && (len(result) == 0 || bytes.Equal(original, result))
	}
	return Lines(original, edited, result) > 0
}

// Lines counts the user's lines that result takes back: the lines that the user wrote and result drops
// or puts back as they were, and the lines that the user removed and result restores. A line that
// result moves, reformats or edits further is not taken back.
func Lines(original, edited, result []byte) (count int) {
	if bytes.Equal(original, edited) {
		return 0
	}
	count = respacedBack(original, edited, result)
	edits := replacements(diff.CompareIgnoringSpace(edited, original))
	if len(edits) == 0 {
		return count
	}
	changes := replacements(diff.CompareIgnoringSpace(edited, result))
	addedAnywhere := map[string]bool{}
	for _, change := range changes {
		for _, line := range change.other {
			addedAnywhere[string(withoutSpace(line))] = true
		}
	}
	for _, change := range changes {
		h := newRewrite(change, addedAnywhere)
		for _, edit := range touching(edits, change) {
			count += max(h.dropped(edit), h.restored(edit))
		}
	}
	return count
}

// A rewrite is one of the result's hunks, with its lines stripped of spaces.
type rewrite struct {
	replacement
	// gained has the lines that the hunk adds and does not also remove.
	gained map[string]bool
	// addedAnywhere has the lines that any hunk adds.
	addedAnywhere map[string]bool
}

func newRewrite(change replacement, addedAnywhere map[string]bool) rewrite {
	h := rewrite{replacement: change, gained: map[string]bool{}, addedAnywhere: addedAnywhere}
	h.other = make([][]byte, len(change.other))
	for i, line := range change.other {
		h.other[i] = withoutSpace(line)
		h.gained[string(h.other[i])] = true
	}
	for _, line := range change.edited {
		delete(h.gained, string(withoutSpace(line)))
	}
	return h
}

// restored counts the lines that the user's edit removed and the hunk adds again.
func (h rewrite) restored(edit replacement) (count int) {
	for _, line := range edit.other {
		if len(wordsOf(line)) > 0 && h.gained[string(withoutSpace(line))] {
			count++
		}
	}
	return count
}

// dropped counts the lines that the user's edit wrote and that have no successor in the hunk.
func (h rewrite) dropped(edit replacement) (count int) {
	for at, end := shared(edit, h.replacement); at < end; at++ {
		line := withoutSpace(edit.edited[at-edit.from])
		if len(wordsOf(line)) == 0 || h.addedAnywhere[string(line)] {
			continue
		}
		if !hasSuccessor(line, near(h.other, at-h.from), near(edit.other, at-edit.from)) {
			count++
		}
	}
	return count
}

// hasSuccessor reports whether added holds the user's line in a new format, or a further edit of it.
// An added line that is nearer to one of those that the user replaced descends from that one instead.
func hasSuccessor(line []byte, added, replaced [][]byte) bool {
	best := -1
	for i, candidate := range added {
		if best < 0 || distance(candidate, line) < distance(added[best], line) {
			best = i
		}
	}
	if best < 0 {
		return false
	}
	for _, earlier := range replaced {
		if distance(added[best], withoutSpace(earlier)) < distance(added[best], line) && !keepsNewWords(earlier, line, added) {
			return false
		}
	}
	resembles := 4*commonEnds(added[best], line) >= len(line)
	return resembles || bytes.Contains(wordsOf(bytes.Join(added, nil)), wordsOf(line))
}

// keepsNewWords reports whether the user changed the words of a line, and added has them all, though
// perhaps spread over several lines.
func keepsNewWords(earlier, line []byte, added [][]byte) bool {
	words := wordsOf(line)
	return !bytes.Contains(wordsOf(earlier), words) && bytes.Contains(wordsOf(bytes.Join(added, nil)), words)
}
