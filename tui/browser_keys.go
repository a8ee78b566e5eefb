package tui

import (
	"slices"
)

const moveToFile = "Move to a file first."

// browseCommands move, search and change the view. onEscape runs when Esc is pressed in the list
// and there is no search or filter to clear.
func (b *browser) browseCommands(onEscape func()) []command {
	var move []command
	if b.pane.focused {
		move = b.diffCommands()
	} else {
		move = b.listCommands(onEscape)
	}
	return slices.Concat(move, b.search.commands(), []command{
		bind("F", "filter the list by path", func() {
			b.pane.focused = false
			b.app.openInput("Filter", b.lister.filter, b.lister.setFilter).edited = b.lister.setFilter
		}),
		bind(".", "next, previous file", func() { b.nextFile(1) }).helpKeys(". ,"),
		bind(",", "", func() { b.nextFile(-1) }),
		bind("J", "scroll the diffs", func() { b.scrollDiffs(3) }).helpKeys("J K"),
		bind("K", "", func() { b.scrollDiffs(-3) }),
		bind("o", "only the list, or the diff too", func() { b.listOnly, b.pane.focused = !b.listOnly || b.pane.focused, false }),
	}, b.pane.formatCommands(b.app), []command{
		bind("m", "mark as viewed, or not", func() {
			b.picks.toggleViewed(b.files.changeIndex())
			b.pane.viewedSetByHand = true
		}).blockedIf(b.files.currentChange() == nil, moveToFile),
	})
}

// listCommands apply while the list has the focus.
func (b *browser) listCommands(onEscape func()) []command {
	f, n := &b.files, b.files.current()
	escape := bind("esc", "", func() {
		switch {
		case b.search.query != "":
			b.search.query = ""
		case b.lister.filter != "":
			b.lister.setFilter("")
		default:
			onEscape()
		}
	})
	if b.lister.filter != "" {
		escape = escape.inKeyBar("clear filter")
	}
	if n == nil {
		return []command{escape}
	}
	enter := bind("enter l right tab ] v", "go into the diff", func() { b.pane.focused = true }).inKeyBar("hunks")
	if n.kind != fileNode {
		enter = bind("enter", "open or fold", f.toggleFold).inKeyBar("fold")
		if f.isFolded(n) {
			enter = enter.inKeyBar("open")
		}
	}
	return append([]command{
		escape, enter,
		helpOnly("] [", "in a diff: next, previous hunk"),
		helpOnly("s v", "in a diff: split, select lines"),
		bind("l right", "", func() { f.setFold(false) }),
		bind("tab ] v", "", func() { b.pane.focused = f.nextFile(1) }),
		bind("h left", "fold, or go to the parent", f.foldOrGoUp),
		bind("f", "fold or open the directory", f.toggleFold),
	}, f.commands()...)
}

// diffCommands apply while the diff has the focus.
func (b *browser) diffCommands() []command {
	p := &b.pane
	// At either end of a file, the hunk keys go on to the neighbouring file.
	nextHunk := func(direction int) func() {
		return func() {
			if !p.nextHunk(direction) {
				b.nextFile(direction)
			}
		}
	}
	backToList := func() { p.focused, p.anchor = false, -1 }
	all := []command{
		bind("esc", "back to the list", func() {
			switch {
			case p.anchor >= 0:
				p.anchor = -1
			case b.search.query != "":
				b.search.query = ""
			default:
				backToList()
			}
		}).inKeyBar("list"),
		bind("h left tab shift+tab", "", backToList),
		bind("]", "next, previous hunk", nextHunk(1)).helpKeys("] [").inKeyBar("hunks"),
		bind("[", "", nextHunk(-1)),
		bind("j down ctrl+n", "", func() { b.moveInDiffs(1) }),
		bind("k up ctrl+p", "", func() { b.moveInDiffs(-1) }),
		bind("ctrl+f pgdown", "next page, on into later files", b.nextPage).helpKeys("^f"),
	}
	if b.pickable {
		all = append(all, p.splitCommands()...)
	}
	return append(all, p.commands()...)
}

func (b *browser) nextFile(direction int) {
	if !b.files.nextFile(direction) {
		b.app.say(dim, "There are no more files that way.")
	}
}

// pickCommands pick what is under the cursor, in whichever pane has the focus.
func (b *browser) pickCommands() []command {
	const nothing = "There is nothing to pick."
	if b.pane.focused {
		return b.pickLineCommands()
	}
	n := b.files.current()
	return []command{
		bind("space", "pick this file or directory", func() { b.picks.toggle(n) }).inKeyBar("pick").blockedIf(n == nil, nothing),
		bind("a", "pick all that is listed", b.picks.toggleAll).inKeyBar("all").blockedIf(n == nil, nothing),
	}
}

func (b *browser) pickLineCommands() []command {
	const (
		replaced = "The file has just changed. Look again."
		hidden   = "Lines cannot be picked while whitespace is hidden. W shows it."
	)
	p, file := &b.pane, b.files.current()
	if p.layout == nil {
		return nil
	}
	from, to, what := p.target()
	wholeOnly := p.doc.wholeOnly()
	space := bind("space", "pick this hunk, line or range", func() {
		b.picks.toggleLines(b.files.changeIndex(), p.layout, from, to)
		p.anchor = -1
	}).inKeyBar("pick "+what).blockedIf(p.layout.ignoreSpace, hidden).blockedIf(!p.layout.hasChanges(from, to), "These lines did not change.")
	if what == "file" || wholeOnly != "" {
		space = bind("space", "pick this file", func() {
			b.picks.toggle(file)
			b.app.say(dim, wholeOnly)
		}).inKeyBar("pick file")
	}
	return []command{
		space.blockedIf(p.outdated(), replaced),
		bind("a", "pick all of this file", func() { b.picks.toggle(file) }).blockedIf(p.outdated(), replaced),
	}
}
