package tui

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/wouldbe-cli/wouldbe/diff"
)

// addConflicts adds each region of a conflict: its resolution if it has one, or else its three versions.
func (l *layout) addConflicts(resolutions []resolution) {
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
		if i < len(resolutions) && resolutions[i].name != "" {
			label(good, "✓ "+resolutions[i].name)
			lines(good, linesOf(resolutions[i].text), 0)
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
