package revert

import (
	"bytes"
	"maps"
	"slices"

	"github.com/wouldbe-cli/wouldbe/diff"
)

// Landed holds the lines that the session's own commits have added to a text and removed from it. They
// look like the user's edits, and are not. The zero value has none.
type Landed struct{ added, removed map[string]bool }

// Add takes in one commit's edit.
func (l *Landed) Add(before, after []byte) {
	if isBinary(before) || isBinary(after) {
		return
	}
	if l.added == nil {
		l.added, l.removed = map[string]bool{}, map[string]bool{}
	}
	// A commit that makes the text anew replaces whatever the earlier ones had added.
	if len(before) == 0 {
		replaced := maps.Clone(l.added)
		for line := range bytes.Lines(after) {
			delete(replaced, withoutNewline(line))
		}
		maps.Copy(l.removed, replaced)
	}
	for _, r := range replacements(diff.Compare(after, before)) {
		for _, line := range r.edited {
			l.added[withoutNewline(line)] = true
		}
		for _, line := range r.other {
			l.removed[withoutNewline(line)] = true
		}
	}
}

// ApplyTo returns original with the landed edits that edited still has. What is left between the two texts
// is then the user's work.
func (l *Landed) ApplyTo(original, edited []byte) []byte {
	if l.added == nil || isBinary(original) || isBinary(edited) {
		return original
	}
	lines := slices.Collect(bytes.Lines(edited))
	var applied []byte
	put := func(line []byte) { applied = append(append(applied, withoutNewline(line)...), '\n') }
	next := 0
	for _, r := range replacements(diff.Compare(edited, original)) {
		applied = append(applied, bytes.Join(lines[next:r.from], nil)...)
		next = r.to
		replaced := slices.DeleteFunc(r.other, func(line []byte) bool { return l.removed[withoutNewline(line)] })
		// The lines that the user replaced go where the user's first line is, so that the two still meet.
		for _, line := range r.edited {
			if l.added[withoutNewline(line)] {
				put(line)
				continue
			}
			for ; len(replaced) > 0; replaced = replaced[1:] {
				put(replaced[0])
			}
		}
		for _, line := range replaced {
			put(line)
		}
	}
	return append(applied, bytes.Join(lines[next:], nil)...)
}
