package head

import (
	"context"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// EndsIfUnchanged reports whether the session is one that does not outlast a run without changes. One that has been
// committed from, or saved, has a past that someone may want back.
func EndsIfUnchanged(h *Head) bool {
	hasPast := disk.Exists(h.Dir.LoggedMark()) || disk.Exists(h.Dir.CheckpointsDir())
	return h.meta.Unnamed && h.Name != Throwaway && !hasPast && !OutboxOf(h.Handle).HoldsAny()
}

// EndIfUntouched is a shortcut for the end of a session's first run, whose processes are all gone and whose run lock
// the caller holds. If the layers hold nothing but their mount points, it removes the session, without recording bases
// or waiting for the mounts to go. In any doubt it does nothing.
func EndIfUntouched(ctx context.Context, handle *Handle) (ended bool, err error) {
	h := handle.tryLockUnloaded()
	if h == nil {
		return false, nil
	}
	defer h.Unlock()
	if h.Load() != nil || !h.HasName() || !EndsIfUnchanged(h) {
		return false, nil
	}
	hasMoreToFinish := h.meta.Runs > 1 || h.meta.Policy.Agent != "" || h.meta.DueNotice != ""
	if hasMoreToFinish || slices.ContainsFunc(h.Areas, func(a Area) bool { return !isUntouched(ctx, a) }) {
		return false, nil
	}
	return true, h.End(0)
}

func isUntouched(ctx context.Context, a Area) bool {
	if a.IsFrozen() {
		return false
	}
	touches, err := a.Touched(ctx)
	return err == nil && !slices.ContainsFunc(touches, func(t snapshot.Touch) bool {
		if t.Covers {
			return true
		}
		real, err := tree.Live().Stat(t.Path)
		same, _ := change.Equal(&t.Head, &real) // Directories have no content that could fail to be read.
		return err != nil || !same
	})
}
