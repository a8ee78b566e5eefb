package tui

import (
	"slices"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/text"
)

const activityPollInterval = time.Second

// An activityList shows the hosts, programs and files that a session's commands used.
type activityList struct {
	menu
	inbox *inbox
	items []activityItem
}

type activityItem struct {
	phrase
	host *Host
}

func newActivityList(a *app, inbox *inbox) *activityList {
	l := &activityList{menu: menu{app: a, scroller: scroller{cursor: 1}}, inbox: inbox}
	l.refresh()
	return l
}

func (l *activityList) refresh() {
	l.load(func() (callback, error) {
		activity, err := l.inbox.network.Activity(l.app.ctx)
		items := activityItems(activity)
		return func() {
			if host := l.host(); host != "" {
				l.cursor = max(slices.IndexFunc(items, func(i activityItem) bool { return i.host != nil && i.host.Name == host }), 0)
			}
			l.items = items
			if l.inbox.running() && slices.Contains(l.app.screens, screen(l)) {
				l.app.after(activityPollInterval, l.refresh)
			}
		}, err
	})
}

func activityItems(a Activity) (items []activityItem) {
	add := func(t tone, text string) { items = append(items, activityItem{phrase: phrase{t, text}}) }
	group := func(title string, count int, empty string) {
		add(strong, title+" ("+text.Number(count)+")")
		if count == 0 {
			add(dim, "  "+empty)
		}
	}
	group("Hosts", len(a.Hosts), "None. Hosts are recorded under --net allow and --net ask.")
	for _, host := range a.Hosts {
		items = append(items, activityItem{host: &host})
	}
	for i, lines := range [][]string{a.Stopped, a.Calls} {
		if len(lines) > 0 {
			add(plain, "")
			group([]string{"Stopped by a rule", "Tools called"}[i], len(lines), "")
		}
		for _, line := range lines {
			add(plain, "  "+keepStart(line, 70))
		}
	}
	for i, names := range [][]string{a.Programs, a.Files} {
		add(plain, "")
		group([]string{"Programs run", "Files read"}[i], len(names), "None. They are recorded under --trace.")
		for _, name := range names {
			add(plain, "  "+name)
		}
	}
	return items
}

func (l *activityList) host() string {
	if l.cursor >= len(l.items) || l.items[l.cursor].host == nil {
		return ""
	}
	return l.items[l.cursor].host.Name
}

func (l *activityList) prepare(_, height int) {
	if l.loaded {
		l.resize(len(l.items), height)
	}
	l.height = height
}

func (l *activityList) commands() []command {
	const why = "Move to a host first."
	host := l.host()
	return append(l.scroller.commands(),
		bind("a", "allow this host", func() { l.inbox.setHost(host, true) }).inKeyBar("allow host").blockedIf(host == "", why),
		bind("d", "deny this host", func() { l.inbox.setHost(host, false) }).inKeyBar("deny host").blockedIf(host == "", why),
		bind("esc h q @", "back", l.app.back).inKeyBar("back").pin())
}

func (l *activityList) draw(width, _ int) []string {
	t := l.app.theme
	return l.drawRows("Activity", "Nothing was recorded.", width, func(row *rowBuilder, i int) {
		item := l.items[i]
		if item.host == nil {
			row.add(t.tone(item.tone), " "+keepEnd(item.text, row.room-1))
			return
		}
		count := func(n int, what string) string {
			if n == 0 {
				return ""
			}
			return text.Number(n) + " " + what
		}
		names := min(width-34, 50)
		row.column(style{}, "  "+keepEnd(item.host.Name, names-2), names)
		row.column(t.good, count(item.host.Reached, "reached"), 14).add(t.danger, count(item.host.Refused, "refused"))
	})
}
