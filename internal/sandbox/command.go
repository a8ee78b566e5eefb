package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox/layout"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox/supervisor"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// A command is the host's end of one command in a sandbox.
type command struct {
	conn    *wire.Conn
	spec    *Spec
	signals chan os.Signal
	// job is nil unless the command is under our terminal's job control.
	job *job
	// refused means that the command could not be executed. Its status says why.
	refused bool

	// judging ends the context of each call of JudgeProgram, by its number.
	judging sync.Map

	released chan struct{}
	watcher  sync.WaitGroup
}

func newCommand(conn *wire.Conn, spec *Spec) *command {
	c := &command{conn: conn, spec: spec, signals: make(chan os.Signal, 16), released: make(chan struct{})}
	signal.Notify(c.signals, supervisor.Forwarded()...)
	return c
}

// send asks for the command to be run, once the entries inRun are made in /run.
func (c *command) send(kind wire.Job, inRun []wire.Mount) error {
	request := wire.Command{Argv: c.spec.Argv, Env: c.spec.Env, Dir: c.spec.Dir, Job: kind}
	var fds []int
	for number, stream := range []*os.File{c.spec.Stdin, c.spec.Stdout, c.spec.Stderr} {
		if stream == nil {
			var err error
			if stream, err = os.OpenFile(os.DevNull, os.O_RDWR, 0); err != nil {
				return err
			}
			defer stream.Close()
		}
		request.FDs, fds = append(request.FDs, number), append(fds, int(stream.Fd()))
	}
	if c.spec.InheritFDs {
		inherited, err := inheritedFDs()
		if err != nil {
			return err
		}
		inherited = c.spec.withinLimit(inherited)
		request.FDs, fds = append(request.FDs, inherited...), append(fds, inherited...)
	}
	if kind == wire.SharedGroup || kind == wire.Foreground {
		c.job = newJob(kind)
	}
	return c.conn.Send(wire.Message{Op: wire.Run, Command: request, Plan: inRun}, fds...)
}

// inheritedFDs returns the descriptors, other than the streams, that this process inherited. They are
// the ones without close-on-exec, because Go opens everything with that flag.
func inheritedFDs() ([]int, error) {
	entries, err := os.ReadDir("/proc/self/fd")
	var fds []int
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > syscall.Stderr {
			if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
				fds = append(fds, fd)
			}
		}
	}
	return fds, err
}

// next handles the supervisor's reports until a message with op arrives, and returns that message.
func (c *command) next(op wire.Op) (wire.Message, []int, error) {
	for {
		m, fds, err := c.conn.Receive()
		if err != nil || m.Op == op {
			return m, fds, asErrEnded(err)
		}
		wire.CloseAll(fds)
		switch {
		case m.Op == wire.Warning:
			c.spec.warn(m.Text)
		case m.Op == wire.GuestFailed:
			why, nextStep, _ := strings.Cut(m.Text, "\n")
			return m, nil, hint.New(why, nextStep)
		case m.Op == wire.Read && c.spec.Trace != nil:
			c.spec.Trace(Event{Kind: Read, Path: m.Text})
		case m.Op == wire.Exec && c.spec.Trace != nil:
			c.spec.Trace(Event{Kind: Exec, Path: m.Text, Argv: m.Command.Argv})
		case m.Op == wire.Judge || m.Op == wire.Withdrawn:
			c.judge(m)
		case m.Op == wire.Stopped && c.job != nil:
			// Ctrl-Z may have stopped this process too. Then the report is out of date by now, so ask again.
			c.tell(wire.Confirm, m.Number)
		case m.Op == wire.StillStopped && c.job != nil:
			c.suspend(unix.Signal(m.Number))
			c.tell(wire.Signal, int(unix.SIGCONT))
		}
	}
}

// suspend stops this process with the signal that stopped the command, and returns when it is continued.
func (c *command) suspend(sig unix.Signal) {
	suspend := func() {
		if err := c.job.suspend(sig); err != nil {
			c.spec.warn("job control: " + err.Error())
		}
	}
	if c.spec.AroundSuspend == nil {
		suspend()
		return
	}
	c.spec.AroundSuspend(suspend)
}

// asErrEnded turns each way in which a connection can be found closed into ErrEnded.
func asErrEnded(err error) error {
	if wire.IsClosed(err) || errors.Is(err, unix.ECONNREFUSED) || errors.Is(err, unix.ENOENT) {
		return ErrEnded
	}
	if e, ok := errors.AsType[*wire.Error](err); ok && e.Failure == wire.Ended {
		return ErrEnded
	}
	return err
}

// tell sends a request that has no answer. Sending can fail only when the supervisor has gone. The
// connection's reader finds that out by itself, after it has read the reports that are still on their way.
func (c *command) tell(op wire.Op, number int) { _ = c.conn.Send(wire.Message{Op: op, Number: number}) }

func (c *command) terminate() { c.tell(wire.Terminate, 0) }

func (c *command) awaitAnswer() ([]int, error) {
	m, fds, err := c.next(wire.Done)
	if err != nil {
		return nil, err
	}
	c.refused = wire.Failure(m.Number) == wire.NotExecuted
	return fds, asErrEnded(m.Err())
}

// wait returns the command's status. From now until release is called, signals are forwarded to the
// command, and cancel is called when ctx is done.
func (c *command) wait(ctx context.Context, cancel func()) (int, error) {
	c.watcher.Go(func() {
		for cancelled := ctx.Done(); ; {
			select {
			case sig := <-c.signals:
				c.tell(wire.Signal, int(sig.(unix.Signal)))
			case <-cancelled:
				cancelled = nil
				cancel()
			case <-c.released:
				return
			}
		}
	})
	m, _, err := c.next(wire.Exited)
	if err != nil {
		return 0, err
	}
	if c.job != nil {
		err = c.job.finish(m.Number > 128)
		c.job = nil
	}
	if m.Text == "" {
		return m.Number, err
	}
	// The command never ran, so its supervisor waits to be told that there is no more to do.
	c.conn.Close()
	if c.spec.Stderr != nil {
		fmt.Fprintln(c.spec.Stderr, "wouldbe:", text.Escape(m.Text))
		if c.spec.Argv[0] == "sudo" && os.Geteuid() != 0 {
			fmt.Fprintln(c.spec.Stderr, "hint:", layout.SudoHint)
		}
	}
	return m.Number, err
}

// drain handles reports until the joined commands have ended too. It returns whether the supervisor
// said that no process is left.
func (c *command) drain() bool {
	_, _, err := c.next(wire.Idle)
	return err == nil
}

// release gives this process its signals and its terminal back.
func (c *command) release() error {
	signal.Stop(c.signals)
	c.withdrawAll()
	close(c.released)
	c.watcher.Wait()
	if c.job != nil {
		return c.job.finish(true)
	}
	return nil
}
