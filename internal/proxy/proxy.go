// Package proxy is the one way out of a session that has a private network: an HTTP and CONNECT
// proxy, and relays for single ports. It never looks inside TLS.
//
// It does without net/http, which would add half a millisecond to each start of the program.
package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"
)

// Address is where a session finds the proxy, on its own loopback.
const Address = "127.0.0.1:31280"

const (
	defaultPatience = time.Minute
	// Past these limits, further connections wait to be accepted, and further questions are refused.
	maxConnections = 1024
	maxQuestions   = 100
	// Each of a name's addresses but the last gets the shorter timeout, so that a dead IPv6 route does not
	// use up the client's patience.
	dialTimeout, fallbackTimeout = 30 * time.Second, 4 * time.Second
)

// Options configures a Proxy. Its functions are called from many goroutines.
type Options struct {
	// Session is named in denials.
	Session string
	// Ask makes a request that no rule covers wait until a rule does. It waits for Patience, by default a minute.
	Ask      bool
	Patience time.Duration
	// Record is told of each destination, as HOST:PORT, that was let through or refused.
	Record func(destination string, reached bool)
	// Resolve and Dial default to the machine's.
	Resolve func(ctx context.Context, name string) ([]netip.Addr, error)
	Dial    func(ctx context.Context, to netip.AddrPort) (net.Conn, error)
}

// A Proxy serves listeners until it is closed.
type Proxy struct {
	opts  Options
	ctx   context.Context
	stop  context.CancelFunc
	tasks sync.WaitGroup
	slots chan struct{}

	mu        sync.Mutex
	rules     []Rule
	changed   chan struct{} // closed when rules are replaced
	waiting   []target      // one for each request, oldest first
	upstreams map[*upstream]struct{}
}

// An upstream is an open connection to a destination.
type upstream struct {
	net.Conn
	proxy  *Proxy
	target target
	at     netip.AddrPort
}

// New returns a proxy that enforces rules.
func New(opts Options, rules []Rule) *Proxy {
	opts.Patience = cmp.Or(opts.Patience, defaultPatience)
	if opts.Resolve == nil {
		opts.Resolve = func(ctx context.Context, name string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
		}
	}
	if opts.Dial == nil {
		opts.Dial = func(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", to.String())
		}
	}
	p := &Proxy{opts: opts, rules: rules, changed: make(chan struct{}), upstreams: map[*upstream]struct{}{}, slots: make(chan struct{}, maxConnections)}
	p.ctx, p.stop = context.WithCancel(context.Background())
	return p
}

// Close ends every listener and connection, and waits for the last call of Record.
func (p *Proxy) Close() {
	p.stop()
	p.tasks.Wait()
}

// Environ points the programs that run with env at the proxy.
func Environ(env []string) []string {
	env = slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		name, _, _ := strings.Cut(strings.ToLower(pair), "=")
		return slices.Contains([]string{"http_proxy", "https_proxy", "all_proxy", "no_proxy", "node_use_env_proxy"}, name)
	})
	const url, own = "http://" + Address, "localhost,127.0.0.1,::1"
	return append(env, "http_proxy="+url, "HTTP_PROXY="+url, "https_proxy="+url, "HTTPS_PROXY="+url,
		"no_proxy="+own, "NO_PROXY="+own, "NODE_USE_ENV_PROXY=1")
}

// SetRules replaces the rules. It wakes waiting requests, and cuts connections that are no longer allowed.
func (p *Proxy) SetRules(rules []Rule) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rules = rules
	close(p.changed)
	p.changed = make(chan struct{})
	for l := range p.upstreams {
		if !l.permitted(rules) {
			l.Close()
		}
	}
}

func (l *upstream) permitted(rules []Rule) bool {
	return judge(rules, l.target) == allowed && reachable(rules, l.at)
}

func (l *upstream) release() {
	l.Close()
	l.proxy.mu.Lock()
	defer l.proxy.mu.Unlock()
	delete(l.proxy.upstreams, l)
}

// Asking returns the destinations whose requests wait for an answer, oldest first.
func (p *Proxy) Asking() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.questions()
}

func (p *Proxy) questions() []string {
	var names []string
	for _, t := range p.waiting {
		if name := t.String(); judge(p.rules, t) == undecided && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// A refusal says why a destination is out of reach, and what to allow to change that.
type refusal struct {
	target       target
	why, missing string
}

func (r refusal) Error() string { return fmt.Sprintf("refused %s: %s", r.target, r.why) }

// decide returns the rules if they allow t, and otherwise a refusal. With Options.Ask it first waits for
// a rule that covers t.
func (p *Proxy) decide(t target) ([]Rule, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	why := "it is not an allowed host"
	unanswered := p.opts.Ask && judge(p.rules, t) == undecided
	if unanswered && p.hasRoomToAsk(t) {
		why = "nobody answered within " + p.opts.Patience.String()
		p.wait(t)
	}
	switch judge(p.rules, t) {
	case allowed:
		return p.rules, nil
	case denied:
		why = "it is denied"
	}
	return nil, refusal{t, why, t.String()}
}

// hasRoomToAsk reports whether t is being asked about already, or can be within maxQuestions. The caller must hold mu.
func (p *Proxy) hasRoomToAsk(t target) bool {
	return slices.Contains(p.waiting, t) || len(p.questions()) < maxQuestions
}

// wait returns when a rule covers t or Patience has run out. The caller must hold mu, which wait
// releases while it waits.
func (p *Proxy) wait(t target) {
	ctx, cancel := context.WithTimeout(p.ctx, p.opts.Patience)
	defer cancel()
	p.waiting = append(p.waiting, t)
	for judge(p.rules, t) == undecided && ctx.Err() == nil {
		changed := p.changed
		p.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		p.mu.Lock()
	}
	i := slices.Index(p.waiting, t)
	p.waiting = slices.Delete(p.waiting, i, i+1)
}

// connect reaches a destination if the rules allow it, and records the decision.
func (p *Proxy) connect(t target) (*upstream, error) {
	l, err := p.dial(t)
	_, refused := errors.AsType[refusal](err)
	p.opts.Record(t.String(), !refused)
	return l, err
}

func (p *Proxy) dial(t target) (*upstream, error) {
	// Check the name before looking it up, since a DNS query would carry the name out of the machine.
	rules, err := p.decide(t)
	if err != nil {
		return nil, err
	}
	addresses, err := p.resolve(t)
	if err != nil {
		return nil, err
	}
	first := addresses[0]
	addresses = slices.DeleteFunc(addresses, func(at netip.AddrPort) bool { return !reachable(rules, at) })
	err = refusal{t, fmt.Sprintf("it resolves to %s, which is local or denied", first.Addr()), first.String()}
	for i, at := range addresses {
		timeout := fallbackTimeout
		if i == len(addresses)-1 {
			timeout = dialTimeout
		}
		ctx, cancel := context.WithTimeout(p.ctx, timeout)
		var conn net.Conn
		conn, err = p.opts.Dial(ctx, at)
		cancel()
		if err == nil {
			return p.register(&upstream{conn, p, t, at})
		}
	}
	return nil, err
}

func (p *Proxy) resolve(t target) (addresses []netip.AddrPort, err error) {
	found := []netip.Addr{t.addr}
	if t.name == "localhost" {
		found = loopbacks()
	} else if t.name != "" {
		if found, err = p.opts.Resolve(p.ctx, t.name); err != nil {
			return nil, err
		} else if len(found) == 0 {
			return nil, fmt.Errorf("%s has no address", t.name)
		}
	}
	for _, addr := range found {
		addresses = append(addresses, netip.AddrPortFrom(addr.Unmap().WithZone(""), t.port))
	}
	return addresses, nil
}

// register checks the rules again, as they may have changed during the dial.
func (p *Proxy) register(l *upstream) (*upstream, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !l.permitted(p.rules) {
		l.Close()
		return nil, refusal{l.target, "it is denied", l.target.String()}
	}
	p.upstreams[l] = struct{}{}
	return l, nil
}
