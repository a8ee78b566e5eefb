// Package relay is the process that stands in a sandbox for one command in the guest. It has the command's
// arguments, environment and files, gets its signals, and stops and exits as the command does. So the supervisor
// treats it like any command.
package relay

import (
	"fmt"
	"net"
	"os"
	"os/signal"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/supervisor"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/internal/vm/mux"
	"github.com/wouldbe-cli/wouldbe/internal/vm/protocol"
)

type relay struct {
	channels []*channel
	// terminal is nil if none of the standard streams is one.
	terminal *terminal
	// control and the channels' streams are set before the first report is delivered.
	control *mux.Stream
	outputs sync.WaitGroup
}

// Main runs a command in the guest, and returns its status.
func Main(dir string, argv []string) (status int) {
	signals := make(chan os.Signal, 16)
	signal.Notify(signals, append(supervisor.Forwarded(), unix.SIGWINCH, unix.SIGTSTP)...)
	// A write to a closed pipe, and a read from the terminal in the background, must fail and not end or stop the relay.
	signal.Ignore(unix.SIGPIPE, unix.SIGTTIN)
	_ = os.Chdir("/") // This only keeps the relay from holding on to the directory.

	r := &relay{}
	r.channels, r.terminal = inheritedChannels()
	command := protocol.Command{Argv: argv, Env: os.Environ(), Dir: dir, Umask: unix.Umask(0)}
	for _, c := range r.channels {
		command.Channels = append(command.Channels, c.Channel)
	}
	reports := make(chan protocol.Report)
	go func() {
		defer close(reports)
		for err := r.connect(command); err == nil; {
			var report protocol.Report
			if report, err = protocol.Receive[protocol.Report](r.control); err == nil {
				reports <- report
			}
		}
	}()
	defer r.terminal.restore()
	return r.follow(signals, reports)
}

func (r *relay) connect(command protocol.Command) error {
	conn, err := net.Dial("unix", protocol.RelaySocket)
	if err != nil {
		return err
	}
	leader := mux.New(conn, mux.Host)
	if r.control, err = leader.Open(); err != nil {
		return err
	}
	for _, c := range r.channels {
		if c.stream, err = leader.Open(); err != nil {
			return err
		}
	}
	return protocol.Send(r.control, command)
}

// follow passes on signals until the command has exited.
func (r *relay) follow(signals <-chan os.Signal, reports <-chan protocol.Report) (status int) {
	for started := false; ; {
		select {
		case received := <-signals:
			switch sig := received.(unix.Signal); {
			case started:
				r.forward(sig)
			case sig == unix.SIGTSTP:
				stopSelf()
			case sig != unix.SIGWINCH:
				return 128 + int(sig) // The guest is still booting.
			}
		case report, connected := <-reports:
			switch {
			case !connected:
				r.outputs.Wait()
				return wire.LostGuestStatus
			case report.State == protocol.Exited:
				return r.finish(report, signals)
			case report.State == protocol.Started && !started:
				started = true
				r.startCopying()
			case report.State == protocol.ChangedModes:
				r.terminal.adopt(report.Modes)
			case report.State == protocol.Stopped:
				r.terminal.restore()
				stopSelf()
				r.takeTerminal()
				r.forward(unix.SIGCONT)
			}
		}
	}
}

func (r *relay) startCopying() {
	r.takeTerminal()
	for _, c := range r.channels {
		if c.In {
			go c.copyIn()
		}
		if c.Out {
			r.outputs.Go(c.copyOut)
		}
	}
}

func (r *relay) takeTerminal() {
	r.terminal.take()
	r.forward(unix.SIGWINCH)
}

func (r *relay) forward(sig unix.Signal) {
	input := protocol.Input{Signal: sig}
	if sig == unix.SIGWINCH && r.terminal != nil {
		input = protocol.Input{Size: r.terminal.size()}
	}
	_ = protocol.Send(r.control, input) // If the leader has gone, the reports end.
}

// finish waits for the last output, which a full pipe may hold up until the user interrupts.
func (r *relay) finish(report protocol.Report, signals <-chan os.Signal) (status int) {
	if report.Failure != "" {
		fmt.Fprintln(os.Stderr, "wouldbe:", text.Escape(report.Failure))
	}
	written := make(chan struct{})
	go func() {
		r.outputs.Wait()
		close(written)
	}()
	for {
		select {
		case <-written:
			return report.Status & 0xff
		case sig := <-signals:
			if sig == unix.SIGINT || sig == unix.SIGTERM {
				return report.Status & 0xff
			}
		}
	}
}

// stopSelf returns once this process has been stopped and continued.
func stopSelf() {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	_ = unix.Tgkill(unix.Getpid(), unix.Gettid(), unix.SIGSTOP) // A thread can always signal itself.
}
