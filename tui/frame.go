package tui

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/wouldbe-cli/wouldbe/internal/text"
)

const minWidth, minHeight = 40, 10

func (a *app) View() tea.View {
	v := tea.View{AltScreen: true, MouseMode: tea.MouseModeCellMotion}
	if a.width < minWidth || a.height < minHeight {
		if a.width > 0 {
			v.Content = newRowBuilder(a.width, style{}).add(style{}, "The window is too small.").String()
		}
		return v
	}
	rows := append([]string{a.titleBar()}, a.top().draw(a.width, a.bodyHeight())...)
	rows = append(rows, a.statusRow(), "")
	if a.dialog != nil {
		v.Cursor = a.dialog.draw(rows)
	} else {
		rows[len(rows)-1] = a.theme.keyBar(a.commands(), a.width)
	}
	v.Content = strings.Join(rows, "\n")
	return v
}

func (a *app) titleBar() string {
	t, r := a.theme, a.review
	l := newRowBuilder(a.width, t.bar).add(t.accent.with(bold), " wouldbe ")
	if r == nil {
		return l.String()
	}
	l.add(style{attrs: bold}, " "+keepStart(r.name, a.width/4)+" ")
	if r.lister.list.Running {
		l.add(t.good, " ● running ")
	}
	counts := []phrase{{dim, r.countLabel()}}
	if r.picks.total > 0 {
		counts[0].tone = good
	}
	if lines := r.tally.total().phrases(); widthOfAll(counts)+widthOfAll(lines) < l.room {
		counts = append(counts, lines...)
	}
	if room := l.room - widthOfAll(counts) - 4; room > 8 {
		l.add(t.dim, " "+keepStart(r.lister.list.Command, room))
	}
	t.addAtRight(l, counts)
	return l.String()
}

// statusRow shows the most pressing of a job, a question and a message.
func (a *app) statusRow() string {
	t, l := a.theme, newRowBuilder(a.width, style{})
	switch {
	case a.job != nil && a.job.label != "":
		l.add(t.accent.with(bold), " "+a.job.label+"… ")
		if detail := a.job.detail.Load(); detail != nil {
			l.add(t.dim, *detail+" (^c stops)")
		}
		if done, total := int(a.job.done.Load()), int(a.job.total.Load()); total > 0 {
			const bar = 24
			n := bar * min(max(done, 0), total) / total
			l.add(t.accent, strings.Repeat("█", n)).add(t.rule, strings.Repeat("░", bar-n))
			l.add(t.dim, " "+text.Number(done)+" of "+text.Number(total))
		}
	case a.review != nil && len(a.review.inbox.waiting) > 0 && a.message.tone != warn:
		l.base = t.warn.with(reverse)
		a.review.inbox.drawQuestion(l)
	case a.message.text != "":
		l.add(t.rule, "─").add(t.tone(a.message.tone), " "+keepStart(a.message.text, a.width-3)+" ").fill(t.rule, "─", 0)
	default:
		l.fill(t.rule, "─", 0)
	}
	return l.String()
}
