package diff

import "bytes"

// maxSlide is how many positions of one run are scored.
const maxSlide = 100

// slide moves each run of changed lines to where a person would have put it. A run can move by a
// line whenever the line that it takes in equals the one that it lets go. It joins the runs that it
// meets, and settles opposite a change on the other side or, failing that, on block boundaries.
func slide(text lines, changed, other []bool) {
	r := run{text: text, changed: changed}
	var opposite []bool // by the number of unchanged lines before it: is there a change in other?
	for r.from < len(changed) {
		if !changed[r.from] {
			r.from, r.gap = r.from+1, r.gap+1
			continue
		}
		r.to = runEnd(changed, r.from)
		highest := 0
		for size := 0; size != r.to-r.from; {
			size = r.to - r.from
			for r.canRise() {
				r.rise()
			}
			highest = r.from
			for r.canSink() {
				r.sink()
			}
		}
		if room := r.from - highest; room > 0 {
			if opposite == nil {
				opposite = changedGaps(other)
			}
			for range r.bestRise(room, opposite) {
				r.rise()
			}
		}
		r.from = r.to
	}
}

func changedGaps(changed []bool) []bool {
	gaps, gap := make([]bool, len(changed)+1), 0
	for _, c := range changed {
		if c {
			gaps[gap] = true
		} else {
			gap++
		}
	}
	return gaps
}

// A run is the changed lines [from,to), which have gap unchanged lines before them.
type run struct {
	text          lines
	changed       []bool
	from, to, gap int
}

func (r *run) canRise() bool {
	return r.from > 0 && bytes.Equal(r.text.at(r.from-1), r.text.at(r.to-1))
}

func (r *run) canSink() bool {
	return r.to < len(r.changed) && bytes.Equal(r.text.at(r.from), r.text.at(r.to))
}

func (r *run) rise() {
	r.from, r.to, r.gap = r.from-1, r.to-1, r.gap-1
	r.changed[r.from], r.changed[r.to] = true, false
	for r.from > 0 && r.changed[r.from-1] {
		r.from--
	}
}

func (r *run) sink() {
	r.changed[r.from], r.changed[r.to] = false, true
	r.from, r.to, r.gap = r.from+1, runEnd(r.changed, r.to), r.gap+1
}

// bestRise returns how far up, at most by room, the run reads best.
func (r *run) bestRise(room int, opposite []bool) int {
	for up := 0; up <= room; up++ {
		if opposite[r.gap-up] {
			return up
		}
	}
	best, lowest := 0, 0
	for up := range min(room, r.to-r.from+1, maxSlide) + 1 {
		if cost := cutCost(r.text, r.from-up) + cutCost(r.text, r.to-up); up == 0 || cost < lowest {
			best, lowest = up, cost
		}
	}
	return best
}

// cutCost scores a boundary just before line i. A good one follows a blank line and comes before a
// line that is little indented and does not close a block.
func cutCost(text lines, i int) int {
	const blank, lookAhead = -1, 8
	indent := func(i int) int {
		width := 0
		for _, c := range text.at(i) {
			switch {
			case !isSpace(c) || width >= 200:
				return width
			case c == '\t':
				width += 8 - width%8
			default:
				width++
			}
		}
		return blank
	}
	next := i
	for next < text.len() && next < i+lookAhead && indent(next) == blank {
		next++
	}
	depth := 0
	if next < text.len() {
		depth = max(indent(next), 0)
	}
	cost := 4 * depth
	switch {
	case next > i:
		cost++
	case i == 0 || indent(i-1) == blank:
	case i == text.len():
		cost += 2
	case indent(i-1) > depth:
		cost += 6
	default:
		cost += 4
	}
	return cost
}
