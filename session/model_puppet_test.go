package session_test

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/wouldbe-cli/wouldbe/session"
)

// A puppet is a session's running command that does what the test orders. It is this test binary.
type puppet struct {
	began    time.Time
	orders   *os.File
	encoder  *gob.Encoder
	decoder  *gob.Decoder
	finished chan error
}

// startPuppet runs the test binary in a session. The role is the argument that TestMain dispatches on.
func startPuppet(ctx context.Context, w *session.Workspace, name, role string) (*puppet, error) {
	self, errSelf := os.Executable()
	stdin, orders, errOrders := os.Pipe()
	replies, stdout, errReplies := os.Pipe()
	s, errSession := w.Session(name)
	if err := errors.Join(errSelf, errOrders, errReplies, errSession); err != nil {
		return nil, err
	}
	p := &puppet{time.Now(), orders, gob.NewEncoder(orders), gob.NewDecoder(replies), make(chan error, 1)}
	go func() {
		defer replies.Close()
		exit, err := s.Run(ctx, session.Command{Args: []string{self, role, w.Dir()}, Stdin: stdin, Stdout: stdout, Stderr: os.Stderr})
		if closeErr := s.Close(); err == nil && (closeErr != nil || exit.Status != 0) {
			err = fmt.Errorf("the command exited %d: %w", exit.Status, closeErr)
		}
		stdin.Close()
		stdout.Close()
		p.finished <- err
	}()
	return p, nil
}

// ask sends an order and waits for its reply.
func (p *puppet) ask(order, reply any) error {
	if err := p.encoder.Encode(order); err != nil {
		return err
	}
	return p.decoder.Decode(reply)
}

// stop ends the run, and returns how it failed.
func (p *puppet) stop() error {
	p.orders.Close()
	return <-p.finished
}

// servePuppet is the puppet's side: it obeys the orders on stdin until they end, and then exits.
func servePuppet[Order, Reply any](obey func(Order) Reply) {
	in, out := gob.NewDecoder(os.Stdin), gob.NewEncoder(os.Stdout)
	for {
		var order Order
		err := in.Decode(&order)
		if errors.Is(err, io.EOF) {
			os.Exit(0)
		}
		if err == nil {
			err = out.Encode(obey(order))
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	}
}
