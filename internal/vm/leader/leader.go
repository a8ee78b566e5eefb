// Package leader is the process in a guest that runs one command for a relay. It leads the command's session, as a
// shell would: Linux does not stop a process group for Ctrl-Z unless it has a parent in the same session.
package leader

import (
	"errors"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/launch"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
	"github.com/wouldbe-cli/wouldbe/internal/vm/mux"
	"github.com/wouldbe-cli/wouldbe/internal/vm/protocol"
)

// RelayFD is the leader's connection to its relay.
const RelayFD = 3

// ownFailure is the status of a command that wouldbe failed to start.
const ownFailure = 125

type leader struct {
	control   *mux.Stream
	reporting sync.Mutex
	channels  []*channel
	pid       int
	// exited is closed once the command has exited.
	exited chan struct{}
}

// Main is the whole of a leader, which starts in a session of its own.
func Main() error {
	// The program is set-user-ID root. The saved ID stays root's, which the command does not inherit.
	if err := syscall.Seteuid(os.Getuid()); err != nil {
		return err
	}
	// The leader must outlive a signal to every process. It catches them because the command would inherit ignoring them.
	signal.Notify(make(chan os.Signal, 1), unix.SIGTERM, unix.SIGINT, unix.SIGHUP, unix.SIGQUIT)
	unix.CloseOnExec(RelayFD)
	relay := mux.New(os.NewFile(RelayFD, "relay"), mux.Guest)
	control, err := relay.Accept()
	if err != nil {
		return err
	}
	command, err := protocol.Receive[protocol.Command](control)
	if err != nil {
		return err
	}
	l := &leader{control: control, exited: make(chan struct{})}
	if err := l.start(relay, command); err != nil {
		report := protocol.Report{State: protocol.Exited, Status: ownFailure, Failure: err.Error()}
		if refused, ok := errors.AsType[*launch.ExecError](err); ok {
			report.Status = refused.Status()
		}
		l.report(report)
		<-relay.Done()
		return nil
	}
	l.report(protocol.Report{State: protocol.Started})
	var outputs sync.WaitGroup
	for _, c := range l.channels {
		if c.In {
			go c.copyIn()
		}
		if c.Out {
			outputs.Go(c.copyOut)
		}
		if c.Terminal != nil && !c.Terminal.Raw {
			go c.watchModes(l.exited, func(modes unix.Termios) { l.report(protocol.Report{State: protocol.ChangedModes, Modes: modes}) })
		}
	}
	go l.obey()
	l.wait()
	outputs.Wait()
	<-relay.Done()
	return nil
}

func (l *leader) start(relay *mux.Mux, command protocol.Command) error {
	toRun := wire.Command{Argv: command.Argv, Env: withReachableDocker(command.Env), Dir: command.Dir, Job: wire.OwnGroup}
	var fds []int
	for _, description := range command.Channels {
		stream, err := relay.Accept()
		if err != nil {
			return err
		}
		c, commandsEnd, err := openChannel(description, stream)
		if err != nil {
			return err
		}
		defer unix.Close(commandsEnd)
		l.channels = append(l.channels, c)
		at := len(fds)
		if c.Terminal != nil {
			at, toRun.Job = 0, wire.Foreground // The first file is the one that a Foreground command gets control of.
		}
		toRun.FDs = slices.Insert(toRun.FDs, at, c.FDs...)
		fds = slices.Insert(fds, at, slices.Repeat([]int{commandsEnd}, len(c.FDs))...)
	}
	unix.Umask(command.Umask)
	var err error
	l.pid, err = launch.Start(&toRun, fds)
	return err
}

// withReachableDocker leaves out a DOCKER_HOST that names a socket which only the host has, as rootless Docker's does.
func withReachableDocker(env []string) []string {
	return slices.DeleteFunc(env, func(pair string) bool {
		socket, isLocal := strings.CutPrefix(pair, "DOCKER_HOST=unix://")
		return isLocal && unix.Access(socket, unix.F_OK) != nil
	})
}

// report returns no error, since obey notices when the relay has gone.
func (l *leader) report(r protocol.Report) {
	l.reporting.Lock()
	defer l.reporting.Unlock()
	_ = protocol.Send(l.control, r)
}

func (l *leader) wait() {
	for {
		var status unix.WaitStatus
		if _, err := unix.Wait4(l.pid, &status, unix.WUNTRACED, nil); errors.Is(err, unix.EINTR) {
			continue
		}
		if status.Stopped() {
			l.report(protocol.Report{State: protocol.Stopped})
			continue
		}
		report := protocol.Report{State: protocol.Exited, Status: status.ExitStatus()}
		if status.Signaled() {
			report.Status = 128 + int(status.Signal())
		}
		close(l.exited)
		for _, c := range l.channels {
			c.interruptOutput()
		}
		l.report(report)
		return
	}
}

// obey carries out the relay's inputs. If the relay is killed, so is the command.
func (l *leader) obey() {
	for {
		input, err := protocol.Receive[protocol.Input](l.control)
		switch {
		case err != nil:
			l.signal(unix.SIGKILL)
			return
		case input.Size != nil:
			for _, c := range l.channels {
				c.resize(input.Size)
			}
		default:
			l.signal(input.Signal)
		}
	}
}

func (l *leader) signal(sig unix.Signal) {
	select {
	case <-l.exited:
	default:
		// A command that sudo has made root's takes signals only from root. The leader is root again just for this.
		_ = syscall.Seteuid(0)
		if unix.Kill(-l.pid, sig) != nil {
			_ = unix.Kill(l.pid, sig) // The command has left its group, or has just exited.
		}
		_ = syscall.Seteuid(os.Getuid())
	}
}
