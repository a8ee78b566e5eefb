package diff

import (
	"bytes"
	"slices"
)

// Merged is the outcome of a three-way merge: settled text with conflicts in between.
type Merged struct {
	settled   [][]byte // one more than there are conflicts
	conflicts []Conflict
	ending    string
}

// A Conflict is a region that the two sides changed in different ways.
type Conflict struct {
	// OursStart and OursEnd are its first and last line in ours, from 1. If ours has no lines
	// there, both name the line before the gap, or line 1.
	OursStart, OursEnd int
	// Ours and Theirs leave out lines at either end on which they agree. Base is all that they replace.
	Base, Ours, Theirs []byte
}

// Merge combines the changes that ours and theirs made to base. As in git, changes conflict if they
// overlap or touch, unless they have the same outcome.
func Merge(base, ours, theirs []byte) *Merged {
	m := &Merged{settled: [][]byte{{}}, ending: lineEnding(ours, theirs, base)}
	origin := splitLines(base)
	o, t := newBranch(origin, ours), newBranch(origin, theirs)
	done := 0
	for len(o.edits) > 0 || len(t.edits) > 0 {
		from := min(o.next(origin), t.next(origin))
		m.settle(origin.span(done, from))
		oFrom, tFrom := from+o.shift, from+t.shift
		oLeft, tLeft := len(o.edits), len(t.edits)
		done = from
		for more := true; more; {
			more = o.take(&done) || t.take(&done)
		}
		oTo, tTo := done+o.shift, done+t.shift
		switch {
		case len(t.edits) == tLeft:
			m.settle(o.span(oFrom, oTo))
		case len(o.edits) == oLeft:
			m.settle(t.span(tFrom, tTo))
		default:
			m.addConflict(origin.span(from, done), o.lines, t.lines, edit{oFrom, oTo, tFrom, tTo})
		}
	}
	m.settle(origin.span(done, origin.len()))
	return m
}

// A branch is one side of a merge, with the edits that are still to be merged.
type branch struct {
	lines
	edits []edit
	shift int // this side's line numbers minus the base's, after the edits taken so far
}

func newBranch(base lines, data []byte) *branch {
	text := splitLines(data)
	return &branch{lines: text, edits: compare(base, text)}
}

func (b *branch) next(base lines) int {
	if len(b.edits) == 0 {
		return base.len()
	}
	return b.edits[0].a0
}

// take consumes the next edit if it touches a region that ends at *end, and extends the region.
func (b *branch) take(end *int) bool {
	if len(b.edits) == 0 || b.edits[0].a0 > *end {
		return false
	}
	e := b.edits[0]
	*end, b.shift, b.edits = max(*end, e.a1), e.b1-e.a1, b.edits[1:]
	return true
}

func (m *Merged) settle(text []byte) {
	last := &m.settled[len(m.settled)-1]
	*last = appendLines(*last, text, m.ending)
}

// addConflict settles what both sides agree on at the ends of a region, and records the rest.
func (m *Merged) addConflict(base []byte, ours, theirs lines, r edit) {
	from, to := r.a0, r.a1
	for r.a0 < r.a1 && r.b0 < r.b1 && bytes.Equal(ours.at(r.a0), theirs.at(r.b0)) {
		r.a0, r.b0 = r.a0+1, r.b0+1
	}
	for r.a0 < r.a1 && r.b0 < r.b1 && bytes.Equal(ours.at(r.a1-1), theirs.at(r.b1-1)) {
		r.a1, r.b1 = r.a1-1, r.b1-1
	}
	m.settle(ours.span(from, r.a0))
	if r.a0 < r.a1 || r.b0 < r.b1 {
		end := max(r.a1, 1)
		m.conflicts = append(m.conflicts, Conflict{
			OursStart: min(r.a0+1, end), OursEnd: end,
			Base: base, Ours: ours.span(r.a0, r.a1), Theirs: theirs.span(r.b0, r.b1),
		})
		m.settled = append(m.settled, nil)
	}
	m.settle(ours.span(r.a1, to))
}

// Clean reports whether there are no conflicts.
func (m *Merged) Clean() bool { return len(m.conflicts) == 0 }

// Conflicts returns the conflicts in order.
func (m *Merged) Conflicts() []Conflict { return slices.Clone(m.conflicts) }

// Settled returns the merged text just before conflict i. An i equal to the number of conflicts
// gives the text after the last.
func (m *Merged) Settled(i int) []byte { return m.settled[i] }

// Bytes returns the merged text. Where the merge is not clean, it keeps ours.
func (m *Merged) Bytes() []byte {
	return m.Resolve(func(_ int, c Conflict) []byte { return c.Ours })
}

// Resolve returns the merged text with choose's answer in place of each conflict.
func (m *Merged) Resolve(choose func(i int, c Conflict) []byte) []byte {
	out := slices.Clone(m.settled[0])
	for i, c := range m.conflicts {
		out = appendLines(out, choose(i, c), m.ending)
		out = appendLines(out, m.settled[i+1], m.ending)
	}
	return out
}

// Both returns the lines of ours and then those of theirs.
func (m *Merged) Both(c Conflict) []byte {
	return appendLines(slices.Clone(c.Ours), c.Theirs, m.ending)
}

// Markers returns the merged text with git's markers around each conflict. They end as the
// file's lines do.
func (m *Merged) Markers(oursLabel, theirsLabel string) []byte {
	return m.Resolve(func(_ int, c Conflict) []byte { return m.Marked(c, oursLabel, theirsLabel) })
}

// Marked returns one conflict between markers.
func (m *Merged) Marked(c Conflict, oursLabel, theirsLabel string) []byte {
	out := []byte("<<<<<<< " + oursLabel + m.ending)
	for _, part := range [][]byte{c.Ours, []byte("=======" + m.ending), c.Theirs, []byte(">>>>>>> " + theirsLabel + m.ending)} {
		out = appendLines(out, part, m.ending)
	}
	return out
}
