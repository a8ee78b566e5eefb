package tui

import (
	"context"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// A Push is one that a session holds, put into words.
type Push struct {
	ID, Headline string
	// Flags are reasons for care, and Commits has a line for each commit.
	Flags, Commits []string
}

// A PushSender is a Session whose listings may have Pushes. A Session need not be one.
type PushSender interface {
	// SendPush has the terminal, since git may ask for a password. It returns a sentence on what it did.
	SendPush(ctx context.Context, t Terminal, id string) (done string, outcome Outcome, err error)
	DropPush(ctx context.Context, id string) (Outcome, error)
}

// maxPushRows is how many rows of the review are for pushes. The last of them counts any further ones.
const maxPushRows = 3

// drawPushRows returns the rows that stand below a review's panes.
func drawPushRows(t *theme, pushes []Push, width int) (rows []string) {
	for i, p := range pushes[:min(len(pushes), maxPushRows)] {
		l := newRowBuilder(width, style{}).add(t.warn.with(bold), " ⇡ held (O) ")
		if rest := len(pushes) - i; i == maxPushRows-1 && rest > 1 {
			rows = append(rows, l.add(style{}, text.Number(rest)+" more pushes").String())
			break
		}
		l.add(style{}, keepStart(p.Headline, width/2)+"  ")
		if len(p.Flags) > 0 {
			l.add(t.danger, keepStart(strings.Join(p.Flags, "; "), l.room-1)+" ")
		}
		rows = append(rows, l.add(t.dim, keepStart(strings.Join(p.Commits, ", "), max(l.room, 1))).String())
	}
	return rows
}

// An outboxList is the screen with the pushes that a listing had, and their commits.
type outboxList struct {
	menu
	actions *actions
	sender  PushSender
	// onEnded is called when the last push has taken the session with it.
	onEnded func()
	lines   []outboxLine
}

type outboxLine struct {
	phrase
	push Push
}

// outboxCommand opens the outbox. The keys there act on the pushes as they are shown now, whatever comes later.
func outboxCommand(a *app, actions *actions, pushes []Push, onEnded func()) command {
	sender, canSend := actions.session.(PushSender)
	c := bind("O", "held pushes: send, drop", func() {
		o := &outboxList{menu: menu{app: a, loaded: true}, actions: actions, sender: sender, onEnded: onEnded}
		for _, p := range pushes {
			o.lines = append(o.lines, outboxLine{phrase{strong, p.Headline}, p})
			for _, flag := range p.Flags {
				o.lines = append(o.lines, outboxLine{phrase{danger, "  " + flag}, p})
			}
			for _, commit := range p.Commits {
				o.lines = append(o.lines, outboxLine{phrase{plain, "  " + commit}, p})
			}
		}
		a.push(o)
	}).blockedIf(!canSend || len(pushes) == 0, "The session holds no push.")
	if len(pushes) > 0 {
		c = c.inKeyBar("outbox")
	}
	return c
}

func (o *outboxList) prepare(_, height int) { o.resize(len(o.lines), height) }

func (o *outboxList) draw(width, _ int) []string {
	return o.drawRows("Held pushes", "", width, func(l *rowBuilder, i int) {
		l.add(o.app.theme.tone(o.lines[i].tone), " "+keepStart(o.lines[i].text, l.room-1))
	})
}

func (o *outboxList) commands() []command {
	return slices.Concat(o.scroller.commands(), []command{
		bind("s", "send this push now", o.send).inKeyBar("send"),
		bind("d", "drop it, and keep its commits", o.drop).inKeyBar("drop"),
		bind("esc h q O", "back", o.app.back).inKeyBar("back").pin(),
	})
}

func (o *outboxList) send() {
	a, p := o.app, o.lines[o.cursor].push
	body := []phrase{{strong, p.Headline}}
	for _, flag := range p.Flags {
		body = append(body, phrase{danger, flag})
	}
	body = append(body, phrase{}, phrase{plain, "Commits that have landed are sent as they landed, and others as the session has them."},
		phrase{warn, "A push cannot be undone."})
	a.confirm(phrase{warn, "Send it now?"}, body, "send", func() {
		var done string
		var outcome Outcome
		a.back()
		o.actions.pause()
		a.runInTerminal(func(t Terminal) (err error) {
			done, outcome, err = o.sender.SendPush(a.ctx, t, p.ID)
			return err
		}, func(err error) {
			if err != nil {
				a.fail(err)
			} else {
				o.finish(done, outcome)
			}
			if !outcome.Ended {
				o.actions.reload()
			}
		})
	})
}

func (o *outboxList) drop() {
	p := o.lines[o.cursor].push
	o.app.confirm(phrase{danger, "Drop it?"}, []phrase{{strong, p.Headline}, {plain, "Nothing is sent. Its commits stay."}}, "drop", func() {
		var outcome Outcome
		o.app.back()
		o.actions.run("Dropping", func(ctx context.Context, _ Progress) (err error) {
			outcome, err = o.sender.DropPush(ctx, p.ID)
			return err
		}, func() { o.finish("Dropped the push", outcome) })
	})
}

func (o *outboxList) finish(done string, outcome Outcome) {
	if o.actions.report(done); outcome.Ended {
		o.actions.ended, o.app.message = true, phrase{}
		o.onEnded()
	}
}
