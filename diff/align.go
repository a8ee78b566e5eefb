package diff

import (
	"unicode/utf8"

	"github.com/sergi/go-diff/diffmatchpatch"
)

const (
	// maxPiece keeps the lines of one piece, numbered as runes, below the UTF-16 surrogates, which
	// go-diff would take to be all the same.
	maxPiece = 50_000
	// maxEdits bounds the search in one file. Past it, what is left to search counts as replaced.
	maxEdits = 300_000
	// maxDepth bounds how often anchors are sought between other anchors.
	maxDepth = 4
)

// A sequence is a run of numbered lines or words, with a verdict on each.
type sequence struct {
	ids     []int32
	changed []bool
}

func (s sequence) len() int { return len(s.ids) }

func (s sequence) slice(from, to int) sequence {
	return sequence{s.ids[from:to], s.changed[from:to]}
}

// An aligner cuts two sequences into pieces that go-diff can compare quickly. go-diff's cost is the
// length of a piece times the edits in the piece, and the only limit that go-diff offers is a timeout.
type aligner struct {
	reach     int    // the most edits in one piece
	editsLeft int    // what is left of maxEdits
	runes     []rune // by id, during one piece
	frontier  []int
}

func newAligner(distinct, total int) *aligner {
	return &aligner{
		reach:     min(max((1<<25)/(total+1), 8), 1024, total),
		editsLeft: maxEdits,
		runes:     make([]rune, distinct),
	}
}

func (al *aligner) align(a, b sequence, depth int) {
	for {
		a, b = trim(a, b)
		if a.len() == 0 || b.len() == 0 || al.editsLeft <= 0 {
			mark(a.changed)
			mark(b.changed)
			return
		}
		x, y, edits := al.piece(a.ids, b.ids)
		if whole := x == a.len() && y == b.len(); !whole && depth < maxDepth {
			if chain := anchors(a.ids, b.ids); chain != nil {
				al.alignBetween(chain, a, b, depth+1)
				return
			}
			depth = maxDepth
		}
		al.editsLeft -= edits
		al.exact(a.slice(0, x), b.slice(0, y))
		a, b = a.slice(x, a.len()), b.slice(y, b.len())
	}
}

func (al *aligner) alignBetween(chain []anchor, a, b sequence, depth int) {
	i, j := 0, 0
	for _, at := range chain {
		if i < int(at.a) || j < int(at.b) {
			al.align(a.slice(i, int(at.a)), b.slice(j, int(at.b)), depth)
		}
		i, j = int(at.a)+1, int(at.b)+1
	}
	al.align(a.slice(i, a.len()), b.slice(j, b.len()), depth)
}

// trim drops the common start and end.
func trim(a, b sequence) (sequence, sequence) {
	from, n, m := 0, a.len(), b.len()
	for from < n && from < m && a.ids[from] == b.ids[from] {
		from++
	}
	for from < n && from < m && a.ids[n-1] == b.ids[m-1] {
		n, m = n-1, m-1
	}
	return a.slice(from, n), b.slice(from, m)
}

// piece returns the longest starts of a and b that are within reach of each other, and how many
// edits apart they are.
func (al *aligner) piece(a, b []int32) (bestX, bestY, edits int) {
	if al.frontier == nil {
		al.frontier = make([]int, 2*al.reach+3)
	}
	// far[mid+k] is the largest x reached on the diagonal x-y = k.
	far, mid := al.frontier, al.reach+1
	far[mid+1] = 0
	for d := 0; d <= al.reach; d++ {
		for k := -d; k <= d; k += 2 {
			x := far[mid+k+1]
			// The lowest diagonal has no neighbour below it to come from, and the highest none above it.
			if k != -d && (k == d || far[mid+k-1] >= x) {
				x = far[mid+k-1] + 1
			}
			y := x - k
			for x < len(a) && y < len(b) && a[x] == b[y] {
				if x+y >= maxPiece {
					break
				}
				x, y = x+1, y+1
			}
			far[mid+k] = x
			if x+y > bestX+bestY && x <= len(a) && y <= len(b) {
				bestX, bestY = x, y
			}
		}
		if bestX+bestY >= min(len(a)+len(b), maxPiece) {
			return bestX, bestY, d
		}
	}
	return bestX, bestY, al.reach
}

// exact marks a shortest set of changes in one piece.
func (al *aligner) exact(a, b sequence) {
	var last rune
	both := make([]rune, 0, a.len()+b.len())
	for _, ids := range [][]int32{a.ids, b.ids} {
		for _, id := range ids {
			if al.runes[id] == 0 {
				last++
				al.runes[id] = last
			}
			both = append(both, al.runes[id])
		}
	}
	for _, ids := range [][]int32{a.ids, b.ids} {
		for _, id := range ids {
			al.runes[id] = 0
		}
	}
	var differ diffmatchpatch.DiffMatchPatch // the zero value has no timeout
	i, j := 0, 0
	for _, d := range differ.DiffMainRunes(both[:a.len():a.len()], both[a.len():], false) {
		n := utf8.RuneCountInString(d.Text)
		switch d.Type {
		case diffmatchpatch.DiffDelete:
			mark(a.changed[i : i+n])
			i += n
		case diffmatchpatch.DiffInsert:
			mark(b.changed[j : j+n])
			j += n
		case diffmatchpatch.DiffEqual:
			i, j = i+n, j+n
		}
	}
}
