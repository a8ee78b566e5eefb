package tui

import (
	"context"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// An extent is how much of a change, a hunk or a directory is picked.
type extent uint8

const (
	unpicked extent = iota
	partly
	wholly
)

func (e extent) checkbox() string {
	return [...]string{unpicked: "[ ]", partly: "[~]", wholly: "[x]"}[e]
}

func (t *theme) checkbox(l *rowBuilder, e extent) {
	styles := [...]style{unpicked: t.dim, partly: t.warn.with(bold), wholly: t.good.with(bold)}
	l.add(styles[e], e.checkbox())
}

// A pick is what the user has picked of one change.
type pick struct {
	extent extent
	// lines is set if the extent is partly. A job may be reading the selection, so it is never
	// changed in place.
	lines *diff.Selection
}

// pickOfLines returns the pick that some lines of doc amount to. Picking every line picks the whole
// change, unless the file's mode changed too.
func pickOfLines(doc *document, lines *diff.Selection) pick {
	switch {
	case lines.Len() == 0:
		return pick{}
	case lines.Len() == doc.all.Len() && !doc.change.changesMode():
		return pick{extent: wholly}
	}
	return pick{extent: partly, lines: lines}
}

// selection returns the picked lines of doc, or nil.
func (p pick) selection(doc *document) *diff.Selection {
	if p.extent == wholly {
		return &doc.all
	}
	return p.lines
}

// A changeState is what the user has done with one change.
type changeState struct {
	pick
	viewed bool
	// stale means that the user's pick was dropped because the content changed afterwards.
	stale bool
}

// pickCounts counts the changes that are picked at all, picked whole, and stale.
type pickCounts struct{ picked, whole, stale int32 }

// A pickSet holds the state of every change in one listing, and keeps count of the picks.
type pickSet struct {
	list *listing
	// states has an element for each change of list.
	states []changeState
	// order has the indexes of the changes that pass the filter, as the outline has them.
	order []int
	// runningCounts[i] counts the first i changes of order. Two of its elements give the counts
	// of a directory of any size.
	runningCounts []pickCounts
	// total counts the picked changes, including those that the filter hides, and conflicts counts
	// the conflicts among them.
	total, conflicts int
	// toRead counts the changes that need reading, and viewed those of them that the user has seen.
	toRead, viewed int
}

func newPickSet(list *listing) pickSet {
	return pickSet{list: list, states: make([]changeState, len(list.Changes)), runningCounts: []pickCounts{{}}}
}

// countBy makes the counts of directories follow a new outline of the same listing.
func (s *pickSet) countBy(o *outline) {
	s.order = o.order
	s.recount()
}

func (s *pickSet) recount() {
	s.total, s.conflicts, s.toRead, s.viewed = 0, 0, 0, 0
	for i := range s.states {
		if s.list.Changes[i].needsReading() {
			s.toRead++
			s.viewed += oneIf(s.states[i].viewed)
		}
		if s.states[i].extent == unpicked {
			continue
		}
		s.total++
		if s.list.Changes[i].Conflict != "" {
			s.conflicts++
		}
	}
	var counts pickCounts
	s.runningCounts = append(s.runningCounts[:0], counts)
	for _, i := range s.order {
		state := &s.states[i]
		if state.extent != unpicked {
			counts.picked++
		}
		if state.extent == wholly {
			counts.whole++
		}
		if state.stale {
			counts.stale++
		}
		s.runningCounts = append(s.runningCounts, counts)
	}
}

// countsOf counts the changes at and below a node of the outline.
func (s *pickSet) countsOf(n *node) pickCounts {
	before, after := s.runningCounts[n.from], s.runningCounts[n.to]
	return pickCounts{after.picked - before.picked, after.whole - before.whole, after.stale - before.stale}
}

func (s *pickSet) extentOf(n *node) extent {
	switch counts := s.countsOf(n); {
	case int(counts.whole) == n.to-n.from:
		return wholly
	case counts.picked > 0:
		return partly
	}
	return unpicked
}

// hiddenByFilter counts the picked changes that the filter keeps out of the list.
func (s *pickSet) hiddenByFilter() int { return s.total - int(s.runningCounts[len(s.order)].picked) }

// toggle picks every change at and below n. If all of them are picked already, it unpicks them.
func (s *pickSet) toggle(n *node) {
	next := pick{extent: wholly}
	if s.extentOf(n) == wholly {
		next = pick{}
	}
	for _, i := range s.order[n.from:n.to] {
		s.states[i] = changeState{pick: next, viewed: s.states[i].viewed}
	}
	s.recount()
}

// toggleAll picks or unpicks every change that passes the filter.
func (s *pickSet) toggleAll() { s.toggle(&node{to: len(s.order)}) }

// toggleLines picks the changed lines in the rows [from,to) of l, which shows the change at index.
// If all of those lines are picked already, it unpicks them.
func (s *pickSet) toggleLines(index int, l *layout, from, to int) {
	state := &s.states[index]
	var lines diff.Selection
	if picked := state.selection(l.doc); picked != nil {
		lines = picked.Clone()
	}
	add := l.extentOf(from, to, &lines) != wholly
	for line := range l.changed(from, to) {
		lines.Set(line, add)
	}
	*state = changeState{pick: pickOfLines(l.doc, &lines), viewed: state.viewed}
	s.recount()
}

func (s *pickSet) unpickAll() {
	for i := range s.states {
		s.states[i].pick = pick{}
	}
	s.recount()
}

// forget makes the change at path unpicked and not viewed.
func (s *pickSet) forget(path string) {
	if i, listed := s.list.byPath[path]; listed {
		s.states[i] = changeState{}
	}
	s.recount()
}

// setViewed marks c as viewed, unless another version of it has been listed since.
func (s *pickSet) setViewed(c *Change) {
	if i, listed := s.list.byPath[c.Path]; listed && s.list.Changes[i].Fingerprint == c.Fingerprint {
		s.markViewed(i, true)
	}
}

func (s *pickSet) toggleViewed(index int) { s.markViewed(index, !s.states[index].viewed) }

func (s *pickSet) markViewed(index int, viewed bool) {
	if s.list.Changes[index].needsReading() {
		s.viewed += oneIf(viewed) - oneIf(s.states[index].viewed)
	}
	s.states[index].viewed = viewed
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// moveTo moves the states to a new listing, and returns how many picks had to be dropped. The
// counts are not valid until countBy is called.
func (s *pickSet) moveTo(list *listing) (dropped int) {
	old := *s
	*s = newPickSet(list)
	for i, state := range old.states {
		if state == (changeState{}) {
			continue
		}
		if c := &old.list.Changes[i]; s.restore(c.Path, c.Fingerprint, state) {
			dropped++
		}
	}
	return dropped
}

// restore gives a change the state that it had earlier. A pick holds only for the content that the
// user was shown, so restore drops the pick if the fingerprint differs, and reports that it did.
func (s *pickSet) restore(path, fingerprint string, state changeState) (dropped bool) {
	i, listed := s.list.byPath[path]
	switch {
	case !listed:
	case s.list.Changes[i].Fingerprint == fingerprint:
		s.states[i] = state
	default:
		dropped = state.extent != unpicked
		s.states[i].stale = dropped || state.stale
	}
	return dropped
}

func warnOfDroppedPicks(a *app, dropped int) {
	if dropped > 0 {
		a.say(warn, "Dropped "+text.Count(dropped, "pick")+": the content changed after you picked it.")
	}
}

// A pickedChange is a change together with what the user has picked of it.
type pickedChange struct {
	change *Change
	// lines is nil if the whole change is picked.
	lines  *diff.Selection
	viewed bool
}

// picked returns the picks as they are now. Later keys and listings do not affect the result.
func (s *pickSet) picked() []pickedChange {
	picked := make([]pickedChange, 0, s.total)
	for i, state := range s.states {
		if state.extent != unpicked {
			picked = append(picked, pickedChange{&s.list.Changes[i], state.lines, state.viewed})
		}
	}
	return picked
}

// everything returns all of the changes, as if they were picked.
func (s *pickSet) everything() []pickedChange {
	all := make([]pickedChange, len(s.states))
	for i, state := range s.states {
		all[i] = pickedChange{change: &s.list.Changes[i], viewed: state.viewed}
	}
	return all
}

// makePicks converts picked changes for a Session. It reads each file that is picked in part.
func makePicks(ctx context.Context, reader Reader, picked []pickedChange) ([]Pick, error) {
	picks := make([]Pick, len(picked))
	for i, p := range picked {
		picks[i] = Pick{Path: p.change.Path, Fingerprint: p.change.Fingerprint, Rebase: p.change.Rebase}
		if p.lines == nil {
			continue
		}
		content, err := reader.Content(ctx, *p.change)
		if err != nil {
			return nil, err
		}
		picks[i].Part = partOf(diff.Compare(content.Before, content.After), *p.lines)
	}
	return picks, nil
}

func partOf(f *diff.File, sel diff.Selection) *Part {
	return &Part{Chosen: f.Apply(sel), Remaining: f.Without(sel)}
}
