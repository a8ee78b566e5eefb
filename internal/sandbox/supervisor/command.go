package supervisor

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/launch"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

const (
	// terminateGrace is how long a command has to clean up after it is told to end.
	terminateGrace = 2 * time.Second
	// leftoverGrace is how long the processes that the last command left running have to clean up.
	leftoverGrace = 200 * time.Millisecond
	// hostGrace is how long the mounts may outlast the last process.
	hostGrace = 150 * time.Millisecond
)

// start runs a command for p and answers p's request. The answer is sent under the lock, so that it
// comes before the report of the command's end.
func (s *supervisor) start(p *peer, c *wire.Command, fds []int) error {
	s.pauser.newCommands.RLock()
	defer s.pauser.newCommands.RUnlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.ending:
		return p.conn.Answer(&wire.Error{Failure: wire.Ended, Text: "the session has ended"})
	case len(c.Argv) == 0 || len(c.FDs) != len(fds) || p.pid != 0:
		return p.conn.Answer(errors.New("no command was given"))
	}
	if s.config.InsideSocket != "" {
		c.Env = withVariable(c.Env, "WOULDBE_SOCKET", s.config.InsideSocket)
	}
	if s.vm != nil {
		c = s.vm.relayFor(c)
	}
	var master []int
	if c.Job == wire.OwnTerminal {
		t, err := openTerminal(fds[0])
		if err != nil {
			return p.conn.Answer(err)
		}
		defer t.close()
		master, fds = []int{t.master}, t.replaceTerminals(fds)
	}
	s.programs.launching.Store(true)
	pid, err := s.launcher.launch(c, fds)
	s.programs.launching.Store(false)
	if refused, ok := errors.AsType[*launch.ExecError](err); ok {
		answer := wire.Message{Op: wire.Done, Number: int(wire.NotExecuted)}
		return errors.Join(p.conn.Send(answer), p.conn.Send(wire.Message{Op: wire.Exited, Number: refused.Status(), Text: refused.Error()}))
	} else if err != nil {
		return p.conn.Answer(err)
	}
	p.pid, p.job, s.commands[pid] = pid, c.Job, p
	if p.conn == s.host {
		close(s.started)
		go s.reap()
	}
	return p.conn.Answer(nil, master...)
}

// reap collects the supervisor's children, adopted orphans included, and exits after the last command.
func (s *supervisor) reap() {
	for {
		var info unix.Siginfo
		err := unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WSTOPPED|unix.WNOWAIT|unix.WALL, nil)
		if errors.Is(err, unix.ECHILD) {
			return // Another goroutine is ending the supervisor, and has reaped everything.
		}
		s.tracing.Lock()
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WNOHANG|unix.WUNTRACED|unix.WALL, nil)
		s.tracing.Unlock()
		if err == nil && pid > 0 {
			s.report(pid, status)
		}
	}
}

// report tells a command's peer that the command has stopped or ended. After the last command it
// ends every other process, and then the supervisor.
func (s *supervisor) report(pid int, status unix.WaitStatus) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.commands[pid]
	if p == nil {
		return
	}
	if status.Stopped() {
		go func(shared bool) {
			if sig := status.StopSignal(); !shared || !s.groupSignals.justReceived(sig) {
				tell(p.conn, wire.Message{Op: wire.Stopped, Number: int(sig)})
			}
		}(p.job == wire.SharedGroup)
		return
	}
	delete(s.commands, pid)
	p.pid = 0
	exited := wire.Message{Op: wire.Exited, Number: status.ExitStatus()}
	if status.Signaled() {
		exited.Number = 128 + int(status.Signal())
	}
	if s.vm != nil && exited.Number == wire.LostGuestStatus {
		if err := s.vm.check(); err != nil {
			tell(p.conn, wire.Message{Op: wire.GuestFailed, Text: err.Error()})
		}
	}
	tell(p.conn, exited)
	if len(s.commands) > 0 {
		if p.conn == s.host && !s.ending {
			s.warn("waiting for the commands that joined this session")
		}
		return
	}
	if s.vm != nil {
		if err := s.vm.shutDown(); err != nil {
			s.warn("the latest changes to the guest's system may be lost: " + err.Error())
		}
	}
	s.moving.Lock()
	s.killAll(leftoverGrace)
	tell(s.host, wire.Message{Op: wire.Idle})
	awaitHost()
	unix.Exit(0)
}

// awaitHost returns when the host closes its connection, or after hostGrace. Taking the mounts down keeps a core busy, so
// it had better come after the host's own last work. The wait is bounded because the host may in turn be waiting for
// a process that has a request pending here. The next run may mount the same layers meanwhile, which is harmless because
// nothing uses the old mounts.
func awaitHost() {
	deadline := time.Now().Add(hostGrace)
	for left := hostGrace; left > 0; left = time.Until(deadline) {
		host := []unix.PollFd{{Fd: hostFD, Events: unix.POLLRDHUP}}
		if _, err := unix.Poll(host, int(left.Milliseconds())); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}

// signal sends sig to p's command, and to its process group if it has one of its own.
func (s *supervisor) signal(p *peer, sig unix.Signal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if p.pid != 0 && (p.job == wire.SharedGroup || !kill(-p.pid, sig)) {
		kill(p.pid, sig)
	}
}

// kill reports whether there was anything to signal.
func kill(pid int, sig unix.Signal) bool { return unix.Kill(pid, sig) == nil }

// forward passes on a signal that the host received.
func (s *supervisor) forward(p *peer, sig unix.Signal) {
	s.mu.Lock()
	shared, over := p.job == wire.SharedGroup, p.pid == 0
	s.mu.Unlock()
	firstCommandEnded := over && p.conn == s.host
	asksToEnd := sig == unix.SIGTERM || sig == unix.SIGINT
	switch {
	case firstCommandEnded && asksToEnd:
		s.terminate() // Only joined commands are left to take the signal.
	case sig == unix.SIGCONT && s.pauser.isPaused():
		// Only the end of the pause may continue the processes.
	case sig == unix.SIGCONT && shared:
		// A command that stopped itself with kill(0) also stopped the sandbox's other processes in its
		// group, though not the host. Continue them all.
		for _, process := range descendants() {
			if process.group == unix.Getpgrp() {
				kill(process.pid, sig)
			}
		}
	case !shared || !s.groupSignals.justReceived(sig):
		s.signal(p, sig)
	}
}

// isStopped reports whether p's command is stopped, other than by a pause, which the user's shell must not see.
func (s *supervisor) isStopped(p *peer) bool {
	s.mu.Lock()
	pid := p.pid
	s.mu.Unlock()
	s.pauser.mu.Lock()
	defer s.pauser.mu.Unlock()
	process, err := readProcess(pid)
	return err == nil && process.state == 'T' && !s.pauser.stopped(pid)
}

// terminate sends SIGTERM to every process, and SIGKILL after terminateGrace. Then reap ends the supervisor.
func (s *supervisor) terminate() {
	if s.vm != nil {
		s.terminateVM()
		return
	}
	s.refuseNewCommands()
	s.signalAll(unix.SIGTERM)
	s.signalAll(unix.SIGCONT)
	time.Sleep(terminateGrace)
	s.signalAll(unix.SIGKILL)
}

func (s *supervisor) refuseNewCommands() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ending = true
}

func (s *supervisor) signalAll(sig unix.Signal) {
	if !s.config.Confined && os.Getpid() == 1 {
		kill(-1, sig)
		return
	}
	for _, process := range descendants() {
		kill(process.pid, sig)
	}
}

// killAll ends every process, by SIGKILL once grace has passed, and returns when the supervisor has no
// children. Orphans become the supervisor's children, so by then nothing else is running.
func (s *supervisor) killAll(grace time.Duration) {
	deadline := time.Now().Add(grace)
	for asked := false; ; {
		pid, err := unix.Wait4(-1, nil, unix.WNOHANG|unix.WALL, nil)
		switch {
		case errors.Is(err, unix.ECHILD):
			return
		case pid > 0:
			continue
		case time.Now().After(deadline):
			s.signalAll(unix.SIGKILL)
		case !asked:
			s.signalAll(unix.SIGTERM)
			asked = true
		}
		time.Sleep(time.Millisecond)
	}
}
