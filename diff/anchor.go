package diff

import (
	"iter"
	"sort"
)

// maxAnchored is the most lines, on both sides together, among which anchors are sought.
const maxAnchored = 8 << 20

// An anchor is a line that is taken to be the same on both sides.
type anchor struct{ a, b int32 }

// anchors finds lines that occur once on each side and in the same order. Where lines repeat too
// much for that, it tries runs of lines. It returns nil if there are too few to trust: a handful of
// lines that moved would drag everything else out of line.
func anchors(a, b []int32) []anchor {
	if len(a)+len(b) > maxAnchored {
		return nil
	}
	shorter := min(len(a), len(b))
	var best []anchor
	for _, width := range []int{1, 8, 40} {
		if chain := longestChain(uniqueRuns(a, b, width)); len(chain) > len(best) {
			best = chain
		}
		if len(best) > shorter/4 {
			break
		}
	}
	if len(best) <= shorter/32 {
		return nil
	}
	return best
}

// uniqueRuns pairs the starts of the runs of width lines that each side has once, in a's order.
func uniqueRuns(a, b []int32, width int) []anchor {
	// A position is kept plus one, so that zero means unseen.
	const repeated = -1
	type entry struct {
		hash uint32
		a, b int32
	}
	size := 4
	for size < 2*len(a) {
		size *= 2
	}
	table := make([]entry, size)
	find := func(hash uint64) *entry {
		hash = (hash ^ hash>>29) * 0xbf58476d1ce4e5b9
		for i := int(hash >> 36); ; i++ {
			if e := &table[i&(size-1)]; e.a == 0 || e.hash == uint32(hash) {
				e.hash = uint32(hash)
				return e
			}
		}
	}
	see := func(position *int32, i int) {
		if *position == 0 {
			*position = int32(i + 1)
		} else {
			*position = repeated
		}
	}
	for i, hash := range runHashes(a, width) {
		see(&find(hash).a, i)
	}
	for j, hash := range runHashes(b, width) {
		if e := find(hash); e.a > 0 {
			see(&e.b, j)
		}
	}
	partner := make([]int32, len(a))
	for _, e := range table {
		// Comparing the lines makes a collision of hashes harmless.
		if e.a > 0 && e.b > 0 && a[e.a-1] == b[e.b-1] {
			partner[e.a-1] = e.b
		}
	}
	var pairs []anchor
	for i, j := range partner {
		if j > 0 {
			pairs = append(pairs, anchor{int32(i), j - 1})
		}
	}
	return pairs
}

// runHashes yields the start and a rolling hash of each run of width ids.
func runHashes(ids []int32, width int) iter.Seq2[int, uint64] {
	const base = 0x9e3779b97f4a7c15
	return func(yield func(int, uint64) bool) {
		var hash, leaving uint64 = 0, 1
		for i, id := range ids {
			hash = hash*base + uint64(id)
			if i < width {
				leaving *= base
			} else {
				hash -= leaving * uint64(ids[i-width])
			}
			if i >= width-1 && !yield(i-width+1, hash) {
				return
			}
		}
	}
}

// longestChain returns the longest subsequence of pairs that also ascends in b.
func longestChain(pairs []anchor) []anchor {
	var tails []int32 // tails[n] ends the best chain of n+1 pairs
	before := make([]int32, len(pairs))
	for i, p := range pairs {
		n := len(tails)
		if n > 0 && pairs[tails[n-1]].b > p.b {
			n = sort.Search(n, func(k int) bool { return pairs[tails[k]].b > p.b })
			tails[n] = int32(i)
		} else {
			tails = append(tails, int32(i))
		}
		if n > 0 {
			before[i] = tails[n-1]
		}
	}
	if len(tails) == 0 {
		return nil
	}
	chain := make([]anchor, len(tails))
	for n, i := len(tails)-1, tails[len(tails)-1]; n >= 0; n, i = n-1, before[i] {
		chain[n] = pairs[i]
	}
	return chain
}
