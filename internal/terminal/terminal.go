// Package terminal holds a pty for a program in the background, and connects users' terminals to it through a socket.
package terminal

import (
	"errors"
	"net"
	"os"
	"sync"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/accept"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/screen"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Options describe a new Terminal.
type Options struct {
	Address Address
	Size    screen.Size
	// Name is shown, with the key that detaches, to a user who attaches.
	Name string
}

// A Terminal is a pty whose output goes to an emulated screen, and from there to whoever is attached.
type Terminal struct {
	// Device is the program's end of the pty.
	Device *os.File

	opts     Options
	master   *os.File
	listener *net.UnixListener
	// input holds keys and answers until the program reads them.
	input chan []byte
	// drained is closed once all of the program's output is on the screen.
	drained chan struct{}
	senders sync.WaitGroup

	mu     sync.Mutex
	screen *screen.Screen
	// viewers are in the order of their last activity. The screen has the size of the last.
	viewers []*viewer
	// notices have not been given to any viewer.
	notices []string
	ended   bool
}

// Open makes a terminal, and starts to accept users. Call End.
func Open(opts Options) (*Terminal, error) {
	master, device, err := pty.Open()
	if err != nil {
		return nil, err
	}
	t := &Terminal{
		Device: device, opts: opts, master: master, screen: screen.New(opts.Size, screen.Colors{}),
		input: make(chan []byte, 1024), drained: make(chan struct{}),
	}
	if err = errors.Join(t.tellSize(), useUTF8(device), disk.RemoveIfThere(tree.Path(opts.Address.Socket))); err == nil {
		t.listener, err = withShortPath(opts.Address.Socket, func(a *net.UnixAddr) (*net.UnixListener, error) { return net.ListenUnix("unix", a) })
	}
	if err != nil {
		return nil, errors.Join(err, master.Close(), device.Close())
	}
	t.listener.SetUnlinkOnClose(false) // The short path is no longer valid.
	go t.readOutput()
	go t.writeInput()
	go t.accept()
	return t, nil
}

// Control makes the terminal the controlling one of this process, which must lead a session that has none.
func (t *Terminal) Control() error {
	return os.NewSyscallError("taking a terminal", unix.IoctlSetInt(int(t.Device.Fd()), unix.TIOCSCTTY, 0))
}

// useUTF8 makes the pty's own line editing erase a whole character, as terminal emulators do.
func useUTF8(device *os.File) error {
	modes, err := unix.IoctlGetTermios(int(device.Fd()), unix.TCGETS)
	if err != nil {
		return err
	}
	modes.Iflag |= unix.IUTF8
	return unix.IoctlSetTermios(int(device.Fd()), unix.TCSETS, modes)
}

func (t *Terminal) tellSize() error {
	size := t.screen.Size()
	return pty.Setsize(t.master, &pty.Winsize{Cols: uint16(size.Columns), Rows: uint16(size.Rows)})
}

func (t *Terminal) readOutput() {
	defer close(t.drained)
	for output := make([]byte, 32<<10); ; {
		n, err := t.master.Read(output)
		if err != nil {
			return // A pty reports its last close as an error.
		}
		t.mu.Lock()
		answers := t.screen.Write(output[:n])
		t.wakeViewers()
		t.mu.Unlock()
		if len(answers) > 0 {
			select {
			case t.input <- answers:
			default: // A program that asks and never reads must still be able to write.
			}
		}
	}
}

func (t *Terminal) writeInput() {
	for input := range t.input {
		_, _ = t.master.Write(input) // This fails only once the program has gone.
	}
}

func (t *Terminal) accept() {
	for conn := range accept.All(t.listener) {
		go t.serve(conn)
	}
}

// Notify shows a line of text to whoever is attached, or attaches next. It does not disturb the program's screen.
func (t *Terminal) Notify(line string) {
	const maxWaiting = 100
	line = text.Escape(line)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.notices = append(t.notices[max(0, len(t.notices)-maxWaiting):], line)
	for _, v := range t.viewers {
		t.showBanner(v, line, noticeTime)
	}
}

// Ring rings the bell of each user who is attached.
func (t *Terminal) Ring() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, v := range t.viewers {
		v.view.Ring()
		v.wakeUp()
	}
}

// End is called once the program has ended. It sends the attached users away, and returns the scrollback and the
// screen as text with colours.
func (t *Terminal) End() (transcript string) {
	t.Device.Close()
	select {
	case <-t.drained:
	case <-time.After(5 * time.Second): // Some other process has opened the device.
	}
	t.listener.Close()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ended = true
	for _, v := range t.viewers {
		v.view.SetBanner("")
		_ = v.conn.SetWriteDeadline(time.Now().Add(lastOutputTime)) // This fails only if the viewer has gone.
	}
	t.wakeViewers()
	return t.screen.Transcript()
}

// Wait returns, after End, when every attached user has been given the last output or has taken too long.
func (t *Terminal) Wait() { t.senders.Wait() }
