package sandbox

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"sync"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/layout"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// Join runs another command in the sandbox, and returns its status as Sandbox.Wait does. It uses only
// spec's Argv, Env, Dir, streams and InheritFDs. If ctx is cancelled or this process dies, the command gets SIGHUP.
func (c *Client) Join(ctx context.Context, spec Spec) (status int, err error) {
	if err := errors.Join(ctx.Err(), spec.complete()); err != nil {
		return 0, err
	}
	started := false
	defer func() {
		if !started && errors.Is(err, ErrEnded) {
			err = ErrTooLate
		}
	}()
	conn, err := wire.Dial(c.control)
	if err != nil {
		return 0, asErrEnded(err)
	}
	defer conn.Close()
	cmd := newCommand(conn, &spec)
	defer func() { err = errors.Join(err, cmd.release()) }()
	kind := wire.OwnSession
	if isTerminal(spec.Stdin) && isTerminal(spec.Stdout) {
		kind = wire.OwnTerminal
	} else {
		signal.Notify(cmd.signals, unix.SIGWINCH)
	}
	if err := cmd.send(kind, layout.PathLinks(spec.Env)); err != nil {
		return 0, asErrEnded(err)
	}
	master, err := cmd.awaitAnswer()
	if err != nil {
		return 0, explain(err, "")
	}
	started = true
	if len(master) > 0 {
		r, relayErr := startRelay(master[0], spec.Stdin, spec.Stdout)
		if relayErr != nil {
			return 0, relayErr
		}
		defer func() { err = errors.Join(err, r.stop()) }()
	}
	return cmd.wait(ctx, cmd.terminate)
}

// A relay connects the user's terminal to a joined command's.
type relay struct {
	master  *os.File
	user    int
	modes   *term.State
	resizes chan os.Signal
	// Closing quit makes woken readable. That ends copyKeys, which must not take a key meant for the user's shell.
	quit, woken *os.File
	workers     sync.WaitGroup
	shown       chan struct{}
}

func startRelay(master int, in, out *os.File) (*relay, error) {
	err := unix.SetNonblock(master, true)
	r := &relay{master: os.NewFile(uintptr(master), "terminal"), user: int(in.Fd()), resizes: make(chan os.Signal, 1), shown: make(chan struct{})}
	if err == nil {
		r.woken, r.quit, err = os.Pipe()
	}
	if err != nil {
		return nil, errors.Join(err, r.master.Close())
	}
	if r.modes, err = term.MakeRaw(r.user); err != nil {
		return nil, errors.Join(err, r.master.Close(), r.quit.Close(), r.woken.Close())
	}
	signal.Notify(r.resizes, unix.SIGWINCH)
	r.workers.Go(r.copyKeys)
	r.workers.Go(func() {
		for range r.resizes {
			size, err := unix.IoctlGetWinsize(r.user, unix.TIOCGWINSZ)
			if err != nil || unix.IoctlSetWinsize(master, unix.TIOCSWINSZ, size) != nil {
				return
			}
		}
	})
	go func() {
		defer close(r.shown)
		// The error is of no use. A pty reports its last close as an error, and if the user's terminal has
		// hung up, nobody can be told.
		_, _ = io.Copy(out, struct{ io.Reader }{r.master})
	}()
	return r, nil
}

func (r *relay) copyKeys() {
	keys := make([]byte, 4096)
	for {
		ready := []unix.PollFd{{Fd: int32(r.user), Events: unix.POLLIN}, {Fd: int32(r.woken.Fd()), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, -1); errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil || ready[1].Revents != 0 {
			return
		}
		n, err := unix.Read(r.user, keys)
		if errors.Is(err, unix.EINTR) || errors.Is(err, unix.EAGAIN) {
			continue
		} else if n <= 0 {
			return
		}
		if _, err := r.master.Write(keys[:n]); err != nil {
			return
		}
	}
}

func (r *relay) stop() error {
	// The output ends by itself, unless the command left something running on its terminal.
	const linger = time.Second
	err := errors.Join(r.quit.Close(), r.master.SetDeadline(time.Now().Add(linger)))
	signal.Stop(r.resizes)
	close(r.resizes)
	r.workers.Wait()
	<-r.shown
	if restoreErr := term.Restore(r.user, r.modes); !errors.Is(restoreErr, unix.EIO) {
		err = errors.Join(err, restoreErr)
	}
	return errors.Join(err, r.woken.Close(), r.master.Close())
}
