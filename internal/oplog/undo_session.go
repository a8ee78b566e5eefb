package oplog

import (
	"bytes"
	"context"
	"slices"
	"sync"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/internal/revert"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// planSession plans the amendments that make the entry's changes pending again.
func (u *Undoer) planSession(ctx context.Context, d *plan.Decision) error {
	h, b := u.Session, u.builder
	pairs := sync.OnceValues(func() ([]base.Pair, error) {
		_, now, err := h.Pairs(ctx)
		return now, err
	})
	// changedSince reports whether the session has a change of its own at p.
	changedSince := func(p tree.Path) (changed bool, err error) {
		now, err := pairs()
		if err != nil {
			return false, err
		}
		pair := head.FindPair(now, p)
		if pair == nil || pair.Same {
			return false, nil
		}
		from := head.WithContent(p, *pair.Base)
		same, err := change.Equal(&from, pair.Head)
		if !same && p.Base() == "index" {
			same = gitrepo.StageAlike(from, *pair.Head) // Even `git status` rewrites the index.
		}
		return !same, err
	}
	if err := u.keepLaterGitWork(changedSince); err != nil {
		return err
	}
	newerDataDirs, err := u.dataDirsChangedAgain(pairs, changedSince)
	if err != nil {
		return err
	}
	var conflicts []plan.Conflict
	letGoOfRef := false
	for i, was := range u.record.Priors {
		done, p := u.record.Amendments[i], was.Base.Path
		a := head.Amendment{Record: was.Base}
		current := h.Bases.Get(p)
		if was.MovedTo != "" && !current.Landed {
			// The session has let go of the old name, so the change is pending again under the new one.
			p, current = was.MovedTo, base.Record{Path: was.MovedTo}
		}
		changed, err := false, error(nil)
		if done.Action != head.SetBase || !current.SameVersions(done.Record) && !current.Landed {
			if changed, err = changedSince(p); err != nil {
				return err
			}
		}
		switch pair := head.FindPair(u.pairs, p); {
		case done.Action != head.SetBase:
			ok := !slices.ContainsFunc(newerDataDirs, func(dir change.DataDir) bool { return dir.Holds(p) })
			if ok {
				a, ok, err = u.restoreHead(was, changed)
			}
			if !ok {
				conflicts = append(conflicts, plan.Conflict{Path: h.Workspace.DisplayPath(p), Reason: "the session has changed it again since"})
				continue
			}
		case current.SameVersions(done.Record) || current.Landed:
			a.Restamp = pair != nil && len(was.Base.Versions) == 1 && was.Base.Versions[0].Entry.SameInode(u.fileAt(p).Before)
			a.Restamp = a.Restamp && (pair.Head.IsDir() || was.Base.Versions[0].Entry.Unmodified(u.fileAt(p).Before))
		case pair == nil:
			letGoOfRef = letGoOfRef || gitrepo.HoldsRefs(p)
			continue
		case !changed && u.onlyMovedAlong(was, pair):
			// The session never had this file, so it gets no base that would make a deletion of it.
		default:
			var hasLaterEdits bool
			if a, hasLaterEdits, err = u.putBackOverLaterEdits(pair, pairs, changed); !hasLaterEdits && err == nil {
				a, err = u.putBack(pair, changed)
			}
		}
		if err != nil {
			return err
		}
		b.Amendments = append(b.Amendments, a)
	}
	overNewerFiles, err := u.spareNewerFiles(pairs, changedSince)
	if err != nil {
		return err
	}
	conflicts = append(conflicts, overNewerFiles...)
	if err := u.putBackRedone(changedSince); err != nil {
		return err
	}
	if letGoOfRef {
		if err := u.returnOtherRefs(changedSince); err != nil {
			return err
		}
	}
	if conflicts != nil && u.choice != plan.SkipConflicts && u.choice != plan.KeepReal {
		return hint.With(&plan.ConflictError{Conflicts: conflicts}, "--on-conflict skip keeps the session's newer version, and session takes the older one")
	}
	d.Conflicts = append(d.Conflicts, conflicts...)
	u.reverseRejections(conflicts)
	return u.returnMovedDirs(d)
}

// onlyMovedAlong reports whether the entry removed a file that the session's overlay had not touched. Such a file is the
// user's own, and went along with a directory that the session had renamed.
func (u *Undoer) onlyMovedAlong(was prior, pair *base.Pair) bool {
	area := u.Session.AreaOf(pair.Path)
	isOnOverlay := area != nil && !area.IsFrozen()
	wasUntouched := was.Base.Drop && was.MovedTo == ""
	return isOnOverlay && wasUntouched && !pair.Base.Exists()
}

// putBack makes what landed at a path pending again, after the session has let go of the path and so has seen it. If the
// session has changed the path since, that version stays.
func (u *Undoer) putBack(pair *base.Pair, changed bool) (head.Amendment, error) {
	a, err := u.Session.PutAmendment(pair.Path, head.WithContent(pair.Path, *pair.Base), *pair.Head)
	if a.Restamp = true; changed || pair.Base.Size > 0 && a.Head.Ref.File == "" {
		a.Action = head.SetBase
	}
	return a, err
}

// putBackOverLaterEdits is putBack for a text whose base in the session has later edits too. The session keeps those, as
// its HEAD does, and only what landed is taken out of that base. found is false for any other file.
func (u *Undoer) putBackOverLaterEdits(pair *base.Pair, pairs func() ([]base.Pair, error), changed bool) (a head.Amendment, found bool, err error) {
	p := pair.Path
	if u.fileAt(p).Repository || pair.Base.Kind != tree.File || pair.Head.Kind != tree.File {
		return a, false, nil
	}
	now, err := pairs()
	if err != nil {
		return a, false, err
	}
	own, err := u.Session.View().Stat(p)
	if err != nil || own.Kind != tree.File {
		return a, false, err
	}
	later, landed := own, head.WithContent(p, *pair.Base)
	if current := head.FindPair(now, p); current != nil {
		later = head.WithContent(p, *current.Base)
	}
	texts, allText := (&change.Change{Base: &landed, Live: &later, Head: pair.Head}).Texts()
	if !allText || later.Kind != tree.File {
		return a, false, nil
	}
	beforeText, landedText, laterText := texts.Head, texts.Base, texts.Live
	hasLaterEdits := !bytes.Equal(laterText, landedText) && !bytes.Equal(laterText, beforeText)
	undone := diff.Merge(landedText, laterText, beforeText)
	if !hasLaterEdits || !undone.Clean() {
		return a, false, nil
	}
	// The session may have left some of what landed behind, as by a switch of branches. It gets that back.
	if !revert.Keeps(beforeText, landedText, laterText) {
		redone := diff.Merge(beforeText, laterText, landedText)
		if changed || !redone.Clean() {
			return a, false, nil
		}
		own = own.WithBytes(redone.Bytes())
	}
	if a, err = u.Session.PutAmendment(p, own, pair.Head.WithBytes(undone.Bytes())); changed {
		a.Action = head.SetBase
	}
	return a, true, err
}

// putBackRedone is for the undo of a redo. A redo leaves the session as it is, so it has no amendments to reverse,
// but a later run lets go of the files that equal the real ones.
func (u *Undoer) putBackRedone(changedSince func(tree.Path) (bool, error)) error {
	if isRedo := u.entry.Kind == KindCommit && u.entry.Undoes != 0; !isRedo {
		return nil
	}
	for i, f := range u.record.Files {
		area := u.Session.AreaOf(f.Path)
		isOnOverlay := area != nil && !area.IsFrozen()
		if f.Repository || !isOnOverlay || !u.Session.Bases.Get(f.Path).Drop {
			continue
		}
		changed, err := changedSince(f.Path)
		if err != nil {
			return err
		}
		a, err := u.putBack(&u.pairs[i], changed)
		if err != nil {
			return err
		}
		u.builder.Amendments = append(u.builder.Amendments, a)
	}
	return nil
}

// fileAt returns the entry's edit of p, which must be among its files.
func (u *Undoer) fileAt(p tree.Path) *fileRecord {
	i, _ := slices.BinarySearchFunc(u.record.Files, p, func(f fileRecord, p tree.Path) int { return f.Path.Compare(p) })
	return &u.record.Files[i]
}

// restoreHead returns the amendment that puts back a version which the entry took out of the head. If the session
// has changed the path since, the two are merged. ok is false if they do not merge.
func (u *Undoer) restoreHead(was prior, changed bool) (a head.Amendment, ok bool, err error) {
	h, p := u.Session, was.Base.Path
	a = head.Amendment{Action: head.SetVersion, Record: was.Base, Head: was.Head}
	a.Record.Watched = 0 // Later reads are of the file that is put back, and say nothing of the user's versions.
	if !changed || u.choice == plan.KeepSession {
		return a, true, nil
	}
	head, err := h.View().Stat(p)
	if err != nil {
		return a, true, err
	}
	left, old := h.Blobs.Node(was.Left), h.Blobs.Node(was.Head)
	for _, n := range []*tree.Node{&left, &old} {
		if same, err := change.Equal(&head, n); same || err != nil {
			return a, true, err
		}
	}
	texts, ok := (&change.Change{Base: &left, Live: &head, Head: &old}).Texts()
	if !ok || texts.Base == nil && left.Size > 0 {
		return a, false, nil
	}
	merged := diff.Merge(texts.Base, texts.Live, texts.Head)
	if !merged.Clean() && u.choice != plan.WriteMarkers {
		return a, false, nil
	}
	a.Head, err = h.Blobs.Keep(old.WithBytes(merged.Markers("since", "discarded")))
	// The newer head may hold edits of the user's that only the newer base accounts for.
	if current := h.Bases.Get(p); !current.Drop && left.Exists() && current.Origin() == was.Base.Origin() {
		a.Record = current
	}
	return a, true, err
}
