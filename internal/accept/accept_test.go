package accept

import (
	"net"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAConnectionOutlastsAShortageOfDescriptors(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	client, err := net.Dial("tcp", l.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()

	var usual unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &usual); err != nil {
		t.Fatal(err)
	}
	setLimit := func(limit uint64) {
		if err := unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: limit, Max: usual.Max}); err != nil {
			t.Error(err)
		}
	}
	failures, accepted := 0, 0
	setLimit(0)
	for conn := range All(observed{l, func() { failures++; setLimit(usual.Cur) }}) {
		accepted++
		conn.Close()
		l.Close()
	}
	// The second failure is that of the closed listener.
	if accepted != 1 || failures != 2 {
		t.Errorf("it accepted %d connections, with %d failures", accepted, failures)
	}
}

// observed is a listener that calls failed after each error.
type observed struct {
	net.Listener
	failed func()
}

func (o observed) Accept() (net.Conn, error) {
	conn, err := o.Listener.Accept()
	if err != nil {
		o.failed()
	}
	return conn, err
}
