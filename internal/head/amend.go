package head

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/fault"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// An Amendment changes one path of a session. Discards, rewinds, refreshes and the session's half of
// a commit or an undo are all lists of these, in order of path. Applying one twice does no harm.
type Amendment struct {
	Action action
	// Record is the path and, unless the head follows the real file, its new base.
	Record base.Record
	Head   blob.Version
	// Restamp means that the base is the real version that a commit is about to put in place.
	Restamp bool
}

// action is what an amendment does to the head. Its values are stored.
type action uint8

const (
	// SetBase leaves the head alone.
	SetBase action = iota
	// SetVersion makes it Head.
	SetVersion
	// FollowReal makes head and base the real version.
	FollowReal
	// FollowRealTree does so for a directory and all below it. Each change below has its own amendment
	// too, for a back end that must copy.
	FollowRealTree
	// FollowIfFree is FollowRealTree, but only where that takes no copy.
	FollowIfFree
)

var amendmentFormat = store.Format[[]Amendment]{Name: "amendments", Version: 1}

// FollowAmendment returns the amendment that makes the head follow the real version of p, in one of three ways.
func FollowAmendment(a action, p tree.Path) Amendment {
	return Amendment{Action: a, Record: base.Record{Path: p}}
}

// UnchangedDir returns the amendment that stands in for a directory which the user has removed or
// replaced. What the session has below it is then a conflict.
func UnchangedDir(p tree.Path) Amendment {
	dir := blob.Version{Entry: disk.PlainDir().Entry}
	return Amendment{Action: SetVersion, Record: base.Of(p, dir), Head: dir}
}

// PutAmendment returns the amendment that gives a path the head and the base.
func (h *Head) PutAmendment(p tree.Path, head, from tree.Node) (Amendment, error) {
	a := Amendment{Action: SetVersion}
	v, err := base.Keep(h.Blobs, from)
	if err == nil {
		a.Record = base.Of(p, v)
		a.Head, err = h.Blobs.Keep(head)
	}
	return a, err
}

// Amend applies amendments, all or nothing: once they are stored, whoever next locks the session
// finishes them.
func (h *Head) Amend(ctx context.Context, amendments []Amendment) error {
	if len(amendments) == 0 {
		return nil
	}
	if err := CheckRoomForAmendments(h, amendments); err != nil {
		return err
	}
	if err := h.Bases.Sync(); err != nil {
		return err
	}
	if err := amendmentFormat.WriteDurably(string(h.Dir.AmendmentsFile()), SortedAmendments(amendments)); err != nil {
		return err
	}
	return h.finishAmending(ctx)
}

// SortedAmendments returns amendments in order of path, as ApplyAmendments needs them.
func SortedAmendments(amendments []Amendment) []Amendment {
	return slices.SortedStableFunc(slices.Values(amendments), func(a, b Amendment) int { return a.Record.Path.Compare(b.Record.Path) })
}

func (h *Head) finishAmending(ctx context.Context) error {
	path := string(h.Dir.AmendmentsFile())
	amendments, err := amendmentFormat.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err := h.ApplyAmendments(context.WithoutCancel(ctx), amendments); err != nil {
		return err
	}
	if err := os.Remove(path); err != nil {
		return err
	}
	return store.Sync(string(h.Dir.Path))
}

// ApplyAmendments writes sorted amendments to the head and the bases. The caller has stored them, and
// calls this again after a crash. Most callers want Amend.
func (h *Head) ApplyAmendments(ctx context.Context, amendments []Amendment) error {
	e := &headWriter{session: h, vanished: map[tree.Path]bool{}, head: h.View()}
	if slices.ContainsFunc(amendments, func(a Amendment) bool { return a.Action != SetBase }) {
		if err := h.AnnounceWrite(); err != nil {
			return err
		}
		if err := h.Pause(ctx); err != nil {
			return err
		}
		if h.client != nil && h.meta.Isolation == WithOverlays {
			root, err := h.client.Root()
			if err != nil {
				return err
			}
			defer root.Close()
			e.mounted = &tree.Root{Real: "/", At: "/", Within: root}
			if err := h.client.Refresh(); err != nil {
				return err
			}
		}
	}
	records := make([]base.Record, 0, len(amendments))
	var forgotten []tree.Path
	for _, a := range amendments {
		if n := len(forgotten); n > 0 && a.Record.Path.In(forgotten[n-1]) {
			continue
		}
		switch record, gone, err := e.apply(a); {
		case err != nil:
			return err
		case gone:
			forgotten = append(forgotten, a.Record.Path)
		case a.Action != FollowIfFree:
			records = append(records, record)
		}
		if a.Action != SetBase {
			fault.Point("amending")
		}
	}
	for _, dir := range slices.Backward(e.dirs) {
		if err := e.write(dir.Path, dir.New); err != nil {
			return err
		}
	}
	if records = slices.Concat(e.cleared, records, e.made); len(e.dirs)+len(e.vanished) > 0 {
		if err := e.reconcile(ctx, records); err != nil {
			return err
		}
	}
	return setRecords(h, records, forgotten)
}

// setRecords stores records durably, and drops those in the forgotten trees, which are in order.
func setRecords(h *Head, records []base.Record, forgotten []tree.Path) error {
	if len(forgotten) > 0 {
		for _, p := range h.Bases.Paths() {
			for len(forgotten) > 0 && !p.In(forgotten[0]) && forgotten[0].Compare(p) < 0 {
				forgotten = forgotten[1:]
			}
			if len(forgotten) > 0 && p.In(forgotten[0]) {
				records = append(records, base.Record{Path: p, Drop: true})
			}
		}
	}
	if err := h.Bases.Set(records); err != nil {
		return err
	}
	if err := h.Bases.Sync(); err != nil {
		return err
	}
	h.meta.LedgerSize = h.Bases.Size()
	return h.SaveMetaDurably()
}
