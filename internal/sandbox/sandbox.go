package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"

	"github.com/wouldbe-cli/wouldbe/internal/accept"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox/acl"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox/layout"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// InsideSocketPath is where commands reach the host. It is in /dev because that is the only directory
// that is always the sandbox's own.
const InsideSocketPath = "/dev/wouldbe"

// A Sandbox is a running supervisor and its first command.
type Sandbox struct {
	spec    Spec
	process *process
	command *command
	// listeners has one listener for each address in Spec.Listen, and then that of the inside socket.
	listeners []net.Listener
	// cleanups run, last first, once no command is left.
	cleanups []func() error
	// unsearched is the plan's Unsearched: the workspace, if the search for foreign files was cut short.
	unsearched string
	// removeMarks is the plan's RemoveMarks. It is nil without mounts.
	removeMarks func()

	// idle is closed once no process is left and the cleanups have run, and status and err are set.
	idle   chan struct{}
	status int
	err    error
	// awaitEnd returns once the supervisor and its mounts are gone.
	awaitEnd func() error
}

// Start starts a command in a new sandbox. After an error the command has not run. Until the sandbox
// ends, the signals that would otherwise end this process are passed on to the command.
// Cancelling ctx ends the sandbox.
func Start(ctx context.Context, spec Spec) (*Sandbox, error) {
	if err := errors.Join(ctx.Err(), spec.complete()); err != nil {
		return nil, err
	}
	process, err := supervisorFor(&spec)
	if err != nil {
		return nil, err
	}
	s := &Sandbox{spec: spec, process: process, idle: make(chan struct{}), awaitEnd: sync.OnceValue(process.end)}
	if err := s.start(); err != nil {
		return nil, errors.Join(err, s.awaitEnd(), s.cleanUp())
	}
	if spec.Executed != nil && !s.command.refused {
		spec.Executed()
	}
	go func() {
		defer close(s.idle)
		if s.unsearched != "" && spec.ForeignFlagFile != "" {
			finish := s.continueForeignSearch(s.unsearched)
			defer func() { finish(s.status != 0 && s.status < 126) }()
		}
		var err error
		s.status, err = s.command.wait(ctx, s.command.terminate)
		if knownIdle := err == nil && s.command.drain(); !knownIdle {
			err = cmp.Or(s.awaitEnd(), err)
		}
		s.err = cmp.Or(s.cleanUp(), err)
	}()
	return s, nil
}

// supervisorFor starts the supervisor that a spec needs, unless the spare one will do.
func supervisorFor(spec *Spec) (*process, error) {
	trapsExecs := spec.Trace != nil || spec.JudgeProgram != nil
	if spec.Confine != nil || spec.PrivateNet || trapsExecs {
		DropSpare()
	} else if p := takeSpare(); p != nil {
		return p, nil
	}
	var attr *syscall.SysProcAttr
	var err error
	if spec.Confine == nil {
		attr, err = namespaces(spec.PrivateNet)
	} else {
		err = checkConfinable(spec)
	}
	if err != nil {
		return nil, err
	}
	return spawn(attr, trapsExecs)
}

func (s *Spec) complete() (err error) {
	if len(s.Argv) == 0 {
		return errors.New("no command was given")
	}
	s.Dir, err = filepath.Abs(s.Dir)
	return err
}

func (s *Sandbox) start() error {
	// Catching each signal takes a round trip to another thread, so that goes on beside the planning.
	var catching sync.WaitGroup
	catching.Go(func() { s.command = newCommand(s.process.conn, &s.spec) })
	err := s.sendSetup()
	if catching.Wait(); err != nil {
		return err
	}
	if s.spec.BeforeExec != nil {
		if err := s.spec.BeforeExec(); err != nil {
			return err
		}
	}
	if s.spec.Mounted != nil {
		return s.startAfterMounts()
	}
	// The Run request waits in the socket, so the command starts as soon as the mounts are made. If
	// they cannot be made, the answer to Setup says more than the error from sending Run.
	runErr := s.command.send(firstJob(&s.spec), nil)
	sockets, err := s.command.awaitAnswer()
	if err != nil {
		return s.explain(err)
	}
	if err := errors.Join(runErr, s.adoptListeners(sockets)); err != nil {
		return err
	}
	s.startRemovingMarks()
	_, err = s.command.awaitAnswer()
	return s.explain(err)
}

// startRemovingMarks must be called once the overlays are mounted.
func (s *Sandbox) startRemovingMarks() {
	if s.removeMarks == nil {
		return
	}
	var removing sync.WaitGroup
	removing.Go(s.removeMarks)
	s.cleanups = append(s.cleanups, func() error {
		removing.Wait()
		return nil
	})
}

// startAfterMounts is the rest of start for a Spec with Mounted.
func (s *Sandbox) startAfterMounts() error {
	sockets, err := s.command.awaitAnswer()
	if err != nil {
		return s.explain(err)
	}
	if err := s.adoptListeners(sockets); err != nil {
		return err
	}
	if err := s.command.conn.Send(wire.Message{Op: wire.Root}); err != nil {
		return s.explain(err)
	}
	roots, err := s.command.awaitAnswer()
	if err != nil {
		return s.explain(err)
	}
	for _, fd := range roots {
		root := os.NewFile(uintptr(fd), "/")
		s.spec.Mounted(root)
		root.Close()
	}
	if err := s.command.send(firstJob(&s.spec), nil); err != nil {
		return err
	}
	s.startRemovingMarks()
	_, err = s.command.awaitAnswer()
	return s.explain(err)
}

func (s *Sandbox) sendSetup() error {
	spec := &s.spec
	m := wire.Message{Op: wire.Setup, Config: wire.Config{
		PrivateNet: spec.PrivateNet, Trace: spec.Trace != nil, Control: spec.Control != "",
		JudgesPrograms: spec.JudgeProgram != nil, ProgramRules: spec.ProgramRules,
	}}
	for _, address := range spec.Listen {
		parsed, err := parseLoopback(address)
		if err != nil {
			return err
		}
		m.Config.Listen = append(m.Config.Listen, parsed)
	}
	var fds []int
	if spec.Control != "" {
		control, err := wire.Listen(spec.Control)
		if err != nil {
			return err
		}
		defer syscall.Close(control)
		fds = append(fds, control)
		s.cleanups = append(s.cleanups, func() error { return os.Remove(spec.Control) })
	}
	if vm := spec.VM; vm != nil {
		m.Config.VM = wire.VM{DriverFlag: vm.DriverFlag, RelayFlag: vm.RelayFlag, Files: len(vm.Files)}
		for _, file := range vm.Files {
			fds = append(fds, int(file.Fd()))
		}
	}
	if spec.Confine != nil {
		if err := s.confine(&m.Config); err != nil {
			return err
		}
	} else {
		plan, err := s.plan()
		if err != nil {
			return err
		}
		defer plan.Close()
		m.Plan, fds = plan.Mounts, append(fds, plan.Detached...)
		m.Config.RenameTrap = !spec.NoRenameTrap
		for _, path := range layout.Resolve(spec.Pass) {
			if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
				m.Config.PassedFiles = append(m.Config.PassedFiles, path)
			}
		}
		if spec.ServeInside != nil {
			m.Config.InsideSocket = InsideSocketPath
		}
	}
	for _, lock := range spec.HeldLocks {
		fds = append(fds, int(lock.Fd()))
	}
	if acl.Needed(m.Config) {
		socket, err := acl.Serve(m.Plan)
		if err != nil {
			return err
		}
		defer syscall.Close(socket)
		fds = append(fds, socket)
	}
	return s.process.conn.Send(m, fds...)
}

func (s *Spec) layout(mountTable string) (*layout.Plan, error) {
	_, err := os.Stat(s.ForeignFlagFile)
	return layout.New(layout.Request{
		Replace: s.Replace, InRun: s.InRun, HideAs: s.HideAs, SearchAll: err == nil,
		Captures: s.Captures, Pass: s.Pass, Hide: s.Hide, Reveal: s.Reveal, Mask: s.Mask,
		Dir: layout.Resolve([]string{s.Dir})[0], Env: s.Env, Terminal: terminalPath(s), MountTable: mountTable,
	})
}

func (s *Sandbox) plan() (*layout.Plan, error) {
	// Use the supervisor's mount table. Unlike the host's, it cannot change between planning and mounting.
	plan, err := s.spec.layout("/proc/" + strconv.Itoa(s.process.pid) + "/mountinfo")
	if err != nil {
		return nil, err
	}
	s.cleanups, s.unsearched, s.removeMarks = append(s.cleanups, plan.Tidy), plan.Unsearched, plan.RemoveMarks
	if err := plan.Prepare(); err != nil {
		plan.Close()
		return nil, err
	}
	const maxWarnings = 3
	near := 0
	for _, gap := range plan.Gaps {
		if gap.InWorkspace {
			if near++; near <= maxWarnings {
				s.spec.warn(gap.Path + " is read-only: " + gap.Why)
			}
		}
	}
	if near > maxWarnings {
		s.spec.warn(fmt.Sprintf("%d more paths are read-only; `wouldbe doctor` lists them", near-maxWarnings))
	}
	return plan, nil
}

// adoptListeners takes over the sockets that the supervisor made inside the sandbox.
func (s *Sandbox) adoptListeners(sockets []int) error {
	for i, fd := range sockets {
		file := os.NewFile(uintptr(fd), "listener")
		listener, err := net.FileListener(file)
		if err := errors.Join(err, file.Close()); err != nil {
			wire.CloseAll(sockets[i+1:])
			return err
		}
		s.listeners = append(s.listeners, listener)
		s.cleanups = append(s.cleanups, listener.Close)
	}
	if s.spec.ServeInside != nil {
		go func(inside net.Listener) {
			for conn := range accept.All(inside) {
				go s.spec.ServeInside(conn)
			}
		}(s.listeners[len(s.spec.Listen)])
	}
	return nil
}

// cleanUp runs the cleanups. No command may be left.
func (s *Sandbox) cleanUp() error {
	errs := []error{s.command.release()}
	for i := len(s.cleanups) - 1; i >= 0; i-- {
		if err := s.cleanups[i](); !errors.Is(err, net.ErrClosed) && !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// Wait returns the first command's status: its own, 128+N for signal N, 126 if it could not be
// run or 127 if it was not found. It also waits for joined commands. When it returns, no process
// is left and no layer is mounted.
func (s *Sandbox) Wait() (status int, err error) {
	status, err = s.WaitUntilIdle()
	return status, cmp.Or(err, s.awaitEnd())
}

// WaitUntilIdle is like Wait, but the mounts may last a moment longer. Wait must still be called, and ends them.
func (s *Sandbox) WaitUntilIdle() (status int, err error) {
	<-s.idle
	return s.status, s.err
}

// Listeners returns a listener for each address in Spec.Listen. They close with the sandbox.
func (s *Sandbox) Listeners() []net.Listener {
	return s.listeners[:len(s.spec.Listen):len(s.spec.Listen)]
}
