package session

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/runner"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/internal/sshd"
)

// An Editing lets the user's own editor work in a session. What the editor keeps for itself under home is no change.
type Editing struct{ session *Session }

// EditingOf returns a session's Editing.
func EditingOf(s *Session) Editing { return Editing{s} }

// Run is Session.Run for an editor.
func (e Editing) Run(ctx context.Context, cmd Command) (Exit, error) {
	h, err := e.session.lock(ctx)
	if err != nil {
		return Exit{}, err
	}
	err = head.NoteEditor(h)
	h.Unlock()
	if err != nil {
		return Exit{}, err
	}
	cmd.forEditor = true
	return e.session.Run(ctx, cmd)
}

// ServeSSH speaks SSH on cmd's Stdin and Stdout, with no login, until the client hangs up. Commands, terminals, SFTP
// and forwarded connections all act in the session, which need not be running. cmd's Args are not used.
func (e Editing) ServeSSH(ctx context.Context, cmd Command) (Exit, error) {
	client, toClient := cmd.Stdin, cmd.Stdout
	if client == nil || toClient == nil {
		return Exit{}, hint.New("SSH needs a stream in each direction", "set the command's Stdin and Stdout")
	}
	serverIn, toServer, inErr := os.Pipe()
	server, serverOut, outErr := os.Pipe()
	for _, end := range []*os.File{serverIn, toServer, server, serverOut} {
		defer end.Close()
	}
	if err := cmp.Or(inErr, outErr); err != nil {
		return Exit{}, err
	}
	relayed := make(chan struct{})
	go func() {
		defer close(relayed)
		// The server speaks first, which shows that the session runs.
		replies := bufio.NewReader(server)
		if _, err := replies.Peek(1); err != nil {
			return
		}
		go e.relayRequests(ctx, client, toServer)
		_, _ = io.Copy(toClient, replies) // A failure means that one end has gone, which closing tells the other.
		toServer.Close()
	}()
	cmd.Args = []string{"/proc/self/exe", sshd.Flag}
	cmd.Stdin, cmd.Stdout = serverIn, serverOut
	exit, err := e.Run(ctx, cmd)
	serverOut.Close()
	<-relayed
	return exit, err
}

// relayRequests passes on what a client sends. The client is not heard, and so can start nothing, until the editors'
// directories are in place. One that never speaks does not get them.
func (e Editing) relayRequests(ctx context.Context, client io.Reader, server io.WriteCloser) {
	defer server.Close()
	requests := bufio.NewReader(client)
	if _, err := requests.Peek(1); err != nil {
		return
	}
	if err := runner.ShareEditorServers(ctx, e.session.handle); err != nil && !errors.Is(err, sandbox.ErrEnded) {
		e.session.handle.Workspace.Notify("an editor will install its server for this session alone: %v", err)
	}
	_, _ = io.Copy(server, requests) // A failure means that one end has gone, which closing tells the other.
}

// SSHPaths say where to keep the entry for OpenSSH that leads to a session.
type SSHPaths struct {
	// File goes when the session does, and no session can reach it. Glob matches that of every session.
	File, Glob string
	// State is the state directory, as Options takes it.
	State string
}

// SSHPaths returns where the session's entry is kept. It fails if a desktop editor cannot work in the session.
func (e Editing) SSHPaths() (SSHPaths, error) {
	handle := e.session.handle
	meta, err := handle.ReadMeta()
	if err == nil && meta.Isolation != head.WithOverlays {
		err = hint.New(fmt.Sprintf("%s has no home of its own to install an editor's server in, because overlays do not work here", handle.Name),
			"`wouldbe doctor` says how to get them; `e` in the review and `wouldbe shell` do work")
	}
	states := handle.Workspace.StateDir
	anySession := states.WorkspaceByKey("*").Session("*")
	return SSHPaths{File: string(handle.Dir.SSHHostFile()), Glob: string(anySession.SSHHostFile()), State: string(states.Main().Path)}, err
}
