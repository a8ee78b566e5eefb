package driver

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
	"github.com/wouldbe-cli/wouldbe/internal/vm/protocol"
	"github.com/wouldbe-cli/wouldbe/internal/vm/qemu"
)

const (
	// flushPatience is how long the guest may take to write out what it holds.
	flushPatience = time.Minute
	// briefPatience is for the requests that wait for no disk.
	briefPatience = 10 * time.Second
)

// handle carries out one of the supervisor's requests.
func (d *driver) handle(m wire.Message) error {
	switch m.Op {
	case wire.FreezeGuest:
		return d.freeze(wire.FreezeReason(m.Number))
	case wire.ThawGuest:
		return d.thaw(m.Number != 0)
	case wire.TerminateGuest:
		if !isClosed(d.up) {
			d.kill()
			return nil
		}
		return d.tell(protocol.Request{Op: protocol.Terminate}, briefPatience)
	case wire.ShutDownGuest:
		defer d.kill()
		return d.tell(protocol.Request{Op: protocol.ShutDown}, flushPatience)
	case wire.CheckGuest:
		return d.check()
	}
	return fmt.Errorf("unknown request %d", m.Op)
}

// tell sends a request to the guest. It succeeds without effect if the guest is not up yet, or has ended.
func (d *driver) tell(request protocol.Request, patience time.Duration) error {
	if !isClosed(d.up) {
		return nil
	}
	if _, err := d.ask(request, patience); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func (d *driver) kill() {
	d.ending.Store(true)
	d.qemu.Kill()
}

func (d *driver) freeze(why wire.FreezeReason) error {
	daemon := d.daemons[protocol.LiveTag]
	request, patience := protocol.Request{Op: protocol.FreezeAndFlush}, flushPatience
	if why == wire.ForRefresh {
		// Over 9p, neither the guest nor QEMU holds on to a file that is not open.
		if daemon == nil || !isClosed(d.up) {
			return nil
		}
		request, patience = protocol.Request{Op: protocol.Freeze}, briefPatience
	} else if !d.awaitBoot() {
		return nil
	}
	d.frozen = true
	if err := d.tell(request, patience); err != nil {
		return fmt.Errorf("the guest could not be paused (%w); try again, or end its command with `wouldbe stop`", err)
	}
	if daemon != nil {
		daemon.AwaitClosing()
	}
	return nil
}

func (d *driver) thaw(hostWrote bool) error {
	if !d.frozen {
		return nil
	}
	d.frozen = false
	request := protocol.Request{Op: protocol.Thaw}
	if hostWrote && d.Guest.Live == protocol.Virtiofs {
		request.Delay = qemu.CacheTime // A name that is in use cannot be dropped from the cache. It has to expire.
	}
	return d.tell(request, flushPatience)
}

// check returns why the machine has failed, in the format of wire.GuestFailed's Text, or nil if it has not failed.
func (d *driver) check() error {
	if isClosed(d.up) && !isClosed(d.guest.Done()) {
		return nil
	}
	select {
	case <-d.down:
	case <-time.After(2 * exitPatience):
		return nil // The relay was killed while the guest was booting.
	}
	if d.failure == nil {
		return nil
	}
	return errors.New(d.failure.Error() + "\n" + hint.Of(d.failure))
}
