package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/commit"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/mtime"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// UndoOptions say what to undo.
type UndoOptions struct {
	// ID is an entry of the log. If it is 0, the latest commit or discard that is not yet undone.
	ID int
	// Session limits that to the session of this name, which must not have run since.
	Session    string
	OnConflict OnConflict
	// DryRun changes nothing.
	DryRun bool
}

// Undo reverses a commit or a discard, keeping the user's later edits. Its changes are then pending
// in their session again. With nothing to undo, the error is ErrNotFound.
func (w *Workspace) Undo(ctx context.Context, opts UndoOptions) (*Result, error) {
	if err := opts.OnConflict.check(); err != nil {
		return nil, err
	}
	return w.changeRealFiles(ctx, func(ctx context.Context) (*Result, error) { return w.undoOnce(ctx, opts) })
}

func (w *Workspace) undoOnce(ctx context.Context, opts UndoOptions) (*Result, error) {
	unlock, err := w.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	u := &undoer{choice: opts.OnConflict}
	if u.id, u.entry, err = w.findUndo(opts); err != nil {
		return nil, err
	}
	kind, err := w.kindOfUndo(u.id, u.entry)
	if err != nil {
		return nil, err
	}
	s := w.sessionAt(u.entry.Session, u.entry.Name)
	defer s.Close()
	leave, err := s.enterAny(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	u.s, s.name = s, s.meta.Name
	if err := errors.Join(s.hold(ctx), u.load()); err != nil {
		return nil, err
	}
	if err := s.emptyIfDiscarded(ctx, u.id); err != nil {
		return nil, err
	}
	d, err := u.planFiles(ctx)
	if err != nil {
		return nil, err
	}
	r := &recorder{s: s}
	if err := u.planSession(ctx, r, d); err != nil {
		return nil, err
	}
	result := d.result(s.name)
	result.Pending, result.Notes = 0, append(result.Notes, u.notes...)
	result.Undid = w.public(u.id, u.entry)
	if opts.DryRun {
		return result, nil
	}
	if err := u.stage(ctx, r, d); err != nil {
		return nil, err
	}
	result.ID, err = s.transact(ctx, entry{Kind: kind, Changes: u.entry.Changes, Undoes: u.id}, r.record, r.job)
	result.Session = s.name
	return result, d.spoiled(err)
}

// kindOfUndo returns what undoing an entry is logged as. Undoing the undo of a commit commits again.
func (w *Workspace) kindOfUndo(id int, e entry) (Kind, error) {
	if e.Kind != KindUndo {
		return KindUndo, nil
	}
	if first, err := w.readEntry(e.Undoes); err == nil && first.Kind == KindDiscard {
		return "", hint.New(fmt.Sprintf("entry %d brought back a discard, and changed no real file", id), "discard those changes again")
	}
	return KindCommit, nil
}

func (w *Workspace) findUndo(opts UndoOptions) (int, entry, error) {
	ids, err := w.entryIDs()
	if err != nil {
		return 0, entry{}, err
	}
	var current *Session
	if opts.Session != "" {
		if current, err = w.Session(opts.Session); err != nil && !errors.Is(err, ErrNotFound) {
			return 0, entry{}, err
		}
	}
	for _, id := range slices.Backward(ids) {
		if opts.ID != 0 && id != opts.ID || opts.ID == 0 && w.undoneBy(id) != 0 {
			continue
		}
		// An entry without its receipt is damaged, unless it was rolled back and kept for its old
		// versions. Passing over a damaged one would undo the wrong commit.
		if exists(w.entryDir(id).Join("stranded")) || !w.landed(id) && !exists(w.entryDir(id).Join("entry")) {
			continue
		}
		e, err := w.readEntry(id)
		switch {
		case err != nil:
			return 0, e, hint.With(err, "no real file was touched; `wouldbe undo ID` takes another entry")
		case opts.ID == 0 && e.Kind == KindUndo, opts.Session != "" && e.Name != opts.Session && (current == nil || current.dir.Base() != e.Session):
			continue
		case w.undoneBy(id) != 0:
			return 0, e, hint.New(fmt.Sprintf("entry %d has been undone already", id), "`wouldbe log` shows the entries")
		case current != nil && opts.ID == 0:
			if m, err := current.readMeta(); err != nil {
				return 0, e, err
			} else if current.dir.Base() != e.Session || m.Runs != e.Runs {
				return 0, e, hint.New(fmt.Sprintf("%s has run since its last %s; nothing was changed", opts.Session, e.Kind),
					fmt.Sprintf("`wouldbe discard -s %s` drops what is pending; `wouldbe undo %d` reverses the earlier %s", opts.Session, id, e.Kind))
			}
		}
		return id, e, nil
	}
	switch {
	case opts.ID != 0:
		return 0, entry{}, failure(ErrNotFound, fmt.Sprintf("the log has no entry %d", opts.ID), "`wouldbe log` shows the entries that are still kept")
	case current != nil:
		return 0, entry{}, failure(ErrNotFound, opts.Session+" has no commit to undo", "drop its pending changes with `wouldbe discard -s "+opts.Session+"`")
	}
	return 0, entry{}, failure(ErrNotFound, "there is nothing to undo", "`wouldbe log` shows the entries that are still kept")
}

// An undoer plans the reverse of one entry. For the real files that is the plan of a commit, with
// what landed as the base and what it replaced as the head.
type undoer struct {
	s       *Session
	id      int
	entry   entry
	choice  OnConflict
	record  record
	receipt *commit.Receipt
	pairs   []base.Pair
	notes   []string
}

func (u *undoer) load() (err error) {
	dir := u.s.w.entryDir(u.id)
	if u.record, err = recordFormat.Read(string(dir.Join("record"))); errors.Is(err, fs.ErrNotExist) {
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

func (u *undoer) planFiles(ctx context.Context) (*decision, error) {
	s, files := u.s, u.record.Files
	stamps, err := u.restored()
	if err != nil {
		return nil, err
	}
	u.pairs = make([]base.Pair, len(files))
	err = tree.Spread(ctx, len(files), func(from, to int) error {
		shelf := tree.Live().Cursor()
		defer shelf.Close()
		for i := from; i < to; i++ {
			f := files[i]
			after, before := s.blobs.Node(f.After), tree.Node{Entry: f.Before}
			if stamp, ok := u.receipt.Landed[f.Path]; ok || !f.Donated || after.IsDir() {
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
			if before.Kind == tree.File {
				kept, err := shelf.Stat(u.receipt.Old(f.Path))
				if err != nil {
					return err
				} else if kept.Kind != tree.File || kept.Size < before.Size {
					return store.Damaged(string(u.receipt.Old(f.Path)), "is missing or cut short: it was the earlier version of "+text.Quote(s.w.show(f.Path)))
				}
				// A program that had the file open may have written to it since: take it as it is.
				before = kept
			}
			u.pairs[i] = base.Pair{Path: f.Path, Base: &after, Head: &before}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	side := func(of func(base.Pair) *tree.Node) tree.Reader {
		return &patched{under: tree.Live(), fill: func(put func(tree.Path, *tree.Node)) {
			for _, p := range u.pairs {
				put(p.Path, of(p))
			}
		}}
	}
	v := &survey{places: s.places, repos: s.newRepos(side(func(p base.Pair) *tree.Node { return p.Head }), side(func(p base.Pair) *tree.Node { return p.Base }))}
	v.repos.undo = true
	if v.pairs, err = withParents(u.pairs); err != nil {
		return nil, err
	}
	v.plan, err = change.New(ctx, v.pairs, planOptions(ctx, v.repos))
	if err == nil {
		err = v.repos.review(ctx, v)
	}
	if err != nil {
		return nil, err
	}
	v.plan.Workspace = s.w.root
	v.plan.MarkInUse()
	r := s.present(v)
	ch, err := r.choose(Selection{})
	if err != nil {
		return nil, err
	}
	d, err := r.decide(ch, u.choice, "before the commit")
	if conflict, ok := errors.AsType[*ConflictError](err); ok {
		return nil, hint.With(conflict, "choose with --on-conflict: skip keeps your version, session puts the old one back, markers writes both")
	}
	return d, err
}

// withParents adds the directories above pairs, as unchanged ones, so that the plan notices if the
// user has since removed them.
func withParents(pairs []base.Pair) ([]base.Pair, error) {
	all := slices.Clip(pairs)
	seen := map[tree.Path]bool{"/": true}
	for _, pair := range pairs {
		for p := pair.Path.Dir(); !seen[p] && findPair(pairs, p) == nil; p = p.Dir() {
			seen[p] = true
			dir, err := tree.Live().Stat(p)
			if err != nil {
				return nil, err
			} else if !dir.IsDir() {
				dir = plainDir()
			}
			all = append(all, base.Pair{Path: p, Base: &dir, Head: &dir})
		}
	}
	slices.SortFunc(all, comparePairs)
	return all, nil
}

// restored maps the stamp of each file that a later commit replaced, and an undo put back, to its
// stamp now. A file that is known only by its stamp is still the one that landed.
func (u *undoer) restored() (map[tree.Stamp]tree.Stamp, error) {
	w, stamps := u.s.w, map[tree.Stamp]tree.Stamp{}
	if !slices.ContainsFunc(u.record.Files, func(f fileRecord) bool { return f.After.Entry.Size > 0 && f.After.Ref.File == "" }) {
		return nil, nil
	}
	ids, err := w.entryIDs()
	for _, id := range ids {
		if id <= u.id || w.undoneBy(id) == 0 {
			continue
		}
		// What cannot be read only turns a match into a conflict.
		later, _ := recordFormat.Read(string(w.entryDir(id).Join("record")))
		undo, _ := recordFormat.Read(string(w.entryDir(w.undoneBy(id)).Join("record")))
		receipt, _ := commit.ReadReceipt(w.entryDir(w.undoneBy(id)))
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

// stage fills in the job. Old versions go back by rename, so that they are the same inodes again.
// What they replace is then on the undone entry's shelf, so that is not for the user's own work.
func (u *undoer) stage(ctx context.Context, r *recorder, d *decision) error {
	edits, touches, err := timedEdits(u.s, d, mtime.Landing{})
	if err != nil {
		return err
	}
	r.Touches, r.job.Donors = touches, map[tree.Path]tree.Path{}
	plan := d.review.v.plan
	for _, e := range edits {
		kept, ok := u.receipt.Kept[e.Path]
		c := plan.Find(e.Path)
		if !ok || c == nil || c.Conflict != "" || d.land[c] != c.Head || e.Old.IsDir() && e.New.IsDir() {
			continue
		}
		from, _ := slices.BinarySearchFunc(u.pairs, base.Pair{Path: e.Path}, comparePairs)
		// A file of the user's that follows a renamed directory back is not on the shelf.
		whole := !slices.ContainsFunc(plan.Under(e.Path), func(c *change.Change) bool { return c.Move != nil })
		for i := from + 1; i < len(u.pairs) && u.pairs[i].Path.Below(e.Path); i++ {
			below := plan.Find(u.pairs[i].Path)
			whole = whole && (!u.pairs[i].Head.Exists() || below != nil && below.Conflict == "" && d.land[below] == below.Head)
		}
		if whole {
			r.job.Donors[e.Path] = kept
		}
	}
	for _, one := range d.landRepos {
		one.internals = nil // the session's bases are planSession's business
	}
	return cmp.Or(r.addFiles(ctx, edits, false), r.landRepos(ctx, d))
}
