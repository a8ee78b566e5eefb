package head

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/revert"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// These bound what is recorded at one fork. Any other edit keeps the base from before it.
const (
	maxForkedFile  = 1 << 20
	maxForkedBytes = 32 << 20
	maxForkedEdits = 5000
)

// A forkedEdit is a change to a project's file that a session had when it was forked, and so shares with the other
// side. Once either has landed it, the other's base is After, as git's merge base would be. Its field names are stored.
type forkedEdit struct {
	// Name is the path below the workspace, which may move.
	Name          string
	Before, After blob.Version
	// Content identifies After, whichever session has stored it.
	Content string
	// ForkedAt is in nanoseconds since the epoch.
	ForkedAt int64
}

var forkedEditsFormat = store.Format[[]forkedEdit]{Name: "forked", Version: 1}

// readForkedEdits returns the session's list, oldest first.
func readForkedEdits(h *Head) ([]forkedEdit, error) {
	edits, err := forkedEditsFormat.Read(string(h.Dir.ForkedEditsFile()))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return edits, err
}

// shareForkedEdits gives a fork the session's list. The file is only ever replaced, so the two can share it.
func shareForkedEdits(h, fork *Head) error {
	if err := os.Link(string(h.Dir.ForkedEditsFile()), string(fork.Dir.ForkedEditsFile())); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// RecordForkedEdits lists the edits that the session had at its last fork, if that has not been done. It must be called
// before the head changes. A fork leaves it until then, so as to take no longer in a large session.
func (h *Head) RecordForkedEdits(ctx context.Context) error {
	if h.meta.UnrecordedFork == 0 {
		return nil
	}
	_, pairs, err := h.Pairs(ctx)
	if err != nil {
		return err
	}
	edits, err := withEditsOf(h, pairs)
	if err == nil {
		err = h.Bases.Sync() // This also syncs the blobs.
	}
	if err == nil && len(edits) > 0 {
		err = forkedEditsFormat.WriteDurably(string(h.Dir.ForkedEditsFile()), edits)
	}
	if err == nil {
		h.meta.UnrecordedFork = 0
		err = h.SaveMetaDurably()
	}
	return disk.UnlessFull(err)
}

// withEditsOf returns the session's list with those edits among pairs that it lacks.
func withEditsOf(h *Head, pairs []base.Pair) ([]forkedEdit, error) {
	edits, err := readForkedEdits(h)
	if err != nil {
		return nil, err
	}
	latest := map[string]string{}
	for _, e := range edits {
		latest[e.Name] = e.Content
	}
	isProjectFile := ProjectFiles(h.View(), h.Workspace.Root)
	bytesLeft, most := int64(maxForkedBytes), len(edits)+maxForkedEdits
	for _, pair := range pairs {
		if len(edits) == most || bytesLeft <= 0 {
			break
		}
		if !isSmallEdit(pair) || !isProjectFile(pair.Path) {
			continue
		}
		before := WithContent(pair.Path, *pair.Base)
		e := forkedEdit{Name: pair.Path.Rel(h.Workspace.Root), Content: contentID(*pair.Head), ForkedAt: h.meta.UnrecordedFork}
		isNew := e.Content != "" && e.Content != latest[e.Name]
		if from := contentID(before); !isNew || from == "" || from == e.Content {
			continue
		}
		if e.Before, err = h.Blobs.Keep(before); err != nil {
			return nil, err
		}
		if e.After, err = h.Blobs.Keep(*pair.Head); err != nil {
			return nil, err
		}
		edits, bytesLeft = append(edits, e), bytesLeft-before.Size-pair.Head.Size
	}
	return edits, nil
}

func isSmallEdit(pair base.Pair) bool {
	isSmall := func(n *tree.Node) bool { return !n.Exists() || n.Kind == tree.File && n.Size <= maxForkedFile }
	return !pair.Unknown && isSmall(pair.Base) && isSmall(pair.Head)
}

// dropReplacedEdits is for amendments that have given paths another version, as those of a discard do. What the session
// then lacks of an edit is not something that it has removed. forgotten has the trees that the areas have let go of.
func dropReplacedEdits(h *Head, amendments []Amendment, forgotten []tree.Path) error {
	replaced := sync.OnceValue(func() map[tree.Path]bool {
		paths := map[tree.Path]bool{}
		for _, a := range amendments {
			if a.Action != SetBase && a.Action != FollowIfFree {
				paths[a.Record.Path] = true
			}
		}
		return paths
	})
	return dropForkedEdits(h, func(p tree.Path, _ int64) bool { return replaced()[p] || disk.InAny(p, forgotten) })
}

// RewindForkedEdits is for a rewind of the selected paths to a time. It drops the edits of later forks.
func RewindForkedEdits(ctx context.Context, h *Head, to int64, selected func(tree.Path) bool) error {
	if err := h.RecordForkedEdits(ctx); err != nil {
		return err
	}
	return dropForkedEdits(h, func(p tree.Path, forkedAt int64) bool { return forkedAt > to && selected(p) })
}

func dropForkedEdits(h *Head, drops func(p tree.Path, forkedAt int64) bool) error {
	edits, err := readForkedEdits(h)
	if len(edits) == 0 {
		return err
	}
	left := slices.DeleteFunc(slices.Clone(edits), func(e forkedEdit) bool { return drops(h.Workspace.Root.Join(e.Name), e.ForkedAt) })
	if len(left) == len(edits) {
		return nil
	}
	// Without any list the bases are only the older ones, and removing it needs no room.
	if err := forkedEditsFormat.WriteDurably(string(h.Dir.ForkedEditsFile()), left); !store.IsFull(err) {
		return err
	}
	return disk.RemoveIfThere(h.Dir.ForkedEditsFile())
}

// isIn reports whether a version of the file has the edit.
func (e forkedEdit) isIn(blobs *blob.Store, version *tree.Node) bool {
	if version.Kind != tree.File || !e.After.Entry.Exists() {
		return !version.Exists() && !e.After.Entry.Exists()
	} else if same, _ := tree.SameContent(blobs.Node(e.After), *version); same {
		return e.modeIsIn(version)
	}
	return e.holdsForTexts(blobs, version, revert.Keeps)
}

// isCorrectedIn reports whether a version of the file takes back no line of the edit, though it may reword some.
func (e forkedEdit) isCorrectedIn(blobs *blob.Store, version *tree.Node) bool {
	return e.holdsForTexts(blobs, version, func(original, edited, other []byte) bool { return !revert.Any(original, edited, other) })
}

func (e forkedEdit) modeIsIn(version *tree.Node) bool {
	setsMode := !e.Before.Entry.Exists() || e.Before.Entry.Perm != e.After.Entry.Perm
	return !setsMode || version.Perm == e.After.Entry.Perm
}

// holdsForTexts reports whether a test holds for the texts before and after the edit, and that of a version with its mode.
func (e forkedEdit) holdsForTexts(blobs *blob.Store, version *tree.Node, test func(original, edited, other []byte) bool) bool {
	original, originalIsText := change.Text(new(blobs.Node(e.Before)))
	edited, editedIsText := change.Text(new(blobs.Node(e.After)))
	other, otherIsText := change.Text(version)
	wasTextOrNew := originalIsText || !e.Before.Entry.Exists()
	allText := wasTextOrNew && editedIsText && otherIsText
	return allText && e.modeIsIn(version) && test(original, edited, other)
}
