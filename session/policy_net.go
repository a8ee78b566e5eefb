package session

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/activity"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/policy"
	"github.com/wouldbe-cli/wouldbe/internal/proxy"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// followEvery is how often a proxy looks for answers, and publishes its questions. Both go through
// the state directory, which the session cannot see.
const followEvery = 40 * time.Millisecond

// proxyStatus is what a running proxy tells other processes.
type proxyStatus struct {
	// Answers is that of the policy in force.
	Answers int
	Asking  []string
}

func proxyFormat() store.Format[proxyStatus] {
	return store.Format[proxyStatus]{Name: "proxy", Version: 1}
}

func (s *Session) proxyFile() string { return string(s.dir.Join("proxy")) }

// A network connects a run's private network to the machine's.
type network struct {
	s       *Session
	control string
	policy  policy.Policy
	proxy   *proxy.Proxy
	// forwarded are the ports of the machine's loopback that have a listener inside.
	forwarded []netip.AddrPort
	published []publication
}

type publication struct {
	net.Listener
	port uint16
}

func (s *Session) newNetwork(spec *sandbox.Spec, recorder *activity.Recorder) (*network, error) {
	p := s.meta.Policy
	rules, err := p.HostRules()
	if err != nil {
		return nil, err
	}
	n := &network{s: s, control: spec.Control, policy: p}
	n.proxy = proxy.New(proxy.Options{Session: s.name, Ask: p.Net == policy.Ask, Record: recorder.Host}, rules)
	spec.PrivateNet = true
	if p.Net.Proxied() {
		spec.Listen = []string{proxy.Address}
		n.forwarded = n.unforwarded(rules)
		for _, at := range n.forwarded {
			spec.Listen = append(spec.Listen, at.String())
		}
	}
	// A check runs beside the session that it was made from, which may have the ports.
	if s.name != throwaway {
		for _, port := range p.Publish {
			if err := n.publish(port); err != nil {
				return nil, errors.Join(err, n.close())
			}
		}
	}
	if err := proxyFormat().Write(s.proxyFile(), proxyStatus{Answers: p.Answers}); err != nil {
		return nil, errors.Join(err, n.close())
	}
	return n, nil
}

func (n *network) unforwarded(rules []proxy.Rule) (ports []netip.AddrPort) {
	for _, r := range rules {
		if at, ok := r.Forwarded(); ok && r.Allow && !slices.Contains(n.forwarded, at) && !slices.Contains(ports, at) {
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

func (n *network) start(ctx context.Context, box *sandbox.Sandbox) {
	for i, l := range box.Listeners() {
		if i == 0 {
			n.proxy.Serve(l)
		} else {
			n.proxy.Forward(l, n.forwarded[i-1])
		}
	}
	for _, p := range n.published {
		n.proxy.Publish(p, func() (net.Conn, error) {
			if conn, err := box.DialInside(ctx, fmt.Sprintf("127.0.0.1:%d", p.port)); err == nil {
				return conn, nil
			}
			// A server told to listen on "localhost" may have taken only ::1.
			return box.DialInside(ctx, fmt.Sprintf("[::1]:%d", p.port))
		})
	}
}

// follow keeps the proxy's rules those of the stored policy. If it cannot, it ends the run, since a
// denial might go unheard.
func (n *network) follow(ctx context.Context, abort context.CancelCauseFunc) {
	var seen tree.Stamp
	told := proxyStatus{Answers: n.policy.Answers}
	for n.policy.Net.Proxied() && sleep(ctx, followEvery) {
		file, err := tree.Live().Stat(n.s.dir.Join("session"))
		if err == nil && file.Stamp() != seen {
			seen, err = file.Stamp(), n.reload()
		}
		if err != nil {
			n.s.w.notify("the rules for the network cannot be read, so the command was ended: %v", err)
			abort(err)
			return
		}
		now := proxyStatus{n.policy.Answers, n.proxy.Asking()}
		// On a full disk, this is tried again next time.
		if (now.Answers != told.Answers || !slices.Equal(now.Asking, told.Asking)) && proxyFormat().Write(n.s.proxyFile(), now) == nil {
			n.announce(told.Asking, now.Asking)
			told = now
		}
	}
}

// announce tells of new questions, unless an agent has the screen.
func (n *network) announce(before, now []string) {
	for _, host := range now {
		if n.policy.Agent == "" && !slices.Contains(before, host) {
			n.s.w.notify("%s is waiting for `wouldbe allow -s %s %[1]s`, `deny`, or an answer in `wouldbe review`", host, n.s.name)
		}
	}
}

func (n *network) reload() error {
	m, err := n.s.readMeta()
	if err != nil || m.Policy.Answers == n.policy.Answers {
		return err
	}
	rules, err := m.Policy.HostRules()
	if err != nil {
		return err
	}
	n.policy = m.Policy
	n.proxy.SetRules(rules)
	for _, at := range n.unforwarded(rules) {
		if l, err := sandbox.ListenInside(n.control, at); err != nil {
			n.s.w.notify("%s is not forwarded into the session: %v", at, err)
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
	return removeIfThere(tree.Path(n.s.proxyFile()))
}

func (s *Session) proxyStatus() (status proxyStatus, running bool, err error) {
	if !s.isRunning() {
		return status, false, nil
	}
	if status, err = proxyFormat().Read(s.proxyFile()); errors.Is(err, fs.ErrNotExist) {
		return status, false, nil
	}
	return status, true, err
}

// Asking returns the destinations whose requests wait for Allow or Deny, oldest first. It is cheap.
func (s *Session) Asking() ([]string, error) {
	status, _, err := s.proxyStatus()
	return status.Asking, err
}

// Allow lets the session reach hosts, written as in Policy, whatever its rules said before. If it
// is running, that has taken effect when Allow returns.
func (s *Session) Allow(ctx context.Context, hosts ...string) error {
	return s.answer(ctx, policy.KeyAllow, hosts)
}

// Deny is the opposite of Allow. It also cuts open connections to the hosts.
func (s *Session) Deny(ctx context.Context, hosts ...string) error {
	return s.answer(ctx, policy.KeyDeny, hosts)
}

func (s *Session) answer(ctx context.Context, key policy.Key, hosts []string) error {
	answers, err := s.storeAnswer(ctx, key, hosts)
	for began := time.Now(); err == nil; {
		status, running, err := s.proxyStatus()
		if err != nil || !running || status.Answers >= answers {
			return err
		}
		if time.Since(began) > 5*time.Second || !sleep(ctx, 5*time.Millisecond) {
			// Its proxy is stopped with it, and takes up the rule as soon as it is continued.
			s.w.notify("the rule is stored, but %s has not taken it up yet; is its run suspended?", s.name)
			return nil
		}
	}
	return err
}

func (s *Session) storeAnswer(ctx context.Context, key policy.Key, hosts []string) (answers int, err error) {
	leave, err := s.enter(ctx)
	if err != nil {
		return 0, err
	}
	defer leave()
	var rules []policy.Rule
	for _, host := range hosts {
		rules = append(rules, policy.Rule{Key: key, Value: host, Source: "wouldbe " + string(key)})
	}
	next, err := s.meta.Policy.Answered(rules...)
	switch {
	case err != nil:
		return 0, err
	case next.Net.Proxied():
		s.meta.Policy = next
		return next.Answers, s.saveMetaDurably()
	case (next.Net == policy.Open) == (key == policy.KeyAllow):
		s.w.notify("the network of %s is %s, so there is nothing to %s", s.name, next.Net, key)
		return 0, nil
	}
	return 0, hint.New(fmt.Sprintf("the network of %s is %s, so it has no proxy to %s a host", s.name, next.Net, key),
		fmt.Sprintf("give its next run --%s HOST, or --net ask", key))
}
