// Package notify runs the user's notify program. A helper process of its own keeps the time limit and records a
// failure, so that whoever sends a notification neither waits for the program nor has to outlive it.
package notify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// helperName is the argv[0] by which a re-executed program knows that it is the helper.
const helperName = "wouldbe-notify"

// A Program is the user's notify program.
type Program struct {
	Args []string
	// Dir is where it starts.
	Dir string
	// Limit is how long it may take.
	Limit time.Duration
	// FailureFile holds how it last failed, until it next succeeds.
	FailureFile string
}

// A Failure is how the program failed. Its field names are stored.
type Failure struct {
	Args   []string
	Time   time.Time
	Reason string
}

var failureFormat = store.Format[Failure]{Name: "notify-failure", Version: 1}

// Start starts the program, with input as its standard input and message in $WOULDBE_MESSAGE. The channel is
// closed once the program has ended, and a failure has been recorded.
func (p Program) Start(input []byte, message string) <-chan struct{} {
	done := make(chan struct{})
	helper, err := p.startHelper(input, message)
	if err != nil {
		p.record(err)
		close(done)
		return done
	}
	go func() {
		defer close(done)
		_ = helper.Wait() // The helper reports through the FailureFile.
	}()
	return done
}

func (p Program) startHelper(input []byte, message string) (*exec.Cmd, error) {
	// Unlike a pipe, a file takes any amount at once, and stays readable after this process has gone.
	fd, err := unix.MemfdCreate("session.json", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	stdin := os.NewFile(uintptr(fd), "session.json")
	defer stdin.Close()
	if _, err := stdin.WriteAt(input, 0); err != nil {
		return nil, err
	}
	helper := &exec.Cmd{
		Path: "/proc/self/exe", Args: slices.Concat([]string{helperName, p.FailureFile, p.Limit.String()}, p.Args),
		Dir: p.Dir, Env: append(os.Environ(), "WOULDBE_MESSAGE="+message), Stdin: stdin,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	return helper, helper.Start()
}

// LastFailure returns how the program failed the last time that it ran, if it did.
func (p Program) LastFailure() (Failure, bool) {
	failure, err := failureFormat.Read(p.FailureFile)
	return failure, err == nil && slices.Equal(failure.Args, p.Args)
}

// record stores how a run of the program went. If that fails too, there is nobody left to tell.
func (p Program) record(err error) {
	if err == nil {
		_ = os.Remove(p.FailureFile)
		return
	}
	_ = failureFormat.Write(p.FailureFile, Failure{Args: p.Args, Time: time.Now(), Reason: err.Error()})
}

// RunHelperIfAsked takes over, and never returns, if Start started this process.
func RunHelperIfAsked() {
	if len(os.Args) < 4 || os.Args[0] != helperName {
		return
	}
	closeInherited()
	p := Program{FailureFile: os.Args[1], Args: os.Args[3:]}
	var err error
	if p.Limit, err = time.ParseDuration(os.Args[2]); err == nil {
		err = p.run()
	}
	p.record(err)
	os.Exit(0)
}

// closeInherited closes the descriptors that the sender had inherited, since whoever reads a pipe among them would
// wait for the program. This process's own descriptors all have FD_CLOEXEC.
func closeInherited() {
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
		if fd > 2 && err == nil && flags&unix.FD_CLOEXEC == 0 {
			unix.Close(fd)
		}
	}
}

func (p Program) run() error {
	ctx, cancel := context.WithTimeout(context.Background(), p.Limit)
	defer cancel()
	var said tail
	cmd := exec.CommandContext(ctx, p.Args[0], p.Args[1:]...)
	cmd.Stdin, cmd.Stderr, cmd.SysProcAttr = os.Stdin, &said, &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return unix.Kill(-cmd.Process.Pid, unix.SIGKILL) }
	// A child that the program leaves in the background may keep its standard error open.
	cmd.WaitDelay = 100 * time.Millisecond
	switch err := cmd.Run(); {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("it took over %s, and was ended", p.Limit)
	case said.lastLine() != "":
		return fmt.Errorf("%w: %s", err, text.Escape(said.lastLine()))
	default:
		return err
	}
}

// A tail keeps the end of what is written to it.
type tail struct{ data []byte }

func (t *tail) Write(p []byte) (int, error) {
	const kept = 300
	t.data = append(t.data, p...)
	t.data = t.data[max(len(t.data)-kept, 0):]
	return len(p), nil
}

func (t *tail) lastLine() string {
	said := string(bytes.TrimSpace(t.data))
	return said[strings.LastIndexByte(said, '\n')+1:]
}
