package tui

import (
	"context"
	"slices"
)

// A timeline lists a session's checkpoints, newest first.
type timeline struct {
	menu
	actions     *actions
	sessionName string
	// format is how the review lays out diffs, and so how a checkpoint's diffs start.
	format      format
	checkpoints []Checkpoint
}

func newTimeline(a *app, actions *actions, sessionName string, f format) *timeline {
	t := &timeline{menu: menu{app: a}, actions: actions, sessionName: sessionName, format: f}
	t.load(func() (callback, error) {
		checkpoints, err := actions.session.Checkpoints(a.ctx)
		return func() {
			t.checkpoints = slices.Clone(checkpoints)
			slices.Reverse(t.checkpoints)
		}, err
	})
	return t
}

func (t *timeline) prepare(_, height int) { t.resize(len(t.checkpoints), height) }

func (t *timeline) commands() []command {
	const why = "There are no checkpoints."
	none := len(t.checkpoints) == 0
	return append(t.scroller.commands(),
		bind("enter l right", "see what it changed", t.show).inKeyBar("show").blockedIf(none, why),
		t.turnCommand().inKeyBar("its turn").blockedIf(none, why),
		bind("r", "rewind the session to it", t.rewind).inKeyBar("rewind").blockedIf(none, why),
		bind("f", "fork a session from it", func() { t.fork(t.checkpoints[t.cursor].Name) }).inKeyBar("fork").blockedIf(none, why),
		bind("F", "fork from the present", func() { t.fork("") }).inKeyBar("fork the present"),
		bind("esc h q t", "back", t.app.back).inKeyBar("back").pin())
}

func (t *timeline) turnCommand() command {
	checkpoint := ""
	if len(t.checkpoints) > 0 {
		checkpoint = t.checkpoints[t.cursor].Name
	}
	return turnCommand(t.app, t.actions.session, checkpoint, t.format)
}

func (t *timeline) show() {
	checkpoint := t.checkpoints[t.cursor].Name
	openReadOnlyReview(t.app, "in checkpoint "+checkpoint, t.format, func(ctx context.Context) (Reader, error) {
		return t.actions.session.Step(ctx, checkpoint)
	})
}

func (t *timeline) rewind() {
	checkpoint := t.checkpoints[t.cursor].Name
	t.app.confirm(phrase{warn, "Rewind to " + checkpoint + "?"}, []phrase{
		{plain, "The session goes back to this checkpoint. Its present state becomes a checkpoint too, so nothing is lost."},
		{dim, "Your real files do not change."},
	}, "rewind", func() {
		t.app.back()
		t.actions.run("Rewinding", func(ctx context.Context, _ Progress) error {
			return t.actions.session.Rewind(ctx, checkpoint)
		}, func() { t.actions.report("Rewound to " + checkpoint) })
	})
}

func (t *timeline) fork(checkpoint string) {
	t.app.openInput("Name of the new session", "", func(name string) {
		if name == "" {
			return
		}
		t.actions.run("Forking", func(ctx context.Context, _ Progress) error {
			return t.actions.session.Fork(ctx, checkpoint, name)
		}, func() {
			t.actions.report("Forked " + name + " from " + t.sessionName)
			t.app.confirm(phrase{good, "Forked " + name}, []phrase{{plain, "Review the new session now?"}},
				"review it", func() { t.app.openSession(name) })
		})
	})
}

func (t *timeline) draw(width, _ int) []string {
	theme, names := t.app.theme, 8
	for _, c := range t.checkpoints {
		names = min(max(names, widthOf(c.Name)), width/3)
	}
	return t.drawRows("Checkpoints, newest first", "This session has no checkpoints.", width, func(l *rowBuilder, i int) {
		c := t.checkpoints[i]
		l.add(theme.accent, " ○").column(style{attrs: bold}, c.Name, names).column(theme.dim, age(c.Time), 11)
		l.column(style{}, changeCount(c.Changes), 15).add(theme.dim, keepStart(c.Label, l.room))
	})
}
