package tui

import (
	"context"
	"iter"
	"strings"

	"github.com/wouldbe-cli/wouldbe/diff"
)

// A query is text to look for. Its lower-case ASCII letters match either case.
type query string

func (q query) in(s string) bool { return strings.Contains(s, string(q)) || indexOf(q, s) >= 0 }

func startsWith[T string | []byte](q query, s T) bool {
	if len(s) < len(q) {
		return false
	}
	for i := range len(q) {
		if c := s[i]; c != q[i] && (c < 'A' || c > 'Z' || c|0x20 != q[i]) {
			return false
		}
	}
	return len(q) > 0
}

func indexOf[T string | []byte](q query, s T) int {
	for i := 0; len(q) > 0 && i+len(q) <= len(s); i++ {
		if s[i]|0x20 == q[0]|0x20 && startsWith(q, s[i:]) {
			return i
		}
	}
	return -1
}

// around yields every index below count once, going round from the one after start.
func around(start, count, direction int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for n := 1; n <= count && yield((start+count+n*direction)%count); {
			n++
		}
	}
}

func (r *review) searchCommands() []command {
	const why = "Search with / first."
	label := "Search paths"
	if r.inDiff {
		label = "Search the diffs"
	}
	return []command{
		bind("/", strings.ToLower(label), func() {
			r.app.ask(label, "", func(s string) {
				if r.query = query(s); s != "" {
					r.search(1)
				}
			})
		}),
		bind("n", "next, previous match", func() { r.search(1) }).as("n N").unless(r.query == "", why),
		bind("N", "", func() { r.search(-1) }).unless(r.query == "", why),
		bind("F", "filter the list by path", func() {
			r.inDiff = false
			r.app.ask("Filter", r.filter, r.setFilter).edited = r.setFilter
		}),
	}
}

func (r *review) search(direction int) {
	switch {
	case r.inDiff && r.pane.search(r.query, r.pane.cursor+direction, direction):
	case r.inDiff:
		r.searchOtherDiffs(direction)
	case !r.files.search(r.query, direction):
		r.app.say(warn, "No match for "+string(r.query))
	}
}

// searchOtherDiffs goes to the next file whose diff matches, and comes round to this one. Noise is
// read only if nothing else matches, or from within it.
func (r *review) searchOtherDiffs(direction int) {
	o, here, q, lines := r.files.outline, r.files.current(), r.query, r.pane.want.context
	found := ""
	r.app.start("Searching", func(ctx context.Context, progress Progress) error {
		var first, noise []*Change
		for position := range around(here.from, len(o.order), direction) {
			if c := o.at(position); c.Fold != "" && !here.noise {
				noise = append(noise, c)
			} else {
				first = append(first, c)
			}
		}
		for i, c := range append(first, noise...) {
			if progress(i, len(o.order)); ctx.Err() != nil {
				break
			} else if diffMatches(ctx, r.reader, c, q, lines) {
				found = c.Path
				break
			}
		}
		return ctx.Err()
	}, func(err error) {
		switch i, listed := r.list.byPath[found]; {
		case err != nil:
			r.app.fail(err)
		case !listed || r.files.leaf[i] < 0:
			r.app.say(warn, "No match for "+string(q))
		default:
			r.files.moveTo(r.files.reveal(r.files.leaf[i]))
			r.seeking = direction
		}
	})
}

// diffMatches is false for a file that cannot be read, as when it has just changed.
func diffMatches(ctx context.Context, reader Reader, c *Change, q query, context int) bool {
	if !c.hasFile() || len(c.Summary) > 0 {
		return false
	}
	content, err := reader.Content(ctx, *c)
	if err != nil || indexOf(q, content.Before) < 0 && indexOf(q, content.After) < 0 {
		return false
	}
	for _, h := range diff.Compare(content.Before, content.After).Hunks(context) {
		for line := range h.Lines() {
			if indexOf(q, line.Text) >= 0 {
				return true
			}
		}
	}
	return false
}

// seek puts the cursor on the first or last match of the file that a search led to, once it shows.
func (r *review) seek() {
	p := &r.pane
	if r.seeking == 0 || p.layout == nil || p.shown != p.requested {
		return
	}
	from := 0
	if r.seeking < 0 {
		from = len(p.layout.rows) - 1
	}
	p.search(r.query, from, r.seeking)
	r.seeking = 0
}

func (r *review) setFilter(filter string) {
	if r.filter = filter; filter == r.files.filter {
		return
	}
	list := r.list
	r.app.spawn(func() step {
		o := newOutline(list.Changes, filter)
		return func() {
			if r.filter == filter && r.list == list {
				r.files.replace(o, list.byPath)
				r.recount()
			}
		}
	})
}

// search moves to the nearest match from a row on.
func (p *pane) search(q query, from, direction int) bool {
	if p.layout == nil {
		return false
	}
	for i := from; i >= 0 && i < len(p.layout.rows); i += direction {
		for _, s := range p.layout.rows[i].segments {
			if s.line < 0 {
				continue
			}
			text := p.layout.lines[s.line].Text
			at := indexOf(q, text[s.from:min(int(s.to)+len(q)-1, len(text))])
			if at < 0 {
				continue
			}
			if !p.layout.wrap {
				p.shift = max(widthOf(string(text[:at]))+len(q)+4-p.layout.codeWidth(), 0)
			}
			p.moveTo(i)
			return true
		}
	}
	return false
}
