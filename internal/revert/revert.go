// Package revert tells whether one text undoes the edits that led to another. Each function takes
// three texts: an original, the version that the user edited it into, and a third one.
package revert

import (
	"bytes"
	"slices"
	"sort"
	"unicode"
	"unicode/utf8"

	"github.com/wouldbe-cli/wouldbe/diff"
)

// maxCompared bounds how many lines of a hunk one line is compared with, so that the cost of a
// rewritten file stays linear.
const maxCompared = 200

// A replacement is one hunk, placed in the user's version.
type replacement struct {
	// The user's version has the lines [from, to) here, counted from 0.
	from, to int
	// edited are those lines, and other are the lines that the other text has in their place.
	edited, other [][]byte
}

// replacements lists the hunks of a comparison of the user's version with another text.
func replacements(f *diff.File) []replacement {
	var all []replacement
	for _, h := range f.Hunks(0) {
		r := replacement{from: h.OldStart}
		if h.OldLines > 0 {
			r.from--
		}
		r.to = r.from + h.OldLines
		for line := range h.Lines() {
			if line.Kind == diff.Deleted {
				r.edited = append(r.edited, line.Text)
			} else {
				r.other = append(r.other, line.Text)
			}
		}
		all = append(all, r)
	}
	return all
}

// touching returns those of sorted that overlap r or border on it.
func touching(sorted []replacement, r replacement) []replacement {
	first := sort.Search(len(sorted), func(i int) bool { return sorted[i].to >= r.from })
	end := sort.Search(len(sorted), func(i int) bool { return sorted[i].from > r.to })
	return sorted[first:end]
}

// shared returns the range of lines that two replacements both cover. It may be empty.
func shared(a, b replacement) (from, to int) { return max(a.from, b.from), min(a.to, b.to) }

// near returns at most maxCompared of lines, around the index i.
func near(lines [][]byte, i int) [][]byte {
	from := max(0, min(i-maxCompared/2, len(lines)-maxCompared))
	return lines[from:min(len(lines), from+maxCompared)]
}

// Keeps reports whether other has every one of the user's edits, byte for byte: it has each line that
// the user wrote, and nothing like a line that the user removed.
func Keeps(original, edited, other []byte) bool {
	onlyAppends := bytes.HasPrefix(other, edited) && !bytes.HasPrefix(original, edited)
	if onlyAppends || bytes.Equal(edited, other) || bytes.Equal(original, edited) {
		return true
	}
	if slices.ContainsFunc([][]byte{original, edited, other}, isBinary) {
		return false
	}
	edits := replacements(diff.Compare(edited, original))
	return !slices.ContainsFunc(replacements(diff.Compare(edited, other)), func(change replacement) bool { return undoesAny(edits, change) })
}

// LinesApart counts the lines that were added, removed or replaced. A replaced line counts once, so that
// correcting the user's new line is as near to their version as to the one before.
func LinesApart(a, b []byte) (lines int) {
	for _, h := range diff.Compare(a, b).Hunks(0) {
		lines += max(h.OldLines, h.NewLines)
	}
	return lines
}

// undoesAny reports whether change replaces a line that one of edits wrote, or brings back one that it removed.
func undoesAny(edits []replacement, change replacement) bool {
	return slices.ContainsFunc(touching(edits, change), func(edit replacement) bool {
		from, to := shared(edit, change)
		return from < to || bringsBackAlike(edit, change)
	})
}

func isBinary(data []byte) bool { return !diff.IsText(data) }

// bringsBackAlike reports whether change adds a line like one that the user's edit removed.
func bringsBackAlike(edit, change replacement) bool {
	for i, added := range change.other {
		added = withoutSpace(added)
		for _, removed := range near(edit.other, i) {
			if removed = withoutSpace(removed); 2*commonEnds(added, removed) >= len(removed) {
				return true
			}
		}
	}
	return false
}

// commonEnds counts the bytes that two lines share at their start and at their end.
func commonEnds(a, b []byte) int {
	most, start, end := min(len(a), len(b)), 0, 0
	for start < most && a[start] == b[start] {
		start++
	}
	for start+end < most && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	return start + end
}

// distance is the length of the part of the longer line that lies between the common ends.
func distance(a, b []byte) int { return max(len(a), len(b)) - commonEnds(a, b) }

func withoutSpace(line []byte) []byte {
	return keepBytes(line, func(r rune) bool { return !unicode.IsSpace(r) })
}

func wordsOf(line []byte) []byte {
	return keepBytes(line, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
}

// keepBytes returns the ASCII bytes of line that are wanted, and all others, whatever their encoding.
func keepBytes(line []byte, wanted func(rune) bool) []byte {
	return slices.DeleteFunc(slices.Clone(line), func(c byte) bool { return c < utf8.RuneSelf && !wanted(rune(c)) })
}
