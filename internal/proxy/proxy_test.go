package proxy

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// A bench is a proxy whose every dial, whatever the address, reaches the test's own server.
type bench struct {
	*Proxy
	t       *testing.T
	address string
	mu      sync.Mutex
	log     []string
}

func listen(t *testing.T) net.Listener {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func (b *bench) note(words ...any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.log = append(b.log, strings.TrimSpace(fmt.Sprintln(words...)))
}

func (b *bench) wantLog(want ...string) {
	b.t.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	if !slices.Equal(b.log, want) {
		b.t.Errorf("got %q, want %q", b.log, want)
	}
}

func describe(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	fmt.Fprint(w, r.Host, " ", r.RequestURI, " ", len(body), r.Header.Get("Proxy-Authorization"))
}

func newBench(t *testing.T, server *httptest.Server, opts Options, list string) *bench {
	t.Cleanup(server.Close)
	b := &bench{t: t}
	opts.Session = "s"
	opts.Record = func(to string, reached bool) { b.note("record", to, reached) }
	opts.Resolve = func(_ context.Context, name string) ([]netip.Addr, error) {
		b.note("resolve", name)
		inner, outer := netip.MustParseAddr("::ffff:10.0.0.1"), netip.MustParseAddr("192.0.2.1")
		return map[string][]netip.Addr{"a.test": {outer}, "example.com": {outer}, "inner.test": {inner}, "both.test": {inner, outer}}[name], nil
	}
	opts.Dial = func(_ context.Context, to netip.AddrPort) (net.Conn, error) {
		b.note("dial", to)
		return net.Dial("tcp", server.Listener.Addr().String())
	}
	b.Proxy = New(opts, rules(t, list))
	t.Cleanup(b.Close)
	l := listen(t)
	b.address = l.Addr().String()
	b.Serve(l)
	return b
}

func plain(t *testing.T, opts Options, list string) *bench {
	return newBench(t, httptest.NewServer(http.HandlerFunc(describe)), opts, list)
}

func (b *bench) transport() *http.Transport {
	return &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: b.address, User: url.User("u")}), ExpectContinueTimeout: time.Minute}
}

func fetch(via *http.Transport, address, body string) string {
	req, err := http.NewRequest(http.MethodPost, address, strings.NewReader(body))
	if err != nil {
		return err.Error()
	}
	if body != "" {
		req.Header.Set("Expect", "100-continue")
	}
	resp, err := via.RoundTrip(req)
	if err != nil {
		return err.Error()
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	return fmt.Sprint(resp.StatusCode, " ", string(text), " ", err)
}

func (b *bench) send(request string) *bufio.Reader {
	conn, err := net.Dial("tcp", b.address)
	if err != nil {
		b.t.Fatal(err)
	}
	b.t.Cleanup(func() { conn.Close() })
	if _, err := io.WriteString(conn, request); err != nil {
		b.t.Fatal(err)
	}
	return bufio.NewReader(conn)
}

func contains(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("got %q, want it to hold %q", got, want)
	}
}

func TestEachPlainRequestIsJudged(t *testing.T) {
	b := plain(t, Options{}, "a.test")
	via := b.transport()
	contains(t, fetch(via, "http://a.test/x?y", strings.Repeat("z", 1<<20)), "200 a.test /x?y 1048576 <nil>")
	contains(t, fetch(via, "http://b.test/", ""), "403 wouldbe refused b.test:80: it is not an allowed host; the user can allow it with `wouldbe allow -s s b.test:80`")
	b.wantLog("resolve a.test", "dial 192.0.2.1:80", "record a.test:80 true", "record b.test:80 false")
}

func TestHostFieldCannotNameAnotherSite(t *testing.T) {
	reply, _ := io.ReadAll(plain(t, Options{}, "a.test").send("GET http://a.test?q HTTP/1.1\nhost : b.test\n\n"))
	contains(t, string(reply), "a.test /?q 0")
}

func TestTunnelCarriesTLSUntouched(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(describe))
	via := newBench(t, server, Options{}, "example.com:443").transport()
	via.TLSClientConfig = server.Client().Transport.(*http.Transport).TLSClientConfig
	contains(t, fetch(via, "https://example.com/x", "body"), "200 example.com /x 4 <nil>")
	contains(t, fetch(via, "https://example.com:444/", ""), "wouldbe refused example.com:444")
}

func TestAllowedNameWithLocalAddress(t *testing.T) {
	b := plain(t, Options{}, "*")
	contains(t, fetch(b.transport(), "http://inner.test/", ""), "wouldbe allow -s s 10.0.0.1:80")
	contains(t, fetch(b.transport(), "http://localhost/", ""), "403")
	contains(t, fetch(b.transport(), "http://both.test/", ""), "200")
	b.SetRules(rules(t, "* 10.0.0.1 !192.0.2.0/24"))
	contains(t, fetch(b.transport(), "http://inner.test/", ""), "200")
	contains(t, fetch(b.transport(), "http://a.test/", ""), "403")
	contains(t, fetch(b.transport(), "http://nowhere.test/", ""), "502 wouldbe cannot reach nowhere.test:80")
	b.wantLog("resolve inner.test", "record inner.test:80 false", "record localhost:80 false",
		"resolve both.test", "dial 192.0.2.1:80", "record both.test:80 true",
		"resolve inner.test", "dial 10.0.0.1:80", "record inner.test:80 true",
		"resolve a.test", "record a.test:80 false", "resolve nowhere.test", "record nowhere.test:80 true")
}

func neverAnswered(ctx context.Context, _ string, _ net.Conn) (bool, error) {
	<-ctx.Done()
	return false, ctx.Err()
}

func TestAnAnswerForOnceCoversOneRequest(t *testing.T) {
	answers := make(chan bool, 2)
	answers <- true
	answers <- false
	b := plain(t, Options{Ask: func(context.Context, string, net.Conn) (bool, error) { return <-answers, nil }}, "")
	contains(t, fetch(b.transport(), "http://a.test/", ""), "200")
	contains(t, fetch(b.transport(), "http://a.test/", ""), "the user said no")
}

func TestTakeOver(t *testing.T) {
	greet := func(client net.Conn) {
		line, _ := bufio.NewReader(client).ReadString('\n')
		fmt.Fprint(client, "taken ", line)
	}
	b := plain(t, Options{TakeOver: func(to string) func(net.Conn) { return map[string]func(net.Conn){"a.test:443": greet}[to] }}, "")
	reply, _ := io.ReadAll(b.send("CONNECT a.test:443 HTTP/1.1\r\n\r\nearly\n"))
	contains(t, string(reply), established+"taken early")
	line, _ := b.send("CONNECT b.test:443 HTTP/1.1\r\n\r\n").ReadString('\n')
	contains(t, line, "403")
	_, err := b.Connect("a.test:443", nil)
	contains(t, fmt.Sprint(err), "refused a.test:443")
}

func TestAsk(t *testing.T) {
	for answer, want := range map[string]string{"a.test": "200", "!a.test": "it is denied"} {
		b := plain(t, Options{Ask: neverAnswered}, "")
		reply := make(chan string)
		go func() { reply <- fetch(b.transport(), "http://a.test/", "") }()
		for !slices.Equal(b.Asking(), []string{"a.test:80"}) {
			time.Sleep(time.Millisecond)
		}
		b.SetRules(rules(t, "other.test"))
		b.SetRules(rules(t, answer))
		if left := b.Asking(); len(left) > 0 {
			t.Errorf("still asking about %q", left)
		}
		contains(t, <-reply, want)
	}
	contains(t, fetch(plain(t, Options{Ask: neverAnswered, Patience: time.Millisecond}, "").transport(), "http://a.test/", ""), "nobody answered")
}

func TestDenyCutsAnOpenTunnel(t *testing.T) {
	b := plain(t, Options{}, "a.test")
	from := b.send("CONNECT a.test:443 HTTP/1.1\r\n\r\n")
	if h, err := readHeader(from); err != nil || !strings.Contains(h.first, "200") {
		t.Fatal(h, err)
	}
	b.SetRules(rules(t, "a.test !a.test"))
	if _, err := from.ReadByte(); err == nil {
		t.Error("the tunnel is still open")
	}
}

func TestMalformedRequests(t *testing.T) {
	b := plain(t, Options{}, "*")
	for _, request := range []string{
		"nonsense", "GET / HTTP/1.1", "GET https://a.test/ HTTP/1.1", "CONNECT a.test HTTP/1.1", "CONNECT a\x1b.test:1 HTTP/1.1",
		"CONNECT [fe80::1%lo]:1 HTTP/1.1", "GET http://a.test/ HTTP/1.1\r\nX: " + strings.Repeat("x", maxHeader),
	} {
		line, _ := b.send(request + "\r\n\r\n").ReadString('\n')
		contains(t, line, "HTTP/1.1 400 wouldbe: ")
	}
	b.wantLog()
}

func TestForwardFollowsTheRules(t *testing.T) {
	b := plain(t, Options{}, "localhost:5432")
	l := listen(t)
	b.Forward(l, netip.MustParseAddrPort("127.0.0.1:5432"))
	direct := &http.Transport{DisableKeepAlives: true}
	contains(t, fetch(direct, "http://"+l.Addr().String(), ""), "200")
	b.SetRules(nil)
	if got := fetch(direct, "http://"+l.Addr().String(), ""); strings.HasPrefix(got, "200") {
		t.Error("a denied port answered")
	}
	b.wantLog("dial 127.0.0.1:5432", "record 127.0.0.1:5432 true", "record 127.0.0.1:5432 false")
}

func TestPublish(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(describe))
	l := listen(t)
	newBench(t, server, Options{}, "").Publish(l, func() (net.Conn, error) { return net.Dial("tcp", server.Listener.Addr().String()) })
	contains(t, fetch(&http.Transport{}, "http://"+l.Addr().String()+"/page", ""), "/page")
}

func TestEnvironReplacesOtherProxies(t *testing.T) {
	got := strings.Join(Environ([]string{"A=1", "ALL_PROXY=socks5://elsewhere", "no_proxy=elsewhere"}), " ")
	if strings.Contains(got, "elsewhere") {
		t.Error(got)
	}
	contains(t, got, "A=1 JAVA_TOOL_OPTIONS=-Dhttp.proxyHost=127.0.0.1 ")
	contains(t, got, " http_proxy=http://"+Address)
}
