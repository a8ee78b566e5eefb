package proxy

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
)

// A target is where a request wants to go: a name or an address, and a port.
type target struct {
	name string
	addr netip.Addr
	port uint16
}

func (t target) host() string {
	if t.addr.IsValid() {
		return t.addr.String()
	}
	return t.name
}

func (t target) String() string { return net.JoinHostPort(t.host(), strconv.Itoa(int(t.port))) }

// splitPort returns a port of 0 if s has none.
func splitPort(s string) (host string, port uint16, ok bool) {
	host, digits, err := net.SplitHostPort(s)
	if err != nil {
		if strings.HasPrefix(s, "[") && strings.HasSuffix(s, "]") {
			s = s[1 : len(s)-1]
		}
		return s, 0, true
	}
	port, ok = parsePort(digits)
	return host, port, ok
}

func parsePort(s string) (uint16, bool) {
	n, err := strconv.ParseUint(s, 10, 16)
	return uint16(n), err == nil && n > 0
}

// canonicalName accepts only ASCII, so that a name is safe in a response, a hint and a terminal.
func canonicalName(s string) (string, bool) {
	s = strings.TrimSuffix(s, ".")
	isForbidden := func(r rune) bool {
		lower := r >= 'a' && r <= 'z'
		upper := r >= 'A' && r <= 'Z'
		return !lower && !upper && !strings.ContainsRune("0123456789-_.", r)
	}
	safe := !strings.ContainsFunc(s, isForbidden) && !strings.HasPrefix(s, "-")
	wellFormed := len(s) <= 253 && !slices.Contains(strings.Split(s, "."), "")
	return strings.ToLower(s), safe && wellFormed
}

func parseTarget(authority string, defaultPort uint16) (target, bool) {
	host, port, ok := splitPort(authority)
	if port == 0 {
		port = defaultPort
	}
	if !ok || port == 0 {
		return target{}, false
	}
	if addr, err := netip.ParseAddr(host); err == nil {
		return target{addr: addr.Unmap(), port: port}, addr.Zone() == ""
	}
	name, ok := canonicalName(host)
	return target{name: name, port: port}, ok
}

// A Pattern is a set of destinations.
type Pattern struct {
	name    string // a host, "*.suffix" or "*"; empty if network is set
	network netip.Prefix
	port    uint16 // 0 is any
}

// ParsePattern reads HOST, *.DOMAIN, *, an address or a CIDR range, each with an optional port.
// Of a URL it takes the host and port.
func ParsePattern(s string) (Pattern, error) {
	authority := strings.TrimSpace(s)
	if _, rest, isURL := strings.Cut(authority, "://"); isURL {
		authority, _ = cutAuthority(rest)
	}
	host, port, ok := splitPort(strings.TrimSuffix(authority, "/"))
	p := Pattern{port: port}
	if addr, err := netip.ParseAddr(host); err == nil {
		p.network = netip.PrefixFrom(addr.Unmap(), addr.Unmap().BitLen())
	} else if network, err := netip.ParsePrefix(host); err == nil {
		p.network = network.Masked()
	} else if host == "*" {
		p.name = host
	} else {
		suffix, wild := strings.CutPrefix(host, "*.")
		name, valid := canonicalName(suffix)
		isNumber := strings.Trim(name, "0123456789.") == "" // A bare number is a port that lacks its host.
		ok = ok && valid && !isNumber
		if p.name = name; wild {
			p.name = "*." + name
		}
	}
	if !ok {
		return Pattern{}, hint.With(fmt.Errorf("%q is not a host", s),
			"write it as example.com, example.com:443, *.example.com, localhost:5432 or 10.0.0.0/8, with a name in its ASCII form")
	}
	return p, nil
}

// cutAuthority splits what follows a URL's scheme, dropping any user name.
func cutAuthority(s string) (authority, rest string) {
	end := strings.IndexAny(s, "/?#")
	if end < 0 {
		end = len(s)
	}
	return s[strings.LastIndexByte(s[:end], '@')+1 : end], s[end:]
}

func (p Pattern) String() string {
	host := p.name
	if p.network.IsSingleIP() {
		host = p.network.Addr().String()
	} else if p.network.IsValid() {
		host = p.network.String()
	}
	if p.port == 0 {
		return host
	}
	return net.JoinHostPort(host, strconv.Itoa(int(p.port)))
}

func loopbacks() []netip.Addr {
	return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
}

// Loopback reports whether p names the host's own loopback.
func (p Pattern) Loopback() bool {
	return p.name == "localhost" || (p.network.IsSingleIP() && p.network.Addr().IsLoopback())
}

// Forwarded returns the address at which a session finds p, if p is one port on the loopback.
func (p Pattern) Forwarded() (netip.AddrPort, bool) {
	addr := loopbacks()[0]
	if p.network.IsValid() {
		addr = p.network.Addr()
	}
	return netip.AddrPortFrom(addr, p.port), p.Loopback() && p.port != 0
}

// matchesAddress reports whether p covers t by address. A wildcard never does.
func (p Pattern) matchesAddress(t target) bool {
	if p.port != 0 && p.port != t.port {
		return false
	}
	isLocalhost := p.name == "localhost" && slices.Contains(loopbacks(), t.addr)
	return isLocalhost || p.network.Contains(t.addr)
}

func (p Pattern) matches(t target) bool {
	if p.port != 0 && p.port != t.port {
		return false
	}
	if suffix, wild := strings.CutPrefix(p.name, "*"); wild {
		return strings.HasSuffix(t.name, suffix)
	}
	sameName := p.name != "" && p.name == t.name
	return sameName || p.matchesAddress(t)
}

// A Rule allows or denies some destinations. In a list, the last that matches decides.
type Rule struct {
	Pattern
	Allow bool
}

type verdict uint8

const (
	undecided verdict = iota
	allowed
	denied
)

func lastMatch(rules []Rule, match func(Rule) bool) verdict {
	for _, r := range slices.Backward(rules) {
		if match(r) && r.Allow {
			return allowed
		} else if match(r) {
			return denied
		}
	}
	return undecided
}

// judge decides on a target as the request spells it. A local address is allowed only by a rule that
// gives its address, never by a wildcard.
func judge(rules []Rule, t target) verdict {
	local := t.addr.IsValid() && !public(t.addr)
	return lastMatch(rules, func(r Rule) bool {
		if local && r.Allow {
			return r.matchesAddress(t)
		}
		if r.matches(t) {
			return true
		}
		return t.name == "localhost" && r.matchesAddress(target{addr: loopbacks()[0], port: t.port})
	})
}

// reachable decides on an address that an allowed target resolved to. If no rule gives the address,
// it is reachable only if it is public.
func reachable(rules []Rule, at netip.AddrPort) bool {
	v := lastMatch(rules, func(r Rule) bool { return r.matchesAddress(target{addr: at.Addr(), port: at.Port()}) })
	if v == undecided {
		return public(at.Addr())
	}
	return v == allowed
}

// public reports whether an address is on the internet, rather than on this machine or its networks.
func public(addr netip.Addr) bool {
	if !addr.IsGlobalUnicast() || addr.IsPrivate() {
		return false
	}
	b := addr.As16()
	switch {
	case addr.Is4():
		thisNetwork := b[12] == 0                            // 0.0.0.0/8
		reserved := b[12] >= 240                             // 240.0.0.0/4
		carrierNAT := b[12] == 100 && b[13]&0xc0 == 64       // 100.64.0.0/10, which VPNs and some metadata services use
		protocolUse := [3]byte(b[12:]) == [3]byte{192, 0, 0} // 192.0.0.0/24
		unroutable := thisNetwork || reserved || protocolUse
		return !unroutable && !carrierNAT
	case [12]byte(b[:]) == [12]byte{0, 0x64, 0xff, 0x9b}: // NAT64
		return public(netip.AddrFrom4([4]byte(b[12:])))
	case b[0] == 0x20 && b[1] == 0x02: // 6to4
		return public(netip.AddrFrom4([4]byte(b[2:])))
	}
	return b[0]&0xe0 == 0x20
}

// A Publication makes a port of the session's loopback reachable on the host's.
type Publication struct{ Host, Session uint16 }

// ParsePublication reads PORT or HOSTPORT:PORT.
func ParsePublication(s string) (Publication, error) {
	outer, inner, both := strings.Cut(strings.TrimSpace(s), ":")
	if !both {
		inner = outer
	}
	host, hostOK := parsePort(outer)
	session, sessionOK := parsePort(inner)
	if !hostOK || !sessionOK {
		return Publication{}, fmt.Errorf("%q is not PORT or HOSTPORT:PORT", s)
	}
	return Publication{host, session}, nil
}
