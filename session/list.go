package session

import (
	"context"
	"errors"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/plan"
)

// Info describes a session.
type Info struct {
	Name, Workspace, Backend string
	Created                  time.Time
	// Command is the first that was run.
	Command []string
	Running bool
	// Frozen and From are as the session was made with. See CreateOptions.
	Frozen bool
	From   string
	// Unsynced is described at ErrUnsynced.
	Unsynced bool
	// Attention is AttentionFailed for a session that cannot be read.
	Attention Attention
	Run       RunState
	Changes   int
	// Conflicts counts the changes that cannot land as they are.
	Conflicts int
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
		info := Info{Name: name, Workspace: w.Dir()}
		s, err := w.Session(name)
		if err == nil {
			err = errors.Join(describeSession(ctx, s, &info), s.Close())
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		} else if !errors.Is(err, ErrNotFound) {
			if info.Err = err; err != nil {
				info.Attention = AttentionFailed
			}
			list = append(list, info)
		}
	}
	return list, nil
}

// ListAll is List for every workspace that shares this one's state directory.
func (w *Workspace) ListAll(ctx context.Context) ([]Info, error) {
	workspaces, err := w.state.AllInEveryState()
	if err != nil {
		return nil, err
	}
	var list []Info
	for _, each := range workspaces {
		more, err := (&Workspace{each}).List(ctx)
		if err != nil {
			return nil, err
		}
		list = append(list, more...)
	}
	return list, nil
}

func describeSession(ctx context.Context, s *Session, info *Info) error {
	h, err := s.lock(ctx)
	if err != nil {
		return err
	}
	defer h.Unlock()
	info.Backend, info.Created, info.Command = string(h.Meta().Areas[0].Backend), time.Unix(0, h.Meta().Created), h.Meta().Label()
	info.Running, info.Unsynced, info.Size = h.Running, h.Meta().Unsynced(), h.Size(ctx)
	info.Frozen, info.From = h.Meta().Frozen, h.Meta().From
	survey, err := plan.SurveyHead(ctx, h)
	if err != nil {
		return err
	}
	for _, c := range buildReview(h, survey).Changes {
		info.Changes++
		if c.Conflict != "" {
			info.Conflicts++
		}
	}
	info.Run = s.RunState()
	info.Running, info.Attention = info.Run.Running, info.Run.Attention(info.Conflicts)
	return nil
}
