package session

import (
	"context"
	"crypto/rand"
	"errors"
	"os"

	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/screen"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/internal/terminal"
)

// A Holder runs one command in the background, on a terminal of its own to which Workspace.Attach connects.
// There is no daemon: the Holder's process must live as long as the command.
type Holder struct {
	session  *Session
	dir      state.BackgroundDir
	lock     *os.File
	terminal *terminal.Terminal
	record   head.BackgroundRecord
}

// NewHolder makes a terminal for a stopped session, of 80 by 24 cells if no size is given. It becomes the
// controlling terminal of this process, which must lead a process session that has none, as after setsid(2).
// Call Run once, and then Finish.
func NewHolder(ctx context.Context, s *Session, columns, rows int) (*Holder, error) {
	lock, err := head.LockAsHolder(ctx, s.handle)
	if err != nil {
		return nil, err
	}
	h := &Holder{session: s, dir: s.handle.Workspace.Dir.Background(s.Name()), lock: lock}
	address := terminal.Address{Socket: string(h.dir.TerminalSocket()), Secret: rand.Text()}
	if _, err = lock.WriteAt([]byte(address.Secret), 0); err == nil {
		h.terminal, err = terminal.Open(terminal.Options{Address: address, Name: s.Name(), Size: screen.Size{Columns: columns, Rows: rows}})
	}
	if err == nil {
		err = h.terminal.Control()
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return h, nil
}

// Run is Session.Run with the Holder's terminal as the command's streams. It does not join a running session.
func (h *Holder) Run(ctx context.Context, cmd Command) (Exit, error) {
	device := h.terminal.Device
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.InheritFiles = device, device, device, false
	started := cmd.Started
	cmd.detached, cmd.Started = true, func() {
		run, _ := head.LastRun(h.session.handle)
		h.record.SessionID, h.record.RunBegan = h.session.handle.Dir.ID(), run.Began
		h.record.Store(h.dir)
		if started != nil {
			started()
		}
	}
	defer func() { h.record.Output = h.terminal.End() }()
	return h.session.Run(ctx, cmd)
}

// Notify shows a line of text, over the command's screen, to whoever is attached or attaches next.
func (h *Holder) Notify(line string) { h.terminal.Notify(line) }

// Ring rings the bell of each terminal that is attached.
func (h *Holder) Ring() { h.terminal.Ring() }

// Output returns, after Run, what Outcome.Output will hold.
func (h *Holder) Output() string { return h.record.Output }

// Finish stores the status and the messages that Workspace.Await returns, and lets it return.
func (h *Holder) Finish(status int, messages string) {
	if commandRan := h.record.SessionID != ""; commandRan {
		h.record.Finished, h.record.Status, h.record.Messages = true, status, messages
		h.record.SessionEnded = !h.session.handle.HasName()
		h.record.Store(h.dir)
	}
	h.lock.Close()
	h.terminal.Wait()
}
