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

// StoreDueCheckpoint stores the checkpoint of the last run's end, if that has not been done. Call it before
// changing the head. The checkpoint is put off until then so that a run which is simply committed never pays for a
// copy. It also records the edits of the last fork.
func (h *Head) StoreDueCheckpoint(ctx context.Context) error {
	if err := h.RecordForkedEdits(ctx); err != nil || h.meta.Due == nil {
		return err
	}
	_, err := h.StoreCheckpoint(ctx, *h.meta.Due)
	return err
}

// StoreCheckpoint stores the head, unless cp is automatic and nothing has changed. It copies only what
// differs from the last checkpoint.
func (h *Head) StoreCheckpoint(ctx context.Context, cp checkpoint.Checkpoint) (checkpoint.Checkpoint, error) {
	return h.storeOrPin(ctx, checkpoint.Stored{Checkpoint: cp})
}

// StoreWayBack stores the head before an operation that replaces work in it, and keeps that from being thinned.
func (h *Head) StoreWayBack(ctx context.Context, operation string) (checkpoint.Checkpoint, error) {
	if err := h.StoreDueCheckpoint(ctx); err != nil {
		return checkpoint.Checkpoint{}, err
	}
	wayBack := checkpoint.Checkpoint{Time: time.Now(), Label: "before " + operation, Automatic: true}
	return h.storeOrPin(ctx, checkpoint.Stored{Checkpoint: wayBack, Pinned: true})
}

// storeOrPin stores the wanted checkpoint. An automatic one is not stored if nothing has changed: the last
// checkpoint is returned in its place, and is pinned if the wanted one is. An expendable checkpoint that does not
// fit on the disk is left out, with a notice.
func (h *Head) storeOrPin(ctx context.Context, wanted checkpoint.Stored) (checkpoint.Checkpoint, error) {
	wanted.Turn = UnsavedTurn(h)
	cp := wanted.Checkpoint
	timeline, err := h.Checkpoints.Timeline()
	if err != nil {
		return cp, err
	}
	if cp.Name != "" && slices.ContainsFunc(timeline.Marks, func(stored checkpoint.Stored) bool { return stored.Name == cp.Name }) {
		return cp, hint.OfKind(state.ErrExists, fmt.Sprintf("the checkpoint %s exists already", cp.Name), "choose another name")
	}
	found, err := outlineSince(ctx, h, timeline.LastStep())
	if err != nil {
		return cp, err
	}
	var state checkpoint.Manifest
	var reading errgroup.Group
	reading.Go(func() (err error) {
		state, err = h.Checkpoints.LastOutline(timeline, func(dir tree.Path) bool { return !found.Unlisted.Has(dir) })
		return err
	})
	pairs, err := found.Pairs(ctx, h)
	if err := errors.Join(err, reading.Wait()); err != nil {
		return cp, err
	}
	step, stored, err := stepFrom(h, state, pairs, wanted)
	switch {
	case err == nil && (len(step) > 0 || !cp.Automatic):
		stored.Name, timeline.Next = cmp.Or(cp.Name, strconv.Itoa(timeline.Next)), timeline.Next+1
		timeline.Marks = append(timeline.Marks, stored)
		if err = h.Checkpoints.StoreStep(timeline, step); err == nil {
			found.markSaved(stored.Step, step)
		}
	case err == nil && len(timeline.Marks) > 0:
		last := &timeline.Marks[len(timeline.Marks)-1]
		if stored = *last; wanted.Pinned && last.Expendable() {
			last.Pinned = true
			err = h.Checkpoints.WriteTimeline(timeline)
		}
	default:
		stored.Name = checkpoint.Start
	}
	found.remember(h)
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
	return stored.Checkpoint, err
}

// stepFrom returns the step from the last checkpoint's manifest to the head, and wanted with its description
// filled in. It copies the changed contents into the checkpoints' store. The step is nil if an expendable
// checkpoint is over the budget, or would hold nothing new.
func stepFrom(h *Head, last checkpoint.Manifest, pairs []base.Pair, wanted checkpoint.Stored) (step checkpoint.Manifest, stored checkpoint.Stored, err error) {
	stored, step = wanted, checkpoint.Manifest{}
	stored.Step = store.NewID()
	var fresh []base.Pair
	stillChanged := make(map[tree.Path]bool, len(pairs))
	for _, pair := range pairs {
		record, was := h.Bases.Get(pair.Path), last[pair.Path]
		sameBase := was.Base.Path != "" && was.Base.SameVersions(record)
		sameHead := was.Head.Entry.Stamp() == pair.Head.Stamp() || alikeDirs(was.Head.Entry, pair.Head.Entry)
		if sameBase && sameHead {
			stillChanged[pair.Path] = true
			continue
		}
		from := WithContent(pair.Path, *pair.Base)
		same, err := change.Equal(&from, pair.Head)
		if err != nil {
			return nil, stored, err
		}
		changed := !same && !pair.Same
		if changed || pair.Unknown || record.Landed {
			fresh, stillChanged[pair.Path] = append(fresh, pair), true
			stored.Size += pair.Head.Size
		}
	}
	if budget := h.Workspace.Settings.CheckpointBudget; stored.Expendable() && stored.Size > budget {
		h.Workspace.Notify("no automatic checkpoint was made: its %s are over the checkpoint-budget of %s", text.Size(stored.Size), text.Size(budget))
		return nil, stored, nil
	}
	// This check does not allow for reflinks. Even a reflinked copy would keep the disk from getting a file's
	// space back when the file is discarded.
	if stored.Expendable() && stored.Size > 0 && !disk.HasRoom(h.Dir.Path, stored.Size+disk.WorkingBytes/2, disk.WorkingFiles/2) {
		return nil, stored, unix.ENOSPC
	}
	defer h.Checkpoints.Blobs.Close() // each checkpoint has a pack of its own, so that thinning frees space
	for _, pair := range fresh {
		entry, was := checkpoint.SavedPath{Base: h.Bases.Get(pair.Path)}, h.Checkpoints.Blobs.Node(last[pair.Path].Head)
		same, _ := change.Equal(&was, pair.Head)
		if same = same && last[pair.Path].Base.Path != ""; same {
			entry.Head, stored.Size = blob.Version{Entry: pair.Head.Entry, Ref: last[pair.Path].Head.Ref}, stored.Size-pair.Head.Size
		} else if entry.Head, err = h.Checkpoints.Blobs.Keep(*pair.Head); err != nil {
			return nil, stored, err
		}
		if h.IsOpenForWriting(*pair.Head) {
			entry.Head.Entry.Ctime = unprovenTime
		}
		if step[pair.Path] = entry; !same && !pair.Head.IsDir() {
			countChange(h, &stored, pair.Path)
		}
	}
	gone := slices.DeleteFunc(slices.Collect(maps.Keys(last)), func(pair tree.Path) bool { return stillChanged[pair] })
	slices.Sort(gone)
	for _, pair := range gone {
		if step[pair] = (checkpoint.SavedPath{Gone: true}); !last[pair].Head.Entry.IsDir() {
			countChange(h, &stored, pair)
		}
	}
	// Only an expendable checkpoint is skipped for having no changed file. A named or pinned one must also keep
	// the bases, which a commit or an undo may have moved.
	if stored.Changes == 0 && stored.Expendable() && !slices.ContainsFunc(fresh, func(pair base.Pair) bool { return pair.Head.IsDir() }) {
		step = nil
	}
	return step, stored, nil
}

// unprovenTime stands for the ctime of a saved file that may change without getting a new one. It matches no stamp, so
// the next checkpoint compares the content.
const unprovenTime = -1

func alikeDirs(a, b tree.Entry) bool {
	sameOwner := a.UID == b.UID && a.GID == b.GID
	sameAttributes := sameOwner && a.Perm == b.Perm && a.Xattrs == b.Xattrs
	return a.IsDir() && b.IsDir() && sameAttributes
}

// countChange adds a changed path to the description of a checkpoint.
func countChange(h *Head, stored *checkpoint.Stored, p tree.Path) {
	stored.Changes++
	if len(stored.Sample) < 3 && !h.Places.Scratch(p) && !strings.Contains(string(p), "/.git/") {
		stored.Sample = append(stored.Sample, h.Workspace.DisplayPath(p))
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
	timeline, err := h.Checkpoints.Timeline()
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(timeline.Marks, func(cp checkpoint.Stored) bool { return cp.Name == name })
	if i < 0 {
		return nil, hint.OfKind(state.ErrNotFound, fmt.Sprintf("%s has no checkpoint %s", h.Name, text.Quote(name)), "`wouldbe checkpoints` lists them")
	}
	return h.Checkpoints.ManifestAt(timeline, i+1)
}
