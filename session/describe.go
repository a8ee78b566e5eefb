package session

import (
	"context"
	"time"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/head"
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

	Changes int
	// Conflicts counts the changes that cannot land as they are, and Flagged those with reasons for care.
	Conflicts, Flagged int
	Lines              Lines
	// Pushes counts those that are held.
	Pushes int
	// Clashes is nil unless they have been looked for, which only List does.
	Clashes []Clash
	// Size is the disk that it holds, in bytes.
	Size int64

	// Err says why the session cannot be read, if it cannot.
	Err error

	handle *head.Handle
}

// Lines counts the lines of text that a commit would add and delete. Scratch, and noise that is folded away, are
// left out.
type Lines struct {
	Added, Deleted int
	// Partial means that there was too much to read, so that the true counts may be higher.
	Partial bool
}

// Peek returns what is known of a session without its lock and without reading its files, which is cheap. The
// fields from Changes to Size are zero, so Attention is never AttentionConflict. If there is no such session, Err
// is ErrNotFound.
func (w *Workspace) Peek(name string) Info {
	s, err := w.Session(name)
	if err != nil {
		return unreadable(w, name, err)
	}
	defer s.Close()
	return peek(w, s)
}

func unreadable(w *Workspace, name string, why error) Info {
	return Info{Name: name, Workspace: w.Dir(), Attention: AttentionFailed, Err: why}
}

func peek(w *Workspace, s *Session) Info {
	m, err := s.handle.ReadMeta()
	if !s.handle.HasName() {
		err = s.handle.ErrEnded()
	}
	if err != nil {
		return unreadable(w, s.Name(), err)
	}
	run := s.RunState()
	return Info{
		Name: s.Name(), Workspace: w.Dir(), Backend: string(m.Areas[0].Backend), Created: time.Unix(0, m.Created),
		Command: m.Label(), Frozen: m.Frozen, From: m.From, Unsynced: m.Unsynced(),
		Running: run.Running, Run: run, Attention: run.Attention(0), handle: s.handle,
	}
}

// Describe returns all that List does of one session, but for Clashes. It costs as much as a review, and reads the
// changed text besides.
func (w *Workspace) Describe(ctx context.Context, name string) Info {
	d := describe(ctx, w, name)
	d.close()
	return d.Info
}

// A description is an Info whose session is still open, so that its files can be compared with another's.
type description struct {
	Info
	// The session is nil if it could not be opened, and the footprint is nil if it could not be read.
	session   *Session
	footprint *change.Footprint
}

func (d description) close() {
	if d.session != nil {
		d.session.Close()
	}
}

func describe(ctx context.Context, w *Workspace, name string) description {
	s, err := w.Session(name)
	if err != nil {
		return description{Info: unreadable(w, name, err)}
	}
	r, err := s.Review(ctx)
	if err != nil {
		return description{Info: unreadable(w, name, err), session: s}
	}
	d := description{Info: peek(w, s), session: s}
	if d.Err != nil {
		return d
	}
	// The run may have ended since the review, whose counts are then not the final ones.
	d.Run, d.Running = r.Run, r.Run.Running
	d.Changes, d.Conflicts, d.Pushes = len(r.Changes), r.Conflicts(), len(r.Pushes)
	for _, c := range r.Changes {
		if len(c.Flags) > 0 {
			d.Flagged++
		}
	}
	d.Attention, d.Size = d.Run.Attention(d.Conflicts), s.handle.Size(ctx)
	d.Lines, d.footprint = countLines(ctx, r.Changes), footprintOf(r)
	return d
}

// These bound what countLines reads, so that a huge change does not hold up a list.
const (
	maxCountedFiles = 2000
	maxCountedBytes = 16 << 20
)

func countLines(ctx context.Context, changes []*Change) (lines Lines) {
	filesLeft, bytesLeft := maxCountedFiles, int64(maxCountedBytes)
	for _, c := range changes {
		size := max(c.Before().Size, c.After().Size)
		if isNoise := c.Fold != "" || c.Scratch; isNoise || size > diff.MaxText {
			continue
		}
		if filesLeft == 0 || size > bytesLeft || ctx.Err() != nil {
			lines.Partial = true
			continue
		}
		filesLeft, bytesLeft = filesLeft-1, bytesLeft-size
		added, deleted, _, _ := c.LineCounts() // A file that cannot be read has no lines to count.
		lines.Added, lines.Deleted = lines.Added+added, lines.Deleted+deleted
	}
	return lines
}
