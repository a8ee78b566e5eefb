package proxy

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/accept"
)

// accept takes over a listener, and handles each of its connections in the background.
func (p *Proxy) accept(l net.Listener, handle func(net.Conn)) {
	p.tasks.Go(func() {
		defer l.Close()
		defer context.AfterFunc(p.ctx, func() { l.Close() })()
		for conn := range accept.All(l) {
			p.slots <- struct{}{}
			p.tasks.Go(func() {
				defer func() { <-p.slots }()
				defer conn.Close()
				defer context.AfterFunc(p.ctx, func() { conn.Close() })()
				handle(conn)
			})
		}
	})
}

// Forward relays a listener inside the session to the same port of the host's loopback, for as
// long as the rules allow that.
func (p *Proxy) Forward(l net.Listener, to netip.AddrPort) {
	p.accept(l, func(client net.Conn) {
		t := target{addr: to.Addr(), port: to.Port()}
		if p.opts.TakeOver != nil {
			if serve := p.opts.TakeOver(t.String()); serve != nil {
				serve(client)
				return
			}
		}
		server, err := p.connect(route{target: t, client: client})
		_, refused := errors.AsType[refusal](err)
		unreachable := err != nil && !refused
		if unreachable && t.addr == loopbacks()[0] {
			// A server told to listen on "localhost" may have taken only ::1.
			if t.addr = loopbacks()[1]; p.allows(t) {
				server, err = p.dial(route{target: t, client: client})
			}
		}
		if err != nil {
			reset(client)
			return
		}
		defer server.Close()
		p.relay(client, server.Conn, client, server.Conn)
	})
}

func (p *Proxy) allows(t target) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return judge(p.rules, t) == allowed
}

// Publish relays a listener on the host to what dial reaches inside the session.
func (p *Proxy) Publish(l net.Listener, dial func() (net.Conn, error)) {
	p.accept(l, func(client net.Conn) {
		server, err := dial()
		if err != nil {
			reset(client)
			return
		}
		defer server.Close()
		p.relay(client, server, client, server)
	})
}

// reset makes closing a connection look like a refusal rather than an empty answer.
func reset(conn net.Conn) {
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0) // The connection is about to be closed either way.
	}
}

// relay copies in both directions until both have ended or either fails. fromClient and fromServer read
// the two connections, starting with whatever was read ahead from them.
func (p *Proxy) relay(client, server net.Conn, fromClient, fromServer io.Reader) {
	defer context.AfterFunc(p.ctx, func() { server.Close() })()
	done := make(chan struct{})
	go func() {
		defer close(done)
		// A server may answer and hang up before it has read everything, so a failed write must
		// leave the answer time to arrive.
		if !copyAndCloseWrite(server, fromClient) {
			_ = server.SetReadDeadline(time.Now().Add(lingerTime)) // This fails only if the connection is closed.
		}
	}()
	if !copyAndCloseWrite(client, fromServer) {
		client.Close()
		server.Close()
	}
	<-done
}

// copyAndCloseWrite copies a stream and then passes its end on. It drops any error, because the client
// and the server notice a broken connection themselves.
func copyAndCloseWrite(to net.Conn, from io.Reader) (ok bool) {
	_, err := io.Copy(to, from)
	return err == nil && closeWrite(to) == nil
}

func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}
