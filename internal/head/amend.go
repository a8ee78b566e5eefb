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
	// SetBase makes Record the path's base, and leaves the head alone.
	SetBase action = iota
	// SetVersion makes Record the path's base, and Head its version in the session.
	SetVersion
	// FollowReal makes head and base the real version.
	FollowReal
	// FollowRealTree is FollowReal for a directory and all below it. Each change below needs its own amendment
	// too, because a back end that cannot forget a whole tree copies the real files one by one.
	FollowRealTree
	// FollowIfFree is FollowRealTree where the back end can forget the path. Otherwise it does nothing.
	FollowIfFree
)

var amendmentFormat = store.Format[[]Amendment]{Name: "amendments", Version: 1}

// FollowAmendment returns the amendment that makes the head follow the real version of p, in one of three ways.
func FollowAmendment(a action, p tree.Path) Amendment {
	return Amendment{Action: a, Record: base.Record{Path: p}}
}

// RewrittenBy returns the paths whose version in the session some amendments replace.
func RewrittenBy(amendments []Amendment) (paths []tree.Path) {
	for _, a := range amendments {
		if a.Action != SetBase {
			paths = append(paths, a.Record.Path)
		}
	}
	return paths
}

// UnchangedDir returns the amendment that gives p a plain directory as both head and base. It is for a directory
// that the user has removed or replaced, and makes the session's files below it conflicts.
func UnchangedDir(p tree.Path) Amendment {
	dir := blob.Version{Entry: disk.PlainDir().Entry}
	return Amendment{Action: SetVersion, Record: base.Of(p, dir), Head: dir}
}

// PutAmendment returns the amendment that makes head the session's version of p, and from its base. It keeps the
// contents of both in the session's blobs.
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
	// Stored amendments are finished even after ctx has ended. A run's own monitor would then wait for the
	// run to end, while the run waits for its monitor.
	if slices.ContainsFunc(amendments, func(a Amendment) bool { return a.Action != SetBase }) {
		if err := h.Pause(ctx); err != nil {
			return err
		}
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

// finishAmending applies the stored amendments, if there are any, and then removes their file.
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
	writer := &headWriter{session: h, vanished: map[tree.Path]bool{}, head: h.View(), spellings: disk.NewSpellings(h.Workspace.Root)}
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
			writer.mounted = &tree.Root{Real: "/", At: "/", Within: root}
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
		switch record, gone, err := writer.apply(a); {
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
	for _, dir := range slices.Backward(writer.dirs) {
		if err := writer.write(dir.Path, dir.New); err != nil {
			return err
		}
	}
	if records = slices.Concat(writer.cleared, records, writer.made); len(writer.dirs)+len(writer.vanished) > 0 {
		if err := writer.reconcile(ctx, records); err != nil {
			return err
		}
	}
	if err := dropReplacedEdits(h, amendments, forgotten); err != nil {
		return err
	}
	return setRecords(h, records, forgotten)
}

// setRecords stores records durably, and removes the records of all paths in the trees that the areas have
// forgotten. forgotten must be sorted.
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
