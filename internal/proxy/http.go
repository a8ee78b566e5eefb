package proxy

import (
	"bufio"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"
)

const (
	maxHeader     = 256 << 10
	headerTimeout = time.Minute
	// lingerTime is how long one side of a connection is still read after the other side has finished.
	lingerTime = 2 * time.Second
)

// A header is the start of a request or a response. Its lines keep their bytes and their order.
type header struct {
	first  string
	fields []string
}

func readHeader(r *bufio.Reader) (h header, err error) {
	var line []byte
	for size := 0; size <= maxHeader; {
		part, more, err := r.ReadLine()
		if err != nil {
			return h, err
		}
		size += len(part) + 2
		switch line = append(line, part...); {
		case more:
			continue
		case h.first == "":
			h.first = string(line)
		case len(line) == 0:
			return h, nil
		default:
			h.fields = append(h.fields, string(line))
		}
		line = line[:0]
	}
	return h, errors.New("the header is over 256 KiB")
}

func fieldName(line string) string {
	name, _, _ := strings.Cut(line, ":")
	return strings.ToLower(strings.TrimSpace(name))
}

// drop removes fields, named in lower case.
func (h *header) drop(names ...string) {
	h.fields = slices.DeleteFunc(h.fields, func(line string) bool { return slices.Contains(names, fieldName(line)) })
}

// setConnection replaces the fields that are meant for one hop.
func (h *header) setConnection(value string) {
	h.drop("connection", "keep-alive", "proxy-connection", "proxy-authorization")
	h.fields = append(h.fields, "Connection: "+value)
}

func (h header) String() string {
	return strings.Join(append([]string{h.first}, h.fields...), "\r\n") + "\r\n\r\n"
}

// Serve answers proxy requests on a listener.
func (p *Proxy) Serve(l net.Listener) { p.accept(l, p.serveRequest) }

func (p *Proxy) serveRequest(client net.Conn) {
	from := bufio.NewReader(client)
	timer := time.AfterFunc(headerTimeout, func() { client.Close() })
	h, err := readHeader(from)
	timer.Stop()
	if err == nil && !p.admits(h) {
		_, _ = io.WriteString(client, askForPassword) // The client may have gone.
		return
	}
	var t target
	if err == nil {
		t, err = h.route()
	}
	if err != nil {
		sendError(client, 400, "wouldbe: "+err.Error())
		return
	}
	plain := !strings.HasPrefix(h.first, "CONNECT ")
	if !plain && p.takeOver(t, readAhead{client, from}) {
		return
	}
	server, err := p.connect(route{t, plain, client})
	if r, ok := errors.AsType[refusal](err); ok {
		sendError(client, 403, fmt.Sprintf("wouldbe %s; the user can allow it with `wouldbe allow -s %s %s`", r, p.opts.Session, shellWord(r.missing)))
		return
	} else if err != nil {
		sendError(client, 502, fmt.Sprintf("wouldbe cannot reach %s: %s", t, err))
		return
	}
	defer server.Close()
	if !plain {
		p.relay(client, server.Conn, from, io.MultiReader(strings.NewReader(established), server.Conn))
		return
	}
	reply := &response{from: bufio.NewReader(server.Conn)}
	if server.hop.speaksHTTP() {
		h.addressTo(server.hop)
		reply.hop = server.hop
	}
	p.relay(client, server.Conn, io.MultiReader(strings.NewReader(h.String()), from), reply)
}

const askForPassword = "HTTP/1.1 407 Proxy Authentication Required\r\nProxy-Authenticate: Basic realm=\"wouldbe\"\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"

// User is the name that goes with Options.Password.
const User = "wouldbe"

func (p *Proxy) admits(h header) bool {
	login := base64.StdEncoding.EncodeToString([]byte(User + ":" + p.opts.Password))
	return p.opts.Password == "" || slices.ContainsFunc(h.fields, func(line string) bool {
		shown := line[strings.LastIndexByte(line, ' ')+1:]
		return fieldName(line) == "proxy-authorization" && subtle.ConstantTimeCompare([]byte(shown), []byte(login)) == 1
	})
}

const established = "HTTP/1.1 200 Connection established\r\n\r\n"

// takeOver reports whether Options.TakeOver has served a CONNECT.
func (p *Proxy) takeOver(t target, client net.Conn) bool {
	if p.opts.TakeOver == nil {
		return false
	}
	serve := p.opts.TakeOver(t.String())
	if serve == nil {
		return false
	}
	if _, err := io.WriteString(client, established); err == nil {
		serve(client)
	}
	return true
}

// addressTo rewrites for another proxy a request that route has rewritten for its server.
func (h *header) addressTo(next *hop) {
	method, rest, _ := strings.Cut(h.first, " ")
	h.first = method + " http://" + strings.TrimPrefix(h.fields[0], "Host: ") + rest
	h.fields = append(h.fields, next.credentials()...)
}

// status returns the code and the reason of a response.
func (h header) status() (code, reason string) {
	_, status, _ := strings.Cut(h.first, " ")
	code, reason, _ = strings.Cut(status, " ")
	return code, reason
}

// shellWord protects the brackets of an IPv6 address.
func shellWord(s string) string {
	if strings.HasPrefix(s, "[") {
		return "'" + s + "'"
	}
	return s
}

// route returns a request's destination and, unless it asks for a tunnel, rewrites it for that server.
func (h *header) route() (target, error) {
	words := strings.Split(h.first, " ")
	if len(words) != 3 || !strings.HasPrefix(words[2], "HTTP/1.") {
		return target{}, errors.New("not an HTTP/1 request")
	}
	authority, port := words[1], uint16(0)
	if words[0] != "CONNECT" {
		scheme, rest, _ := strings.Cut(words[1], "://")
		if !strings.EqualFold(scheme, "http") {
			return target{}, errors.New("this is a proxy: ask it for an http:// URL, or use CONNECT")
		}
		var path string
		authority, path = cutAuthority(rest)
		h.first, port = words[0]+" /"+strings.TrimPrefix(path, "/")+" "+words[2], 80
		// Allow one request for each connection: the next could be for another host, and must be checked too.
		connection := "close"
		if slices.ContainsFunc(h.fields, func(line string) bool { return fieldName(line) == "upgrade" }) {
			connection = "Upgrade"
		}
		h.setConnection(connection)
		h.drop("host")
		h.fields = slices.Insert(h.fields, 0, "Host: "+authority)
	}
	t, ok := parseTarget(authority, port)
	if !ok {
		return t, errors.New("the request names no valid host and port")
	}
	return t, nil
}

// A response reads a server's answer, and rewrites its header to tell the client not to reuse the connection.
type response struct {
	from    *bufio.Reader
	pending strings.Reader
	inBody  bool
	// hop is the proxy that the answer comes from, or nil.
	hop *hop
}

func (r *response) Read(buf []byte) (int, error) {
	if r.pending.Len() == 0 {
		if r.inBody {
			return r.from.Read(buf)
		}
		h, err := readHeader(r.from)
		if err != nil {
			return 0, err
		}
		status, _ := h.status()
		if status == "407" && r.hop != nil {
			// The client could do nothing about this answer, and its page may repeat the request with the password.
			r.from, r.inBody = bufio.NewReader(strings.NewReader(errorResponse(502, "wouldbe: "+r.hop.blame(errLogin).Error()))), true
			return r.from.Read(buf)
		}
		interim := strings.HasPrefix(status, "1")
		if !interim {
			h.setConnection("close")
		}
		r.inBody = !interim || strings.HasPrefix(status, "101")
		r.pending.Reset(h.String())
	}
	return r.pending.Read(buf)
}

// errorResponse puts the message in the status line too, because that is all that clients show of a failed CONNECT.
func errorResponse(code int, message string) string {
	message = strings.Join(strings.Fields(message), " ")
	return fmt.Sprintf("HTTP/1.1 %d %s\r\nContent-Type: text/plain\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%[2]s\n",
		code, message, len(message)+1)
}

func sendError(client net.Conn, code int, message string) {
	_, err := io.WriteString(client, errorResponse(code, message))
	// Closing with a request body unread would reset the connection and lose the answer.
	if err == nil && closeWrite(client) == nil && client.SetReadDeadline(time.Now().Add(lingerTime)) == nil {
		_, _ = io.Copy(io.Discard, client)
	}
}
