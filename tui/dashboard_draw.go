package tui

import (
	"slices"
	"strconv"
	"strings"
)

// detailRows returns how many rows of a body are for the session under the cursor, with the rule above them.
func detailRows(height int) int { return min(height/2, 8) }

func (d *dashboard) prepare(_, height int) { d.resize(len(d.rows), height-detailRows(height)) }

func (d *dashboard) draw(width, height int) []string {
	t, names, lines := d.app.theme, 8, 5
	for _, row := range d.rows {
		names, lines = min(max(names, widthOf(row.Name)), width/4), max(lines, widthOf(row.Lines))
	}
	list := d.drawRows("", "There are no sessions.", width, func(l *rowBuilder, i int) {
		row := d.rows[i]
		if row.Name == "" {
			l.add(t.accent.with(bold), keepEnd(row.Workspace, l.room-1))
			return
		}
		mark := "  "
		if row.Running {
			mark = " ●"
		}
		urgency := t.tone(row.Urgency.tone())
		l.add(urgency, mark).column(style{attrs: bold}, row.Name, names).column(urgency, row.Attention, 8)
		if isWide := width >= 100; isWide {
			l.column(t.dim, age(row.Since), 11)
		}
		l.column(style{}, row.Lines, lines)
		if len(row.Notes) > 0 {
			l.add(t.tone(row.Notes[0].Urgency.tone()), keepStart(row.Notes[0].Text, l.room))
		} else {
			l.add(t.dim, keepStart(row.Command, l.room))
		}
	})
	list[0] = t.ruled(width, t.accent.with(bold), "Sessions", d.tally())
	s := d.selected()
	rule := t.ruled(width, style{attrs: bold}, s.Name, "")
	if s.Name != "" {
		rule = t.ruled(width, style{attrs: bold}, s.Name, changeCount(s.Changes))
	}
	return slices.Concat(list, []string{rule}, t.paragraphs(detailsOf(s), width, detailRows(height)-1))
}

// tally counts the sessions by their attention, as in "1 done, 2 working".
func (d *dashboard) tally() string {
	var words, parts []string
	counts := map[string]int{}
	for _, row := range d.rows {
		if counts[row.Attention]++; row.Name != "" {
			words = append(words, row.Attention)
		}
	}
	slices.Sort(words)
	for _, word := range slices.Compact(words) {
		parts = append(parts, strconv.Itoa(counts[word])+" "+word)
	}
	return strings.Join(parts, ", ")
}

func detailsOf(row BoardRow) (details []phrase) {
	if row.Name == "" {
		return []phrase{{dim, "Press n to start an agent, or any command, in this workspace."}}
	}
	for _, note := range row.Notes {
		details = append(details, phrase{note.Urgency.tone(), note.Text})
	}
	return append(details, phrase{plain, row.Command})
}
