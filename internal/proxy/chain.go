package proxy

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	socks "golang.org/x/net/proxy"
)

// A Chain is the machine's own way out: the proxies that its environment names, and the destinations that are
// exempt from them. The zero Chain connects directly.
type Chain struct {
	// tunnels carries CONNECT requests, and plain carries http:// requests. Either may be nil.
	tunnels, plain *hop
	exempt         []Pattern
}

// A hop is a proxy beyond this one. Its messages never show its URL, which may hold a password.
type hop struct {
	variable string
	// url is nil if the variable's value is not a proxy's address.
	url *url.URL
}

// ChainFrom reads HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY. As for curl, a name in lower case comes first.
func ChainFrom(env []string) Chain {
	lookUp := func(names ...string) (name, value string) {
		for _, name := range names {
			for _, spelling := range []string{name, strings.ToUpper(name)} {
				if value := strings.TrimSpace(variable(env, spelling)); value != "" {
					return spelling, value
				}
			}
		}
		return "", ""
	}
	_, exempt := lookUp("no_proxy")
	return Chain{parseHop(lookUp("https_proxy", "all_proxy")), parseHop(lookUp("http_proxy", "all_proxy")), parseExempt(exempt)}
}

// variable returns the value that a program would get for a name.
func variable(env []string, name string) string {
	for _, pair := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

func parseHop(variable, value string) *hop {
	if value == "" {
		return nil
	}
	scheme, rest, hasScheme := strings.Cut(value, "://")
	if !hasScheme {
		scheme, rest = "http", value
	}
	// People write passwords, and DOMAIN\user, without the escapes that url.Parse demands.
	at := strings.LastIndexByte(rest, '@')
	u, err := url.Parse(scheme + "://" + rest[at+1:])
	if err != nil || u.Hostname() == "" || defaultPort(u.Scheme) == "" {
		return &hop{variable: variable}
	}
	if at >= 0 {
		name, password, _ := strings.Cut(rest[:at], ":")
		u.User = url.UserPassword(unescape(name), unescape(password))
	}
	u.Host = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), defaultPort(u.Scheme)))
	return &hop{variable, u}
}

func unescape(s string) string {
	if plain, err := url.PathUnescape(s); err == nil {
		return plain
	}
	return s
}

func defaultPort(scheme string) string {
	return map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}[scheme]
}

// parseExempt reads NO_PROXY, in which a name covers the names below it too. It skips what it cannot read, as
// other programs do.
func parseExempt(list string) (patterns []Pattern) {
	for word := range strings.FieldsFuncSeq(list, func(r rune) bool { return strings.ContainsRune(",; \t\r\n", r) }) {
		word = strings.TrimPrefix(strings.TrimPrefix(word, "*."), ".")
		for _, spelling := range []string{word, "*." + word} {
			if p, err := ParsePattern(spelling); err == nil {
				patterns = append(patterns, p)
			}
		}
	}
	return patterns
}

// next returns the proxy that leads to t, or nil. The machine's loopback is always reached directly.
func (c Chain) next(t target, plain bool) *hop {
	loopback := t.name == "localhost" || t.addr.IsLoopback()
	if loopback || slices.ContainsFunc(c.exempt, func(p Pattern) bool { return p.matches(t) }) {
		return nil
	} else if plain {
		return c.plain
	}
	return c.tunnels
}

// Dial connects to HOST:PORT as a program outside the session would. It knows nothing of the session's rules.
func (c Chain) Dial(ctx context.Context, destination string) (net.Conn, error) {
	t, ok := parseTarget(destination, 0)
	if !ok {
		return nil, fmt.Errorf("%q is not HOST:PORT", destination)
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	if h := c.next(t, false); h != nil {
		return h.connect(ctx, t, false)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", t.String())
}

// speaksHTTP reports whether the hop takes a plain request itself, rather than through a tunnel.
func (h *hop) speaksHTTP() bool {
	return h != nil && h.url != nil && strings.HasPrefix(h.url.Scheme, "http")
}

// connect returns a connection to t or, for a plain request that the hop takes itself, to the hop.
func (h *hop) connect(ctx context.Context, t target, plain bool) (conn net.Conn, err error) {
	switch {
	case h.url == nil:
		return nil, fmt.Errorf("%s, outside the session, is not an http://, https:// or socks5:// address", h.variable)
	case !h.speaksHTTP():
		conn, err = h.connectBySOCKS(ctx, t)
	case h.url.Scheme == "https":
		conn, err = new(tls.Dialer).DialContext(ctx, "tcp", h.url.Host)
	default:
		conn, err = new(net.Dialer).DialContext(ctx, "tcp", h.url.Host)
	}
	if err == nil && h.speaksHTTP() && !plain {
		conn, err = Tunnel(ctx, conn, t.String(), h.credentials()...)
	}
	if err != nil {
		return nil, h.blame(err)
	}
	return conn, nil
}

func (h *hop) blame(err error) error {
	return fmt.Errorf("the proxy at %s, which %s names outside the session: %w", h.url.Host, h.variable, err)
}

func (h *hop) connectBySOCKS(ctx context.Context, t target) (net.Conn, error) {
	var auth *socks.Auth
	if h.url.User != nil {
		password, _ := h.url.User.Password()
		auth = &socks.Auth{User: h.url.User.Username(), Password: password}
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", h.url.Host)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	dialer, err := socks.SOCKS5("tcp", h.url.Host, auth, dialed{conn})
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return dialer.Dial("tcp", t.String())
}

// dialed hands the SOCKS client a connection that is open already. The client's own dial with a context would
// wrap the connection, and so hide its CloseWrite.
type dialed struct{ conn net.Conn }

func (d dialed) Dial(string, string) (net.Conn, error) { return d.conn, nil }

// credentials returns the header fields that log in to the hop.
func (h *hop) credentials() []string {
	if h.url.User == nil {
		return nil
	}
	password, _ := h.url.User.Password()
	return []string{"Proxy-Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(h.url.User.Username()+":"+password))}
}

// errLogin is a proxy's 407.
var errLogin = errors.New("it wants another user name and password (407)")

// A DeclinedError is a proxy's answer to a CONNECT that it does not serve.
type DeclinedError struct{ Status, Reason string }

func (e DeclinedError) Error() string { return "it answered " + e.Status + " " + e.Reason }

// Tunnel asks the HTTP proxy on conn for a connection to HOST:PORT. It closes conn if it fails.
func Tunnel(ctx context.Context, conn net.Conn, destination string, fields ...string) (_ net.Conn, err error) {
	stop := context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) }) // This fails only once conn is closed.
	defer func() {
		if !stop() && err == nil {
			err = context.Cause(ctx)
		}
		if err != nil {
			conn.Close()
		}
	}()
	request := header{"CONNECT " + destination + " HTTP/1.1", append([]string{"Host: " + destination}, fields...)}
	if _, err := io.WriteString(conn, request.String()); err != nil {
		return nil, err
	}
	from := bufio.NewReader(conn)
	reply, err := readHeader(from)
	if err != nil {
		return nil, err
	}
	switch status, reason := reply.status(); {
	case status == "407":
		return nil, errLogin
	case !strings.HasPrefix(status, "2"):
		return nil, DeclinedError{status, reason}
	}
	return readAhead{conn, from}, nil
}

// A readAhead is a connection of which some bytes may be in a buffer already, such as an ssh server's greeting.
type readAhead struct {
	net.Conn
	from *bufio.Reader
}

func (r readAhead) Read(buf []byte) (int, error) { return r.from.Read(buf) }
func (r readAhead) CloseWrite() error            { return closeWrite(r.Conn) }

// lookupPatience bounds the check of a name that another proxy will resolve. Behind one, DNS often has no answer.
const lookupPatience = time.Second

// connectByHop reaches an allowed target through another proxy. That proxy resolves the name, so the address can be
// checked only as far as this machine can resolve the name too. A name that a rule spells out is taken on trust,
// unless some rule denies addresses.
func (p *Proxy) connectByHop(h *hop, r route, rules []Rule) (net.Conn, error) {
	t := r.target
	deniesAddresses := slices.ContainsFunc(rules, func(r Rule) bool { return !r.Allow && r.network.IsValid() })
	if t.name != "" && (deniesAddresses || !spelledOut(rules, t)) {
		if lastLabel := t.name[strings.LastIndexByte(t.name, '.')+1:]; lastLabel[0] <= '9' {
			return nil, refusal{t, "it may be an address in another notation", t.String()}
		}
		ctx, cancel := context.WithTimeout(p.ctx, lookupPatience)
		addresses, _ := p.resolve(ctx, t)
		cancel()
		if i := slices.IndexFunc(addresses, func(at netip.AddrPort) bool { return !reachable(rules, at) }); i >= 0 {
			return nil, localRefusal(t, addresses[i])
		}
	}
	ctx, cancel := context.WithTimeout(p.ctx, dialTimeout)
	defer cancel()
	return h.connect(ctx, t, r.plain)
}

// spelledOut reports whether a rule gives t's very name.
func spelledOut(rules []Rule, t target) bool {
	return t.name != "" && slices.ContainsFunc(rules, func(r Rule) bool { return r.name == t.name && r.matches(t) })
}
