package tui

import (
	"context"
	"slices"
	"strings"
	"time"
)

const boardPollInterval = 100 * time.Millisecond

// A dashboard is the screen with every workspace's sessions. Its rows keep their order, and its cursor stays on its
// session, so that a change cannot bring another session under a key that is being pressed.
type dashboard struct {
	menu
	board Board
	rows  []BoardRow
	// failedCommand could not be started. It is offered again to be corrected, until something succeeds.
	failedCommand string
}

func newDashboard(a *app, board Board) *dashboard {
	d := &dashboard{menu: menu{app: a, loaded: true}, board: board}
	d.poll()
	d.cursor = max(slices.IndexFunc(d.rows, func(row BoardRow) bool { return row.Name != "" }), 0)
	return d
}

func (d *dashboard) poll() {
	d.show(d.selected().SessionRef)
	d.app.after(boardPollInterval, d.poll)
}

// show reads the rows again, and puts the cursor on a session or, if that has gone, on its workspace.
func (d *dashboard) show(at SessionRef) {
	var err error
	if d.rows, err = d.board.Rows(); err != nil {
		d.app.say(danger, err.Error())
	}
	d.cursor = 0
	for i, row := range d.rows {
		if row.SessionRef == at || row.SessionRef == (SessionRef{Workspace: at.Workspace}) {
			d.cursor = i
		}
	}
}

func (d *dashboard) selected() BoardRow {
	if d.cursor >= len(d.rows) {
		return BoardRow{}
	}
	return d.rows[d.cursor]
}

func (d *dashboard) commands() []command {
	const noSession = "Move to a session first."
	s := d.selected()
	none := s.Name == ""
	attach := func() { d.handOver(d.board.Attach) }
	review := func() { d.handOver(d.board.Review) }
	open := review
	if s.Detached {
		open = attach
	}
	stopOrResume := bind("c", "resume it in the background", d.resume).inKeyBar("resume")
	if s.Running {
		stopOrResume = bind("s", "stop its command", d.stop).inKeyBar("stop")
	}
	questions := &inbox{app: d.app, asker: boardQuestioner{d.board, s}, waiting: s.Questions}
	return slices.Concat(questions.commands(), d.scroller.commands(), []command{
		bind("n", "start a command in this workspace", d.start).inKeyBar("new").blockedIf(s.Workspace == "", "There is no workspace."),
		bind("enter l right", "attach to it, or else review it", open).blockedIf(none, noSession),
		bind("a", "attach to its terminal", attach).inKeyBar("attach").blockedIf(none, noSession).
			blockedIf(!s.Detached, "It is not running in the background."),
		bind("r", "review its changes", review).inKeyBar("review").blockedIf(none, noSession),
		stopOrResume.blockedIf(none, noSession),
		bind("tab", "the next session that needs you", d.nextInNeed).inKeyBar("next"),
		bind("q esc", "quit; the sessions go on", d.app.quit).inKeyBar("quit").pin(),
	})
}

func (d *dashboard) nextInNeed() {
	for step := 1; step <= len(d.rows); step++ {
		if i := (d.cursor + step) % len(d.rows); d.rows[i].Urgency != UrgencyNone {
			d.cursor = i
			return
		}
	}
}

// handOver gives the terminal to an action on the session under the cursor.
func (d *dashboard) handOver(action func(context.Context, SessionRef) error) {
	s := d.selected().SessionRef
	d.app.runInTerminal(func(Terminal) error { return action(d.app.ctx, s) }, func(err error) {
		if d.show(s); err != nil {
			d.app.fail(err)
		}
	})
}

// act runs work as the job. Afterwards it shows the session that work has returned, and says what was done to it.
func (d *dashboard) act(doing, done string, work func(context.Context) (SessionRef, error)) {
	var s SessionRef
	d.app.start(doing, func(ctx context.Context, _ Progress) (err error) {
		s, err = work(ctx)
		return err
	}, func(err error) {
		if err != nil {
			d.app.fail(err)
			return
		}
		d.failedCommand = ""
		d.show(s)
		d.app.say(good, done+" "+s.Name)
	})
}

func (d *dashboard) start() {
	workspace := d.selected().Workspace
	d.app.openInput("Run in "+keepEnd(workspace, 20), d.failedCommand, func(line string) {
		if strings.TrimSpace(line) == "" {
			return
		}
		d.failedCommand = line
		d.act("Starting", "Started", func(ctx context.Context) (SessionRef, error) {
			name, err := d.board.Start(ctx, workspace, line)
			return SessionRef{workspace, name}, err
		})
	})
}

func (d *dashboard) resume() {
	s := d.selected()
	d.app.confirm(phrase{strong, "Resume " + s.Name + "?"}, []phrase{{plain, s.Command}}, "resume", func() {
		d.act("Resuming", "Resumed", func(ctx context.Context) (SessionRef, error) { return s.SessionRef, d.board.Resume(ctx, s.SessionRef) })
	})
}

func (d *dashboard) stop() {
	s := d.selected().SessionRef
	d.app.confirm(phrase{warn, "Stop " + s.Name + "?"}, []phrase{{plain, "Its programs are ended. Its changes stay."}}, "stop", func() {
		d.act("Stopping", "Stopped", func(ctx context.Context) (SessionRef, error) { return s, d.board.Stop(ctx, s) })
	})
}

// A boardQuestioner is the Questioner of one row.
type boardQuestioner struct {
	board Board
	row   BoardRow
}

func (b boardQuestioner) Questions(context.Context) ([]Question, error) { return b.row.Questions, nil }

func (b boardQuestioner) AnswerQuestion(ctx context.Context, id string, allow, forSession bool) error {
	return b.board.AnswerQuestion(ctx, b.row.SessionRef, id, allow, forSession)
}
