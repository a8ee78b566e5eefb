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
	"github.com/wouldbe-cli/wouldbe/internal/hooks"
	"github.com/wouldbe-cli/wouldbe/internal/outbox"
)

// maxRequest bounds what a program in a session can make the host read.
const maxRequest = 16 << 20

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
	// Hook, if set, is all of the request.
	Hook *hooks.Event `json:",omitempty"`
	// Git is likewise from the remote helper.
	Git *outbox.Request `json:",omitempty"`
}

// A wireReply carries some of the output. The last one has Done set, and carries the exit status.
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

func serveInside(serve func(context.Context, Request) int, turns *turnKeeper) func(context.Context, net.Conn) {
	return func(ctx context.Context, conn net.Conn) {
		defer conn.Close()
		var request wireRequest
		if json.NewDecoder(io.LimitReader(conn, maxRequest)).Decode(&request) != nil {
			return
		}
		enc := gob.NewEncoder(conn)
		r := Request{Dir: string(request.Dir), Stdout: replyWriter{enc, false}, Stderr: replyWriter{enc, true}}
		if request.Hook != nil {
			turns.serve(ctx, *request.Hook, r.Stdout)
			_ = enc.Encode(wireReply{Done: true}) // it fails only if the asker has gone
			return
		}
		if request.Git != nil {
			reply := wireReply{Done: true}
			if err := serveGit(ctx, turns.session.handle, *request.Git, r.Stdout); err != nil {
				_, _ = io.WriteString(r.Stderr, err.Error())
				reply.Status = 1
			}
			_ = enc.Encode(reply) // it fails only if the asker has gone
			return
		}
		if serve == nil {
			_ = enc.Encode(wireReply{Done: true, Status: 2}) // it fails only if the asker has gone
			return
		}
		for _, arg := range request.Args {
			r.Args = append(r.Args, string(arg))
		}
		_ = enc.Encode(wireReply{Done: true, Status: serve(ctx, r)}) // it fails only if the asker has gone
	}
}

// Inside returns the name of the session that this process runs in, or "".
func Inside() string { return os.Getenv("WOULDBE_INSIDE") }

// Ask sends a request from inside a session to its Command.Inside, and returns the status.
func Ask(r Request) (int, error) {
	request := wireRequest{Dir: []byte(r.Dir)}
	for _, arg := range r.Args {
		request.Args = append(request.Args, []byte(arg))
	}
	return ask(request, r.Stdout, r.Stderr)
}

func ask(request wireRequest, stdout, stderr io.Writer) (int, error) {
	conn, err := net.Dial("unix", os.Getenv("WOULDBE_SOCKET"))
	if err != nil {
		return 0, hint.With(fmt.Errorf("the session %s takes no requests from inside: %w", Inside(), err), "use wouldbe from outside it")
	}
	defer conn.Close()
	err = json.NewEncoder(conn).Encode(request)
	for dec := gob.NewDecoder(conn); err == nil; {
		var reply wireReply
		switch err = dec.Decode(&reply); {
		case reply.Done:
			return reply.Status, nil
		case reply.Stdout != nil:
			_, err = stdout.Write(reply.Stdout)
		case reply.Stderr != nil:
			_, err = stderr.Write(reply.Stderr)
		}
	}
	return 0, err
}
