package revert

import (
	"bytes"
	"cmp"
	"slices"
	"sort"
	"strings"
	"unicode"

	"github.com/wouldbe-cli/wouldbe/diff"
)

// A Rejection is the lines that a person took out of a text, and those that they put back. It can do the
// same to another version of that text. Unlike a merge, it tells apart changes that only touch.
type Rejection struct {
	before, left []byte
	lines        []string
	edits        []splice
	// inLeft has the lines that were left, and takenOut those that the edits remove.
	inLeft, takenOut textSet
}

// A splice puts lines in the place of those from index from up to index to.
type splice struct {
	from, to int
	lines    []string
}

func (p splice) isInsertion() bool { return p.from == p.to }

// NewRejection returns the rejection that turned before into left.
func NewRejection(before, left []byte) *Rejection {
	r := &Rejection{
		before: before, left: left, lines: slices.Collect(strings.Lines(string(before))),
		edits: splices(before, left), inLeft: textSetOf(left), takenOut: textSet{},
	}
	for _, e := range r.edits {
		r.takenOut.add(r.lines[e.from:e.to])
	}
	return r
}

func splices(old, next []byte) []splice {
	var all []splice
	for _, hunk := range diff.Compare(old, next).Hunks(0) {
		p := splice{from: hunk.OldStart - min(hunk.OldLines, 1)}
		p.to = p.from + hunk.OldLines
		for line := range hunk.Lines() {
			if line.Kind == diff.Added {
				p.lines = append(p.lines, string(line.Text))
			}
		}
		all = append(all, p)
	}
	return all
}

// TakeOut returns version without what was rejected. parent is the text that version was made from, which
// is free of it already.
//
// isDraft says that version is a step on the way to the text that the person saw. Lines that it has in
// the place of rejected ones are then earlier forms of those, and go too. In any other version such lines
// are other work, and stay. clean is false if the rejected lines cannot be told from the rest.
func (r *Rejection) TakeOut(version, parent []byte, isDraft bool) (text []byte, clean bool) {
	if bytes.Equal(version, r.before) {
		return r.left, true
	}
	t := &takeOut{
		Rejection: r, isDraft: isDraft, parent: slices.Collect(strings.Lines(string(parent))), inParent: textSetOf(parent),
		own: splices(r.before, version), undone: slices.Clone(r.edits), hosts: map[int]*splice{}, lacks: make([]bool, len(r.lines)),
	}
	for _, own := range t.own {
		for i := own.from; i < own.to; i++ {
			t.lacks[i] = true
		}
	}
	for i := range t.own {
		if !t.reconcile(&t.own[i]) || slices.ContainsFunc(t.own[i].lines, t.isRejectedElsewhere) {
			return nil, false
		}
	}
	return t.assemble(), true
}

// A takeOut applies a Rejection to one version. Positions are those of the text that the person saw.
type takeOut struct {
	*Rejection
	isDraft  bool
	parent   []string
	inParent textSet
	// own turns that text into the version, and undone is what the rejection has to do there.
	own, undone []splice
	// hosts has, by the index of a rejected edit, the one of own that has taken in its restored lines.
	hosts map[int]*splice
	// lacks marks the lines that the version does not have.
	lacks []bool
}

// isNew reports whether the version brings in a line that the person has not accepted.
func (t *takeOut) isNew(line string) bool { return !t.inParent.has(line) && !t.inLeft.has(line) }

func (t *takeOut) isRejectedElsewhere(line string) bool {
	return saysSomething(line) && t.takenOut.has(line) && t.isNew(line)
}

// reconcile fits one of the version's own differences and the rejected edits that it touches to each
// other. It is false if they cannot be told apart.
func (t *takeOut) reconcile(own *splice) bool {
	first := sort.Search(len(t.edits), func(i int) bool { return t.edits[i].to >= own.from })
	end := sort.Search(len(t.edits), func(i int) bool { return t.edits[i].from > own.to })
	rejected := 0
	for _, e := range t.edits[first:end] {
		rejected += max(0, min(e.to, own.to)-max(e.from, own.from))
	}
	onlyRejected := rejected == own.to-own.from
	hasNew := slices.ContainsFunc(own.lines, t.isNew)
	if t.isDraft && hasNew && first < end {
		if onlyRejected {
			// What stays is what the parent has, and an accepted change removes later.
			own.lines = slices.DeleteFunc(own.lines, func(line string) bool { return !t.inParent.has(line) || t.inLeft.has(line) })
		} else if rejected > 0 {
			return false
		}
	}
	for i := first; i < end; i++ {
		e := t.edits[i]
		overlaps := e.from < own.to && own.from < e.to
		sameGap := e.isInsertion() && own.isInsertion()
		if !t.isDraft && (overlaps || sameGap) {
			if !t.holdsAnyOf(e) {
				t.undone[i] = splice{from: e.from, to: e.from}
				continue
			} else if hasNew {
				return false
			}
		}
		if !t.fitRestoredLines(i, own) {
			return false
		}
	}
	return true
}

// holdsAnyOf reports whether the version has a telling line of those that a rejected edit takes out.
func (t *takeOut) holdsAnyOf(e splice) bool {
	for i := e.from; i < e.to; i++ {
		if !t.lacks[i] && saysSomething(t.lines[i]) {
			return true
		}
	}
	return false
}

// fitRestoredLines finds the place of the lines that the edit at index i puts back among those of own, which
// may have some of them still. It is false if their order is not known.
func (t *takeOut) fitRestoredLines(i int, own *splice) bool {
	e, lines, restored := &t.undone[i], t.edits[i].lines, textSet{}
	restored.add(lines)
	hasSome := slices.ContainsFunc(own.lines, func(line string) bool { return saysSomething(line) && restored.has(line) })
	areApart := e.to <= own.from || own.to <= e.from
	switch host := t.hosts[i]; {
	case len(own.lines) == 0 || len(lines) == 0:
		return true
	case host != nil:
		// Nothing but rejected lines lies between the two.
		if merged, ok := t.inParentsOrder(host.lines, own.lines); ok {
			host.lines, own.lines, t.hosts[i] = nil, merged, own
			return true
		}
		return !hasSome
	case isSubsequence(lines, own.lines):
		e.lines, t.hosts[i] = nil, own
		return true
	case isSubsequence(own.lines, lines) && (hasSome || !areApart):
		own.lines = nil
		return true
	}
	if merged, ok := t.inParentsOrder(own.lines, lines); ok {
		own.lines, e.lines, t.hosts[i] = merged, nil, own
		return true
	}
	// New lines take the place of all that own replaces, so only its ends are left for the restored ones.
	isAtOneEnd := e.from <= own.from != (own.to <= e.to)
	hasOwnPlace := areApart && e.from+e.to != own.from+own.to
	fitsBeside := isAtOneEnd && !slices.ContainsFunc(own.lines, t.inParent.has)
	return !hasSome && (hasOwnPlace || fitsBeside)
}

// inParentsOrder merges two runs of lines, if the parent has the lines of both in one stretch.
func (t *takeOut) inParentsOrder(a, b []string) (merged []string, ok bool) {
	starts := func(run []string, line string) bool {
		return len(run) > 0 && withoutEnding(run[0]) == withoutEnding(line)
	}
	// Of the stretches that hold both runs, the shortest is least likely to have lines that only look alike.
	shortest := len(t.parent) + 1
	for from, first := range t.parent {
		if !starts(a, first) && !starts(b, first) {
			continue
		}
		var lines []string
		restA, restB := a, b
		for i, line := range t.parent[from:min(from+shortest-1, len(t.parent))] {
			inA, inB := starts(restA, line), starts(restB, line)
			if inA {
				restA = restA[1:]
			}
			if inB {
				restB = restB[1:]
			}
			if inA || inB {
				lines = append(lines, line)
			}
			if len(restA)+len(restB) == 0 {
				merged, shortest = lines, i+1
				break
			}
		}
	}
	return merged, merged != nil
}

// assemble joins what stays of the text, the version's own lines and the restored ones, in their order.
func (t *takeOut) assemble() []byte {
	pieces, gone := slices.Clone(t.own), slices.Clone(t.lacks)
	for _, e := range t.undone {
		heldAny := slices.Contains(t.lacks[e.from:e.to], false)
		// A version from before the restored lines were written has not removed them.
		if heldAny || slices.ContainsFunc(e.lines, t.inParent.has) {
			pieces = append(pieces, e)
		}
		for i := e.from; i < e.to; i++ {
			gone[i] = true
		}
	}
	for i := range t.lines {
		if !gone[i] {
			pieces = append(pieces, splice{i, i + 1, t.lines[i : i+1]})
		}
	}
	slices.SortStableFunc(pieces, func(a, b splice) int { return cmp.Compare(a.from+a.to, b.from+b.to) })
	ending := "\n"
	if bytes.Contains(t.before, []byte("\r\n")) {
		ending = "\r\n"
	}
	text := []byte{}
	for _, piece := range pieces {
		for _, line := range piece.lines {
			if len(text) > 0 && text[len(text)-1] != '\n' {
				text = append(text, ending...)
			}
			text = append(text, line...)
		}
	}
	return text
}

// A textSet holds lines, whatever they end in.
type textSet map[string]bool

func withoutEnding(line string) string { return strings.TrimRight(line, "\r\n") }

func textSetOf(text []byte) textSet {
	set := textSet{}
	set.add(slices.Collect(strings.Lines(string(text))))
	return set
}

func (s textSet) add(lines []string) {
	for _, line := range lines {
		s[withoutEnding(line)] = true
	}
}

func (s textSet) has(line string) bool { return s[withoutEnding(line)] }

// saysSomething reports whether a line has more than spaces and punctuation, which any text may share.
func saysSomething(line string) bool {
	return strings.ContainsFunc(line, func(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) || c > unicode.MaxASCII })
}

func isSubsequence(part, whole []string) bool {
	for _, line := range whole {
		if len(part) > 0 && withoutEnding(part[0]) == withoutEnding(line) {
			part = part[1:]
		}
	}
	return len(part) == 0
}
