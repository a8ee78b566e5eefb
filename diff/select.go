package diff

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"
)

// A Selection is a set of the changed lines of one File. The zero value is empty. It does not
// depend on how the lines were grouped into hunks. Copies share memory: see Clone.
type Selection struct {
	deleted, added bitset
}

// Add picks every changed line of h.
func (s *Selection) Add(h Hunk) {
	for line := range h.Lines() {
		s.Set(line, true)
	}
}

// Set picks or unpicks one line. It ignores an unchanged line.
func (s *Selection) Set(line Line, picked bool) {
	switch line.Kind {
	case Deleted:
		s.deleted.set(line.Old-1, picked)
	case Added:
		s.added.set(line.New-1, picked)
	}
}

// Has reports whether line is picked.
func (s *Selection) Has(line Line) bool {
	if line.Kind == Deleted {
		return s.deleted.has(line.Old - 1)
	}
	return line.Kind == Added && s.added.has(line.New-1)
}

// Len counts the picked lines.
func (s *Selection) Len() int { return s.deleted.count() + s.added.count() }

// Clone returns a copy that can change on its own.
func (s *Selection) Clone() Selection {
	return Selection{slices.Clone(s.deleted), slices.Clone(s.added)}
}

// MarshalBinary encodes the selection. It keeps its meaning for a File made from the same two texts.
func (s *Selection) MarshalBinary() ([]byte, error) {
	return binary.Append(nil, binary.LittleEndian, slices.Concat(bitset{uint64(len(s.deleted))}, s.deleted, s.added))
}

// UnmarshalBinary reverses MarshalBinary.
func (s *Selection) UnmarshalBinary(data []byte) error {
	words := make([]uint64, len(data)/8)
	if _, err := binary.Decode(data, binary.LittleEndian, words); err != nil || len(words) == 0 || words[0] >= uint64(len(words)) {
		return errors.New("the selection is damaged")
	}
	s.deleted, s.added = slices.Clip(words[1:1+words[0]]), words[1+words[0]:]
	return nil
}

// Apply returns the old text with the picked changes made.
func (f *File) Apply(sel Selection) []byte { return f.build(sel, true) }

// Without returns the new text with the picked changes taken back.
func (f *File) Without(sel Selection) []byte { return f.build(sel, false) }

// build makes the changes whose membership of sel equals want.
func (f *File) build(sel Selection, want bool) []byte {
	out := make([]byte, 0, max(len(f.old.data), len(f.new.data)))
	ending := lineEnding(f.old.data, f.new.data)
	done := 0
	for _, e := range f.edits {
		out = appendLines(out, f.old.span(done, e.a0), ending)
		done = e.a1
		// An added line takes the place of the line that it replaces, so that picking one pair from
		// a block does not reorder it. In blocks of unequal length, the nth made addition replaces
		// the nth made deletion, and the surplus follows the last.
		paired := e.a1-e.a0 == e.b1-e.b0
		lastDeleted := e.a1 - 1
		for lastDeleted >= e.a0 && sel.deleted.has(lastDeleted) != want {
			lastDeleted--
		}
		j := e.b0
		add := func(limit, end int) {
			for ; j < end && limit > 0; j++ {
				if sel.added.has(j) == want {
					out = appendLines(out, f.new.at(j), ending)
					limit--
				}
			}
		}
		for i := e.a0; i < e.a1; i++ {
			deleted := sel.deleted.has(i) == want
			if !deleted {
				out = appendLines(out, f.old.at(i), ending)
			}
			switch {
			case paired:
				add(1, j+1)
			case i == lastDeleted:
				add(e.b1, e.b1)
			case deleted:
				add(1, e.b1)
			}
		}
		add(e.b1, e.b1)
	}
	return appendLines(out, f.old.span(done, f.old.len()), ending)
}

type bitset []uint64

func (b bitset) has(i int) bool { return i/64 < len(b) && b[i/64]&(1<<(i%64)) != 0 }

func (b *bitset) set(i int, on bool) {
	if b.has(i) == on {
		return
	}
	for len(*b) <= i/64 {
		*b = append(*b, 0)
	}
	(*b)[i/64] ^= 1 << (i % 64)
}

func (b bitset) count() (n int) {
	for _, word := range b {
		n += bits.OnesCount64(word)
	}
	return n
}
