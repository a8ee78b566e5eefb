package oplog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/commit"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/mtime"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// kindOfUndo returns what undoing an entry is logged as. Undoing the undo of a commit commits again.
func kindOfUndo(w *state.Workspace, id int, e Entry) (Kind, error) {
	if e.Kind != KindUndo {
		return KindUndo, nil
	}
	if first, err := readEntry(w, e.Undoes); err == nil && first.Kind == KindDiscard {
		return "", hint.New(fmt.Sprintf("entry %d brought back a discard, and changed no real file", id), "discard those changes again")
	}
	return KindCommit, nil
}

// findUndo returns the ID and the description of the entry that a request means.
func findUndo(w *state.Workspace, opts UndoRequest) (int, Entry, error) {
	ids, err := entryIDs(w)
	if err != nil {
		return 0, Entry{}, err
	}
	var current *head.Handle
	if opts.Session != "" {
		if current, err = head.ByName(w, opts.Session); err != nil && !errors.Is(err, state.ErrNotFound) {
			return 0, Entry{}, err
		}
	}
	for _, id := range slices.Backward(ids) {
		isCandidate := id == opts.ID || (opts.ID == 0 && undoneBy(w, id) == 0)
		if !isCandidate {
			continue
		}
		// An entry without its receipt is damaged, unless it was rolled back and kept for its old
		// versions. Passing over a damaged one would undo the wrong commit.
		if disk.Exists(entryDir(w, id).Join("stranded")) || !hasLanded(w, id) && !disk.Exists(entryDir(w, id).Join("entry")) {
			continue
		}
		e, err := readEntry(w, id)
		ofNamedSession := e.Name == opts.Session || (current != nil && current.Dir.ID() == e.Session)
		switch {
		case err != nil:
			return 0, e, hint.With(err, "no real file was touched; `wouldbe undo ID` takes another entry")
		case opts.ID == 0 && e.Kind == KindUndo, opts.Session != "" && !ofNamedSession:
			continue
		case undoneBy(w, id) != 0:
			return 0, e, hint.New(fmt.Sprintf("entry %d has been undone already", id), "`wouldbe log` shows the entries")
		case current != nil && opts.ID == 0:
			if m, err := current.ReadMeta(); err != nil {
				return 0, e, err
			} else if current.Dir.ID() != e.Session || m.Runs != e.Runs {
				return 0, e, hint.New(fmt.Sprintf("%s has run since its last %s; nothing was changed", opts.Session, e.Kind),
					fmt.Sprintf("`wouldbe discard -s %s` drops what is pending; `wouldbe undo %d` reverses the earlier %s", opts.Session, id, e.Kind))
			}
		}
		return id, e, nil
	}
	switch {
	case opts.ID != 0:
		return 0, Entry{}, hint.OfKind(state.ErrNotFound, fmt.Sprintf("the log has no entry %d", opts.ID), "`wouldbe log` shows the entries that are still kept")
	case current != nil:
		return 0, Entry{}, hint.OfKind(state.ErrNotFound, opts.Session+" has no commit to undo", "drop its pending changes with `wouldbe discard -s "+opts.Session+"`")
	}
	return 0, Entry{}, hint.OfKind(state.ErrNotFound, "there is nothing to undo", "`wouldbe log` shows the entries that are still kept")
}

// An Undoer plans the reverse of one entry. For the real files that is the plan of a commit, with
// what landed as the base and what it replaced as the head.
type Undoer struct {
	Session *head.Head
	id      int
	entry   Entry
	choice  plan.ConflictChoice
	record  entryBody
	receipt *commit.Receipt
	pairs   []base.Pair
	Notes   []string
	// kind is what the undo is logged as, and builder collects its own entry.
	kind    Kind
	builder *entryBuilder
}

// An UndoRequest says which entry to undo. Package session describes the fields.
type UndoRequest struct {
	ID      int
	Session string
	Choice  plan.ConflictChoice
}

// BeginUndo finds an entry, and locks the workspace and the entry's session. unlock gives up both locks.
func BeginUndo(ctx context.Context, w *state.Workspace, opts UndoRequest) (u *Undoer, unlock func(), err error) {
	unlockWorkspace, err := LockWorkspace(ctx, w)
	if err != nil {
		return nil, nil, err
	}
	u = &Undoer{choice: opts.Choice}
	if err := u.find(ctx, w, opts); err != nil {
		unlockWorkspace()
		return nil, nil, err
	}
	h := u.Session
	unlock = func() {
		h.Unlock()
		h.Close()
		unlockWorkspace()
	}
	if err := u.prepare(ctx); err != nil {
		unlock()
		return nil, nil, err
	}
	return u, unlock, nil
}

// find sets the entry to undo, and locks its session.
func (u *Undoer) find(ctx context.Context, w *state.Workspace, opts UndoRequest) (err error) {
	if u.id, u.entry, err = findUndo(w, opts); err != nil {
		return err
	}
	if u.kind, err = kindOfUndo(w, u.id, u.entry); err != nil {
		return err
	}
	handle := head.ByID(w, u.entry.Session, u.entry.Name)
	if u.Session, err = handle.LockEvenIfEnded(ctx); err != nil {
		handle.Close()
		return err
	}
	u.Session.Name = u.Session.Meta().Name
	u.builder = &entryBuilder{session: u.Session}
	return nil
}

func (u *Undoer) prepare(ctx context.Context) error {
	if err := u.Session.Pause(ctx); err != nil {
		return err
	}
	if err := u.load(); err != nil {
		return err
	}
	return emptyIfDiscarded(ctx, u.Session, u.id)
}

// Target returns the entry that is being undone.
func (u *Undoer) Target() Item { return Item{u.entry, u.id, undoneBy(u.Session.Workspace, u.id)} }

// Apply carries out the undo that Decide has planned, and returns the ID of the undo's own entry.
func (u *Undoer) Apply(ctx context.Context, d *plan.Decision) (int, error) {
	if err := u.saveSessionsWork(ctx); err != nil {
		return 0, err
	}
	if err := u.stage(ctx, u.builder, d); err != nil {
		return 0, err
	}
	if len(u.builder.job.MoveTo) > 0 {
		if err := u.Session.AnnounceWrite(); err != nil {
			return 0, err
		}
	}
	return transact(ctx, u.Session, Entry{Kind: u.kind, Changes: u.entry.Changes, Undoes: u.id}, u.builder.entryBody, u.builder.job)
}

func (u *Undoer) load() (err error) {
	dir := entryDir(u.Session.Workspace, u.id)
	if u.record, err = bodyFormat.Read(string(dir.Join("record"))); errors.Is(err, fs.ErrNotExist) {
		err = store.Damaged(string(dir.Join("record")), "is missing")
	}
	if err == nil {
		if u.receipt, err = commit.ReadReceipt(dir); err == nil && u.receipt == nil {
			err = store.Damaged(string(dir.Join("receipt")), "is missing")
		}
	}
	if err == nil {
		u.record.Files = slices.DeleteFunc(u.record.Files, func(f fileRecord) bool { return u.receipt.Vanished[f.Path] })
	}
	slices.SortFunc(u.record.Files, func(a, b fileRecord) int { return a.Path.Compare(b.Path) })
	return hint.With(err, fmt.Sprintf("no real file was touched; the versions that it replaced are under %s", dir))
}

// Decide works out what the undo does to the real files and to the session, under its choice for conflicts.
func (u *Undoer) Decide(ctx context.Context) (*plan.Decision, error) {
	survey, err := u.surveyFiles(ctx)
	if err != nil {
		return nil, err
	}
	survey.Files.MarkInUse()
	d, err := plan.DecideCommit(survey, plan.ChooseAll(survey), u.choice, "before the commit")
	if conflict, ok := errors.AsType[*plan.ConflictError](err); ok {
		return nil, hint.With(conflict, "choose with --on-conflict: skip keeps your version, session puts the old one back, markers writes both")
	} else if err != nil {
		return nil, err
	}
	return d, u.planSession(ctx, d)
}

// surveyFiles works out what the undo would do to the real files.
func (u *Undoer) surveyFiles(ctx context.Context) (*plan.Survey, error) {
	h, files := u.Session, u.record.Files
	stamps, err := u.restored()
	if err != nil {
		return nil, err
	}
	u.pairs = make([]base.Pair, len(files))
	view := h.View()
	err = tree.Spread(ctx, len(files), func(from, to int) error {
		backups := tree.Live().Cursor()
		defer backups.Close()
		for i := from; i < to; i++ {
			f := files[i]
			after, before := h.Blobs.Node(f.After), tree.Node{Entry: f.Before}
			stamp, wasStamped := u.receipt.Landed[f.Path]
			// A file in a directory that landed by rename is the very inode that the commit looked at.
			isAsObserved := f.Donated && !wasStamped && !after.IsDir()
			if !isAsObserved {
				after.Ino, after.Ctime = stamp.Ino, stamp.Time
			}
			for stamp := after.Stamp(); stamps[stamp] != (tree.Stamp{}); stamp = after.Stamp() {
				after.Ino, after.Ctime = stamps[stamp].Ino, stamps[stamp].Time
				if after.Perm&0o400 == 0 {
					after.Mtime = after.Ctime
				}
				if after.Stamp() == stamp {
					break
				}
			}
			after.Btime = 0
			if before.Kind == tree.File && f.Returned {
				var err error
				if before, err = returnedVersion(h, view, f); err != nil {
					return err
				}
			} else if before.Kind == tree.File {
				kept, err := backups.Stat(u.receipt.Old(f.Path))
				if err != nil {
					return err
				} else if kept.Kind != tree.File || kept.Size < before.Size {
					return store.Damaged(string(u.receipt.Old(f.Path)), "is missing or cut short: it was the earlier version of "+text.Quote(h.Workspace.DisplayPath(f.Path)))
				}
				// A program that had the file open may have written to it since: take it as it is.
				before = kept
			}
			wasRestored := after.Stamp() != f.After.Entry.Stamp() // A later commit has replaced it, and was undone.
			u.pairs[i] = base.Pair{Path: f.Path, Base: sharedIfAbsent(after), Head: sharedIfAbsent(before), Observed: isAsObserved && !wasRestored}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	survey, err := plan.SurveyUndo(ctx, h, u.pairs)
	if err == nil {
		shareBases(survey.Files, u.pairs, survey.Pairs)
	}
	return survey, err
}

// shareBases spares the memory of a node for each landed file that the plan knows by the real one.
func shareBases(files *change.Plan, lists ...[]base.Pair) {
	for _, pairs := range lists {
		// The changes and the pairs are both sorted.
		for _, c := range files.Changes {
			for len(pairs) > 0 && pairs[0].Path.Compare(c.Path) < 0 {
				pairs = pairs[1:]
			}
			hasPair := len(pairs) > 0 && pairs[0].Path == c.Path
			if hasPair && c.Base == c.Live && pairs[0].Base.Unmodified(c.Live.Entry) {
				pairs[0].Base = c.Live
			}
		}
	}
}

// sharedIfAbsent spares the memory of a node for each of what may be very many absent files.
func sharedIfAbsent(n tree.Node) *tree.Node {
	if !n.Exists() {
		return base.Nothing
	}
	return new(n)
}

// restored is for files that landed without a copy being kept, and so are known only by their stamps. If a later
// commit replaced such a file and was undone, the file is back with another stamp. restored maps each old stamp to
// the new one, so that the file does not pass for the user's edit.
func (u *Undoer) restored() (map[tree.Stamp]tree.Stamp, error) {
	w, stamps := u.Session.Workspace, map[tree.Stamp]tree.Stamp{}
	if !slices.ContainsFunc(u.record.Files, func(f fileRecord) bool { return f.After.Entry.Size > 0 && f.After.Ref.File == "" }) {
		return nil, nil
	}
	ids, err := entryIDs(w)
	for _, id := range ids {
		if id <= u.id || undoneBy(w, id) == 0 {
			continue
		}
		// What cannot be read only turns a match into a conflict.
		later, _ := bodyFormat.Read(string(entryDir(w, id).Join("record")))
		undo, _ := bodyFormat.Read(string(entryDir(w, undoneBy(w, id)).Join("record")))
		receipt, _ := commit.ReadReceipt(entryDir(w, undoneBy(w, id)))
		exact := map[tree.Path]bool{}
		for _, f := range undo.Files {
			exact[f.Path] = f.After.Entry.Ino != 0 // a merge has none
		}
		for _, f := range later.Files {
			if receipt != nil && exact[f.Path] && f.Before.Kind == tree.File {
				stamps[f.Before.Stamp()] = receipt.Landed[f.Path]
			}
		}
	}
	return stamps, err
}

// stage fills in the undo's job. Old versions go back by rename where they can, so that they are the same inodes
// again. The file that such a rename replaces ends up among the undone entry's old versions, which may expire
// before the undo's. So a file that holds the user's own work is never replaced that way.
func (u *Undoer) stage(ctx context.Context, b *entryBuilder, d *plan.Decision) error {
	// What went back into the head is copied, since the session goes on and needs it.
	movable := maps.Clone(u.receipt.Kept)
	for _, f := range u.record.Files {
		if f.Returned {
			delete(movable, f.Path)
		}
	}
	u.record = entryBody{} // It is not needed again, and is as large as the body that comes next.
	edits, touches, err := plan.TimedEdits(u.Session, d, mtime.Landing{Undo: true})
	if err != nil {
		return err
	}
	b.Touches, b.job.MoveFrom = touches, map[tree.Path]tree.Path{}
	files := d.Survey.Files
	regrouped := map[tree.Path]bool{}
	for _, e := range edits {
		if c := files.Find(e.Path); c != nil && e.New.GID != c.Head.GID {
			regrouped[e.Path] = true
		}
	}
	// restoresExactly reports whether a path goes back to its old version, with nothing merged in.
	restoresExactly := func(p tree.Path) bool {
		c := files.Find(p)
		unmerged := c != nil && c.Conflict == "" && d.Land[c] == c.Head
		return unmerged && !regrouped[p]
	}
	b.job.Retimed = map[tree.Path]bool{}
	for _, e := range edits {
		if c := files.Find(e.Path); c != nil && e.New.Kind == tree.File && e.New.Mtime != c.Head.Mtime {
			b.job.Retimed[e.Path] = true
		}
		kept, ok := movable[e.Path]
		bothDirs := e.Old.IsDir() && e.New.IsDir()
		if !ok || bothDirs || !restoresExactly(e.Path) {
			continue
		}
		from, _ := slices.BinarySearchFunc(u.pairs, base.Pair{Path: e.Path}, head.ComparePairs)
		// A file of the user's that follows a renamed directory back is not among the old versions.
		whole := !slices.ContainsFunc(files.Under(e.Path), func(c *change.Change) bool { return c.Move != nil })
		for i := from + 1; i < len(u.pairs) && u.pairs[i].Path.Below(e.Path); i++ {
			whole = whole && (!u.pairs[i].Head.Exists() || restoresExactly(u.pairs[i].Path))
		}
		if whole {
			b.job.MoveFrom[e.Path] = kept
		}
	}
	for _, repo := range d.LandRepos {
		repo.Internals = nil // the session's bases are planSession's business
	}
	return cmp.Or(b.addFiles(ctx, edits, false), b.recordRepos(ctx, d))
}
