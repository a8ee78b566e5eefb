package base

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A watchID names one watched directory of an eventQueue.
type watchID int32

// An event is something that happened to a name in a watched directory.
type event struct {
	watch watchID
	mask  uint32
	// cookie is the same for both ends of a rename.
	cookie uint32
	name   string
}

func (e event) is(mask uint32) bool { return e.mask&mask != 0 }

// An eventQueue is an inotify instance. The real directories and the session's share one, so that the
// user's saves and the session's reads arrive in the order in which they happened.
type eventQueue struct {
	fd   int
	file *os.File
	buf  []byte
}

func newEventQueue() (*eventQueue, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, err
	}
	return &eventQueue{fd, os.NewFile(uintptr(fd), "inotify"), make([]byte, 256<<10)}, nil
}

// close returns at once. Closing an inotify instance waits for a grace period in the kernel, and the
// end of a run should not be held up by that.
func (q *eventQueue) close() { go q.file.Close() }

func (q *eventQueue) watch(dir string, mask uint32) (watchID, error) {
	id, err := unix.InotifyAddWatch(q.fd, dir, mask|unix.IN_ONLYDIR|unix.IN_EXCL_UNLINK)
	return watchID(id), err
}

// unwatch fails only if the watch is gone already.
func (q *eventQueue) unwatch(id watchID) { _, _ = unix.InotifyRmWatch(q.fd, uint32(id)) }

// wait returns the next events. Once interrupt has been called, it returns none.
func (q *eventQueue) wait() ([]event, error) {
	n, err := q.file.Read(q.buf)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, nil
	}
	return parseEvents(q.buf[:n]), err
}

// interrupt fails only if the queue is closed, and then nothing is waiting.
func (q *eventQueue) interrupt() { _ = q.file.SetReadDeadline(time.Now()) }

// poll returns some of the events that are waiting, or none if there are none.
func (q *eventQueue) poll() []event {
	n, _ := unix.Read(q.fd, q.buf) // an empty queue is the only error
	return parseEvents(q.buf[:max(n, 0)])
}

func parseEvents(buf []byte) (events []event) {
	for len(buf) >= unix.SizeofInotifyEvent {
		word := func(n int) uint32 { return binary.NativeEndian.Uint32(buf[4*n:]) }
		end := unix.SizeofInotifyEvent + int(word(3))
		name := bytes.TrimRight(buf[unix.SizeofInotifyEvent:end], "\x00")
		events, buf = append(events, event{watchID(word(0)), word(1), word(2), string(name)}), buf[end:]
	}
	return events
}
