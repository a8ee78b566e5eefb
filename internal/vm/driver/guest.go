package driver

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/internal/vm/loopback"
	"github.com/wouldbe-cli/wouldbe/internal/vm/mux"
	"github.com/wouldbe-cli/wouldbe/internal/vm/protocol"
	"github.com/wouldbe-cli/wouldbe/internal/vm/qemu"
)

const (
	// setupPatience is how long the guest may take to mount its filesystems, which may mean repairing its disk.
	setupPatience = 3 * time.Minute
	// exitPatience is how long QEMU may take to exit after the guest has hung up.
	exitPatience = 5 * time.Second
	syncEvery    = 250 * time.Millisecond
	syncPatience = 10 * time.Second
	// checkDaemonsEvery must be short enough that a guest cannot look up half of a daemon's limit of files meanwhile.
	checkDaemonsEvery = 50 * time.Millisecond
)

var errNoAnswer = errors.New("the guest does not answer")

// runGuest boots the guest, serves it for as long as it lives, and then finds out why it has ended.
func (d *driver) runGuest(port *os.File) {
	err := d.boot(port)
	if err == nil {
		close(d.up)
		go d.every(syncEvery, d.sync)
		for _, daemon := range d.daemons {
			go d.watchDaemon(daemon)
		}
		protocol.Serve(d.guest, d.serveGuest)
	}
	if hungUp := err == nil || errors.Is(err, io.EOF); hungUp {
		select {
		case <-d.qemu.Exited():
			err = d.qemu.WhyEnded(d.Machine)
		case <-time.After(exitPatience):
			err = hint.New("the guest broke off its connection", qemu.RunAgain)
		}
	}
	d.qemu.Kill()
	if !d.ending.Load() {
		d.failure = err
	}
	close(d.down)
}

// boot returns io.EOF if QEMU has ended.
func (d *driver) boot(port *os.File) error {
	// The guest speaks first, since it would lose what came before it had opened the port.
	if err := port.SetReadDeadline(time.Now().Add(d.Machine.BootPatience())); err != nil {
		return err
	}
	if _, err := port.Read(make([]byte, 1)); errors.Is(err, os.ErrDeadlineExceeded) {
		return d.Machine.ErrNoBoot()
	} else if err != nil {
		return io.EOF
	}
	if err := port.SetReadDeadline(time.Time{}); err != nil {
		return err
	}
	d.guest = mux.New(port, mux.Host)
	d.ports = loopback.New(d.guest)
	_, err := d.ask(protocol.Request{Op: protocol.Boot, Setup: &d.Guest, Now: time.Now()}, setupPatience)
	if err != nil && !errors.Is(err, io.EOF) {
		return hint.With(fmt.Errorf("the guest could not start: %w", err), "the session is kept; `wouldbe doctor` checks what a guest needs")
	}
	return err
}

// awaitBoot reports whether the guest is up, once that is known.
func (d *driver) awaitBoot() bool {
	select {
	case <-d.up:
		return !isClosed(d.down)
	case <-d.down:
		return false
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// ask sends a request to the guest. Its error is io.EOF if the guest has hung up.
func (d *driver) ask(request protocol.Request, patience time.Duration) (protocol.Reply, error) {
	// Even sending can block, if the guest does not read.
	replies, giveUp := make(chan protocol.Reply, 1), make(chan struct{})
	defer close(giveUp)
	go func() {
		defer close(replies)
		stream, err := protocol.Open(d.guest, request)
		if err != nil {
			replies <- protocol.Reply{Error: err.Error()}
			return
		}
		go func() {
			<-giveUp
			stream.Close()
		}()
		if reply, err := protocol.Receive[protocol.Reply](stream); err == nil {
			replies <- reply
		}
	}()
	select {
	case reply, answered := <-replies:
		switch {
		case answered && reply.Error == "":
			return reply, nil
		case isClosed(d.guest.Done()):
			return reply, io.EOF
		case answered:
			return reply, errors.New(text.Escape(fmt.Sprintf("%.300s", reply.Error)))
		}
	case <-time.After(patience):
	}
	return protocol.Reply{}, errNoAnswer
}

// serveGuest handles a request from the guest, which can reach only what a command in the sandbox could.
func (d *driver) serveGuest(request protocol.Request, stream *mux.Stream) {
	switch {
	case request.Op == protocol.DialPort:
		loopback.Dial(request, stream)
	case request.Op == protocol.DialSocket && slices.Contains(d.Guest.Sockets, request.Path):
		if conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: request.Path}); err == nil {
			mux.Splice(conn, stream)
		}
	}
}

func (d *driver) every(pause time.Duration, work func()) {
	for ; !isClosed(d.down); time.Sleep(pause) {
		work()
	}
}

// sync exchanges listening ports with the guest, and gives it the time.
func (d *driver) sync() {
	d.syncing.Lock()
	defer d.syncing.Unlock()
	reply, err := d.ask(protocol.Request{Op: protocol.Sync, Ports: d.ports.Servers(), Now: time.Now()}, syncPatience)
	if err != nil {
		return // The next sync tries again.
	}
	var servers []netip.AddrPort
	for _, port := range d.Published {
		at := netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), port)
		// A server that has taken only ::1 is dialled there once 127.0.0.1 has refused.
		if onIPv6 := slices.Contains(reply.Ports, netip.AddrPortFrom(netip.IPv6Loopback(), port)); !onIPv6 {
			servers = append(servers, at)
		}
	}
	d.ports.Show(append(servers, reply.Ports...))
}

// watchDaemon keeps a virtiofsd from running out of descriptors. If the daemon ends, it ends the machine, where every
// use of a file would hang.
func (d *driver) watchDaemon(daemon *qemu.Daemon) {
	d.every(checkDaemonsEvery, func() {
		if isClosed(daemon.Exited()) {
			d.qemu.Abort(hint.New("virtiofsd ended: "+text.Escape(daemon.Status().String()+": "+daemon.LastLine()),
				"the session is kept; WOULDBE_VM_SHARE=9p does without virtiofsd"))
		} else if daemon.IsCrowded() {
			_, _ = d.ask(protocol.Request{Op: protocol.DropCaches}, syncPatience) // It is asked again if need be.
		}
	})
}
