package session

import (
	"context"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
)

// maxRequest bounds what a program in a session can make the host read.
const maxRequest = 1 << 20

// A Request comes from a program in a session, and is not to be trusted.
type Request struct {
	Args           []string
	Dir            string
	Stdout, Stderr io.Writer
}

// wireRequest is a Request on the wire. Bytes keep names that are not UTF-8.
type wireRequest struct {
	Args [][]byte
	Dir  []byte
}

// wireReply is some output or, last of all, a status.
type wireReply struct {
	Stdout, Stderr []byte
	Done           bool
	Status         int
}

type replyWriter struct {
	enc    *gob.Encoder
	stderr bool
}

func (w replyWriter) Write(p []byte) (int, error) {
	if w.stderr {
		return len(p), w.enc.Encode(wireReply{Stderr: p})
	}
	return len(p), w.enc.Encode(wireReply{Stdout: p})
}

func serveInside(serve func(context.Context, Request) int) func(context.Context, net.Conn) {
	return func(ctx context.Context, conn net.Conn) {
		defer conn.Close()
		var q wireRequest
		if json.NewDecoder(io.LimitReader(conn, maxRequest)).Decode(&q) != nil {
			return
		}
		enc := gob.NewEncoder(conn)
		r := Request{Dir: string(q.Dir), Stdout: replyWriter{enc, false}, Stderr: replyWriter{enc, true}}
		for _, arg := range q.Args {
			r.Args = append(r.Args, string(arg))
		}
		_ = enc.Encode(wireReply{Done: true, Status: serve(ctx, r)}) // it fails only if the asker has gone
	}
}

// Inside returns the name of the session that this process runs in, or "".
func Inside() string { return os.Getenv("WOULDBE_INSIDE") }

// Ask sends a request from inside a session to its Command.Inside, and returns the status.
func Ask(r Request) (int, error) {
	conn, err := net.Dial("unix", os.Getenv("WOULDBE_SOCKET"))
	if err != nil {
		return 0, hint.With(fmt.Errorf("the session %s takes no requests from inside: %w", Inside(), err), "use wouldbe from outside it")
	}
	defer conn.Close()
	q := wireRequest{Dir: []byte(r.Dir)}
	for _, arg := range r.Args {
		q.Args = append(q.Args, []byte(arg))
	}
	err = json.NewEncoder(conn).Encode(q)
	for dec := gob.NewDecoder(conn); err == nil; {
		var a wireReply
		switch err = dec.Decode(&a); {
		case a.Done:
			return a.Status, nil
		case a.Stdout != nil:
			_, err = r.Stdout.Write(a.Stdout)
		case a.Stderr != nil:
			_, err = r.Stderr.Write(a.Stderr)
		}
	}
	return 0, err
}
