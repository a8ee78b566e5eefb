package main

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"strings"
	"syscall"
	"time"
)

// keeperGrace is how long the review waits for a keeper to end. One that another command has joined lasts longer.
const keeperGrace = time.Second

// keepRunning starts a run of a stopped session in another process, for an editor to join. Were the run the review's
// own, the review would have to wait for whatever else joined it, and would take that down with it.
// The keeper is an SSH server that nobody talks to, and release lets it end.
func keepRunning(t target) (release func(), err error) {
	if t.s.RunState().Running {
		return func() {}, nil
	}
	var complaint bytes.Buffer
	keeper := ownVerb("serve-ssh", "--workspace", t.w.Dir(), "--session", t.s.Name())
	keeper.Stderr, keeper.SysProcAttr = &complaint, &syscall.SysProcAttr{Setsid: true}
	in, inErr := keeper.StdinPipe()
	out, outErr := keeper.StdoutPipe()
	if err := cmp.Or(inErr, outErr, keeper.Start()); err != nil {
		return nil, err
	}
	if _, err := bufio.NewReader(out).ReadString('\n'); err != nil {
		_ = keeper.Wait() // It has said why it failed.
		return nil, errors.New(strings.TrimPrefix(strings.TrimSpace(complaint.String()), "wouldbe: "))
	}
	ended := make(chan error, 1)
	go func() { ended <- keeper.Wait() }()
	return func() {
		in.Close()
		select {
		case <-ended:
		case <-time.After(keeperGrace):
		}
	}, nil
}
