package main

import (
	"bytes"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/report"
	"github.com/wouldbe-cli/wouldbe/session"
)

// send starts the notify program. The channel is closed once that has ended.
func send(notifier session.Notifier, info session.Info) <-chan struct{} {
	var input bytes.Buffer
	_ = report.WriteJSON(&input, report.Session(info)) // A buffer takes everything.
	return notifier.Send(input.Bytes(), report.Headline(info))
}

// sendNews sends what no run was there to tell: that a stopped session has come into conflict or out of it, or that
// its run was killed.
func sendNews(notifier session.Notifier, infos ...session.Info) {
	for _, info := range infos {
		if notifier.HasProgram && notifier.IsNews(info, false) {
			send(notifier, info)
		}
	}
}

func (con *console) reportNotifyFailure(notifier session.Notifier, since time.Time) {
	if err := notifier.Failure(since); err != nil {
		con.printError(err)
	}
}

// A logWatch notices that this invocation has committed to a workspace, which may put its other sessions in conflict.
type logWatch struct {
	w      *session.Workspace
	logged time.Time
}

// begin does nothing unless the user has a notify program.
func (l *logWatch) begin(w *session.Workspace) {
	if l.w == nil && w.Notifier().HasProgram {
		l.w, l.logged = w, w.LastLogged()
	}
}

// end starts a `wouldbe list` that nobody waits for if the log has changed, since a list sends the news.
func (l *logWatch) end() {
	if l.w == nil || l.w.LastLogged().Equal(l.logged) {
		return
	}
	if names, _ := l.w.Names(); len(names) > 0 {
		list := ownVerb("list", "--workspace", l.w.Dir())
		list.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		_ = list.Start() // Otherwise the next list or dashboard sends it.
	}
}

// ownVerb returns a command that runs a verb of this very program.
func ownVerb(args ...string) *exec.Cmd {
	return &exec.Cmd{Path: "/proc/self/exe", Args: slices.Concat([]string{"wouldbe", verbFlag}, args)}
}
