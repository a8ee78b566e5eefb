package tui

import (
	"iter"
	"strings"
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
		label = "Search this diff"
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
	if r.inDiff && !r.pane.search(r.query, direction) || !r.inDiff && !r.files.search(r.query, direction) {
		r.app.say(warn, "No match for "+string(r.query))
	}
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

func (p *pane) search(q query, direction int) bool {
	if p.layout == nil {
		return false
	}
	for i := range around(p.cursor, len(p.layout.rows), direction) {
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
