package diff

import (
	"unicode"
	"unicode/utf8"
)

// maxWordLine is the longest line, in bytes, that is compared by word.
const maxWordLine = 2000

// A Span is the bytes [Start,End) of a line.
type Span struct{ Start, End int }

// Words returns the parts that differ between a line and the line that replaced it. It returns
// nothing if they have too little in common for that to help, or if either is very long.
func Words(old, new []byte) (deleted, added []Span) {
	if len(old) > maxWordLine || len(new) > maxWordLine {
		return nil, nil
	}
	ids := map[string]int32{}
	a, aEnds := splitWords(old, ids)
	b, bEnds := splitWords(new, ids)
	al := newAligner(len(ids), a.len()+b.len())
	al.reach, al.editsLeft = min(al.reach, 64), 128
	al.align(a, b, maxDepth)
	deleted, oldKept, oldTotal := changedSpans(old, a.changed, aEnds)
	added, _, newTotal := changedSpans(new, b.changed, bEnds)
	if 3*oldKept < min(oldTotal, newTotal) || 8*oldKept < max(oldTotal, newTotal) {
		return nil, nil
	}
	return deleted, added
}

// splitWords cuts a line into runs of letters and digits, and single other characters. Scripts
// written without spaces go by character.
func splitWords(line []byte, ids map[string]int32) (words sequence, ends []int) {
	inWord := func(r rune) bool {
		const firstCJK = 0x2e80
		alphanumeric := r < firstCJK && (unicode.IsLetter(r) || unicode.IsDigit(r))
		return alphanumeric || r == '_' || unicode.IsMark(r)
	}
	for from := 0; from < len(line); {
		r, n := utf8.DecodeRune(line[from:])
		to := from + n
		for joins := inWord(r); joins && to < len(line); {
			r, n = utf8.DecodeRune(line[to:])
			if joins = inWord(r); joins {
				to += n
			}
		}
		id, ok := ids[string(line[from:to])]
		if !ok {
			id = int32(len(ids))
			ids[string(line[from:to])] = id
		}
		words.ids, ends, from = append(words.ids, id), append(ends, to), to
	}
	words.changed = make([]bool, len(ends))
	return words, ends
}

// changedSpans joins changed words into spans, also across one space, and counts the bytes other
// than spaces that are unchanged and in all.
func changedSpans(line []byte, changed []bool, ends []int) (spans []Span, kept, total int) {
	from := 0
	for i, to := range ends {
		if !isSpace(line[from]) {
			total += to - from
			if !changed[i] {
				kept += to - from
			}
		}
		if last := len(spans) - 1; changed[i] {
			adjacent := last >= 0 && spans[last].End == from
			oneSpaceApart := last >= 0 && spans[last].End == from-1 && line[from-1] == ' '
			if adjacent || oneSpaceApart {
				spans[last].End = to
			} else {
				spans = append(spans, Span{from, to})
			}
		}
		from = to
	}
	return spans, kept, total
}
