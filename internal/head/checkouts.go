package head

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/outline"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Began returns the time from which the user's commits count as made while the session existed.
func (m Metadata) Began() time.Time {
	// Created errs on the early side. The start of a run that came at once is exact.
	if ranAtOnce := m.FirstStart > m.Created && m.FirstStart-m.Created < int64(time.Second); ranAtOnce {
		return time.Unix(0, m.FirstStart)
	}
	return time.Unix(0, m.Created)
}

// Checkouts lists the user's work trees whose HEAD the session follows: the workspace's own, and each in
// which the session had written when its bases were last recorded.
func (h *Head) Checkouts(ctx context.Context) gitrepo.Checkouts {
	if m := &h.meta; len(m.Checkouts) == 0 && m.StartPosition != (gitrepo.Position{}) {
		for _, own := range gitrepo.OwnCheckout(ctx, h.Workspace.Root) {
			own.Start, own.Followed = m.StartPosition, cmp.Or(m.Followed, m.StartPosition)
			m.Checkouts = m.Checkouts.With(own)
		}
	}
	return h.meta.Checkouts
}

// StartPosition returns where the HEAD of the workspace's own repository was when the session was made.
func (h *Head) StartPosition(ctx context.Context) gitrepo.Position {
	if len(h.Workspace.GitDirs) == 0 {
		return gitrepo.Position{}
	}
	own, _ := h.Checkouts(ctx).Find(h.Workspace.GitDirs[0])
	return own.Start
}

// SetFollowed stores the position that the session's HEAD, index and files now go with in a checkout.
func (h *Head) SetFollowed(c gitrepo.Checkout, at gitrepo.Position) error {
	if c, _ = h.meta.Checkouts.Find(c.GitDir); at == c.Followed {
		return nil
	}
	c.Followed = at
	h.meta.Checkouts = h.meta.Checkouts.With(c)
	return h.SaveMetaDurably()
}

// noteCheckouts adds the work trees that hold touched paths to the session's checkouts. It looks at the
// real directories each time, because the user can make a repository around a file at any moment.
func noteCheckouts(ctx context.Context, h *Head, touched [][]snapshot.Touch, unlisted outline.Prints) error {
	began := h.meta.Began()
	written := func(yield func(tree.Path, time.Time) bool) {
		more := yield(h.Workspace.Root.Join(".git"), time.Unix(0, max(h.meta.Start, began.UnixNano())))
		for i, touches := range touched {
			for _, t := range touches {
				if wasWritten := t.Covers || !t.Head.IsDir() || unlisted.Has(t.Path); more && wasWritten {
					more = yield(t.Path, firstWritten(h, &h.Areas[i], t))
				}
			}
		}
	}
	isCaptured := func(gitDir tree.Path) bool { return h.AreaOf(gitDir) != nil && !h.Places.Scratch(gitDir) }
	known := h.Checkouts(ctx)
	if h.meta.Checkouts = known.Including(ctx, written, began, isCaptured); slices.Equal(known, h.meta.Checkouts) {
		return nil
	}
	// On a full disk the session must still be readable. The next call finds the same checkouts again.
	if err := h.saveMeta(); !store.IsFull(err) {
		return err
	}
	return nil
}

// firstWritten estimates when the session stopped seeing the user's changes to a touched path.
func firstWritten(h *Head, a *Area, t snapshot.Touch) time.Time {
	began := h.meta.Began()
	if a.IsFrozen() {
		return began
	}
	return time.Unix(0, max(began.UnixNano(), cmp.Or(t.Head.Btime, h.meta.Start)))
}
