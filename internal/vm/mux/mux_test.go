package mux

import (
	"bytes"
	"crypto/rand"
	"io"
	"net"
	"testing"
)

func pair(t *testing.T) (host, guest *Mux) {
	a, b := net.Pipe()
	host, guest = New(a, Host), New(b, Guest)
	t.Cleanup(host.Close)
	return host, guest
}

func connect(t *testing.T, from, to *Mux) (opened, accepted *Stream) {
	t.Helper()
	opened, err := from.Open()
	if err == nil {
		accepted, err = to.Accept()
	}
	if err != nil {
		t.Fatal(err)
	}
	return opened, accepted
}

func TestAStreamThatNobodyReadsHoldsUpNoOther(t *testing.T) {
	host, guest := pair(t)
	stuck, _ := connect(t, host, guest)
	if _, err := stuck.Write(make([]byte, window)); err != nil {
		t.Fatal(err)
	}
	client, server := connect(t, guest, host)
	sent := make([]byte, 5*window+1)
	rand.Read(sent)
	go func() {
		_, _ = client.Write(sent)
		_ = client.CloseWrite()
	}()
	// The server answers only after the end of the request.
	go func() {
		request, _ := io.ReadAll(server)
		_, _ = server.Write(request)
		server.Close()
	}()
	if got, err := io.ReadAll(client); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("got %d of %d bytes back, and the error %v", len(got), len(sent), err)
	}
}

func TestClosingFailsTheOtherEndsWrites(t *testing.T) {
	host, guest := pair(t)
	writer, reader := connect(t, host, guest)
	go reader.Close()
	if _, err := writer.Write(make([]byte, 2*window)); err == nil {
		t.Error("the write succeeded")
	}
}

func TestClosedStreamsDoNotCount(t *testing.T) {
	host, guest := pair(t)
	for range 3 * maxStreams {
		opened, _ := connect(t, host, guest)
		opened.Close()
	}
	for range maxStreams {
		connect(t, host, guest)
	}
	if _, err := host.Open(); err == nil {
		t.Errorf("more than %d streams are open", maxStreams)
	}
}

func TestAnEndThatBreaksTheRulesIsCutOff(t *testing.T) {
	const guests = 1
	for name, misbehave := range map[string]func(*Mux){
		"a frame of no kind":   func(m *Mux) { _ = m.send(closeFrame+1, guests, 0, nil) },
		"a huge frame":         func(m *Mux) { _ = m.send(dataFrame, guests, 1<<31, nil) },
		"the other end's name": func(m *Mux) { _ = m.send(openFrame, 2, 0, nil) },
		"more than its window": func(m *Mux) {
			for err := m.send(openFrame, guests, 0, nil); err == nil; {
				err = m.send(dataFrame, guests, maxFrame, make([]byte, maxFrame))
			}
		},
		"streams without end": func(m *Mux) {
			for id := uint32(guests); m.send(openFrame, id, 0, nil) == nil; id += 2 {
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			host, guest := pair(t)
			go misbehave(guest)
			for _, err := host.Accept(); err == nil; _, err = host.Accept() {
			}
			if _, err := host.Open(); err == nil {
				t.Error("the connection is still in use")
			}
		})
	}
}
