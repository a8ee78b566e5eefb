package main

import (
	"context"
	"encoding/gob"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"

	"github.com/wouldbe-cli/wouldbe/session"
)

const (
	// holderVariable is set, and callerFD is the connection to `run -d`, in a process that is to be a holder.
	holderVariable = "WOULDBE_HOLDER"
	callerFD       = 3
	// maxMessages is how many bytes of a holder's latest messages are kept.
	maxMessages = 64 << 10
)

// A holderJob is what the caller of a holder has settled. The rest is in the command line that both have.
type holderJob struct {
	Session string
	// Created means that the caller made the session.
	Created       bool
	Args          []string
	Columns, Rows int
}

// A holderReport tells the caller that the command runs, or else what to exit with.
type holderReport struct {
	Started  bool
	Status   int
	Messages string
}

// A holder is the background's half of `run -d`: an ordinary run, whose command has a terminal of its own. It is
// also that run's standard output and error. What is written before the command starts goes to the caller, and the
// rest to those who attach or await.
type holder struct {
	job holderJob
	// held is nil until the session has been found.
	held *session.Holder

	mu sync.Mutex
	// caller is nil once it has had its report.
	caller   *os.File
	messages string
}

// mainOfHolder replaces main in a holder.
func mainOfHolder(args []string) int {
	os.Unsetenv(holderVariable)
	syscall.CloseOnExec(callerFD)
	h := &holder{caller: os.NewFile(callerFD, "caller")}
	if gob.NewDecoder(h.caller).Decode(&h.job) != nil {
		return (&console{stderr: os.Stderr}).refuseHolderVariable()
	}
	_ = os.WriteFile("/proc/self/comm", []byte("wouldbe"), 0) // Otherwise top and pgrep know it as "exe".
	// Keys that are typed just as the command ends must not kill the holder. Catching these signals also keeps the
	// command from ignoring them, as it would after `nohup wouldbe run -d`.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGQUIT, syscall.SIGHUP)

	a := &app{console: console{stdin: os.Stdin, stdout: h, stderr: h}, holder: h}
	status := a.main(context.Background(), args)
	if h.held != nil {
		h.held.Finish(status, h.unreported())
	}
	h.report(holderReport{Status: status})
	return status
}

func (con *console) refuseHolderVariable() int {
	con.say("%s is for wouldbe's own use; unset it", holderVariable)
	return exitRun
}

// Write takes wouldbe's own messages.
func (h *holder) Write(message []byte) (int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for h.messages += string(message); len(h.messages) > maxMessages; {
		_, h.messages, _ = strings.Cut(h.messages, "\n")
	}
	if commandHasStarted := h.caller == nil; commandHasStarted {
		for line := range strings.Lines(string(message)) {
			h.held.Notify(strings.TrimSuffix(line, "\n"))
		}
	}
	return len(message), nil
}

func (h *holder) unreported() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.messages
}

// report sends the caller its one report, with the messages so far. Later calls do nothing.
func (h *holder) report(r holderReport) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.caller == nil {
		return
	}
	if r.Messages = h.messages; !r.Started && h.held != nil {
		r.Messages = h.held.Output() + h.messages // The terminal shows why the command could not be executed.
	}
	_ = gob.NewEncoder(h.caller).Encode(r) // If the caller has been interrupted, the command runs all the same.
	h.caller.Close()
	h.caller, h.messages = nil, ""
}

// runCommand runs a command in a session: on its own streams or, in a holder, on the holder's terminal.
func (a *app) runCommand(ctx context.Context, s *session.Session, cmd session.Command) (_ session.Exit, err error) {
	h := a.holder
	if h == nil {
		return s.Run(ctx, cmd)
	}
	if h.held, err = session.NewHolder(ctx, s, h.job.Columns, h.job.Rows); err != nil {
		return session.Exit{}, err
	}
	started := cmd.Started
	cmd.Started = func() {
		if h.report(holderReport{Started: true}); started != nil {
			started()
		}
	}
	return h.held.Run(ctx, cmd)
}
