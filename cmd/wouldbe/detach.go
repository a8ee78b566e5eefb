package main

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/term"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/session"
)

// detach is the caller's half of `run -d`. Whatever needs the user's terminal is done by now: the questions are
// answered and the session is made. It starts the holder, and returns once the command runs.
func (a *app) detach(ctx context.Context, s *session.Session, job holderJob) error {
	for _, stream := range []io.Writer{a.stderr, a.stdout, a.stdin} {
		if isTerminal(stream) {
			job.Columns, job.Rows, _ = term.GetSize(int(stream.(*os.File).Fd())) // Without a size, the default is used.
			break
		}
	}
	report, err := startHolder(a.commandLine, job)
	if err != nil {
		if job.Created && s.RunState().Began.IsZero() {
			err = errors.Join(err, s.Drop(ctx))
		}
		return hint.With(fmt.Errorf("the process for the background did not start: %w", err), "no real file was touched; try without -d")
	}
	a.progress.clear(a.stderr)
	fmt.Fprint(a.stderr, report.Messages)
	if !report.Started {
		return exitError{status: report.Status}
	}
	if isTerminal(a.stderr) {
		a.say("running in the background: see it with `wouldbe attach -s %s`, and leave again with %s", s.Name(), session.DetachKey)
	}
	_, err = fmt.Fprintln(a.stdout, s.Name())
	return err
}

// startHolder runs this program again with the same command line, out of reach of the user's terminal.
func startHolder(commandLine []string, job holderJob) (report holderReport, err error) {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return report, err
	}
	defer null.Close()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return report, os.NewSyscallError("socketpair", err)
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "holder"), os.NewFile(uintptr(pair[1]), "caller")
	defer ours.Close()
	keepInheritedFilesFromChildren()
	if !isFirstVerb(commandLine[0]) {
		commandLine = append([]string{verbFlag}, commandLine...)
	}
	process, err := os.StartProcess("/proc/self/exe", append([]string{"wouldbe"}, commandLine...), &os.ProcAttr{
		Env: holderEnv(), Files: []*os.File{null, null, null, callerFD: theirs}, Sys: &syscall.SysProcAttr{Setsid: true},
	})
	theirs.Close()
	if err != nil {
		return report, err
	}
	go func() { _, _ = process.Wait() }() // A caller that lives on must not collect zombies.
	if err = gob.NewEncoder(ours).Encode(job); err == nil {
		err = gob.NewDecoder(ours).Decode(&report)
	}
	return report, err
}

// keepInheritedFilesFromChildren marks every descriptor but the streams as close-on-exec. A holder that inherited a
// script's pipe or lock would keep that script waiting for as long as the command runs.
func keepInheritedFilesFromChildren() {
	entries, _ := os.ReadDir("/proc/self/fd") // Without /proc, the holder does not start at all.
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}

// holderEnv returns the holder's environment, which the command inherits. A caller without a terminal, such as cron,
// has no TERM that can draw. Any other is kept, since it describes the keys of the terminal that is likely to attach.
func holderEnv() []string {
	env := append(os.Environ(), holderVariable+"=1")
	if !slices.Contains([]string{"", "dumb", "unknown"}, os.Getenv("TERM")) {
		return env
	}
	env = slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, "TERM=") })
	return append(env, "TERM=xterm-256color")
}
