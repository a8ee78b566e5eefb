package session

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/snapshot"
)

// Info describes a session.
type Info struct {
	Name, Workspace, Backend string
	Created                  time.Time
	// Command is the last that was run.
	Command []string
	Running bool
	// Unsynced is described at ErrUnsynced.
	Unsynced bool
	Changes  int
	// Size is the disk that it holds, in bytes.
	Size int64
	// Err says why the session cannot be read, if it cannot.
	Err error
}

// List describes the workspace's sessions, by name.
func (w *Workspace) List(ctx context.Context) ([]Info, error) {
	names, err := w.Names()
	if err != nil {
		return nil, err
	}
	var list []Info
	for _, name := range names {
		info := Info{Name: name, Workspace: string(w.root)}
		s, err := w.Session(name)
		if err == nil {
			err = errors.Join(s.describe(ctx, &info), s.Close())
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		} else if !errors.Is(err, ErrNotFound) {
			info.Err = err
			list = append(list, info)
		}
	}
	return list, nil
}

// ListAll is List for every workspace that shares this one's state directory.
func (w *Workspace) ListAll(ctx context.Context) ([]Info, error) {
	workspaces, err := w.allInEveryState()
	if err != nil {
		return nil, err
	}
	var list []Info
	for _, each := range workspaces {
		more, err := each.List(ctx)
		if err != nil {
			return nil, err
		}
		list = append(list, more...)
	}
	return list, nil
}

func (s *Session) describe(ctx context.Context, info *Info) error {
	leave, err := s.enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	info.Backend, info.Created, info.Command = string(s.meta.Areas[0].Backend), time.Unix(0, s.meta.Created), s.meta.Command
	info.Running, info.Unsynced, info.Size = s.running, s.meta.unsynced(), s.size(ctx)
	v, err := s.survey(ctx)
	if err == nil {
		info.Changes = len(s.present(v).Changes)
	}
	return err
}

// size adds up what can be measured of the session.
func (s *Session) size(ctx context.Context) int64 {
	size := treeSize(s.dir)
	m, _ := s.readMeta()
	for _, a := range m.Areas {
		if backend, err := snapshot.For(a.Backend); err == nil {
			if opened, err := backend.Open(s.place(a)); err == nil {
				usage, _ := opened.Usage(ctx)
				size += usage
			}
		}
	}
	return size
}

var notesFormat = store.Format[[]byte]{Name: "notes", Version: 1}

// Notes returns what SetNotes was last given, or nil.
func (s *Session) Notes() ([]byte, error) {
	notes, err := notesFormat.Read(string(s.dir.Join("notes")))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return notes, err
}

// SetNotes keeps a reviewer's own state with the session, such as what is picked so far.
func (s *Session) SetNotes(notes []byte) error {
	if err := notesFormat.Write(string(s.dir.Join("notes")), notes); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return s.errEnded()
}

// Uses returns an error unless the session has the named back end. "" and "auto" match any.
func (s *Session) Uses(backend string) error {
	if backend == "" || backend == "auto" {
		return nil
	}
	m, err := s.readMeta()
	if err != nil || string(m.Areas[0].Backend) == backend {
		return nil // damage is for the next step to report
	}
	return hint.New(fmt.Sprintf("the session %s uses %s, not %s", s.name, m.Areas[0].Backend, backend), "leave out --backend, or name another session")
}

// LogFile names a file for the caller to keep a command's output in. It goes when the session does.
func (s *Session) LogFile() string { return string(s.dir.Join("output")) }
