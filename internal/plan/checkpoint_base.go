package plan

import (
	"slices"
	"sync"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/checkpoint"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// checkpointBases works out the base that each path of a checkpoint has now. Such a base includes what the session
// has committed since the checkpoint. Going back then shows as a change that takes the commit back, and not as a
// conflict with the session's own commit.
type checkpointBases struct {
	session *head.Head
	// committed is read from the log when first needed.
	committed func() map[tree.Path][]CommittedEdit
}

// A CommittedEdit is what one of the session's commits did to a real file.
type CommittedEdit struct {
	Time int64
	// Before is where the replaced file is kept, or "" if the commit replaced no regular file.
	Before tree.Path
	After  tree.Node
}

// CommittedEditsFunc lists, by path and oldest first, the edits of a session's commits that are not undone.
type CommittedEditsFunc func(*head.Head) map[tree.Path][]CommittedEdit

func newCheckpointBases(h *head.Head, committed CommittedEditsFunc) checkpointBases {
	return checkpointBases{h, sync.OnceValue(func() map[tree.Path][]CommittedEdit { return committed(h) })}
}

// of returns the base of a saved path.
func (b checkpointBases) of(entry checkpoint.SavedPath) (base.Record, error) {
	h := b.session
	now, a := h.Bases.Get(entry.Base.Path), h.AreaOf(entry.Base.Path)
	frozen := a != nil && a.IsFrozen()
	noLongerLanded := entry.Base.Landed && !now.Landed
	hasBase := !now.Drop || frozen
	undone := noLongerLanded && hasBase && !b.stands(entry.Base)
	if (now.Landed || undone) && now.Origin() == entry.Base.Origin() {
		now.Same = tree.Stamp{}
		return now, nil
	}
	replayed, ok := b.replay(entry)
	if !ok {
		return entry.Base, nil
	}
	v, err := h.Blobs.Keep(replayed)
	return base.Of(entry.Base.Path, v), err
}

// stands reports whether the commit that wrote a landed base is in the log and has not been undone. The
// path's present base cannot tell: a file that the user has deleted looks like one whose addition was undone.
func (b checkpointBases) stands(landed base.Record) bool {
	if len(landed.Versions) != 1 {
		return false
	}
	version := b.session.Blobs.Node(landed.Versions[0])
	return slices.ContainsFunc(b.committed()[landed.Path], func(edit CommittedEdit) bool {
		same, _ := tree.SameContent(edit.After, version) // content that cannot be read proves nothing
		return same && edit.After.Perm == version.Perm
	})
}

// replay is for a text that was committed from a later base than the checkpoint's, as after a refresh.
// It returns the checkpoint's base with the session's commits applied, and none of the user's edits.
// It is false if that cannot be had, or if the checkpoint's own base merges.
func (b checkpointBases) replay(entry checkpoint.SavedPath) (tree.Node, bool) {
	h, p := b.session, entry.Base.Path
	edits := b.committed()[p]
	if len(edits) == 0 {
		return tree.Node{}, false
	}
	pair := base.Pair{Path: p, Head: new(h.Checkpoints.Blobs.Node(entry.Head))}
	if entry.Base.Drop {
		was, _ := h.FrozenView().Stat(p)
		pair.Base = &was
	} else {
		h.Bases.Choose(&entry.Base, &pair)
	}
	live, _ := tree.Live().Stat(p)
	if _, merges := mergeTexts(*pair.Base, live, *pair.Head); merges || pair.Unknown {
		return tree.Node{}, false
	}
	replayed, applied := *pair.Base, false
	for _, edit := range edits {
		if edit.Before == "" || edit.Time < entry.Head.Entry.Ctime {
			continue
		}
		before, _ := tree.Live().Stat(edit.Before)
		if replayed, applied = mergeTexts(before, replayed, edit.After); !applied {
			break
		}
	}
	return replayed, applied
}

// mergeTexts returns ours with the changes from origin to theirs, if all are texts and merge cleanly.
func mergeTexts(origin, ours, theirs tree.Node) (tree.Node, bool) {
	var texts [][]byte
	for _, n := range []tree.Node{origin, ours, theirs} {
		if n.Kind != tree.File || n.Size > diff.MaxText {
			return ours, false
		}
		data, err := n.Bytes()
		if err != nil || !diff.IsText(data) {
			return ours, false
		}
		texts = append(texts, data)
	}
	merged := diff.Merge(texts[0], texts[1], texts[2])
	if !merged.Clean() {
		return ours, false
	}
	return ours.WithBytes(merged.Bytes()), true
}
