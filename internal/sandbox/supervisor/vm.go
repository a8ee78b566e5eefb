package supervisor

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/rootfs"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox/trap"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

const (
	// ownProgram is this program as the host has it. The guest could replace what any other path leads to.
	ownProgram = "/proc/self/exe"
	// guestGrace is how long a guest that is told to end has for that, and for writing out its disk.
	guestGrace = 15 * time.Second
)

// A virtualMachine is the supervisor's connection to the driver, which runs QEMU. The driver has a command's rights
// and no more, so a guest that breaks out is still in the sandbox.
type virtualMachine struct {
	config wire.VM
	mu     sync.Mutex
	driver *wire.Conn
	// failure is guarded by supervisor.mu.
	failure error
}

func (s *supervisor) hasVM() bool { return s.config.VM != wire.VM{} }

// startVM starts the driver, and returns once it can take commands. The guest is still booting then.
func (s *supervisor) startVM(files []int) error {
	defer wire.CloseAll(files)
	if err := rootfs.MakeSharedView(); err != nil {
		return err
	}
	conn, err := s.launchDriver(files)
	if err != nil {
		return fmt.Errorf("starting the virtual machine's driver: %w", err)
	}
	for {
		m, fds, err := conn.Receive()
		wire.CloseAll(fds)
		if err != nil {
			return errors.New("the virtual machine's driver ended as it started")
		}
		if m.Op == wire.Done {
			s.vm = &virtualMachine{config: s.config.VM, driver: conn}
			s.pauser.vm = s.vm
			return m.Err()
		}
		s.warn(m.Text)
	}
}

func (s *supervisor) launchDriver(files []int) (*wire.Conn, error) {
	null, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(null)
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(pair[1])
	// In a session of its own, neither the driver nor QEMU gets the terminal's signals.
	driver := wire.Command{Argv: []string{ownProgram, s.config.VM.DriverFlag}, Dir: "/", Job: wire.OwnSession}
	fds := append([]int{null, null, null, pair[1]}, files...)
	for number := range fds {
		driver.FDs = append(driver.FDs, number)
	}
	if _, err := s.launcher.launch(&driver, fds); err != nil {
		unix.Close(pair[0])
		return nil, err
	}
	return wire.NewConn(pair[0])
}

// relayFor returns the command that runs c in the guest. Every command goes through this, whoever asks for it.
func (v *virtualMachine) relayFor(c *wire.Command) *wire.Command {
	relay := *c
	relay.Argv = append([]string{ownProgram, v.config.RelayFlag, c.Dir}, c.Argv...)
	return &relay
}

// ask waits for as long as the driver takes. The driver limits how long it waits for the guest.
func (v *virtualMachine) ask(op wire.Op, number int) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	gone := errors.New("the virtual machine was killed")
	if v.driver.Send(wire.Message{Op: op, Number: number}) != nil {
		return gone
	}
	m, fds, err := v.driver.Receive()
	wire.CloseAll(fds)
	if err != nil {
		return gone
	}
	return m.Err()
}

func (v *virtualMachine) freeze(why wire.FreezeReason) error {
	return v.ask(wire.FreezeGuest, int(why))
}
func (v *virtualMachine) shutDown() error { return v.ask(wire.ShutDownGuest, 0) }

// check returns why the machine has failed, or nil. It remembers the reason, since the driver may be killed before every
// command has been told.
func (v *virtualMachine) check() error {
	if v.failure == nil {
		v.failure = v.ask(wire.CheckGuest, 0)
	}
	return v.failure
}

// thaw has no error, since it fails only if the guest has, which each relay finds out by itself.
func (v *virtualMachine) thaw(hostWrote bool) {
	number := 0
	if hostWrote {
		number = 1
	}
	_ = v.ask(wire.ThawGuest, number)
}

// terminateVM has the guest end its processes. The relays then end, and after the last one the guest is shut down.
func (s *supervisor) terminateVM() {
	time.AfterFunc(guestGrace, func() { s.signalAll(unix.SIGKILL) })
	s.refuseNewCommands()
	s.pauser.newCommands.RLock() // This waits for the end of a pause.
	defer s.pauser.newCommands.RUnlock()
	s.signalAll(unix.SIGCONT)
	_ = s.vm.ask(wire.TerminateGuest, 0) // A guest that does not obey is killed.
}

// followSharedView tells the traps that the file server names each file by its path in wire.SharedView.
func followSharedView(l *trap.Listener) {
	inLower := l.InLower
	l.InLower = func(path string, dev uint64) bool { return inLower(strings.TrimPrefix(path, wire.SharedView), dev) }
	for _, path := range slices.Clone(l.PassedFiles) {
		l.PassedFiles = append(l.PassedFiles, wire.SharedView+path)
	}
}

// allowLowPorts lets the driver listen, in the sandbox's own network, on any port that the guest's root does. It must
// be called before the view is built, where the setting may be read-only.
func allowLowPorts(warn func(string)) {
	if err := os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("0"), 0); err != nil {
		warn("the guest's ports below 1024 cannot be published: " + err.Error())
	}
}
