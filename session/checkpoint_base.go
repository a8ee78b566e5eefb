package session

import (
	"sync"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/commit"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// checkpointBases gives the paths of a checkpoint the bases that they have now. What the session has
// committed since is part of those, so that going back shows as a change and not as a conflict with oneself.
type checkpointBases struct {
	s *Session
	// committed is read from the log when first needed.
	committed func() map[tree.Path][]committedEdit
}

// A committedEdit is what one of the session's commits did to a real file.
type committedEdit struct {
	time   int64
	before tree.Path
	after  tree.Node
}

func newCheckpointBases(s *Session) checkpointBases {
	return checkpointBases{s, sync.OnceValue(func() map[tree.Path][]committedEdit { return committedEdits(s) })}
}

// committedEdits lists the edits that have not been undone, oldest first. Leaving out an entry that
// cannot be read only turns a merge into a conflict.
func committedEdits(s *Session) map[tree.Path][]committedEdit {
	w, edits := s.w, map[tree.Path][]committedEdit{}
	if !exists(s.dir.Join("logged")) {
		return nil
	}
	ids, _ := w.entryIDs()
	for _, id := range ids {
		e, _ := w.readEntry(id)
		ownCommit := e.Session == s.dir.Base() && e.Kind == KindCommit
		if !ownCommit || w.undoneBy(id) != 0 {
			continue
		}
		body, _ := recordFormat.Read(string(w.entryDir(id).Join("record")))
		receipt, _ := commit.ReadReceipt(w.entryDir(id))
		for _, f := range body.Files {
			if receipt != nil && f.Before.Kind == tree.File && !f.Repository {
				edits[f.Path] = append(edits[f.Path], committedEdit{e.Time.UnixNano(), receipt.Old(f.Path), s.blobs.Node(f.After)})
			}
		}
	}
	return edits
}

// of returns the base of a saved path.
func (b checkpointBases) of(entry saved) (base.Record, error) {
	s := b.s
	now, a := s.ledger.Get(entry.Base.Path), s.areaOf(entry.Base.Path)
	frozen := a != nil && a.Base() != nil
	undone := entry.Base.Landed && (!now.Drop || frozen)
	if (now.Landed || undone) && now.Origin() == entry.Base.Origin() {
		now.Same = tree.Stamp{}
		return now, nil
	}
	replayed, ok := b.replay(entry)
	if !ok {
		return entry.Base, nil
	}
	v, err := s.blobs.Keep(replayed)
	return base.Of(entry.Base.Path, v), err
}

// replay is for a text that was committed from a later base than the checkpoint's, as after a refresh.
// It returns the checkpoint's base with the session's commits applied, and none of the user's edits.
// It is false if that cannot be had, or if the checkpoint's own base merges.
func (b checkpointBases) replay(entry saved) (tree.Node, bool) {
	s, p := b.s, entry.Base.Path
	edits := b.committed()[p]
	if len(edits) == 0 {
		return tree.Node{}, false
	}
	pair := base.Pair{Path: p, Head: new(s.saved.Node(entry.Head))}
	if entry.Base.Drop {
		was, _ := s.frozen().Stat(p)
		pair.Base = &was
	} else {
		s.ledger.Choose(&entry.Base, &pair)
	}
	live, _ := tree.Live().Stat(p)
	if _, merges := mergeTexts(*pair.Base, live, *pair.Head); merges || pair.Unknown {
		return tree.Node{}, false
	}
	replayed, applied := *pair.Base, false
	for _, edit := range edits {
		if edit.time < entry.Head.Entry.Ctime {
			continue
		}
		before, _ := tree.Live().Stat(edit.before)
		if replayed, applied = mergeTexts(before, replayed, edit.after); !applied {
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
