package diff

import (
	"bytes"
	"hash/maphash"
)

// match marks the lines of a and of b that are not part of a long common subsequence.
func match(a, b lines) (deleted, added []bool) {
	deleted, added = make([]bool, a.len()), make([]bool, b.len())
	from, aEnd, bEnd := 0, a.len(), b.len()
	for from < aEnd && from < bEnd && bytes.Equal(a.at(from), b.at(from)) {
		from++
	}
	for from < aEnd && from < bEnd && bytes.Equal(a.at(aEnd-1), b.at(bEnd-1)) {
		aEnd, bEnd = aEnd-1, bEnd-1
	}
	if from == aEnd || from == bEnd {
		mark(deleted[from:aEnd])
		mark(added[from:bEnd])
		return deleted, added
	}

	// A line that is on one side only cannot match. Leaving those out makes a rewrite trivial.
	table := newInterner(a, aEnd-from)
	aIDs, bIDs := make([]int32, aEnd-from), make([]int32, bEnd-from)
	for i := range aIDs {
		aIDs[i] = table.add(from + i)
	}
	shared := make([]bool, len(table.first))
	for j := range bIDs {
		bIDs[j] = *table.slot(b.at(from + j))
		shared[bIDs[j]] = bIDs[j] != 0
	}
	x, y := keepShared(aIDs, shared, deleted[from:aEnd]), keepShared(bIDs, shared, added[from:bEnd])
	newAligner(len(shared), len(x.ids)+len(y.ids)).align(x, y, 0)
	spread(x.changed, deleted[from:aEnd])
	spread(y.changed, added[from:bEnd])
	return deleted, added
}

func mark(changed []bool) {
	for i := range changed {
		changed[i] = true
	}
}

// keepShared marks the lines that the other side lacks, and returns the rest.
func keepShared(ids []int32, shared, changed []bool) sequence {
	kept := ids[:0]
	for i, id := range ids {
		if shared[id] {
			kept = append(kept, id)
		} else {
			changed[i] = true
		}
	}
	return sequence{kept, make([]bool, len(kept))}
}

// spread copies the verdicts on the lines that keepShared kept back to their places.
func spread(verdicts, changed []bool) {
	next := 0
	for i := range changed {
		if !changed[i] {
			changed[i] = verdicts[next]
			next++
		}
	}
}

// An interner numbers the distinct lines of a text from 1. It holds no pointers and copies no
// text, which makes it several times faster than a map.
type interner struct {
	text  lines
	seed  maphash.Seed
	slots []int32
	first []int32 // for each number, a line that has it
}

func newInterner(text lines, count int) *interner {
	size := 4
	for size < 2*count {
		size *= 2
	}
	return &interner{text, maphash.MakeSeed(), make([]int32, size), make([]int32, 1, count+1)}
}

// slot returns where line's number is kept. It holds 0 if the line has none.
func (t *interner) slot(line []byte) *int32 {
	for h := maphash.Bytes(t.seed, line); ; h++ {
		id := &t.slots[h&uint64(len(t.slots)-1)]
		if *id == 0 || bytes.Equal(t.text.at(int(t.first[*id])), line) {
			return id
		}
	}
}

func (t *interner) add(i int) int32 {
	id := t.slot(t.text.at(i))
	if *id == 0 {
		*id = int32(len(t.first))
		t.first = append(t.first, int32(i))
	}
	return *id
}
