package runner

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/clock"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/policy"
	"github.com/wouldbe-cli/wouldbe/internal/proxy"
	"github.com/wouldbe-cli/wouldbe/internal/question"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/tree"
)

const (
	// followEvery is how often a proxy looks for new rules, and publishes its questions. Both go through
	// the state directory, which the session cannot see.
	followEvery = 200 * time.Millisecond
	// followWhileAsking takes its place while a request waits for an answer.
	followWhileAsking = 40 * time.Millisecond
)

// A network connects a run's private network to the machine's.
type network struct {
	session *head.Handle
	control string
	policy  policy.Policy
	proxy   *proxy.Proxy
	guard   *guard
	// forwarded are the ports of the machine's loopback that have a listener inside.
	forwarded []netip.AddrPort
	published []publication
}

type publication struct {
	net.Listener
	port uint16
}

func newNetwork(h *head.Head, spec *sandbox.Spec, g *guard, chain proxy.Chain) (*network, error) {
	p := h.Meta().Policy
	n := &network{session: h.Handle, control: spec.Control, policy: p, guard: g}
	rules, err := n.hostRules()
	if err != nil {
		return nil, err
	}
	options := proxy.Options{Session: h.Name, Record: g.recorder.Host, Chain: chain, OwnNames: machineNames(), DialOwn: n.dialOwn}
	if g.tokens != nil {
		options.TakeOver = g.tokens.swapper.TakeOver
	}
	if err := guideClients(h, spec, options.OwnNames); err != nil {
		return nil, err
	}
	if p.Net == policy.Ask {
		options.Ask = n.ask
	}
	n.proxy = proxy.New(options, rules)
	spec.PrivateNet = true
	if p.Net.Proxied() {
		spec.Listen = []string{proxy.Address}
		n.forwarded = n.unforwarded(rules)
		for _, at := range n.forwarded {
			spec.Listen = append(spec.Listen, at.String())
		}
	}
	// A check runs beside the session that it was made from, which may have the ports.
	if h.Name != head.Throwaway {
		for _, port := range p.Publish {
			if err := n.publish(port); err != nil {
				return nil, errors.Join(err, n.close())
			}
		}
	}
	if err := proxyFormat().Write(string(h.Dir.ProxyFile()), proxyStatus{Answers: p.Answers, HasDesk: true}); err != nil {
		return nil, errors.Join(err, n.close())
	}
	return n, nil
}

func (n *network) unforwarded(rules []proxy.Rule) (ports []netip.AddrPort) {
	for _, r := range rules {
		at, isLoopback := r.Forwarded()
		known := slices.Contains(n.forwarded, at) || slices.Contains(ports, at)
		if isLoopback && r.Allow && !known {
			ports = append(ports, at)
		}
	}
	return ports
}

func (n *network) publish(port string) error {
	p, err := proxy.ParsePublication(port)
	if err != nil {
		return err
	}
	l, err := net.Listen("tcp4", fmt.Sprintf("127.0.0.1:%d", p.Host))
	if err != nil {
		return hint.With(fmt.Errorf("publish %s: %w", port, err), fmt.Sprintf("free that port, or choose another with --publish HOSTPORT:%d", p.Session))
	}
	n.published = append(n.published, publication{l, p.Session})
	return nil
}

func (n *network) start(ctx context.Context, command process) {
	for i, l := range command.Listeners() {
		if i == 0 {
			n.proxy.Serve(l)
		} else {
			n.proxy.Forward(l, n.forwarded[i-1])
		}
	}
	for _, p := range n.published {
		n.proxy.Publish(p, func() (net.Conn, error) { return n.dialOwn(ctx, p.port) })
	}
}

// dialOwn reaches a server in the session.
func (n *network) dialOwn(ctx context.Context, port uint16) (net.Conn, error) {
	command := *n.guard.command.Load()
	if conn, err := command.DialInside(ctx, fmt.Sprintf("127.0.0.1:%d", port)); err == nil {
		return conn, nil
	}
	// A server told to listen on "localhost" may have taken only ::1.
	return command.DialInside(ctx, fmt.Sprintf("[::1]:%d", port))
}

// hostRules returns the policy's rules, above those that allow the hosts of tokens.
func (n *network) hostRules() (rules []proxy.Rule, err error) {
	if n.guard.tokens != nil {
		for _, host := range n.guard.tokens.swapper.Hosts() {
			pattern, err := proxy.ParsePattern(host)
			if err != nil {
				return nil, err
			}
			rules = append(rules, proxy.Rule{Pattern: pattern, Allow: true})
		}
	}
	own, err := n.policy.HostRules()
	return append(rules, own...), err
}

// follow gives the proxy each change to the stored policy, and stores which hosts are waiting for an answer. If
// the policy cannot be read it ends the run, because the user could no longer deny a host.
func (n *network) follow(ctx context.Context, abort context.CancelCauseFunc) {
	var seen tree.Stamp
	told := proxyStatus{Answers: n.policy.Answers}
	lastChange := time.Now()
	pause := func() time.Duration {
		if len(told.Asking) > 0 {
			return followWhileAsking
		}
		return clock.SlowerWhenIdle(followEvery, lastChange)
	}
	for n.policy.Net.Proxied() && clock.Sleep(ctx, pause()) {
		file, err := tree.Live().Stat(n.session.Dir.MetaFile())
		if err == nil && file.Stamp() != seen {
			seen, err = file.Stamp(), n.reload()
		}
		if err != nil {
			n.session.Workspace.Notify("the rules for the network cannot be read, so the command was ended: %v", err)
			abort(err)
			return
		}
		now := proxyStatus{Answers: n.policy.Answers, Asking: n.proxy.Asking(), HasDesk: true}
		// On a full disk, this is tried again next time.
		changed := now.Answers != told.Answers || !slices.Equal(now.Asking, told.Asking)
		if changed && proxyFormat().Write(string(n.session.Dir.ProxyFile()), now) == nil {
			told, lastChange = now, time.Now()
		}
	}
}

func (n *network) ask(ctx context.Context, host string, client net.Conn) (bool, error) {
	return n.guard.desk.Ask(ctx, question.Question{Kind: question.Host, Subject: host, Asker: n.guard.askerOf(client)})
}

func (n *network) reload() error {
	m, err := n.session.ReadMeta()
	if err != nil || m.Policy.Answers == n.policy.Answers {
		return err
	}
	n.policy = m.Policy
	rules, err := n.hostRules()
	if err != nil {
		return err
	}
	n.proxy.SetRules(rules)
	for _, at := range n.unforwarded(rules) {
		if l, err := sandbox.ListenInside(n.control, at); err != nil {
			n.session.Workspace.Notify("%s is not forwarded into the session: %v", at, err)
		} else {
			n.forwarded = append(n.forwarded, at)
			n.proxy.Forward(l, at)
		}
	}
	return nil
}

func (n *network) close() error {
	n.proxy.Close()
	for _, p := range n.published {
		p.Close() // the proxy has, if it was started
	}
	return disk.RemoveIfThere(n.session.Dir.ProxyFile())
}
