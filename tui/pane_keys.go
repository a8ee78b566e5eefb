package tui

import (
	"math"
	"slices"
	"strconv"
)

// contextSizes are the numbers of context lines that the user can choose from.
var contextSizes = []int{0, 1, 3, 6, 12, 25, 100, wholeFile}

const wholeFile = math.MaxInt32

// splitCommands let the user pick less than a whole hunk.
func (p *pane) splitCommands() []command {
	if p.layout == nil {
		return nil
	}
	wholeOnly := p.doc.wholeOnly()
	span := bind("v", "start or drop a range of lines", func() {
		if p.anchor >= 0 {
			p.anchor = -1
		} else {
			p.anchor = p.cursor
		}
	}).blockedIf(wholeOnly != "", wholeOnly)
	split := bind("s", "split this hunk", func() {
		p.split = append(slices.Clone(p.split), placeOf(p.layout.hunks[p.hunk()].Hunk))
		p.invalidate()
	}).blockedIf(wholeOnly != "", wholeOnly).blockedIf(!p.canSplit(), "This hunk cannot be split. Space or v picks lines of it.")
	if wholeOnly == "" {
		span = span.inKeyBar("range")
	}
	if split.blocked == "" {
		split = split.inKeyBar("split")
	}
	return []command{split, span}
}

func (p *pane) canSplit() bool {
	return p.hunk() >= 0 && p.doc.merged == nil && p.layout.hunks[p.hunk()].Parts() > 1
}

// formatCommands change how the diff looks. They work from the list too.
func (p *pane) formatCommands(a *app) []command {
	const wrapped = "Long lines are wrapped. w unwraps them."
	toggle := func(flag *bool, on, off string) func() {
		return func() {
			*flag, p.shift = !*flag, 0
			if *flag {
				a.say(dim, on)
			} else {
				a.say(dim, off)
			}
		}
	}
	return []command{
		bind("{", "less, more context", func() { p.changeContext(a, -1) }).helpKeys("{ }"),
		bind("}", "", func() { p.changeContext(a, 1) }),
		bind("|", "side by side, or unified", toggle(&p.want.sideBySide, "Side by side, where there is room.", "Unified.")),
		bind("w", "wrap long lines, or not", toggle(&p.want.wrap, "Long lines wrap.", "Long lines scroll with < and >.")),
		bind("<", "scroll sideways", func() { p.shift = max(p.shift-p.want.width/3, 0) }).helpKeys("< >").blockedIf(p.want.wrap, wrapped),
		bind(">", "", func() { p.shift += p.want.width / 3 }).blockedIf(p.want.wrap, wrapped),
		bind("W", "hide or show whitespace", toggle(&p.want.ignoreSpace, "Changes of whitespace are hidden.", "Changes of whitespace are shown.")),
	}
}

func (p *pane) changeContext(a *app, direction int) {
	next := slices.Index(contextSizes, p.want.context) + direction
	p.want.context = contextSizes[min(max(next, 0), len(contextSizes)-1)]
	p.split = nil
	if p.want.context == wholeFile {
		a.say(dim, "Lines of context: the whole file")
	} else {
		a.say(dim, "Lines of context: "+strconv.Itoa(p.want.context))
	}
}
