package diff

import (
	"bytes"
	"fmt"
	"iter"
	"strconv"
)

// Kind says what happened to a line. Its value is the line's first byte in a patch.
type Kind byte

// The kinds of line.
const (
	Context Kind = ' '
	Deleted Kind = '-'
	Added   Kind = '+'
)

// A Line is one line of a hunk.
type Line struct {
	Kind Kind
	// Old and New are its numbers, from 1, or 0 on the side that lacks it.
	Old, New int
	// Text includes the line's ending, if it has one.
	Text []byte
}

// A Hunk is a group of nearby changes, with the unchanged lines around them.
type Hunk struct {
	// The ranges are those of a patch: a start counts from 1, and an empty range starts at the line
	// before it.
	OldStart, OldLines int
	NewStart, NewLines int
	// Heading is the nearest earlier line that starts with a letter, such as a function's first.
	Heading []byte

	file  *File
	span  edit
	edits []edit
}

// Hunks groups the changes as git does, with context unchanged lines on either side.
func (f *File) Hunks(context int) []Hunk {
	context = min(max(context, 0), f.old.len())
	var hunks []Hunk
	var heading []byte
	searched := 0
	for rest := f.edits; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].a0-rest[n-1].a1 <= 2*context {
			n++
		}
		h := f.hunk(rest[:n], min(context, rest[0].a0), min(context, f.old.len()-rest[n-1].a1))
		for i := h.span.a0 - 1; i >= searched; i-- {
			if line := f.old.at(i); startsWord(line[0]) {
				heading = shorten(line)
				break
			}
		}
		h.Heading, searched = heading, h.span.a0
		hunks, rest = append(hunks, h), rest[n:]
	}
	return hunks
}

func startsWord(c byte) bool {
	lower := c | 0x20
	isLetter := lower >= 'a' && lower <= 'z'
	return isLetter || c == '_' || c == '$'
}

// shorten cuts a heading to 80 bytes, but not inside a UTF-8 character.
func shorten(line []byte) []byte {
	n := min(len(line), 80)
	for n > 77 && n < len(line) && line[n]&0xc0 == 0x80 {
		n--
	}
	return bytes.TrimRight(line[:n], " \t\r\n")
}

func (f *File) hunk(edits []edit, before, after int) Hunk {
	first, last := edits[0], edits[len(edits)-1]
	s := edit{first.a0 - before, last.a1 + after, first.b0 - before, last.b1 + after}
	return Hunk{
		OldStart: min(s.a0+1, s.a1), OldLines: s.a1 - s.a0,
		NewStart: min(s.b0+1, s.b1), NewLines: s.b1 - s.b0,
		file: f, span: s, edits: edits,
	}
}

// Header returns the hunk's ranges as a patch has them: "@@ -1,3 +1,4 @@".
func (h Hunk) Header() string {
	return fmt.Sprintf("@@ -%s +%s @@", lineRange(h.OldStart, h.OldLines), lineRange(h.NewStart, h.NewLines))
}

func lineRange(start, count int) string {
	if count == 1 {
		return strconv.Itoa(start)
	}
	return strconv.Itoa(start) + "," + strconv.Itoa(count)
}

// Lines yields the hunk's lines in the order of a patch.
func (h Hunk) Lines() iter.Seq[Line] {
	return func(yield func(Line) bool) {
		i, j := h.span.a0, h.span.b0
		for n := 0; n <= len(h.edits); n++ {
			e := edit{h.span.a1, h.span.a1, h.span.b1, h.span.b1}
			if n < len(h.edits) {
				e = h.edits[n]
			}
			for ; i < e.a0; i, j = i+1, j+1 {
				if !yield(Line{Context, i + 1, j + 1, h.file.new.at(j)}) {
					return
				}
			}
			for ; i < e.a1; i++ {
				if !yield(Line{Deleted, i + 1, 0, h.file.old.at(i)}) {
					return
				}
			}
			for ; j < e.b1; j++ {
				if !yield(Line{Added, 0, j + 1, h.file.new.at(j)}) {
					return
				}
			}
		}
	}
}

// Split cuts the hunk wherever unchanged lines part its changes. Each of those lines goes to one
// part. A hunk that cannot be split comes back alone.
func (h Hunk) Split() []Hunk {
	parts := make([]Hunk, len(h.edits))
	from := h.span.a0
	for n, e := range h.edits {
		to := h.span.a1
		if n+1 < len(h.edits) {
			to = (e.a1 + h.edits[n+1].a0) / 2
		}
		parts[n] = h.file.hunk(h.edits[n:n+1], e.a0-from, to-e.a1)
		parts[n].Heading, from = h.Heading, to
	}
	return parts
}

// Parts returns how many hunks Split would.
func (h Hunk) Parts() int { return len(h.edits) }
