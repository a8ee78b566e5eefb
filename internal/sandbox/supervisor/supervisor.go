// Package supervisor is the first process of a sandbox. It builds the command's view, starts and
// reaps commands, answers the host, and takes every other process with it when it ends.
package supervisor

import (
	"fmt"
	"os"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/acl"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox/rootfs"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox/trap"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
	"github.com/wouldbe-cli/wouldbe/overlay"
)

// Name is the whole command line of a supervisor.
const Name = "wouldbe: supervisor"

// hostFD is the connection to the process that started the sandbox.
const hostFD = 3

type supervisor struct {
	host         *wire.Conn
	config       wire.Config
	view         *rootfs.View
	runDir       rootfs.RunDir
	launcher     *launcher
	groupSignals groupSignals
	acls         *acl.Client
	// vm is nil unless the commands run in a virtual machine.
	vm *virtualMachine
	// started is closed once the first command runs.
	started chan struct{}
	// moving is held while the rename trap moves a directory's entries into a new directory.
	moving   sync.Mutex
	pauser   pauser
	programs programJudge
	// tracing is held by any goroutine that waits for a child, since the kernel reports a ptrace stop to any waiter.
	tracing sync.Mutex

	mu       sync.Mutex
	commands map[int]*peer
	ending   bool
}

// A supervisor takes over during initialisation, for two reasons. It skips the initialisers of the
// packages that come later. It also keeps the main thread for itself: /proc and kill(2) go by that
// thread's rights, so no goroutine that gives up its rights may run there.
func init() { Main() }

// Main takes over if this process was started as a supervisor, and then never returns.
func Main() {
	if len(os.Args) != 1 || os.Args[0] != Name {
		return
	}
	if err := run(); err != nil && !wire.IsClosed(err) {
		fmt.Fprintln(os.Stderr, Name+":", err)
		os.Exit(1)
	}
	unix.Exit(0)
}

func run() error {
	// If the supervisor were dumpable, the command could open its descriptors of the real files through /proc.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	if err := closeOnExec(); err != nil {
		return err
	}
	host, err := wire.NewConn(hostFD)
	if err != nil {
		return err
	}
	s := &supervisor{host: host, view: &rootfs.View{}, commands: map[int]*peer{}, started: make(chan struct{})}
	var listening sync.WaitGroup
	listening.Go(s.groupSignals.listen) // This is slow: catching each signal takes a round trip to another thread.
	m, fds, err := host.Receive()
	if err != nil {
		return err
	}
	switch m.Op {
	case wire.Probe:
		return host.Answer(probe(m.Text))
	case wire.Clone:
		detached, err := rootfs.CloneSources(m.Plan)
		return host.Answer(err, detached...)
	}
	sockets, err := s.setUp(m, fds)
	if answerErr := host.Answer(err, sockets...); err != nil || answerErr != nil {
		return answerErr
	}
	wire.CloseAll(sockets)
	listening.Wait()
	s.serve(&peer{conn: host})
	// The host is gone, perhaps killed. The supervisor holds the locks until it exits, which keeps other
	// processes off the layers until no command can write to them.
	s.refuseNewCommands()
	s.moving.Lock()
	s.killAll(0)
	return nil
}

// closeOnExec keeps commands from inheriting the descriptors that the host's own parent left open.
func closeOnExec() error {
	if unix.CloseRange(hostFD, ^uint(0)>>32, unix.CLOSE_RANGE_CLOEXEC) == nil {
		return nil
	}
	fds, err := numberedEntries("/proc/self/fd") // A container's seccomp filter may not know close_range.
	for _, fd := range fds {
		if fd >= hostFD {
			unix.CloseOnExec(fd)
		}
	}
	return err
}

func probe(dir string) error {
	if err := rootfs.Probe(); err != nil {
		return &wire.Error{Failure: wire.NoNamespaces, Text: err.Error()}
	}
	if dir != "" {
		if err := overlay.Probe(dir); err != nil {
			return &wire.Error{Failure: wire.NoOverlay, Text: err.Error()}
		}
	}
	return nil
}

// setUp builds the sandbox, and returns the sockets that the host asked for. Some of fds are locks,
// which only need to stay open.
func (s *supervisor) setUp(m wire.Message, fds []int) ([]int, error) {
	s.config = m.Config
	s.programs.host, s.pauser.isHeld = s.host, s.programs.holds
	if err := s.programs.setRules(m.Config.ProgramRules); err != nil {
		return nil, err
	}
	if s.config.Control {
		go s.accept(fds[0])
		fds = fds[1:]
	}
	driverFiles, fds := fds[:s.config.VM.Files], fds[s.config.VM.Files:]
	if s.hasVM() && s.config.PrivateNet {
		allowLowPorts(s.warn)
	}
	if acl.Needed(s.config) {
		s.acls = acl.NewClient(fds[len(fds)-1])
	}
	s.launcher = startLauncher(s.config, s.warn)
	var err error
	if s.config.Confined {
		err = os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
	} else {
		detached := 0
		for _, mount := range m.Plan {
			if mount.Detached {
				detached++
			}
		}
		s.view, err = rootfs.Build(m.Plan, fds[:detached], s.warn)
	}
	if err != nil {
		return nil, err
	}
	s.runDir = rootfs.FindRunDir(m.Plan)
	listener, err := s.launcher.wait()
	if err != nil {
		return nil, err
	}
	if listener >= 0 {
		go s.serveTraps(listener)
	}
	sockets, err := openSockets(s.config)
	if err == nil && s.hasVM() {
		err = s.startVM(driverFiles)
	}
	return sockets, err
}

func (s *supervisor) serveTraps(fd int) {
	l := trap.Listener{
		FD: fd, InLower: s.view.InLower, Moving: &s.moving, MoveCwds: s.moveCwds, Warn: s.warn, CollectGarbage: s.collectGarbage,
		Writable:    append(s.config.Growable, s.config.Writable...),
		PassedFiles: s.config.PassedFiles,
		Traces:      s.config.Trace,
		ACLs:        s.acls,
		Refresh:     s.view.Refresh,
		Read:        func(path string) { tell(s.host, wire.Message{Op: wire.Read, Text: path}) },
		Exec: func(path string, argv []string) {
			tell(s.host, wire.Message{Op: wire.Exec, Text: path, Command: wire.Command{Argv: argv}})
		},
	}
	if s.hasVM() {
		followSharedView(&l)
	}
	if s.config.JudgesPrograms {
		l.Programs = &s.programs
	}
	s.warn(l.Serve().Error())
	unix.Close(fd) // Trapped calls now fail instead of hanging.
}

// Env returns a supervisor's environment.
//
// When execs are traced, the thread that starts a command keeps its processor, and cannot be stopped,
// until the listener has answered. So the listener needs a second processor, and garbage may be collected
// only by collectGarbage. The collector is turned off here because importing runtime/debug to pause it
// would move this package's initialiser behind the slow ones.
func Env(trace bool) []string {
	if trace {
		return []string{"GOMAXPROCS=2", "GOGC=off"}
	}
	return []string{"GOMAXPROCS=2"}
}

// collectGarbage runs the collector that Env has turned off, unless a command may be starting.
func (s *supervisor) collectGarbage() {
	if trapsExecs := s.config.Trace || s.config.JudgesPrograms; trapsExecs && s.mu.TryLock() { // Commands start under this lock.
		defer s.mu.Unlock()
		runtime.GC()
	}
}

func (s *supervisor) warn(line string) { tell(s.host, wire.Message{Op: wire.Warning, Text: line}) }

// tell sends a report. If sending fails, it closes the connection, whose reader then tidies up.
func tell(conn *wire.Conn, m wire.Message) {
	if conn.Send(m) != nil {
		conn.Close()
	}
}
