package tui

import (
	"context"
	"slices"
	"time"
)

const (
	askInterval      = 250 * time.Millisecond
	activityInterval = time.Second
)

// watchAsking polls for requests that wait for an answer, for as long as the session runs.
func (r *review) watchAsking() {
	if r.watching = r.list.Running && !r.closed; !r.watching {
		r.asking = nil
		return
	}
	answers := r.answers
	r.app.spawn(func() step {
		asking, err := r.session.Asking(r.app.ctx)
		return func() {
			if err != nil {
				r.app.say(danger, err.Error())
			}
			if answers == r.answers {
				r.asking = asking
			}
			r.app.after(askInterval, r.watchAsking)
		}
	})
}

// askCommands answer the oldest request. It is no dialog, and these are not y and n, so that a key
// meant for something else cannot answer a question that has just appeared.
func (r *review) askCommands() []command {
	if len(r.asking) == 0 {
		return nil
	}
	host := r.asking[0]
	return []command{
		bind("A", "allow the host that is asked for", func() { r.answer(host, true) }).hint("allow"),
		bind("D", "deny it", func() { r.answer(host, false) }).hint("deny"),
	}
}

func (r *review) answer(host string, allow bool) {
	r.app.start("Answering", func(ctx context.Context, _ Progress) error {
		return r.session.Answer(ctx, host, allow)
	}, func(err error) {
		if err != nil {
			r.app.fail(err)
			return
		}
		r.answers++
		r.asking = slices.DeleteFunc(slices.Clone(r.asking), func(h string) bool { return h == host })
		if r.app.say(good, "Denied "+host); allow {
			r.app.say(good, "Allowed "+host)
		}
	})
}

// An activityList shows the hosts, programs and files that a session's commands used.
type activityList struct {
	menu
	review *review
	items  []activityItem
}

type activityItem struct {
	phrase
	host *Host
}

func newActivityList(r *review) *activityList {
	l := &activityList{menu: menu{app: r.app, scroller: scroller{cursor: 1}}, review: r}
	l.refresh()
	return l
}

func (l *activityList) refresh() {
	l.load(func() (step, error) {
		activity, err := l.review.session.Activity(l.app.ctx)
		items := activityItems(activity)
		return func() {
			if host := l.host(); host != "" {
				l.cursor = max(slices.IndexFunc(items, func(i activityItem) bool { return i.host != nil && i.host.Name == host }), 0)
			}
			if l.items = items; l.review.list.Running && slices.Contains(l.app.screens, screen(l)) {
				l.app.after(activityInterval, l.refresh)
			}
		}, err
	})
}

func activityItems(a Activity) (items []activityItem) {
	add := func(t tone, text string) { items = append(items, activityItem{phrase: phrase{t, text}}) }
	group := func(title string, count int, empty string) {
		if add(strong, title+" ("+digits(count)+")"); count == 0 {
			add(dim, "  "+empty)
		}
	}
	group("Hosts", len(a.Hosts), "None. Hosts are recorded under --net allow and --net ask.")
	for _, host := range a.Hosts {
		items = append(items, activityItem{host: &host})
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

func (l *activityList) settle(_, height int) {
	if l.loaded {
		l.resize(len(l.items), height)
	}
	l.height = height
}

func (l *activityList) commands() []command {
	const why = "Move to a host first."
	host := l.host()
	return append(l.scroller.commands(),
		bind("a", "allow this host", func() { l.review.answer(host, true) }).hint("allow host").unless(host == "", why),
		bind("d", "deny this host", func() { l.review.answer(host, false) }).hint("deny host").unless(host == "", why),
		bind("esc h q @", "back", l.app.back).hint("back").pin())
}

func (l *activityList) draw(width, _ int) []string {
	t := l.app.theme
	return l.drawRows("Activity", "Nothing was recorded.", width, func(row *line, i int) {
		item := l.items[i]
		if item.host == nil {
			row.add(t.tone(item.tone), " "+tail(item.text, row.room-1))
			return
		}
		count := func(n int, what string) string {
			if n == 0 {
				return ""
			}
			return digits(n) + " " + what
		}
		names := min(width-34, 50)
		row.column(style{}, "  "+tail(item.host.Name, names-2), names)
		row.column(t.good, count(item.host.Reached, "reached"), 14).add(t.danger, count(item.host.Refused, "refused"))
	})
}
