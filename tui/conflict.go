package tui

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/wouldbe-cli/wouldbe/diff"
)

// An answer settles one region of a conflict. The zero answer leaves it open.
type answer struct {
	name string
	text []byte
}

// A draft is the answers so far to one version of a conflict. They are replaced, never changed,
// since a layout in the making reads them.
type draft struct {
	fingerprint string
	answers     []answer
}

func (r *review) answersTo(c *Change) []answer {
	if d := r.drafts[c.Path]; d.fingerprint == c.Fingerprint && c.Conflict != "" {
		return d.answers
	}
	return nil
}

func (l *layout) addConflicts(answers []answer) {
	m, place := l.doc.merged, int32(0)
	conflicts := m.Conflicts()
	for i, c := range conflicts {
		hunk := int32(i)
		label := func(t tone, text string) { l.addText(phrase{t, text}, hunk, place) }
		lines := func(t tone, text [][]byte, number int) {
			if len(text) == 0 && t != plain {
				label(dim, "    (nothing)")
			}
			for _, line := range text {
				index := l.addLine(diff.Line{Kind: diff.Context, Old: number, Text: line}, place)
				l.addRows(row{kind: codeRow, tone: t, hunk: hunk, place: place}, index, -1, l.codeWidth(), l.wrap)
				if place++; number > 0 {
					number++
				}
			}
		}
		place++
		rows := hunkRows{from: len(l.rows), place: place}
		where := fmt.Sprintf("lines %d-%d", c.OursStart, c.OursEnd)
		if c.OursStart == c.OursEnd {
			where = fmt.Sprintf("line %d", c.OursStart)
		}
		l.addHeader("Conflict at your "+where, hunk, place)
		before, after := linesOf(m.Settled(i)), linesOf(m.Settled(i+1))
		lines(plain, before[max(len(before)-l.context, 0):], 0)
		if i < len(answers) && answers[i].name != "" {
			label(good, "✓ "+answers[i].name)
			lines(good, linesOf(answers[i].text), 0)
		} else {
			label(mine, "1 mine")
			lines(mine, linesOf(c.Ours), c.OursStart)
			label(dim, "  was")
			lines(dim, linesOf(c.Base), 0)
			label(theirs, "2 the session's")
			lines(theirs, linesOf(c.Theirs), 0)
		}
		// Lines between two close conflicts are shown once, before the second.
		shown := min(len(after), l.context)
		if i+1 < len(conflicts) {
			shown = min(shown, max(len(after)-l.context, 0))
		}
		if shown > 0 {
			label(dim, "  and then")
		}
		lines(plain, after[:shown], 0)
		rows.to = len(l.rows)
		l.hunks = append(l.hunks, rows)
	}
}

func linesOf(text []byte) [][]byte { return slices.Collect(bytes.Lines(text)) }

func (r *review) conflictCommands() []command {
	i, p := r.files.change(), &r.pane
	if i < 0 || r.list.Changes[i].Conflict == "" {
		return nil
	}
	if c := &r.list.Changes[i]; !r.inDiff || p.layout == nil || p.doc.merged == nil || p.outdated() {
		whole := []command{
			bind("1", "keep my whole file", func() { r.take(c, Mine) }).hint("all mine"),
			bind("2", "take the session's whole file", func() { r.take(c, Theirs) }).hint("all session's"),
		}
		if !r.inDiff && p.doc != nil && p.doc.merged != nil {
			return append([]command{bind("enter", "", func() { r.inDiff = true }).hint("resolve by region")}, whole...)
		}
		return whole
	}
	m, index := p.doc.merged, max(p.hunk(), 0)
	c := m.Conflicts()[index]
	choose := func(name string, text []byte) func() {
		return func() { r.answerRegion(index, answer{name, text}) }
	}
	return []command{
		bind("1", "keep my lines here", choose("mine", c.Ours)).hint("mine"),
		bind("2", "take the session's lines", choose("the session's", c.Theirs)).hint("session's"),
		bind("3", "keep both, mine first", func() { choose("both", m.Both(c))() }).hint("both"),
		bind("e", "edit this region", func() { r.editRegion(index, c) }).hint("edit"),
		bind("0", "reopen this region", choose("", nil)),
	}
}

// answerRegion records an answer, and goes on to the next open region or offers to finish.
func (r *review) answerRegion(index int, a answer) {
	p := &r.pane
	doc, answers := p.doc, make([]answer, len(p.layout.hunks))
	copy(answers, r.answersTo(&doc.change))
	answers[index], r.drafts[doc.change.Path] = a, draft{doc.change.Fingerprint, answers}
	p.want.revision++
	if a.name == "" {
		p.showHunk(index)
		return
	}
	for i := range around(index, len(answers), 1) {
		if answers[i].name == "" {
			p.showHunk(i)
			return
		}
	}
	p.showHunk(index)
	r.app.confirm(phrase{good, "Resolve " + doc.change.Path + "?"}, []phrase{
		{plain, "Every region has an answer. The result becomes the session's version, to review and pick like any other change."},
		{dim, "Your real file does not change until you commit."},
	}, "resolve", func() {
		r.act("Resolving", func(ctx context.Context, _ Progress) error {
			content := doc.merged.Resolve(func(i int, _ diff.Conflict) []byte { return answers[i].text })
			return r.session.Resolve(ctx, doc.change.Path, doc.change.Fingerprint, content)
		}, func() { r.resolved(&doc.change) })
	})
}

func (r *review) resolved(c *Change) {
	if i, ok := r.list.byPath[c.Path]; ok {
		r.marks[i] = mark{}
	}
	delete(r.drafts, c.Path)
	r.pane.clear()
	r.pane.requested.path = c.Path
	r.recount()
	r.app.say(good, "Resolved "+c.Path)
}

func (r *review) editRegion(index int, c diff.Conflict) {
	p := &r.pane
	doc, text := p.doc, p.doc.merged.Marked(c, "mine", "session")
	if answers := r.answersTo(&doc.change); index < len(answers) && answers[index].name != "" {
		text = answers[index].text
	}
	// A listing that arrived meanwhile could replace the document, and lose the edit with it.
	r.epoch++
	r.app.release(func(t Terminal) (err error) {
		text, err = r.session.EditText(r.app.ctx, t, doc.change.Path, text)
		return err
	}, func(err error) {
		r.listed(0)
		switch {
		case err != nil:
			r.app.fail(err)
		case p.doc != doc:
			r.app.say(warn, "The file changed while you edited, so the region is still open.")
		case hasMarkers(text):
			r.app.say(warn, "The conflict markers are still there, so the region is still open.")
		default:
			r.answerRegion(index, answer{"edited", text})
		}
	})
}

func hasMarkers(text []byte) bool {
	return slices.ContainsFunc(linesOf(text), func(line []byte) bool {
		return bytes.HasPrefix(line, []byte("<<<<<<< mine")) || bytes.HasPrefix(line, []byte(">>>>>>> session"))
	})
}

// take settles a whole file for one side.
func (r *review) take(c *Change, side Side) {
	title, verb := "Keep your whole file?", "keep mine"
	effect := "All of the session's changes to it are dropped."
	if side == Theirs {
		title, verb = "Take the session's whole file?", "take it"
		effect = "When you commit it, it replaces your version, your own edits included."
	}
	r.app.confirm(phrase{warn, title}, []phrase{{strong, c.Path}, {plain, effect}}, verb, func() {
		r.act("Resolving", func(ctx context.Context, _ Progress) error {
			return r.session.Take(ctx, c.Path, c.Fingerprint, side)
		}, func() { r.resolved(c) })
	})
}
