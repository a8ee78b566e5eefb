package loopback

import (
	"io"
	"net"
	"net/netip"
	"slices"
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/vm/mux"
	"github.com/wouldbe-cli/wouldbe/internal/vm/protocol"
)

func TestAMirrorListensOnlyOnLoopback(t *testing.T) {
	server, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	a, b := net.Pipe()
	own, other := mux.New(a, mux.Host), mux.New(b, mux.Guest)
	defer own.Close()
	go protocol.Serve(other, func(r protocol.Request, s *mux.Stream) { _, _ = io.WriteString(s, r.Ports[0].String()) })

	// The server keeps its port from being given to anything else, and the mirror takes it on another address.
	local := server.Addr().(*net.TCPAddr).AddrPort()
	remote := netip.AddrPortFrom(netip.MustParseAddr("127.0.0.2"), local.Port())
	m := New(own)
	m.Show([]netip.AddrPort{remote, netip.MustParseAddrPort("127.0.0.1:0"), netip.AddrPortFrom(netip.IPv6Unspecified(), local.Port()), {}})
	if len(m.listeners) != 1 {
		t.Fatalf("it listens on %v", m.listeners)
	}
	if servers := m.Servers(); !slices.Contains(servers, local) || slices.Contains(servers, remote) {
		t.Errorf("of %v and its mirror %v, this side's servers are %v", local, remote, servers)
	}
	conn, err := net.Dial("tcp", remote.String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if got, _ := io.ReadAll(conn); string(got) != remote.String() {
		t.Errorf("the other side was asked for %q", got)
	}
	m.Show(nil)
	if conn, err := net.Dial("tcp", remote.String()); err == nil {
		conn.Close()
		t.Error("it still listens for a server that has gone")
	}
}
