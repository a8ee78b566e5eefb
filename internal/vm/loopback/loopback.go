// Package loopback makes a guest's loopback interface and its sandbox's seem one, for TCP. Each side listens
// wherever a program on the other side does, and passes the connections over. So the proxy, forwarded ports and
// published ports work without knowing of the guest.
package loopback

import (
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"

	"github.com/wouldbe-cli/wouldbe/internal/accept"
	"github.com/wouldbe-cli/wouldbe/internal/tcptable"
	"github.com/wouldbe-cli/wouldbe/internal/vm/mux"
	"github.com/wouldbe-cli/wouldbe/internal/vm/protocol"
)

// maxMirrored bounds how many addresses the other side can have this one listen on.
const maxMirrored = 512

// A Mirror is one side's half of the work.
type Mirror struct {
	other     *mux.Mux
	mu        sync.Mutex
	listeners map[netip.AddrPort]*net.TCPListener
}

// New returns a Mirror that passes connections over other.
func New(other *mux.Mux) *Mirror {
	return &Mirror{other: other, listeners: map[netip.AddrPort]*net.TCPListener{}}
}

// Servers lists the loopback addresses at which this side's own programs can be reached.
func (m *Mirror) Servers() (servers []netip.AddrPort) {
	m.mu.Lock()
	defer m.mu.Unlock()
	sockets, _ := tcptable.Listening(os.Getpid()) // Without the table, nothing is known to listen.
	for _, socket := range sockets {
		for _, addr := range loopbackAddresses(socket.Address.Addr()) {
			if at := netip.AddrPortFrom(addr, socket.Address.Port()); m.listeners[at] == nil {
				servers = append(servers, at)
			}
		}
	}
	return servers
}

// loopbackAddresses returns those at which a socket that is bound to addr may be reached.
func loopbackAddresses(addr netip.Addr) []netip.Addr {
	v4 := netip.AddrFrom4([4]byte{127, 0, 0, 1})
	switch {
	case addr.IsLoopback():
		return []netip.Addr{addr}
	case addr == netip.IPv4Unspecified():
		return []netip.Addr{v4}
	case addr == netip.IPv6Unspecified():
		return []netip.Addr{v4, netip.IPv6Loopback()}
	}
	return nil
}

// Show listens at the addresses of the other side's servers, and at no others. An address that cannot be taken is
// tried again at the next call.
func (m *Mirror) Show(servers []netip.AddrPort) {
	m.mu.Lock()
	defer m.mu.Unlock()
	servers = servers[:min(len(servers), maxMirrored)]
	for at, l := range m.listeners {
		if !slices.Contains(servers, at) {
			l.Close()
			delete(m.listeners, at)
		}
	}
	for _, at := range servers {
		if m.listeners[at] != nil || !isLoopbackPort(at) {
			continue
		}
		if l, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(at)); err == nil {
			m.listeners[at] = l
			go PassOver(l, m.other, protocol.Request{Op: protocol.DialPort, Ports: []netip.AddrPort{at}})
		}
	}
}

func isLoopbackPort(at netip.AddrPort) bool { return at.Addr().IsLoopback() && at.Port() != 0 }

// PassOver joins each connection to l, a TCP or unix listener, to a stream that starts with request.
func PassOver(l net.Listener, other *mux.Mux, request protocol.Request) {
	for conn := range accept.All(l) {
		go func() {
			defer conn.Close()
			if stream, err := protocol.Open(other, request); err == nil {
				mux.Splice(conn.(mux.Conn), stream)
			}
		}()
	}
}

// Dial serves a DialPort request, if it is for a loopback address.
func Dial(request protocol.Request, stream *mux.Stream) {
	if len(request.Ports) != 1 || !isLoopbackPort(request.Ports[0]) {
		return
	}
	if conn, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(request.Ports[0])); err == nil {
		mux.Splice(conn, stream)
	}
}
