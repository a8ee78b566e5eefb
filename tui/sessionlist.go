package tui

import (
	"slices"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// A sessionList lists the workspace's sessions.
type sessionList struct {
	menu
	sessions []SessionInfo
}

func newSessionList(a *app) *sessionList {
	p := &sessionList{menu: menu{app: a}}
	p.load(func() (callback, error) {
		sessions, err := a.opts.Workspace.Sessions(a.ctx)
		return func() {
			p.sessions = sessions
			p.cursor = max(slices.IndexFunc(sessions, p.isOpen), 0)
		}, err
	})
	return p
}

func (p *sessionList) isOpen(s SessionInfo) bool {
	return p.app.review != nil && p.app.review.name == s.Name
}

func (p *sessionList) prepare(_, height int) { p.resize(len(p.sessions), height) }

func (p *sessionList) commands() []command {
	leave := bind("esc h q", "back", p.app.back).inKeyBar("back")
	if len(p.app.screens) == 1 {
		leave = bind("q esc", "quit", p.app.quit).inKeyBar("quit")
	}
	return append(p.scroller.commands(),
		bind("enter l right", "review this session", p.choose).inKeyBar("review").blockedIf(len(p.sessions) == 0, "There are no sessions."),
		leave.pin())
}

func (p *sessionList) choose() {
	if s := p.sessions[p.cursor]; p.isOpen(s) && !p.app.review.actions.ended {
		p.app.back()
	} else {
		p.app.openSession(s.Name)
	}
}

func (p *sessionList) draw(width, _ int) []string {
	t, names := p.app.theme, 8
	for _, s := range p.sessions {
		names = min(max(names, widthOf(s.Name)), width/3)
	}
	return p.drawRows("Sessions", "This workspace has no sessions.", width, func(l *rowBuilder, i int) {
		s, state := p.sessions[i], ""
		if s.Running {
			state = "● running"
		}
		l.column(style{attrs: bold}, s.Name, names).column(t.good, state, 9).column(t.dim, age(s.Created), 11)
		l.column(style{}, changeCount(s.Changes), 15).add(t.dim, keepStart(s.Command, l.room))
	})
}

func changeCount(n int) string {
	if n < 0 {
		return ""
	}
	return text.Count(n, "change")
}

func age(t time.Time) string {
	switch d := time.Since(t); {
	case t.IsZero():
		return ""
	case d < time.Minute:
		return "just now"
	case d < time.Hour:
		return text.Number(int(d.Minutes())) + " min ago"
	case d < 48*time.Hour:
		return text.Number(int(d.Hours())) + " h ago"
	default:
		return text.Count(int(d.Hours()/24), "day") + " ago"
	}
}
