package mux

import (
	"bytes"
	"io"
	"sync"
)

// A Stream is like a TCP connection.
type Stream struct {
	mux *Mux
	id  uint32

	mu      sync.Mutex
	changed sync.Cond
	unread  bytes.Buffer
	// credit is how much more this end may send. owed is how much it has read without telling the other.
	credit, owed int
	// ended means that nothing more will arrive, and broken that nothing more can be sent.
	ended, broken bool
}

func newStream(m *Mux, id uint32) *Stream {
	s := &Stream{mux: m, id: id, credit: window}
	s.changed.L = &s.mu
	return s
}

// change calls f under the stream's lock, and wakes whoever waits.
func (s *Stream) change(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
	s.changed.Broadcast()
}

func (s *Stream) peerClosed() { s.change(func() { s.ended, s.broken = true, true }) }

func (s *Stream) deliver(data []byte) (err error) {
	s.change(func() {
		if s.unread.Len()+len(data) > window {
			err = errProtocol
		} else {
			s.unread.Write(data)
		}
	})
	return err
}

func (s *Stream) Read(p []byte) (int, error) {
	s.mu.Lock()
	for s.unread.Len() == 0 && !s.ended {
		s.changed.Wait()
	}
	n, err := s.unread.Read(p)
	credit := 0
	if s.owed += n; s.owed >= window/2 && !s.ended {
		credit, s.owed = s.owed, 0
	}
	s.mu.Unlock()
	if credit > 0 {
		_ = s.mux.send(creditFrame, s.id, credit, nil) // If the connection has ended, a later Read says so.
	}
	return n, err
}

func (s *Stream) Write(p []byte) (written int, err error) {
	for written < len(p) {
		s.mu.Lock()
		for s.credit == 0 && !s.broken {
			s.changed.Wait()
		}
		n, broken := min(len(p)-written, s.credit, maxFrame), s.broken
		s.credit -= n
		s.mu.Unlock()
		if broken {
			return written, io.ErrClosedPipe
		}
		if err := s.mux.send(dataFrame, s.id, n, p[written:written+n]); err != nil {
			return written, err
		}
		written += n
	}
	return written, nil
}

// CloseWrite gives the other end's reader an end of file.
func (s *Stream) CloseWrite() error { return s.mux.send(closeWriteFrame, s.id, 0, nil) }

// Close ends the stream. The other end can still read what was sent, but its writes fail.
func (s *Stream) Close() error {
	s.peerClosed()
	defer s.mux.remove(s.id)
	return s.mux.send(closeFrame, s.id, 0, nil)
}

// A Conn is a connection whose two directions can end apart.
type Conn interface {
	io.ReadWriteCloser
	CloseWrite() error
}

// Splice copies both ways between two connections until both directions have ended, and closes them.
func Splice(a, b Conn) {
	copyTo := func(to, from Conn) {
		_, err := io.Copy(to, from)
		if _ = to.CloseWrite(); err != nil {
			// Whoever is writing must learn that nobody reads.
			from.Close()
		}
	}
	var other sync.WaitGroup
	other.Go(func() { copyTo(a, b) })
	copyTo(b, a)
	other.Wait()
	a.Close()
	b.Close()
}
