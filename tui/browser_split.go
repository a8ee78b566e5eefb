package tui

import (
	tea "charm.land/bubbletea/v2"
)

// minWidthForColumns is the width under which the list goes above the diff, so that the code has all of it.
const minWidthForColumns = 110

// An area is a part of a browser's rows, without the rule above it. An area that is not shown has no width.
type area struct{ left, top, width, height int }

// A split divides a browser between the list and the diff.
type split struct{ list, diff area }

func (b *browser) divide(width, height int) split {
	whole, hidden := area{width: width, height: height}, area{height: height}
	const fewestRows = 7 // Three for each part, and the rule between them.
	switch {
	case !b.pane.focused && b.listOnly:
		return split{whole, hidden}
	case width >= minWidthForColumns:
		left := min(max(width*3/10, 40), 60)
		return split{area{width: left, height: height}, area{left: left + 1, width: width - left - 1, height: height}}
	case b.pane.focused:
		return split{hidden, whole}
	case height < fewestRows:
		return split{whole, hidden}
	}
	above := max(min(len(b.files.rows), height*2/5), 1)
	return split{area{width: width, height: above}, area{top: above + 1, width: width, height: height - above - 1}}
}

// holds reports whether a mouse event is in the area, and returns it as seen from the area's corner.
func (ar area) holds(m tea.Mouse) (tea.Mouse, bool) {
	m.X, m.Y = m.X-ar.left, m.Y-ar.top
	inColumns, inRows := m.X >= 0 && m.X < ar.width, m.Y >= 0 && m.Y < ar.height
	return m, inColumns && inRows
}

// mouse moves the focus and the cursor to a click. A click on a checkbox also picks.
func (b *browser) mouse(m tea.Mouse) {
	if at, inside := b.split.diff.holds(m); inside {
		b.mouseInDiff(at)
	} else if at, inside := b.split.list.holds(m); inside && b.files.mouse(at) {
		b.pane.focused = false
		if n, onCheckbox := b.files.current(), at.X <= 3; onCheckbox && b.pickable {
			b.picks.toggle(n)
		} else if n.kind != fileNode {
			b.files.toggleFold()
		}
	}
}

func (b *browser) mouseInDiff(m tea.Mouse) {
	switch {
	case m.Button == tea.MouseWheelDown:
		b.scrollDiffs(3)
	case m.Button == tea.MouseWheelUp:
		b.scrollDiffs(-3)
	case b.pane.mouse(m):
		b.pane.focused = true
		if onCheckbox := m.X <= 4; onCheckbox && b.pickable && !b.pane.waiting() {
			b.app.press(tea.KeyPressMsg{Code: tea.KeySpace})
		}
	case m.Button == tea.MouseLeft:
		if row, found := b.followers.rowAt(m.Y); found {
			b.files.moveTo(row)
		}
	}
}
