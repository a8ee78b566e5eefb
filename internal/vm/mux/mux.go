// Package mux carries many two-way streams over one connection. A stream that nobody reads holds up no other, and
// the other end, which may be hostile, can make this one hold only a bounded amount.
package mux

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"sync"
)

const (
	// window is how much a stream may have sent that the other end has yet to read.
	window   = 256 << 10
	maxFrame = 32 << 10
	// maxStreams is how many streams each end may have open.
	maxStreams = 1024
	// headerSize is that of a frame's kind, stream and number.
	headerSize = 1 + 4 + 4
)

type frameKind byte

const (
	openFrame frameKind = iota
	// A dataFrame is followed by as many bytes as its number says.
	dataFrame
	// A creditFrame says that as many bytes as its number have been read.
	creditFrame
	closeWriteFrame
	closeFrame
)

// A Side tells the two ends of a connection apart. It is the lowest bit of each stream that the end opens.
type Side uint32

// The two sides.
const (
	Host Side = iota
	Guest
)

var errProtocol = errors.New("the other end of the connection broke its rules")

// A Mux is one end of a connection. Its methods may be called from several goroutines.
type Mux struct {
	conn     io.ReadWriteCloser
	side     Side
	writing  sync.Mutex
	accepted chan *Stream
	done     chan struct{}

	mu sync.Mutex
	// streams holds, for each side, those that it has opened and that neither end has closed.
	streams [2]map[uint32]*Stream
	opened  uint32
	closed  bool
}

// New takes over a connection.
func New(conn io.ReadWriteCloser, side Side) *Mux {
	m := &Mux{conn: conn, side: side, accepted: make(chan *Stream, maxStreams), done: make(chan struct{})}
	m.streams = [2]map[uint32]*Stream{{}, {}}
	go func() {
		defer m.Close()
		for in := bufio.NewReaderSize(conn, 2*maxFrame); m.receive(in) == nil; {
		}
	}()
	return m
}

// Done is closed once the connection has ended.
func (m *Mux) Done() <-chan struct{} { return m.done }

// Close ends the connection. What has arrived on a stream can still be read.
func (m *Mux) Close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return
	}
	m.closed = true
	close(m.done)
	go m.conn.Close() // Closing a file waits for the calls that are using it.
	for _, streams := range m.streams {
		for _, s := range streams {
			s.peerClosed()
		}
	}
}

// Open starts a stream. The other end accepts streams in the order in which they were opened.
func (m *Mux) Open() (*Stream, error) {
	m.mu.Lock()
	m.opened++
	s, err := m.add(m.opened<<1|uint32(m.side), maxStreams)
	m.mu.Unlock()
	if err != nil {
		return nil, err
	}
	return s, m.send(openFrame, s.id, 0, nil)
}

// Accept returns the next stream that the other end has opened.
func (m *Mux) Accept() (*Stream, error) {
	select {
	case s := <-m.accepted:
		return s, nil
	case <-m.done:
		return nil, io.ErrClosedPipe
	}
}

// add makes a stream, unless its side has limit streams already. The caller must hold mu.
func (m *Mux) add(id uint32, limit int) (*Stream, error) {
	streams := m.streams[id&1]
	switch {
	case m.closed:
		return nil, io.ErrClosedPipe
	case streams[id] != nil || len(streams) >= limit:
		return nil, errors.New("too many connections are open")
	}
	streams[id] = newStream(m, id)
	return streams[id], nil
}

func (m *Mux) find(id uint32) *Stream {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.streams[id&1][id]
}

func (m *Mux) remove(id uint32) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.streams[id&1], id)
}

func (m *Mux) send(kind frameKind, id uint32, number int, data []byte) error {
	frame := append(make([]byte, 0, headerSize+len(data)), byte(kind))
	frame = binary.LittleEndian.AppendUint32(frame, id)
	frame = binary.LittleEndian.AppendUint32(frame, uint32(number))
	m.writing.Lock()
	defer m.writing.Unlock()
	_, err := m.conn.Write(append(frame, data...))
	return err
}

// receive handles one frame. It never writes, since both ends could then be waiting for the other to read.
func (m *Mux) receive(in io.Reader) error {
	var header [headerSize]byte
	if _, err := io.ReadFull(in, header[:]); err != nil {
		return err
	}
	kind, id, number := frameKind(header[0]), binary.LittleEndian.Uint32(header[1:]), binary.LittleEndian.Uint32(header[5:])
	var data []byte
	switch {
	case kind > closeFrame, kind == dataFrame && number > maxFrame:
		return errProtocol
	case kind == openFrame:
		return m.receiveOpen(id)
	case kind == dataFrame:
		data = make([]byte, number)
		if _, err := io.ReadFull(in, data); err != nil {
			return err
		}
	}
	s := m.find(id)
	if s == nil {
		return nil // This end has closed the stream, which the other did not know yet.
	}
	switch kind {
	case dataFrame:
		return s.deliver(data)
	case creditFrame:
		s.change(func() { s.credit += int(number) })
	case closeWriteFrame:
		s.change(func() { s.ended = true })
	case closeFrame:
		m.remove(id)
		s.peerClosed()
	}
	return nil
}

func (m *Mux) receiveOpen(id uint32) error {
	if Side(id&1) == m.side {
		return errProtocol
	}
	m.mu.Lock()
	s, err := m.add(id, 2*maxStreams) // The other end may know of a close before this one has removed the stream.
	m.mu.Unlock()
	if err != nil {
		return err
	}
	select {
	case m.accepted <- s:
	case <-m.done:
	}
	return nil
}
