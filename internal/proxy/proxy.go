// Package proxy is the one way out of a session that has a private network: an HTTP and CONNECT
// proxy, and relays for single ports. It never looks inside TLS: for the hosts of tokens, package token takes over.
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
	// Ask, if set, is asked about a request that no rule covers. Its context ends when a rule does, or after
	// Patience, by default a minute. client may be nil.
	Ask      func(ctx context.Context, destination string, client net.Conn) (allowed bool, err error)
	Patience time.Duration
	// Password, unless empty, is for a proxy on the machine's own loopback, which other users can reach. A client that
	// shows it reaches anything, and no rule is applied.
	Password string
	// Chain is the way on from here.
	Chain Chain
	// TakeOver, if set, is offered each CONNECT to a HOST:PORT before the rules are consulted. If it returns a function,
	// the client is told that it is connected, and that function serves it. Proxy.Connect reaches the destination.
	TakeOver func(destination string) (serve func(client net.Conn))
	// OwnNames are the machine's names. Like 0.0.0.0 they mean the session itself, where DialOwn reaches a port.
	OwnNames []string
	DialOwn  func(ctx context.Context, port uint16) (net.Conn, error)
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
	once   grant
	// at is not valid if another proxy has chosen the address.
	at netip.AddrPort
	// hop is that other proxy, or nil.
	hop *hop
}

// A route is what a client asks the proxy to reach.
type route struct {
	target target
	// plain means an http:// request, and not a tunnel.
	plain bool
	// client may be nil.
	client net.Conn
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
	const url, own = "http://" + Address, "localhost,127.0.0.1,::1,0.0.0.0"
	// Java reads only its own properties, and Maven only reads those when told to.
	host, port, _ := strings.Cut(Address, ":")
	java := fmt.Sprintf("-Dhttp.proxyHost=%s -Dhttp.proxyPort=%s -Dhttps.proxyHost=%[1]s -Dhttps.proxyPort=%[2]s"+
		" -Daether.connector.http.useSystemProperties=true", host, port)
	java = strings.TrimSpace(variable(env, "JAVA_TOOL_OPTIONS") + " " + java)
	env = slices.DeleteFunc(env, func(pair string) bool { return strings.HasPrefix(pair, "JAVA_TOOL_OPTIONS=") })
	return append(env, "JAVA_TOOL_OPTIONS="+java, "http_proxy="+url, "HTTP_PROXY="+url, "https_proxy="+url, "HTTPS_PROXY="+url,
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
			l.Conn.Close()
		}
	}
}

func (l *upstream) permitted(rules []Rule) bool {
	rules = l.once.below(rules)
	return judge(rules, l.target) == allowed && (l.hop != nil || reachable(rules, l.at))
}

// Close ends the connection, and stops watching the rules for it.
func (l *upstream) Close() error {
	l.proxy.mu.Lock()
	defer l.proxy.mu.Unlock()
	delete(l.proxy.upstreams, l)
	return l.Conn.Close()
}

// Connect reaches HOST:PORT just as a CONNECT from client would: by the rules, with a question if need be, through
// the chain, and on record. A later deny cuts the connection. client may be nil.
func (p *Proxy) Connect(destination string, client net.Conn) (net.Conn, error) {
	t, ok := parseTarget(destination, 0)
	if !ok {
		return nil, fmt.Errorf("%q is not HOST:PORT", destination)
	}
	l, err := p.connect(route{target: t, client: client})
	if err != nil {
		return nil, err
	}
	return l, nil
}

// connect reaches a destination if the rules allow it, and records the decision.
func (p *Proxy) connect(r route) (*upstream, error) {
	if p.opts.Password != "" {
		conn, err := p.opts.Chain.Dial(p.ctx, r.target.String())
		return &upstream{Conn: conn, proxy: p}, err
	}
	if p.isOwn(r.target) {
		conn, err := p.opts.DialOwn(p.ctx, r.target.port)
		return &upstream{Conn: conn, proxy: p}, err
	}
	l, err := p.dial(r)
	_, refused := errors.AsType[refusal](err)
	p.opts.Record(r.target.String(), !refused)
	return l, err
}

// isOwn reports whether t means a server in the session. A rule that spells out the machine's name makes that
// name mean the machine.
func (p *Proxy) isOwn(t target) bool {
	if p.opts.DialOwn == nil || t.port == netip.MustParseAddrPort(Address).Port() {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return t.addr.IsUnspecified() || (slices.Contains(p.opts.OwnNames, t.name) && !spelledOut(p.rules, t))
}

func localRefusal(t target, at netip.AddrPort) refusal {
	return refusal{t, fmt.Sprintf("it resolves to %s, which is local or denied", at.Addr()), at.String()}
}

func (p *Proxy) dial(r route) (*upstream, error) {
	t := r.target
	// Check the name before looking it up, since a DNS query would carry the name out of the machine.
	rules, once, err := p.decide(t, r.client)
	if err != nil {
		return nil, err
	}
	if hop := p.opts.Chain.next(t, r.plain); hop != nil {
		conn, err := p.connectByHop(hop, r, rules)
		if err != nil {
			return nil, err
		}
		return p.register(&upstream{Conn: conn, proxy: p, target: t, once: once, hop: hop})
	}
	addresses, err := p.resolve(p.ctx, t)
	if err != nil {
		return nil, err
	}
	first := addresses[0]
	addresses = slices.DeleteFunc(addresses, func(at netip.AddrPort) bool { return !reachable(rules, at) })
	err = localRefusal(t, first)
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
			return p.register(&upstream{Conn: conn, proxy: p, target: t, once: once, at: at})
		}
	}
	return nil, err
}

func (p *Proxy) resolve(ctx context.Context, t target) (addresses []netip.AddrPort, err error) {
	found := []netip.Addr{t.addr}
	if t.name == "localhost" {
		found = loopbacks()
	} else if t.name != "" {
		if found, err = p.opts.Resolve(ctx, t.name); err != nil {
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
		l.Conn.Close()
		return nil, refusal{l.target, "it is denied", l.target.String()}
	}
	p.upstreams[l] = struct{}{}
	return l, nil
}
