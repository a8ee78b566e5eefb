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
		// The server speaks first. The client is not heard, and so can start nothing, until its directories are in place.
		replies := bufio.NewReader(server)
		if _, err := replies.Peek(1); err != nil {
			return
		}
		if err := runner.ShareEditorServers(ctx, e.session.handle); err != nil && !errors.Is(err, sandbox.ErrEnded) {
			e.session.handle.Workspace.Notify("an editor will install its server for this session alone: %v", err)
		}
		// A failure to copy means that one end has gone, which closing tells the other.
		go func() {
			_, _ = io.Copy(toServer, client)
			toServer.Close()
		}()
		_, _ = io.Copy(toClient, replies)
		toServer.Close()
	}()
	cmd.Args, cmd.shownAs = []string{"/proc/self/exe", sshd.Flag}, []string{"wouldbe", "serve-ssh"}
	cmd.Stdin, cmd.Stdout = serverIn, serverOut
	exit, err := e.Run(ctx, cmd)
	serverOut.Close()
	<-relayed
	return exit, err
}

// An SSHHost says where to keep the entry for OpenSSH that leads to a session.
type SSHHost struct {
	// File goes when the session does, and no session can reach it. Glob matches that of every session.
	File, Glob string
	// State is the state directory, as Options takes it.
	State string
}

// SSHHost returns where the session's entry is kept. It fails if a desktop editor cannot work in the session.
func (e Editing) SSHHost() (SSHHost, error) {
	handle := e.session.handle
	meta, err := handle.ReadMeta()
	if err == nil && meta.Isolation != head.WithOverlays {
		err = hint.New(fmt.Sprintf("%s has no home of its own to install an editor's server in, because overlays do not work here", handle.Name),
			"`wouldbe doctor` says how to get them; `e` in the review and `wouldbe shell` do work")
	}
	states := handle.Workspace.StateDir
	anySession := states.WorkspaceByKey("*").Session("*")
	return SSHHost{File: string(handle.Dir.SSHHostFile()), Glob: string(anySession.SSHHostFile()), State: string(states.Main().Path)}, err
}

// PathInSession returns the path at which the session has a change's file. That is Path, unless the user has
// renamed the real file.
func (c *Change) PathInSession(r *Review) string {
	if c.file != nil && c.file.Move != nil && c.file.Move.From.Head.Exists() {
		return r.workspace.DisplayPath(c.file.Move.From.Path)
	}
	return c.Path
}
