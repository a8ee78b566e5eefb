package session

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strconv"
	"sync"

	"github.com/wouldbe-cli/wouldbe/internal/blame"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/checkpoint"
	"github.com/wouldbe-cli/wouldbe/internal/head"
)

// maxBlamedBytes bounds the versions of one file that are read. Lines from earlier ones go to the oldest that is.
const maxBlamedBytes = 64 << 20

// An Origin is a checkpoint, with the lines of one change that it made.
type Origin struct {
	// Checkpoint has no Name if a running command made the lines after the last one.
	Checkpoint Checkpoint
	// Added has numbers of lines in the change's After, and Deleted in its Before. Both are sorted.
	Added, Deleted []int
}

// A Blame says which checkpoints made a session's changes. It remembers what it has read, and is safe for concurrent use.
type Blame struct {
	session *Session
	mu      sync.Mutex
	steps   checkpoint.StepCache
}

// BlameOf returns a Blame for a session.
func BlameOf(s *Session) *Blame { return &Blame{session: s, steps: checkpoint.StepCache{}} }

// Origins returns the origins of the lines of a change from Session.Review, oldest first. There are none for anything
// but text, and none while the session has only one state, which made it all.
func (b *Blame) Origins(ctx context.Context, c *Change) ([]Origin, error) {
	before, after, isText := c.texts()
	if !isText {
		return nil, nil
	}
	origins, versions, err := b.versionsOf(ctx, c, before, after)
	if len(origins) == 0 || err != nil {
		return nil, err
	}
	lines := blame.Of(before, versions)
	for n, i := range lines.Added {
		origins[i].Added = append(origins[i].Added, n)
	}
	for n, i := range lines.Deleted {
		origins[i].Deleted = append(origins[i].Deleted, n)
	}
	for _, o := range origins {
		slices.Sort(o.Added)
		slices.Sort(o.Deleted)
	}
	return slices.DeleteFunc(origins, func(o Origin) bool { return len(o.Added)+len(o.Deleted) == 0 }), nil
}

// versionsOf returns the texts that a file has had, each with an Origin that has no lines yet. The last is after.
func (b *Blame) versionsOf(ctx context.Context, c *Change, before, after []byte) (origins []Origin, texts [][]byte, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := context.Cause(ctx); err != nil {
		return nil, nil, err
	}
	h, err := b.session.lock(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer h.Unlock()
	timeline, err := h.Checkpoints.Timeline()
	unsaved := unsavedCheckpoint(h, timeline)
	hasOneState := len(timeline.Marks) == 0 || len(timeline.Marks) == 1 && unsaved.Turn.IsZero() && timeline.Marks[0].Turn.Prompt == ""
	if err != nil || hasOneState {
		return nil, nil, err
	}
	versions, err := h.Checkpoints.Versions(timeline, b.steps, c.file.Path, cmp.Or(c.from, c.file).Path)
	room := maxBlamedBytes
	for _, v := range slices.Backward(versions) {
		text := before
		if v.Head != nil {
			text, _ = change.Text(new(h.Checkpoints.Blobs.Node(*v.Head))) // A version that was no text had none of the lines.
		}
		origins, texts = append(origins, Origin{Checkpoint: checkpointOf(v.Checkpoint)}), append(texts, text)
		if room -= len(text); room < 0 {
			break
		}
	}
	slices.Reverse(origins)
	slices.Reverse(texts)
	if len(texts) == 0 || !bytes.Equal(texts[len(texts)-1], after) {
		origins, texts = append(origins, Origin{Checkpoint: unsaved}), append(texts, after)
	}
	return origins, texts, err
}

// unsavedCheckpoint describes what has changed since the last stored checkpoint, without storing the one that is due.
func unsavedCheckpoint(h *head.Head, timeline checkpoint.Timeline) Checkpoint {
	cp := checkpoint.Checkpoint{Label: "since the last checkpoint"}
	if due := h.Meta().Due; due != nil {
		cp = *due
		cp.Name = strconv.Itoa(timeline.Next)
	}
	cp.Turn = head.UnsavedTurn(h)
	return checkpointOf(cp)
}
