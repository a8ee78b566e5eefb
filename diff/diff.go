// Package diff compares, merges and patches file contents. It works on bytes alone, assumes no
// encoding, and keeps every line ending as it is. Its work is bounded by the size of the input and
// never by a clock, so the same input always gives the same hunks.
package diff

import "bytes"

// MaxText is the size in bytes past which a file is treated as binary.
const MaxText = 32 << 20

// IsText reports whether data can be compared by line: it has at most MaxText bytes and, as git
// requires, no NUL among the first 8000.
func IsText(data []byte) bool {
	return len(data) <= MaxText && bytes.IndexByte(data[:min(len(data), 8000)], 0) < 0
}

// A File is the difference between two texts. It refers to their bytes, which must not change.
type File struct {
	old, new lines
	edits    []edit
}

// An edit replaces the old lines [a0,a1) with the new lines [b0,b1). Edits never touch each other.
type edit struct{ a0, a1, b0, b1 int }

// Compare finds the lines that differ between two texts.
func Compare(old, new []byte) *File {
	f := &File{old: splitLines(old), new: splitLines(new)}
	f.edits = compare(f.old, f.new)
	return f
}

// CompareIgnoringSpace is like Compare, but lines that differ only in spaces, tabs and line endings
// count as unchanged. It is for reading: Apply and Without keep the old form of such lines.
func CompareIgnoringSpace(old, new []byte) *File {
	f := &File{old: splitLines(old), new: splitLines(new)}
	f.edits = compare(f.old.withoutSpace(), f.new.withoutSpace())
	return f
}

// Stat counts the changed lines.
func (f *File) Stat() (added, deleted int) {
	for _, e := range f.edits {
		added += e.b1 - e.b0
		deleted += e.a1 - e.a0
	}
	return added, deleted
}

// Distance counts the lines that must be added or deleted to turn a into b.
func Distance(a, b []byte) int {
	if bytes.Equal(a, b) {
		return 0
	}
	added, deleted := Compare(a, b).Stat()
	return added + deleted
}

func compare(a, b lines) []edit {
	deleted, added := match(a, b)
	slide(a, deleted, added)
	slide(b, added, deleted)
	var edits []edit
	for i, j := 0, 0; i < len(deleted) || j < len(added); i, j = i+1, j+1 {
		e := edit{i, runEnd(deleted, i), j, runEnd(added, j)}
		if i, j = e.a1, e.b1; e.a0 < e.a1 || e.b0 < e.b1 {
			edits = append(edits, e)
		}
	}
	return edits
}

// runEnd returns the first unchanged line at or after i.
func runEnd(changed []bool, i int) int {
	for i < len(changed) && changed[i] {
		i++
	}
	return i
}
