package main

import (
	"context"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/board"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/report"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/session"
	"github.com/wouldbe-cli/wouldbe/tui"
)

func newDashboard(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "dashboard",
		Short:   "Watch every workspace's sessions, and start, attach, review, answer or stop them",
		Example: "  wouldbe dashboard",
		Args:    noArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.dashboard(cmd.Context()) },
	}
}

func (a *app) dashboard(ctx context.Context) error {
	if !isTerminal(a.stdin) || !isTerminal(a.stdout) {
		return hint.New("dashboard needs a terminal as its input and output", "use `wouldbe list --all` instead")
	}
	d := &dashboard{app: a}
	w, err := d.open(ctx, a.workspaceDir)
	if err != nil {
		return err
	}
	notifier := w.Notifier()
	terminal := a.terminalToRing(notifier)
	d.home, d.board = w.Dir(), board.New(w, board.Listeners{
		Counted: func(infos []session.Info) { sendNews(notifier, infos...) },
		NeedsUser: func(info session.Info) {
			if terminal != nil {
				ring(terminal, report.Headline(info))
			}
		},
	})
	watching, stop := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() { d.board.Run(watching) })
	err = tui.RunDashboard(ctx, d, tui.Options{
		Terminal: tui.Terminal{In: a.stdin, Out: a.stdout, Err: os.Stderr}, NoColor: !bool(a.palette(a.stdout)),
	})
	stop()
	watcher.Wait()
	for _, message := range d.messages {
		a.say("%s", message)
	}
	return err
}

// A dashboard is the tui.Board of every workspace.
type dashboard struct {
	app   *app
	board *board.Board
	// home is the workspace that the dashboard was started in. It is listed even without sessions.
	home string

	mu sync.Mutex
	// messages would draw over the screen, so they wait until it has closed.
	messages []string
}

func (d *dashboard) open(ctx context.Context, dir string) (*session.Workspace, error) {
	return session.Open(ctx, session.Options{Dir: dir, Notify: d.postpone})
}

func (d *dashboard) postpone(message string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.messages = append(d.messages, message)
}

func (d *dashboard) Rows() ([]tui.BoardRow, error) {
	heading := func(dir string) tui.BoardRow { return tui.BoardRow{SessionRef: tui.SessionRef{Workspace: dir}} }
	sessions, err := d.board.Sessions()
	atHome, elsewhere := []tui.BoardRow{heading(d.home)}, []tui.BoardRow{}
	for i, s := range sessions {
		if s.Workspace == d.home {
			atHome = append(atHome, boardRow(s))
			continue
		}
		if i == 0 || sessions[i-1].Workspace != s.Workspace {
			elsewhere = append(elsewhere, heading(s.Workspace))
		}
		elsewhere = append(elsewhere, boardRow(s))
	}
	return append(atHome, elsewhere...), err
}

var (
	urgencyOfAttention = map[session.Attention]tui.Urgency{
		session.AttentionDone: tui.UrgencyReady, session.AttentionWaiting: tui.UrgencyWaiting,
		session.AttentionFailed: tui.UrgencyFailed, session.AttentionConflict: tui.UrgencyFailed,
	}
	urgencyOfNote = [...]tui.Urgency{
		report.NoteWaiting: tui.UrgencyWaiting, report.NoteFailure: tui.UrgencyFailed,
		report.NoteCare: tui.UrgencyWaiting, report.NoteInfo: tui.UrgencyNone,
	}
)

func boardRow(s board.Session) tui.BoardRow {
	row := tui.BoardRow{
		SessionRef: tui.SessionRef{Workspace: s.Workspace, Name: s.Name}, Command: text.Command(s.Command),
		Attention: string(s.Attention), Urgency: urgencyOfAttention[s.Attention], Running: s.Running, Detached: s.Run.Detached,
		Since: s.Created, Changes: -1, Questions: questionsForScreen(s.Run.Questions),
	}
	for _, moment := range []time.Time{s.Run.Began, s.Run.WaitingSince, s.Run.Ended} {
		if moment.After(row.Since) {
			row.Since = moment
		}
	}
	if s.Counted {
		row.Changes, row.Lines = s.Changes, report.Lines(s.Lines)
	}
	if s.Err != nil {
		row.Notes = []tui.BoardNote{{Text: s.Err.Error(), Urgency: tui.UrgencyFailed}}
	}
	for _, note := range report.Notes(s.Info) {
		row.Notes = append(row.Notes, tui.BoardNote{Text: note.Text, Urgency: urgencyOfNote[note.Kind]})
	}
	return row
}
