package head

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
	"github.com/wouldbe-cli/wouldbe/internal/checkpoint"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// StoreDueCheckpoint stores the checkpoint of the last run's end. That waits until the head is about
// to change, so that a run which is simply committed never pays for a copy.
func (h *Head) StoreDueCheckpoint(ctx context.Context) error {
	if h.meta.Due == nil {
		return nil
	}
	_, err := h.StoreCheckpoint(ctx, *h.meta.Due)
	return err
}

// StoreCheckpoint stores the head, unless cp is automatic and nothing has changed. It copies only what
// differs from the last checkpoint.
func (h *Head) StoreCheckpoint(ctx context.Context, cp checkpoint.Checkpoint) (checkpoint.Checkpoint, error) {
	return h.storeOrPin(ctx, checkpoint.Stored{Checkpoint: cp})
}

// StoreWayBack stores the head before a rewind to a named checkpoint, and keeps it from being thinned.
func (h *Head) StoreWayBack(ctx context.Context, target string) (checkpoint.Checkpoint, error) {
	if err := h.StoreDueCheckpoint(ctx); err != nil {
		return checkpoint.Checkpoint{}, err
	}
	wayBack := checkpoint.Checkpoint{Time: time.Now(), Label: "before the rewind to " + target, Automatic: true}
	return h.storeOrPin(ctx, checkpoint.Stored{Checkpoint: wayBack, Pinned: true})
}

// storeOrPin stores a checkpoint or, if a pinned one is wanted and nothing has changed, pins the last.
// An expendable one that does not fit on the
// disk is left out, with a notice.
func (h *Head) storeOrPin(ctx context.Context, wanted checkpoint.Stored) (checkpoint.Checkpoint, error) {
	cp := wanted.Checkpoint
	t, err := h.Checkpoints.Timeline()
	if err != nil {
		return cp, err
	}
	if cp.Name != "" && slices.ContainsFunc(t.Marks, func(m checkpoint.Stored) bool { return m.Name == cp.Name }) {
		return cp, hint.OfKind(state.ErrExists, fmt.Sprintf("the checkpoint %s exists already", cp.Name), "choose another name")
	}
	var state checkpoint.Manifest
	var reading errgroup.Group
	reading.Go(func() (err error) { state, err = h.Checkpoints.ManifestAt(t, len(t.Marks)); return err })
	_, pairs, err := h.Pairs(ctx)
	if err := errors.Join(err, reading.Wait()); err != nil {
		return cp, err
	}
	step, m, err := stepFrom(h, state, pairs, wanted)
	switch {
	case err == nil && (len(step) > 0 || !cp.Automatic):
		m.Name, t.Next = cmp.Or(cp.Name, strconv.Itoa(t.Next)), t.Next+1
		t.Marks = append(t.Marks, m)
		err = h.Checkpoints.StoreStep(t, step, state)
	case err == nil && len(t.Marks) > 0:
		last := &t.Marks[len(t.Marks)-1]
		if m = *last; wanted.Pinned && last.Expendable() {
			last.Pinned = true
			err = h.Checkpoints.WriteTimeline(t)
		}
	default:
		m.Name = checkpoint.Start
	}
	if store.IsFull(err) {
		if onDisk, readErr := h.Checkpoints.Timeline(); readErr == nil {
			_ = h.Checkpoints.DropUnsaved(onDisk) // what was copied so far only takes up room
		}
		if !wanted.Expendable() {
			return cp, hint.With(fmt.Errorf("the session's state cannot be saved as a checkpoint: %w; nothing was changed", err), disk.HowToMakeRoom)
		}
		h.Workspace.Notify("no automatic checkpoint was made: it does not fit on the disk")
		err = nil
	}
	if err == nil && h.meta.Due != nil {
		h.meta.Due = nil
		err = disk.UnlessFull(h.SaveMetaDurably()) // if the checkpoint stays due, it is only tried again
	}
	return m.Checkpoint, err
}

// stepFrom returns what differs between a manifest and the head, with the contents kept.
func stepFrom(h *Head, last checkpoint.Manifest, pairs []base.Pair, wanted checkpoint.Stored) (step checkpoint.Manifest, m checkpoint.Stored, err error) {
	m, step = wanted, checkpoint.Manifest{}
	m.Step = store.NewID()
	var fresh []base.Pair
	still := make(map[tree.Path]bool, len(pairs))
	for _, p := range pairs {
		record, was := h.Bases.Get(p.Path), last[p.Path]
		sameBase := was.Base.Path != "" && was.Base.SameVersions(record)
		sameHead := was.Head.Entry.Stamp() == p.Head.Stamp() || alikeDirs(was.Head.Entry, p.Head.Entry)
		if sameBase && sameHead {
			still[p.Path] = true
			continue
		}
		from := WithContent(p.Path, *p.Base)
		same, err := change.Equal(&from, p.Head)
		if err != nil {
			return nil, m, err
		}
		changed := !same && !p.Same
		if changed || p.Unknown || record.Landed {
			fresh, still[p.Path] = append(fresh, p), true
			m.Size += p.Head.Size
		}
	}
	if budget := h.Workspace.Settings.CheckpointBudget; m.Expendable() && m.Size > budget {
		h.Workspace.Notify("no automatic checkpoint was made: its %s are over the checkpoint-budget of %s", text.Size(m.Size), text.Size(budget))
		return nil, m, nil
	}
	// Even a reflink would keep the space of a file from coming back when that is discarded.
	if m.Expendable() && m.Size > 0 && !disk.HasRoom(h.Dir.Path, m.Size+disk.WorkingBytes/2, disk.WorkingFiles/2) {
		return nil, m, unix.ENOSPC
	}
	defer h.Checkpoints.Blobs.Close() // each checkpoint has a pack of its own, so that thinning frees space
	for _, p := range fresh {
		entry, was := checkpoint.SavedPath{Base: h.Bases.Get(p.Path)}, h.Checkpoints.Blobs.Node(last[p.Path].Head)
		same, _ := change.Equal(&was, p.Head)
		if same = same && last[p.Path].Base.Path != ""; same {
			entry.Head, m.Size = blob.Version{Entry: p.Head.Entry, Ref: last[p.Path].Head.Ref}, m.Size-p.Head.Size
		} else if entry.Head, err = h.Checkpoints.Blobs.Keep(*p.Head); err != nil {
			return nil, m, err
		}
		if step[p.Path] = entry; !same && !p.Head.IsDir() {
			countChange(h, &m, p.Path)
		}
	}
	gone := slices.DeleteFunc(slices.Collect(maps.Keys(last)), func(p tree.Path) bool { return still[p] })
	slices.Sort(gone)
	for _, p := range gone {
		if step[p] = (checkpoint.SavedPath{Gone: true}); !last[p].Head.Entry.IsDir() {
			countChange(h, &m, p)
		}
	}
	// What a rewind leaves must keep its bases too, which a commit or an undo may have moved.
	if m.Changes == 0 && m.Expendable() && !slices.ContainsFunc(fresh, func(p base.Pair) bool { return p.Head.IsDir() }) {
		step = nil
	}
	return step, m, nil
}

func alikeDirs(a, b tree.Entry) bool {
	sameOwner := a.UID == b.UID && a.GID == b.GID
	sameAttributes := sameOwner && a.Perm == b.Perm && a.Xattrs == b.Xattrs
	return a.IsDir() && b.IsDir() && sameAttributes
}

// countChange adds a changed path to the description of a checkpoint.
func countChange(h *Head, m *checkpoint.Stored, p tree.Path) {
	m.Changes++
	if len(m.Sample) < 3 && !h.Places.Scratch(p) && !strings.Contains(string(p), "/.git/") {
		m.Sample = append(m.Sample, h.Workspace.DisplayPath(p))
	}
}

// ManifestOf returns the state at a named checkpoint.
func (h *Head) ManifestOf(ctx context.Context, name string) (checkpoint.Manifest, error) {
	if name == checkpoint.Start {
		return checkpoint.Manifest{}, nil
	}
	if err := h.StoreDueCheckpoint(ctx); err != nil {
		return nil, err
	}
	t, err := h.Checkpoints.Timeline()
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(t.Marks, func(m checkpoint.Stored) bool { return m.Name == name })
	if i < 0 {
		return nil, hint.OfKind(state.ErrNotFound, fmt.Sprintf("%s has no checkpoint %s", h.Name, text.Quote(name)), "`wouldbe checkpoints` lists them")
	}
	return h.Checkpoints.ManifestAt(t, i+1)
}
