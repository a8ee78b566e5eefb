package runner

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/clock"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/proxy"
	"github.com/wouldbe-cli/wouldbe/internal/store"
)

const (
	// scanPortsEvery is the least pause between two looks at what the session listens on. The pause grows to
	// scanShare times what a look takes.
	scanPortsEvery = 200 * time.Millisecond
	scanShare      = 100
	// maxPublished bounds how many of the machine's ports one session can take without being given them.
	maxPublished = 32
	// firstEphemeral is the lowest port that Linux gives, by default, to a server that asks for any. Test suites open
	// many of those, so they get no notice.
	firstEphemeral = 32768
)

// A Port is a port of a session's private network, and the one at 127.0.0.1 that leads to it. Its field names are stored.
type Port struct{ Session, Host uint16 }

// A portList is what a run tells other processes. RunBegan keeps a killed run's list from counting in the next.
type portList struct {
	RunBegan time.Time
	Ports    []Port
	Earlier  map[uint16]uint16
}

var portsFormat = store.Format[portList]{Name: "ports", Version: 1}

// Ports returns the ports that a run which is still going has published, in order.
func Ports(h *head.Handle, run head.RunRecord) []Port {
	list, err := portsFormat.Read(string(h.Dir.PortsFile()))
	if err != nil || !list.RunBegan.Equal(run.Began) {
		return nil
	}
	return list.Ports
}

// A publisher makes the ports that a session opens reachable on the machine, for as long as they are open.
type publisher struct {
	session *head.Handle
	proxy   *proxy.Proxy
	command process
	// quiet is set under an agent's preset, where a notice would garble the agent's screen.
	quiet bool
	// fixed are the ports that the policy publishes, and open those that the publisher has, by their number inside.
	fixed []Port
	open  map[uint16]net.Listener
	// earlier has the machine's port that each one had last, also in earlier runs, so that a server which restarts
	// keeps its address. announced has those that this run has named.
	earlier, announced map[uint16]uint16
	// heldHere says, by inode, whether a socket in the session's network is this process's, as the proxy's is.
	heldHere map[string]bool
	warned   bool
}

func newPublisher(n *network, command process) *publisher {
	p := &publisher{
		session: n.session, proxy: n.proxy, command: command, quiet: n.policy.Agent != "",
		open: map[uint16]net.Listener{}, earlier: map[uint16]uint16{}, announced: map[uint16]uint16{},
	}
	last, _ := portsFormat.Read(string(n.session.Dir.PortsFile())) // A session's first run has none.
	maps.Copy(p.earlier, last.Earlier)
	for _, each := range n.published {
		p.fixed = append(p.fixed, Port{each.port, portOf(each)})
	}
	return p
}

func portOf(l net.Listener) uint16 { return l.Addr().(*net.TCPAddr).AddrPort().Port() }

// run publishes and lists ports until ctx ends. Closing the proxy closes the listeners.
func (p *publisher) run(ctx context.Context) {
	// A check runs beside the session that it was made from, which should keep its addresses.
	automatic := p.session.Workspace.Settings.AutoPublish && p.session.Name != head.Throwaway
	var stored []Port
	lastChange := time.Now()
	for pause := scanPortsEvery; automatic || len(p.fixed) > 0; {
		// On a full disk, this is tried again next time.
		if ports := p.ports(); !slices.Equal(ports, stored) && p.store(ports) == nil {
			stored, lastChange = ports, time.Now()
		}
		if !clock.Sleep(ctx, pause) {
			return
		}
		if automatic {
			began := time.Now()
			p.scan(ctx)
			pause = min(max(clock.SlowerWhenIdle(scanPortsEvery, lastChange), scanShare*time.Since(began)), 2*time.Second)
		}
	}
}

func (p *publisher) ports() []Port {
	ports := slices.Clone(p.fixed)
	for inside, l := range p.open {
		ports = append(ports, Port{inside, portOf(l)})
	}
	slices.SortFunc(ports, func(a, b Port) int { return cmp.Or(cmp.Compare(a.Session, b.Session), cmp.Compare(a.Host, b.Host)) })
	return ports
}

func (p *publisher) store(ports []Port) error {
	run, _ := head.LastRun(p.session)
	return portsFormat.Write(string(p.session.Dir.PortsFile()), portList{run.Began, ports, p.earlier})
}

// scan publishes the ports that have been opened since the last scan, and drops those that have been closed.
func (p *publisher) scan(ctx context.Context) {
	servers, err := p.servers()
	if err != nil {
		return // The run is ending.
	}
	for port, l := range p.open {
		if _, stillOpen := servers[port]; !stillOpen {
			l.Close()
			delete(p.open, port)
		}
	}
	for _, port := range slices.Sorted(maps.Keys(servers)) {
		isFixed := slices.ContainsFunc(p.fixed, func(f Port) bool { return f.Session == port })
		if isFixed || p.open[port] != nil {
			continue
		}
		if err := p.publish(ctx, netip.AddrPortFrom(servers[port], port)); err != nil && !p.warned {
			p.warned = true
			p.say("port %d is not published: %v", port, err)
		}
	}
}

// servers returns an address for each port that the session's own programs listen on.
func (p *publisher) servers() (map[uint16]netip.Addr, error) {
	sockets, err := p.command.Listening()
	if err != nil {
		return nil, err
	}
	servers, heldHere := map[uint16]netip.Addr{}, map[string]bool{}
	var own map[string]bool
	for _, socket := range sockets {
		held, known := p.heldHere[socket.Inode]
		if !known {
			if own == nil {
				own = ownSockets()
			}
			held = own[socket.Inode]
		}
		if heldHere[socket.Inode] = held; !held {
			servers[socket.Address.Port()] = socket.Address.Addr()
		}
	}
	p.heldHere = heldHere
	return servers, nil
}

// ownSockets returns the inodes of this process's sockets. It looks twice, because a new listener moves from one
// descriptor to another, and a single look could miss it at both.
func ownSockets() map[string]bool {
	inodes := map[string]bool{}
	for range 2 {
		descriptors, _ := os.ReadDir("/proc/self/fd")
		for _, fd := range descriptors {
			link, _ := os.Readlink("/proc/self/fd/" + fd.Name())
			if inode, isSocket := strings.CutPrefix(link, "socket:["); isSocket {
				inodes[strings.TrimSuffix(inode, "]")] = true
			}
		}
	}
	return inodes
}

func (p *publisher) publish(ctx context.Context, server netip.AddrPort) error {
	if len(p.open) >= maxPublished {
		return fmt.Errorf("the limit is %d, besides those of --publish", maxPublished)
	}
	port := server.Port()
	l, err := listenOnMachine(p.earlier[port])
	if err != nil {
		return err
	}
	p.open[port] = l
	if port < firstEphemeral {
		if p.announced[port] != portOf(l) {
			p.say("port %d of the session is at 127.0.0.1:%d", port, portOf(l))
		}
		p.earlier[port], p.announced[port] = portOf(l), portOf(l)
	}
	p.proxy.Publish(l, func() (conn net.Conn, err error) {
		// A server that listens on every address, or that has restarted on another, is found at the usual two.
		for _, addr := range []netip.Addr{server.Addr(), netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()} {
			if conn, err = p.command.DialInside(ctx, netip.AddrPortFrom(addr, port).String()); err == nil {
				break
			}
		}
		return conn, err
	})
	return nil
}

func (p *publisher) say(format string, args ...any) {
	if !p.quiet {
		p.session.Workspace.Notify(format, args...)
	}
}

// listenOnMachine listens at 127.0.0.1, on the earlier port if that is free, or else on any. The session has no say
// in the number: with its own, it could take the clients of a service of the user's, or keep that from starting.
func listenOnMachine(earlier uint16) (net.Listener, error) {
	if l, err := net.Listen("tcp4", fmt.Sprintf("127.0.0.1:%d", earlier)); err == nil {
		return l, nil
	}
	return net.Listen("tcp4", "127.0.0.1:0")
}
