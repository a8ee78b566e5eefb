// Package driver is the process that runs a virtual machine inside a sandbox. It starts QEMU and the file servers,
// connects relays to the guest, and carries out the supervisor's requests.
package driver

import (
	"encoding/gob"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/internal/vm/loopback"
	"github.com/wouldbe-cli/wouldbe/internal/vm/mux"
	"github.com/wouldbe-cli/wouldbe/internal/vm/protocol"
	"github.com/wouldbe-cli/wouldbe/internal/vm/qemu"
)

// Config says what to run.
type Config struct {
	Machine qemu.Machine
	// Virtiofsd has no Program if the files are to be shared over 9p.
	Virtiofsd qemu.Virtiofsd
	// Has9p means that the guest's kernel can do without virtiofsd.
	Has9p bool
	// Guest lacks only its transports, which the driver chooses.
	Guest protocol.Setup
	// Published are the guest's ports that can be dialled at any time, and not only once it is seen to listen.
	Published []uint16
}

// Files returns the files to give a driver, in order. The first is new, and holds the configuration.
func Files(config Config, kernel, initramfs, disk *os.File) ([]*os.File, error) {
	fd, err := unix.MemfdCreate("vm", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	file := os.NewFile(uintptr(fd), "vm")
	if err = gob.NewEncoder(file).Encode(config); err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return []*os.File{file, kernel, initramfs, disk}, nil
}

type driver struct {
	Config
	supervisor *wire.Conn
	qemu       *qemu.Process
	// daemons holds each virtiofsd by the tag of its share.
	daemons map[string]*qemu.Daemon

	// up is closed once the guest can run commands. guest and ports are set by then.
	up    chan struct{}
	guest *mux.Mux
	ports *loopback.Mirror
	// down is closed once QEMU has ended. failure is set by then, unless the supervisor asked for the end.
	down    chan struct{}
	failure error
	// ending means that the supervisor has asked for the machine to end.
	ending atomic.Bool

	syncing sync.Mutex
	// frozen is used only by the goroutine that serves the supervisor.
	frozen bool
}

// Main is the whole of a driver. The supervisor kills it in the end.
func Main() error {
	unix.CloseOnExec(wire.DriverFD)
	supervisor, err := wire.NewConn(wire.DriverFD)
	if err != nil {
		return err
	}
	d := &driver{supervisor: supervisor, daemons: map[string]*qemu.Daemon{}, up: make(chan struct{}), down: make(chan struct{})}
	if err := d.start(); err != nil {
		return errors.Join(err, supervisor.Answer(err))
	}
	for err = supervisor.Answer(nil); err == nil; {
		var m wire.Message
		if m, _, err = supervisor.Receive(); err == nil {
			err = supervisor.Answer(d.handle(m))
		}
	}
	return err
}

func (d *driver) start() error {
	file := func(i int) *os.File {
		unix.CloseOnExec(wire.DriverFirstFile + i)
		return os.NewFile(uintptr(wire.DriverFirstFile+i), "vm")
	}
	config, kernel, initramfs, disk := file(0), file(1), file(2), file(3)
	if err := errors.Join(gob.NewDecoder(config).Decode(&d.Config), config.Close()); err != nil {
		return err
	}
	// The guest has applied the umask of whoever makes a file.
	unix.Umask(0)
	relays, err := net.ListenUnix("unix", &net.UnixAddr{Name: protocol.RelaySocket})
	if err != nil {
		return err
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return os.NewSyscallError("socketpair", err)
	}
	cmd := qemu.NewCommand(d.Machine, kernel, initramfs, protocol.InitFlag)
	cmd.AddPort(os.NewFile(uintptr(pair[1]), "port"))
	cmd.AddDisk(disk)
	if d.Guest.HasNetwork {
		cmd.AddNetwork()
	}
	if d.Guest.Live, err = d.share(cmd, protocol.LiveTag, d.Virtiofsd.Program != ""); err != nil {
		return err
	}
	if d.Guest.System, err = d.share(cmd, protocol.SystemTag, d.Guest.Live == protocol.Virtiofs && d.Virtiofsd.Standalone); err != nil {
		return err
	}
	if d.qemu, err = cmd.Start(); err != nil {
		return err
	}
	go d.runGuest(os.NewFile(uintptr(pair[0]), "port"))
	go d.serveRelays(relays)
	return nil
}

// share adds one share to cmd, and says how it is served.
func (d *driver) share(cmd *qemu.Command, tag string, tryVirtiofs bool) (protocol.Transport, error) {
	if tryVirtiofs {
		daemon, err := d.Virtiofsd.Start(tag, wire.SharedView, "/dev")
		if err == nil {
			d.daemons[tag] = daemon
			cmd.AddVirtiofs(tag, daemon)
			return protocol.Virtiofs, nil
		}
		why := text.Escape(d.Virtiofsd.Program + " does not work here (" + err.Error() + ")")
		if !d.Has9p {
			return "", errors.New(why + ", and the guest's kernel has no modules for 9p")
		}
		if err := d.supervisor.Send(wire.Message{Op: wire.Warning, Text: why + ", so files are shared over 9p"}); err != nil {
			return "", err
		}
	}
	cmd.Add9p(tag, wire.SharedView)
	return protocol.NineP, nil
}

// serveRelays joins each relay to a leader in the guest.
func (d *driver) serveRelays(relays *net.UnixListener) {
	for conn, err := relays.AcceptUnix(); err == nil; conn, err = relays.AcceptUnix() {
		go func() {
			defer conn.Close()
			if !d.awaitBoot() {
				return
			}
			d.sync() // The command may be for a server that has only just started.
			if stream, err := protocol.Open(d.guest, protocol.Request{Op: protocol.Run}); err == nil {
				mux.Splice(conn, stream)
			}
		}()
	}
}
