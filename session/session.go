package session

import (
	"context"
	"fmt"

	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/oplog"
)

// A Session is a named, durable view of a workspace and of the other places that its user can write.
// It is safe for concurrent use, also with other processes. Close it.
type Session struct {
	handle *head.Handle
}

// sessionOf wraps what a function that makes or finds a session has returned.
func sessionOf(handle *head.Handle, err error) (*Session, error) {
	if err != nil {
		return nil, err
	}
	return &Session{handle}, nil
}

// Name returns the session's name.
func (s *Session) Name() string { return s.handle.Name }

// Close releases what the Session holds in this process. The session itself is kept.
func (s *Session) Close() error { return s.handle.Close() }

// Session returns the session of that name. With no name, it returns the only one there is.
func (w *Workspace) Session(name string) (*Session, error) {
	return sessionOf(head.ByName(w.state, name))
}

// Names returns the names of the workspace's sessions, sorted.
func (w *Workspace) Names() ([]string, error) { return w.state.Names() }

// lock takes the session's lock, after any interrupted commit has been finished or rolled back.
func (s *Session) lock(ctx context.Context) (*head.Head, error) {
	return oplog.LockAndRecover(ctx, s.handle)
}

// lockAndPause is lock, and also keeps a running command still until the lock is given up.
func (s *Session) lockAndPause(ctx context.Context) (*head.Head, error) {
	h, err := s.lock(ctx)
	if err != nil {
		return nil, err
	}
	if err := h.Pause(ctx); err != nil {
		h.Unlock()
		return nil, err
	}
	return h, nil
}

// Uses returns an error unless the session has the named back end. "" and "auto" match any.
func (s *Session) Uses(backend string) error {
	if backend == "" || backend == "auto" {
		return nil
	}
	m, err := s.handle.ReadMeta()
	if err != nil || string(m.Areas[0].Backend) == backend {
		return nil // damage is for the next step to report
	}
	return hint.New(fmt.Sprintf("the session %s uses %s, not %s", s.Name(), m.Areas[0].Backend, backend), "leave out --backend, or name another session")
}
