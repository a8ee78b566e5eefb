package tui

import (
	"context"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/text"
)

type pickState uint8

const (
	unpicked pickState = iota
	partly
	wholly
)

// A mark is what the user has done with one change, as it is now.
type mark struct {
	state pickState
	// lines is set if the state is partly. It is replaced, never changed.
	lines  *diff.Selection
	viewed bool
	// stale means that it was picked, and then changed.
	stale bool
}

// A sum counts marks. Running sums give any directory's checkbox at once.
type sum struct{ picked, whole, stale int32 }

// A tally counts the picks, whether or not the filter shows them.
type tally struct{ picked, conflicts int }

func (r *review) recount() {
	r.tally = tally{}
	for i := range r.marks {
		if r.marks[i].state != unpicked {
			if r.tally.picked++; r.list.Changes[i].Conflict != "" {
				r.tally.conflicts++
			}
		}
	}
	r.sums = append(r.sums[:0], sum{})
	var s sum
	for _, i := range r.files.order {
		m := &r.marks[i]
		if m.state != unpicked {
			s.picked++
		}
		if m.state == wholly {
			s.whole++
		}
		if m.stale {
			s.stale++
		}
		r.sums = append(r.sums, s)
	}
}

func (r *review) stateOf(n *node) pickState {
	switch from, to := r.sums[n.from], r.sums[n.to]; {
	case int(to.whole-from.whole) == n.to-n.from:
		return wholly
	case to.picked > from.picked:
		return partly
	}
	return unpicked
}

// toggle picks everything below n or, if that is picked already, nothing.
func (r *review) toggle(n *node) {
	state := wholly
	if r.stateOf(n) == wholly {
		state = unpicked
	}
	for _, i := range r.files.order[n.from:n.to] {
		r.marks[i] = mark{state: state, viewed: r.marks[i].viewed}
	}
	r.recount()
}

// toggleLines does the same for the changed lines in some rows of the diff.
func (r *review) toggleLines(from, to int) {
	doc, m := r.pane.doc, &r.marks[r.files.change()]
	var sel diff.Selection
	if picked := m.selection(doc); picked != nil {
		sel = picked.Clone()
	}
	pick := r.pane.layout.stateOf(from, to, &sel) != wholly
	for line := range r.pane.layout.changed(from, to) {
		sel.Set(line, pick)
	}
	*m = markFor(doc, &sel, m.viewed)
	r.recount()
}

// markFor turns picked lines into a mark. All the lines are the whole change, unless it has a mode too.
func markFor(doc *document, sel *diff.Selection, viewed bool) mark {
	switch sel.Len() {
	case 0:
		return mark{viewed: viewed}
	case doc.all.Len():
		if !doc.change.changesMode() {
			return mark{state: wholly, viewed: viewed}
		}
	}
	return mark{state: partly, lines: sel, viewed: viewed}
}

// selection returns the picked lines of doc, or nil.
func (m mark) selection(doc *document) *diff.Selection {
	if m.state == wholly {
		return &doc.all
	}
	return m.lines
}

// carry moves marks to a new listing. A pick holds only for the content that was shown.
func (r *review) carry(to *listing) (dropped int) {
	marks := make([]mark, len(to.Changes))
	for i, m := range r.marks {
		if m == (mark{}) {
			continue
		}
		if c := &r.list.Changes[i]; to.restore(marks, c.Path, c.Fingerprint, m) {
			dropped++
		}
	}
	r.list, r.marks = to, marks
	return dropped
}

// restore puts m into marks if its change is as it was, and reports whether a pick was dropped.
func (l *listing) restore(marks []mark, path, fingerprint string, m mark) (dropped bool) {
	i, ok := l.byPath[path]
	switch {
	case !ok:
	case l.Changes[i].Fingerprint == fingerprint:
		marks[i] = m
	default:
		dropped = m.state != unpicked
		marks[i].stale = dropped || m.stale
	}
	return dropped
}

func (r *review) sayDropped(n int) {
	if n > 0 {
		r.app.say(warn, "Dropped "+text.Count(n, "pick")+": the content changed after you picked it.")
	}
}

// A choice is a picked change, and which of its lines if not all.
type choice struct {
	change *Change
	lines  *diff.Selection
	viewed bool
}

func (r *review) choices() []choice {
	choices := make([]choice, 0, r.tally.picked)
	for i, m := range r.marks {
		if m.state != unpicked {
			choices = append(choices, choice{&r.list.Changes[i], m.lines, m.viewed})
		}
	}
	return choices
}

// makePicks works out the contents for the choices that are part of a file.
func makePicks(ctx context.Context, reader Reader, choices []choice) ([]Pick, error) {
	picks := make([]Pick, len(choices))
	for i, c := range choices {
		picks[i] = Pick{Path: c.change.Path, Fingerprint: c.change.Fingerprint}
		if c.lines == nil {
			continue
		}
		content, err := reader.Content(ctx, *c.change)
		if err != nil {
			return nil, err
		}
		picks[i].Part = partOf(diff.Compare(content.Before, content.After), *c.lines)
	}
	return picks, nil
}

func partOf(f *diff.File, sel diff.Selection) *Part {
	return &Part{Chosen: f.Apply(sel), Remaining: f.Without(sel)}
}
