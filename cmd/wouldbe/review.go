package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/session"
	"github.com/wouldbe-cli/wouldbe/tui"
)

func newReview(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "review",
		Short:   "Read the changes on a full screen, and pick what to commit",
		Example: "  wouldbe review\n  wouldbe review -s fix >feedback.txt    keep your notes, to hand back to the agent",
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			w, err := a.workspace(cmd.Context())
			if err != nil {
				return err
			}
			return a.review(cmd.Context(), w, a.requestedName())
		},
	}
}

// review opens the review screen on the named session. With no name, it opens the only session, or the
// list of sessions if there are several.
func (a *app) review(ctx context.Context, w *session.Workspace, name string) error {
	if names, err := w.Names(); err != nil {
		return err
	} else if name != "" || len(names) < 2 {
		s, err := w.Session(name)
		if err != nil {
			return err
		}
		name = s.Name()
	}
	screen := a.stdout
	if !isTerminal(screen) {
		screen = a.stderr
	}
	if !isTerminal(screen) || a.keyboard() == nil {
		return hint.New("review needs a terminal", "use `wouldbe status`, `wouldbe diff` and `wouldbe commit` instead")
	}
	// The messages and progress bar of w would draw over the screen, so the workspace is opened again with
	// callbacks that postpone the messages and pass the progress to the screen.
	source := &reviewWorkspace{}
	var err error
	if source.w, err = session.Open(ctx, session.Options{Dir: w.Dir(), Notify: source.postponeMessage, Progress: source.showProgress}); err != nil {
		return err
	}
	defer source.close()
	result, err := tui.Run(ctx, tui.Options{
		Workspace: source, Session: name, Home: realHome(), NoColor: !bool(a.palette(screen)),
		Terminal: tui.Terminal{In: a.keyboard(), Out: screen, Err: os.Stderr},
	})
	for _, line := range append(source.messages, result.Log...) {
		a.say("%s", line)
	}
	_, printErr := fmt.Fprint(a.stdout, result.Feedback)
	return cmp.Or(err, printErr)
}

// realHome returns the home directory as the paths of changes have it, or "".
func realHome() string {
	if home, err := filepath.EvalSymlinks(os.Getenv("HOME")); err == nil && filepath.IsAbs(home) && home != "/" {
		return home
	}
	return ""
}

// reviewWorkspace is a workspace as the review screen sees it.
type reviewWorkspace struct {
	w *session.Workspace

	mu       sync.Mutex
	messages []string
	opened   []*session.Session
	progress tui.Progress
	// log holds the commits that the screen listed last.
	log *session.GitLog
}

func (r *reviewWorkspace) postponeMessage(message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.messages = append(r.messages, message)
}

func (r *reviewWorkspace) showProgress(_ string, done, total int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.progress != nil {
		r.progress(int(done), int(total))
	}
}

func (r *reviewWorkspace) setProgress(progress tui.Progress) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.progress = progress
}

func (r *reviewWorkspace) close() {
	r.keepLog(nil)
	for _, s := range r.opened {
		s.Close()
	}
}

func (r *reviewWorkspace) Sessions(ctx context.Context) ([]tui.SessionInfo, error) {
	infos, err := r.w.List(ctx)
	list := make([]tui.SessionInfo, len(infos))
	for i, info := range infos {
		list[i] = tui.SessionInfo{Name: info.Name, Command: text.Command(info.Command), Running: info.Running, Created: info.Created, Changes: info.Changes}
		if info.Err != nil {
			list[i].Command, list[i].Changes = info.Err.Error(), -1
		}
	}
	return list, err
}

func (r *reviewWorkspace) Open(_ context.Context, name string) (tui.Session, error) {
	s, err := r.w.Session(name)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.opened = append(r.opened, s)
	review := func(ctx context.Context) (*session.Review, error) {
		changes, err := s.Review(ctx)
		if err != nil {
			return nil, err
		}
		return changes.PreferRebase(ctx)
	}
	return &reviewSession{reviewReader: &reviewReader{review: review}, workspace: r, s: s, blame: session.BlameOf(s)}, nil
}
