package terminal

import (
	"context"
	"encoding/gob"
	"errors"
	"io"
	"net"
	"os"
	"os/signal"
	"sync"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/wouldbe-cli/wouldbe/internal/clock"
	"github.com/wouldbe-cli/wouldbe/internal/screen"
)

// A Visit says how an attachment ended.
type Visit struct {
	// Detached is false if the program has ended, or the terminal's process has died.
	Detached bool
	// SawScreen is false if the terminal could not be reached.
	SawScreen bool
	// Notices are the lines that were given to Terminal.Notify since the last visit.
	Notices []string
}

// errDetached is why an attachment ends when the user has pressed the key, or has closed the terminal.
var errDetached = errors.New("detached")

// Attach connects a user's terminal until the user detaches, the program ends or ctx does. It then gives the
// terminal its modes back, even if the other process has died.
func Attach(ctx context.Context, address Address, in, out *os.File) (visit Visit, err error) {
	conn, err := withShortPath(address.Socket, func(a *net.UnixAddr) (*net.UnixConn, error) { return net.DialUnix("unix", nil, a) })
	if errors.Is(err, unix.ECONNREFUSED) || errors.Is(err, unix.ENOENT) {
		return Visit{}, context.Cause(ctx)
	} else if err != nil {
		return Visit{}, err
	}
	defer conn.Close()
	saved, err := term.MakeRaw(int(in.Fd()))
	if err != nil {
		return Visit{}, err
	}
	defer func() { _ = term.Restore(int(in.Fd()), saved) }() // This fails only if the terminal has been closed.
	// Closing quit makes woken readable. That ends readKeys, which must not take a key meant for the user's shell.
	woken, quit, err := os.Pipe()
	if err != nil {
		return Visit{}, err
	}
	defer woken.Close()

	attached, end := context.WithCancelCause(ctx)
	context.AfterFunc(attached, func() {
		conn.Close()
		quit.Close()
	})
	// Keys wait here, so that the key that detaches is seen even if the program reads none.
	keys := make(chan []byte, 4096)
	var workers sync.WaitGroup
	workers.Go(func() {
		readKeys(attached, in, woken, keys)
		close(keys)
		// The keys that came before are still sent, unless the program has stopped reading.
		clock.Sleep(attached, time.Second)
		end(errDetached)
	})
	workers.Go(func() {
		if sendRequests(attached, conn, address.Secret, out, keys) {
			end(errDetached)
		}
	})
	visit = showReplies(conn, out)
	end(io.EOF)
	workers.Wait()
	visit.Detached = !errors.Is(context.Cause(attached), io.EOF)
	return visit, context.Cause(ctx)
}

// showReplies writes the output until the connection closes, and returns the notices that came with it.
func showReplies(conn net.Conn, out *os.File) (visit Visit) {
	var leave string
	for replies := gob.NewDecoder(conn); ; {
		var r reply
		if replies.Decode(&r) != nil {
			break
		}
		// A terminal that cannot be written has been closed, which readKeys notices.
		_, _ = out.WriteString(r.Output)
		leave, visit.SawScreen, visit.Notices = r.Leave, true, append(visit.Notices, r.Notices...)
	}
	_, _ = out.WriteString(leave)
	return visit
}

// sendRequests sends the terminal's sizes and the keys. It reports whether it has sent the last key.
func sendRequests(ctx context.Context, conn net.Conn, secret string, out *os.File, keys <-chan []byte) bool {
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, unix.SIGWINCH)
	defer signal.Stop(resized)
	requests := gob.NewEncoder(conn)
	sendSize := func() error {
		columns, rows, _ := term.GetSize(int(out.Fd())) // Without a size, the default is used.
		return requests.Encode(request{Size: new(screen.Size{Columns: columns, Rows: rows}.OrDefault())})
	}
	_, err := io.WriteString(conn, secret)
	if err == nil {
		err = sendSize()
	}
	for err == nil {
		select {
		case typed, more := <-keys:
			if !more {
				return true
			}
			err = requests.Encode(request{Keys: typed})
		case <-resized:
			err = sendSize()
		case <-ctx.Done():
			return false
		}
	}
	return false
}

// readKeys passes on what the user types until the user detaches, the terminal closes or woken is readable.
func readKeys(ctx context.Context, in, woken *os.File, keys chan<- []byte) {
	const forever, restOfSequenceMillis = -1, 50
	var filter keyFilter
	for input, detach := make([]byte, 4096), false; !detach; {
		timeout := forever
		if len(filter.unfinished) > 0 {
			timeout = restOfSequenceMillis
		}
		ready := []unix.PollFd{{Fd: int32(in.Fd()), Events: unix.POLLIN}, {Fd: int32(woken.Fd()), Events: unix.POLLIN}}
		var typed []byte
		switch count, err := unix.Poll(ready, timeout); {
		case errors.Is(err, unix.EINTR):
		case err != nil || ready[1].Revents != 0:
			return
		case count == 0:
			typed = filter.flush()
		default:
			n, err := in.Read(input)
			if err != nil {
				return
			}
			typed, detach = filter.filter(input[:n])
		}
		if len(typed) > 0 {
			select {
			case keys <- typed:
			case <-ctx.Done():
				return
			}
		}
	}
}
