package token

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Options connect a Swapper to its run.
type Options struct {
	// Dial reaches a HOST:PORT.
	Dial func(ctx context.Context, host string) (net.Conn, error)
	// Ask asks the user about a request, such as "POST https://HOST/PATH", that is outside a token's rules.
	Ask func(ctx context.Context, token, request string, client net.Conn) (bool, error)
	// Warn is told of a problem that the user must solve.
	Warn func(problem string)
}

// A Swapper serves the connections to its tokens' hosts.
type Swapper struct {
	tokens      []Token
	opts        Options
	certificate tls.Certificate
	authority   []byte
	transport   *http.Transport
	warned      sync.Map
}

// NewSwapper returns a Swapper that must be closed.
func NewSwapper(tokens []Token, opts Options) (s *Swapper, err error) {
	s = &Swapper{tokens: tokens, opts: opts}
	s.transport = &http.Transport{
		DialContext:         func(ctx context.Context, _, host string) (net.Conn, error) { return opts.Dial(ctx, host) },
		TLSHandshakeTimeout: 30 * time.Second, MaxIdleConnsPerHost: 16, IdleConnTimeout: time.Minute,
	}
	s.certificate, s.authority, err = newCertificate(s.Hosts())
	return s, err
}

// Close ends the idle connections to servers.
func (s *Swapper) Close() { s.transport.CloseIdleConnections() }

// Hosts lists the hosts of all tokens.
func (s *Swapper) Hosts() (hosts []string) {
	for _, t := range s.tokens {
		hosts = append(hosts, t.Hosts...)
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// TakeOver returns what serves a connection to a HOST:PORT, or nil if that has no token.
func (s *Swapper) TakeOver(destination string) func(client net.Conn) {
	names := []string{destination}
	if port, isLoopback := strings.CutPrefix(destination, "127.0.0.1:"); isLoopback {
		names = append(names, "localhost:"+port)
	}
	for _, host := range names {
		if slices.Contains(s.Hosts(), host) {
			return func(client net.Conn) { s.serve(host, client) }
		}
	}
	return nil
}

// serve returns once the client's connection is closed.
func (s *Swapper) serve(host string, client net.Conn) {
	l := &oneConnection{conn: tls.Server(client, &tls.Config{Certificates: []tls.Certificate{s.certificate}}), closed: make(chan struct{})}
	// The server reports no end of a connection that has been upgraded, so the handler's return stands for it.
	var isUpgraded atomic.Bool
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			s.handle(w, r, host, client)
			if isUpgraded.Load() {
				l.Close()
			}
		}),
		ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0),
		ConnState: func(_ net.Conn, state http.ConnState) {
			if isUpgraded.Store(state == http.StateHijacked); state == http.StateClosed {
				l.Close()
			}
		},
	}
	_ = server.Serve(l) // It always ends with the listener's error.
}

// oneConnection is a listener that has a single connection to give.
type oneConnection struct {
	conn         net.Conn
	closed       chan struct{}
	given, close sync.Once
}

func (l *oneConnection) Accept() (conn net.Conn, err error) {
	if l.given.Do(func() { conn = l.conn }); conn != nil {
		return conn, nil
	}
	<-l.closed
	return nil, net.ErrClosed
}

func (l *oneConnection) Close() error {
	l.close.Do(func() { close(l.closed) })
	return nil
}

func (l *oneConnection) Addr() net.Addr { return l.conn.LocalAddr() }

func (s *Swapper) handle(w http.ResponseWriter, r *http.Request, host string, client net.Conn) {
	if named := strings.ToLower(r.Host); named != host && named+":443" != host {
		refuse(w, http.StatusMisdirectedRequest, fmt.Sprintf("wouldbe refused a request for %s on a connection to %s", r.Host, host))
		return
	}
	var swaps []swap
	for _, t := range s.tokens {
		if !slices.Contains(t.Hosts, host) {
			continue
		}
		swaps = append(swaps, swap{t.value, t.StandIn})
		headers, encoded := withToken(r.Header, t)
		if len(headers) == 0 {
			continue
		}
		if err := s.permit(r, t, client); err != nil {
			refuse(w, http.StatusForbidden, fmt.Sprintf("wouldbe refused %s %s with the token %s: %v", methodOf(r), r.URL.Path, t.Name, err))
			return
		}
		maps.Copy(r.Header, headers)
		swaps = append(swaps, encoded...)
	}
	proxy := &httputil.ReverseProxy{
		Transport: s.transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL.Scheme, p.Out.URL.Host = "https", host
			p.Out.Header.Del("Accept-Encoding") // The transport then unpacks the reply, so that it can be searched.
		},
		ModifyResponse: func(reply *http.Response) error { return swapBack(reply, swaps) },
		ErrorHandler:   func(w http.ResponseWriter, _ *http.Request, err error) { s.fail(w, host, err, swaps) },
	}
	proxy.ServeHTTP(w, r)
}

func (s *Swapper) permit(r *http.Request, t Token, client net.Conn) error {
	if allows(t.Allow, r) {
		return nil
	} else if !t.Ask {
		return fmt.Errorf("it is outside the token's rules; the user can add it to allow under [token.%s]", t.Name)
	}
	yes, err := s.opts.Ask(r.Context(), t.Name, methodOf(r)+" https://"+r.Host+r.URL.EscapedPath(), client)
	if err == nil && !yes {
		err = errors.New("the user said no")
	}
	return err
}

// withToken returns the headers that hold a token's stand-in, with the token in its place. Only headers for
// credentials count, since a server may store or show any other.
func withToken(header http.Header, t Token) (changed http.Header, encoded []swap) {
	changed = http.Header{}
	for name, values := range header {
		isForCredentials := slices.ContainsFunc([]string{"auth", "token", "key"}, func(word string) bool { return strings.Contains(strings.ToLower(name), word) })
		if !isForCredentials {
			continue
		}
		value := strings.Replace(values[0], t.StandIn, t.value, 1)
		scheme, credentials, _ := strings.Cut(value, " ")
		if login, err := base64.StdEncoding.DecodeString(credentials); err == nil && strings.EqualFold(scheme, "Basic") && strings.Contains(string(login), t.StandIn) {
			real := base64.StdEncoding.EncodeToString([]byte(strings.Replace(string(login), t.StandIn, t.value, 1)))
			value, encoded = scheme+" "+real, append(encoded, swap{real, credentials})
		}
		if value != values[0] {
			changed[name] = []string{value}
		}
	}
	return changed, encoded
}

func (s *Swapper) fail(w http.ResponseWriter, host string, err error, swaps []swap) {
	// The error about a malformed reply quotes it.
	problem := replaceAll(fmt.Sprintf("cannot reach %s: %v", host, err), swaps)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		problem = fmt.Sprintf("no token was sent to %s, whose certificate is not trusted (%v); name its authority in SSL_CERT_FILE", host, err)
		if _, again := s.warned.LoadOrStore(host, true); !again {
			s.opts.Warn(problem)
		}
	}
	refuse(w, http.StatusBadGateway, "wouldbe: "+problem)
}

// refuse answers in JSON, under the keys that gh and npm show.
func refuse(w http.ResponseWriter, status int, reason string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]string{"message": reason, "error": reason}) // The client may have gone.
}
