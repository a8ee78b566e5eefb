package tui

import (
	"math"
	"slices"
	"strconv"
)

func (r *review) pickLineCommands() []command {
	const (
		replaced = "The file has just changed. Look again."
		hidden   = "Lines cannot be picked while whitespace is hidden. W shows it."
	)
	p, file := &r.pane, r.files.current()
	if p.layout == nil {
		return nil
	}
	from, to, what := p.target()
	wholeOnly := p.doc.wholeOnly()
	pick := bind("space", "pick this hunk, line or range", func() {
		r.toggleLines(from, to)
		p.anchor = -1
	}).hint("pick "+what).unless(p.layout.ignoreSpace, hidden).unless(!p.layout.hasChanges(from, to), "These lines did not change.")
	if what == "file" || wholeOnly != "" {
		pick = bind("space", "pick this file", func() {
			r.toggle(file)
			r.app.say(dim, wholeOnly)
		}).hint("pick file")
	}
	return []command{
		pick.unless(p.outdated(), replaced),
		bind("a", "pick all of this file", func() { r.toggle(file) }).unless(p.outdated(), replaced),
	}
}

// narrowCommands make what Space picks smaller than a hunk.
func (r *review) narrowCommands() []command {
	p := &r.pane
	if r.readOnly || p.layout == nil {
		return nil
	}
	wholeOnly := p.doc.wholeOnly()
	span := bind("v", "start or drop a range of lines", func() {
		if p.anchor >= 0 {
			p.anchor = -1
		} else {
			p.anchor = p.cursor
		}
	}).unless(wholeOnly != "", wholeOnly)
	split := bind("s", "split this hunk", func() {
		p.split = append(slices.Clone(p.split), placeOf(p.layout.hunks[p.hunk()].Hunk))
		p.want.revision++
	}).unless(wholeOnly != "", wholeOnly).unless(!p.canSplit(), "This hunk cannot be split. Space or v picks lines of it.")
	if wholeOnly == "" {
		span = span.hint("range")
	}
	if split.blocked == "" {
		split = split.hint("split")
	}
	return []command{split, span}
}

func (p *pane) canSplit() bool {
	return p.hunk() >= 0 && p.doc.merged == nil && p.layout.hunks[p.hunk()].Parts() > 1
}

func (r *review) diffCommands() []command {
	p := &r.pane
	// At either end of a file, the hunk keys go on to its neighbour.
	hunk := func(direction int) func() {
		return func() {
			if !p.nextHunk(direction) {
				r.nextFile(direction)
			}
		}
	}
	out := func() { r.inDiff, p.anchor = false, -1 }
	return slices.Concat([]command{
		bind("esc", "back to the list", func() {
			switch {
			case p.anchor >= 0:
				p.anchor = -1
			case r.query != "":
				r.query = ""
			default:
				out()
			}
		}).hint("list"),
		bind("h left tab shift+tab", "", out),
		bind("]", "next, previous hunk", hunk(1)).as("] [").hint("hunks"),
		bind("[", "", hunk(-1)),
	}, r.narrowCommands(), p.commands())
}

func (r *review) nextFile(direction int) {
	if !r.files.nextFile(direction) {
		r.app.say(dim, "There are no more files that way.")
	}
}

// viewCommands change how the diff looks, from either pane.
func (r *review) viewCommands() []command {
	const wrapped = "Long lines are wrapped. w unwraps them."
	p := &r.pane
	toggle := func(flag *bool, on, off string) func() {
		return func() {
			*flag, p.shift = !*flag, 0
			if r.app.say(dim, off); *flag {
				r.app.say(dim, on)
			}
		}
	}
	return []command{
		bind(".", "next, previous file", func() { r.nextFile(1) }).as(". ,"),
		bind(",", "", func() { r.nextFile(-1) }),
		bind("J", "scroll the diff", func() { p.scroll(3) }).as("J K"),
		bind("K", "", func() { p.scroll(-3) }),
		bind("{", "less, more context", func() { r.changeContext(-1) }).as("{ }"),
		bind("}", "", func() { r.changeContext(1) }),
		bind("|", "side by side, or unified", toggle(&p.want.sideBySide, "Side by side, where there is room.", "Unified.")),
		bind("w", "wrap long lines, or not", toggle(&p.want.wrap, "Long lines wrap.", "Long lines scroll with < and >.")),
		bind("<", "scroll sideways", func() { p.shift = max(p.shift-p.want.width/3, 0) }).as("< >").unless(p.want.wrap, wrapped),
		bind(">", "", func() { p.shift += p.want.width / 3 }).unless(p.want.wrap, wrapped),
		bind("W", "hide or show whitespace", toggle(&p.want.ignoreSpace, "Changes of whitespace are hidden.", "Changes of whitespace are shown.")),
		bind("m", "mark as viewed, or not", func() {
			m := &r.marks[r.files.change()]
			m.viewed, p.markedByHand = !m.viewed, true
		}).unless(r.files.change() < 0, moveToFile),
	}
}

const moveToFile = "Move to a file first."

func (r *review) changeContext(direction int) {
	p, steps := &r.pane, []int{0, 1, 3, 6, 12, 25, 100, math.MaxInt32}
	p.want.context = steps[min(max(slices.Index(steps, p.want.context)+direction, 0), len(steps)-1)]
	p.split = nil
	if r.app.say(dim, "Lines of context: "+strconv.Itoa(p.want.context)); p.want.context == math.MaxInt32 {
		r.app.say(dim, "Lines of context: the whole file")
	}
}
