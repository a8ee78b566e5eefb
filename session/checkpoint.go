package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Start names the checkpoint that every session has: the one with no changes.
const Start = "start"

// A Checkpoint is a saved state of a session.
type Checkpoint struct {
	// Name is a number unless one was given.
	Name string
	Time time.Time
	// Label says when it was made, and Sample names some of what changed since the one before.
	Label  string
	Sample []string
	// Changes counts the paths that changed since the one before.
	Changes int
	// Automatic checkpoints are thinned to stay under a disk budget, except those that a rewind has left.
	Automatic bool
}

// Checkpoint saves the session's state. A running session is paused meanwhile. The name may be empty.
func (s *Session) Checkpoint(ctx context.Context, name string) (Checkpoint, error) {
	if name != "" {
		if err := checkName("checkpoint", name); err != nil {
			return Checkpoint{}, err
		} else if _, err := strconv.Atoi(name); err == nil || name == Start {
			return Checkpoint{}, hint.New(fmt.Sprintf("%q is a name that wouldbe gives", name), "choose one that is not a number, nor start")
		}
	}
	leave, err := s.enter(ctx)
	if err != nil {
		return Checkpoint{}, err
	}
	defer leave()
	if err := s.hold(ctx); err != nil {
		return Checkpoint{}, err
	}
	label := "after "
	if s.running {
		label = "during "
	}
	return s.checkpoint(ctx, Checkpoint{Name: name, Time: time.Now(), Label: label + text.Command(s.meta.Command)})
}

// storeDueCheckpoint stores the checkpoint of the last run's end. That waits until the head is about
// to change, so that a run which is simply committed never pays for a copy.
func (s *Session) storeDueCheckpoint(ctx context.Context) error {
	if s.meta.Due == nil {
		return nil
	}
	_, err := s.checkpoint(ctx, *s.meta.Due)
	return err
}

// checkpoint stores the head, unless cp is automatic and nothing has changed. It copies only what
// differs from the last checkpoint.
func (s *Session) checkpoint(ctx context.Context, cp Checkpoint) (Checkpoint, error) {
	return s.storeMark(ctx, mark{Checkpoint: cp})
}

// storeMark is checkpoint for one that may be pinned. An expendable one that does not fit on the
// disk is left out, with a notice.
func (s *Session) storeMark(ctx context.Context, wanted mark) (Checkpoint, error) {
	cp := wanted.Checkpoint
	t, err := s.timeline()
	if err != nil {
		return cp, err
	}
	if cp.Name != "" && slices.ContainsFunc(t.Marks, func(m mark) bool { return m.Name == cp.Name }) {
		return cp, failure(ErrExists, fmt.Sprintf("the checkpoint %s exists already", cp.Name), "choose another name")
	}
	var state manifest
	var reading errgroup.Group
	reading.Go(func() (err error) { state, err = s.manifestAt(t, len(t.Marks)); return err })
	_, pairs, err := s.pairs(ctx)
	if err := errors.Join(err, reading.Wait()); err != nil {
		return cp, err
	}
	step, m, err := s.stepFrom(state, pairs, wanted)
	switch {
	case err == nil && (len(step) > 0 || !cp.Automatic):
		m.Name, t.Next = cmp.Or(cp.Name, strconv.Itoa(t.Next)), t.Next+1
		t.Marks = append(t.Marks, m)
		err = s.storeStep(t, step, state)
	case err == nil && len(t.Marks) > 0:
		last := &t.Marks[len(t.Marks)-1]
		if m = *last; wanted.Pinned && last.expendable() {
			last.Pinned = true
			err = timelineFormat.WriteDurably(s.checkpointFile("list"), t)
		}
	default:
		m.Name = Start
	}
	if store.IsFull(err) {
		if stored, readErr := s.timeline(); readErr == nil {
			_ = s.dropUnsaved(stored) // what was copied so far only takes up room
		}
		if !wanted.expendable() {
			return cp, hint.With(fmt.Errorf("the session's state cannot be saved as a checkpoint: %w; nothing was changed", err), howToMakeRoom)
		}
		s.w.notify("no automatic checkpoint was made: it does not fit on the disk")
		err = nil
	}
	if err == nil && s.meta.Due != nil {
		s.meta.Due = nil
		err = unlessFull(s.saveMetaDurably()) // if the checkpoint stays due, it is only tried again
	}
	return m.Checkpoint, err
}

// stepFrom returns what differs between a manifest and the head, with the contents kept.
func (s *Session) stepFrom(last manifest, pairs []base.Pair, wanted mark) (step manifest, m mark, err error) {
	m, step = wanted, manifest{}
	m.Step = store.NewID()
	var fresh []base.Pair
	still := make(map[tree.Path]bool, len(pairs))
	for _, p := range pairs {
		record, was := s.ledger.Get(p.Path), last[p.Path]
		if was.Base.Path != "" && was.Base.Like(record) && (was.Head.Entry.Stamp() == p.Head.Stamp() || alikeDirs(was.Head.Entry, p.Head.Entry)) {
			still[p.Path] = true
			continue
		}
		from := withContent(p.Path, *p.Base)
		if same, err := change.Equal(&from, p.Head); err != nil {
			return nil, m, err
		} else if !same && !p.Same || p.Unknown || record.Landed {
			fresh, still[p.Path] = append(fresh, p), true
			m.Size += p.Head.Size
		}
	}
	if budget := s.w.settings.CheckpointBudget; m.expendable() && m.Size > budget {
		s.w.notify("no automatic checkpoint was made: its %s are over the checkpoint-budget of %s", text.Size(m.Size), text.Size(budget))
		return nil, m, nil
	}
	// Even a reflink would keep the space of a file from coming back when that is discarded.
	if m.expendable() && m.Size > 0 && !hasRoom(s.dir, m.Size+workingBytes/2, workingFiles/2) {
		return nil, m, unix.ENOSPC
	}
	defer s.saved.Close() // each checkpoint has a pack of its own, so that thinning frees space
	for _, p := range fresh {
		entry, was := saved{Base: s.ledger.Get(p.Path)}, s.saved.Node(last[p.Path].Head)
		same, _ := change.Equal(&was, p.Head)
		if same = same && last[p.Path].Base.Path != ""; same {
			entry.Head, m.Size = blob.Version{Entry: p.Head.Entry, Ref: last[p.Path].Head.Ref}, m.Size-p.Head.Size
		} else if entry.Head, err = s.saved.Keep(*p.Head); err != nil {
			return nil, m, err
		}
		if step[p.Path] = entry; !same && !p.Head.IsDir() {
			m.note(s, p.Path)
		}
	}
	gone := slices.DeleteFunc(slices.Collect(maps.Keys(last)), func(p tree.Path) bool { return still[p] })
	slices.Sort(gone)
	for _, p := range gone {
		if step[p] = (saved{Gone: true}); !last[p].Head.Entry.IsDir() {
			m.note(s, p)
		}
	}
	// What a rewind leaves must keep its bases too, which a commit or an undo may have moved.
	if m.Changes == 0 && m.expendable() && !slices.ContainsFunc(fresh, func(p base.Pair) bool { return p.Head.IsDir() }) {
		step = nil
	}
	return step, m, nil
}

func alikeDirs(a, b tree.Entry) bool {
	return a.IsDir() && b.IsDir() && a.Perm == b.Perm && a.Xattrs == b.Xattrs && a.UID == b.UID && a.GID == b.GID
}

func (m *mark) note(s *Session, p tree.Path) {
	m.Changes++
	if len(m.Sample) < 3 && !s.places.scratch(p) && !strings.Contains(string(p), "/.git/") {
		m.Sample = append(m.Sample, s.w.show(p))
	}
}

// manifestOf returns the state at a named checkpoint.
func (s *Session) manifestOf(ctx context.Context, name string) (manifest, error) {
	if name == Start {
		return manifest{}, nil
	}
	if err := s.storeDueCheckpoint(ctx); err != nil {
		return nil, err
	}
	t, err := s.timeline()
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(t.Marks, func(m mark) bool { return m.Name == name })
	if i < 0 {
		return nil, failure(ErrNotFound, fmt.Sprintf("%s has no checkpoint %s", s.name, text.Quote(name)), "`wouldbe checkpoints` lists them")
	}
	return s.manifestAt(t, i+1)
}

// Checkpoints lists the session's checkpoints, oldest first. With paths, it lists only those that
// changed something at or below one of them.
func (s *Session) Checkpoints(ctx context.Context, paths ...string) ([]Checkpoint, error) {
	leave, err := s.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	if err := s.storeDueCheckpoint(ctx); err != nil {
		return nil, err
	}
	t, err := s.timeline()
	if err != nil {
		return nil, err
	}
	f, err := s.w.newFilter(Selection{Paths: paths})
	if err != nil {
		return nil, err
	}
	var list []Checkpoint
	if len(paths) == 0 {
		list = []Checkpoint{{Name: Start, Time: time.Unix(0, s.meta.Created), Label: "no changes"}}
	}
	state := manifest{}
	for _, m := range t.Marks {
		changed := len(paths) == 0
		if !changed {
			step, err := s.readStep(m)
			if err != nil {
				return nil, err
			}
			for p, entry := range step {
				was, had := state[p]
				kept := had && !entry.Gone && was.Head.Ref == entry.Head.Ref && was.Head.Entry.Kind == entry.Head.Entry.Kind &&
					was.Head.Entry.Perm == entry.Head.Entry.Perm && was.Head.Entry.Target == entry.Head.Entry.Target
				changed = !kept && f.match(p, false) || changed
			}
			state.apply(step)
		}
		if changed {
			list = append(list, m.Checkpoint)
		}
	}
	return list, nil
}
