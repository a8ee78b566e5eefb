package session

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/notify"
	"github.com/wouldbe-cli/wouldbe/internal/policy"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// A Notifier is the user's configuration for being told that a session needs them. Run tells nobody by itself.
type Notifier struct {
	// Bell means that a terminal may be told, and HasProgram that the user has named a program with the key notify.
	Bell, HasProgram bool

	workspace *state.Workspace
	program   notify.Program
}

// Notifier returns the user's notifier.
func (w *Workspace) Notifier() Notifier {
	settings := w.state.Settings
	return Notifier{
		Bell: settings.Bell, HasProgram: len(settings.Notify) > 0, workspace: w.state,
		// The program does not start in the workspace, where a relative name would run the project's code.
		program: notify.Program{
			Args: settings.Notify, Dir: cmp.Or(string(w.state.Home), "/"), Limit: settings.NotifyTimeout,
			FailureFile: string(w.state.StateDir.NotifyFailureFile()),
		},
	}
}

// Send starts the program in the background, with input as its standard input and message in $WOULDBE_MESSAGE.
// The program may outlive this process. The channel is closed once it has ended.
func (n Notifier) Send(input []byte, message string) <-chan struct{} {
	return n.program.Start(input, message)
}

// Failure returns how the program failed, if its last run did and that was after the time since.
func (n Notifier) Failure(since time.Time) error {
	if !n.HasProgram {
		return nil
	}
	failure, failed := n.program.LastFailure()
	if !failed || failure.Time.Before(since) {
		return nil
	}
	return hint.New(fmt.Sprintf("the notify program %s failed: %s", text.Quote(failure.Args[0]), failure.Reason),
		"no session is affected; correct notify in "+policy.UserFile(string(n.workspace.Home)))
}

// IsNews reports whether the attention of a stopped session, as Describe gave it, is other than what was last sent.
// It says so only once, to one process, which should then send it. That a run ended in the usual way is left to
// the run's own process, which passes ownRun.
func (n Notifier) IsNews(info Info, ownRun bool) (isNews bool) {
	if info.Running || info.Err != nil || info.handle == nil {
		return false
	}
	unusual := info.Run.Killed || info.Attention == AttentionConflict
	isNews = ownRun // This stands if the record cannot be read.
	head.UpdateTold(info.handle, info.Run.Began, func(told string) string {
		mayTell := told != "" || ownRun || unusual
		if isNews = mayTell && told != string(info.Attention); isNews {
			return string(info.Attention)
		}
		return ""
	})
	return isNews
}

// LastLogged returns when the workspace's log last changed, as it does at each commit, discard and undo.
func (w *Workspace) LastLogged() time.Time {
	dir, err := os.Stat(string(w.state.Dir.LogDir()))
	if err != nil {
		return time.Time{}
	}
	return dir.ModTime()
}
