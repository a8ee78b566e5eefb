package session

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/commit"
	"github.com/wouldbe-cli/wouldbe/internal/fault"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// lock waits until no other commit, discard or undo is under way in the workspace, and then
// finishes or rolls back one that was interrupted.
func (w *Workspace) lock(ctx context.Context) (unlock func(), err error) {
	if err := w.prepare(); err != nil {
		return nil, err
	}
	lock, err := store.Lock(ctx, string(w.dir.Join("lock")), func() { w.notify("waiting for another commit in %s", w.root) })
	if err != nil {
		return nil, err
	}
	if err := w.recoverLocked(ctx); err != nil {
		lock.Close()
		return nil, err
	}
	return func() { lock.Close() }, nil
}

// pendingLink exists, and holds an entry's ID, while that entry is neither done nor rolled back.
func (w *Workspace) pendingLink() tree.Path { return w.state.dir.Join("pending/" + w.dir.Base()) }

func (w *Workspace) recoverOwn(ctx context.Context) error {
	if !exists(w.pendingLink()) {
		return nil
	}
	unlock, err := w.lock(ctx)
	if err == nil {
		unlock()
	}
	return err
}

// recoverAll also looks after other workspaces, since their commits may have reached into home.
func (w *Workspace) recoverAll(ctx context.Context) error {
	var others []*Workspace
	for _, view := range w.inEveryState() {
		keys, err := tree.Live().List(view.state.dir.Join("pending"))
		if err != nil && view == w {
			return err
		}
		for _, key := range keys {
			if other, err := view.sibling(key); other != w && err == nil {
				others = append(others, other)
			}
		}
	}
	for _, other := range others {
		lock, err := store.TryLock(string(other.dir.Join("lock")))
		if lock != nil {
			err = other.recoverLocked(ctx)
			lock.Close()
		}
		if err != nil {
			w.notify("an interrupted commit in %s cannot be recovered: %v", other.root, err)
		}
	}
	return w.recoverOwn(ctx)
}

func (w *Workspace) recoverLocked(ctx context.Context) error {
	target, err := os.Readlink(string(w.pendingLink()))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var id int
	if _, err := fmt.Sscan(target, &id); err != nil {
		return w.errUnrecoverable(store.Damaged(string(w.pendingLink()), "names no entry"))
	}
	e, err := w.conclude(context.WithoutCancel(ctx), id, nil, nil)
	switch {
	case err != nil:
		return w.errUnrecoverable(err)
	case e != nil:
		w.notify("finished an interrupted %s of %s in %s", e.Kind, e.Name, w.root)
	default:
		w.notify("rolled back an interrupted commit in %s; its changes are still pending", w.root)
	}
	return nil
}

func (w *Workspace) errUnrecoverable(err error) error {
	return hint.With(fmt.Errorf("cannot recover an interrupted commit: %w", err),
		fmt.Sprintf("remove the cause and run wouldbe again. To give up, remove %s; replaced files are kept under %s", w.pendingLink(), w.dir.Join("log")))
}

// transact logs an entry and does it, all or nothing. The caller holds both locks.
func (s *Session) transact(ctx context.Context, e entry, rec record, job commit.Job) (id int, err error) {
	w := s.w
	if err := checkRoomForAmendments(s, rec.Amendments); err != nil {
		return 0, err
	}
	e.Time, e.Session, e.Name, e.Runs, e.Command = time.Now(), s.dir.Base(), s.name, s.meta.Runs, s.meta.Command
	if id, err = w.nextID(); err != nil {
		return 0, err
	}
	if e.Undoes != 0 {
		if job.Undoes, err = commit.ReadReceipt(w.entryDir(e.Undoes)); err != nil {
			return 0, err
		}
	}
	job.Dir = w.entryDir(id)
	job.Shelf = func(dir tree.Path) tree.Path { return w.shelf(id, dir) }
	report := w.progress("writing")
	job.Progress = func(done, total int) { report(int64(done), int64(total)) }
	if err = s.writeEntry(job.Dir, e, rec); err == nil {
		fault.Point("logged")
		err = commit.Apply(ctx, job)
	}
	landed, concludeErr := w.conclude(context.WithoutCancel(ctx), id, s, &rec)
	switch {
	case concludeErr != nil && err == nil:
		// It has happened, and an error would say that it has not.
		w.notify("the %s is done, and the next wouldbe will finish noting that in the session: %v", e.Kind, concludeErr)
		return id, nil
	case concludeErr != nil:
		return 0, errors.Join(err, w.errUnrecoverable(concludeErr))
	case landed != nil:
		w.startJanitor(s)
		return id, nil
	}
	if race, ok := errors.AsType[*commit.RaceError](err); ok {
		return 0, hint.With(&ConflictError{[]Conflict{{w.show(race.Path), race.What}}}, "try again")
	}
	next := "remove the cause, and try again"
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) {
		next = "free some space (`wouldbe gc --all` drops what is kept for undo), and try again"
	}
	return 0, hint.With(fmt.Errorf("%w; nothing was changed", err), next)
}

// shelf returns where an entry keeps the old versions of files in dir.
func (w *Workspace) shelf(id int, dir tree.Path) tree.Path {
	if near := w.state.near(dir); near != w.state.dir {
		return near.Join(fmt.Sprintf("old/%s.%d", w.dir.Base(), id))
	}
	return w.entryDir(id).Join("old")
}

func (s *Session) writeEntry(dir tree.Path, e entry, rec record) error {
	w := s.w
	// The link comes first, so that no directory is made that recovery would not find.
	if err := os.Symlink(dir.Base(), string(w.pendingLink())); err != nil {
		return err
	}
	fault.Point("numbered")
	if err := os.Mkdir(string(dir), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(string(s.dir.Join("logged")), []byte(dir.Base()), 0o600); err != nil {
		return err
	}
	// Recovery needs the session too, and the way to both, which may all be new.
	if err := errors.Join(s.ledger.Sync(), s.saveMetaDurably()); err != nil {
		return err
	}
	for _, d := range []tree.Path{w.pendingLink().Dir(), dir.Dir(), s.dir.Dir(), w.dir.Join("names"), w.dir, w.dir.Dir(), w.state.dir, w.state.dir.Dir()} {
		if err := store.Sync(string(d)); err != nil && d != w.state.dir.Dir() {
			return err
		}
	}
	if err := recordFormat.WriteDurably(string(dir.Join("record")), rec); err != nil {
		return err
	}
	return entryFormat.WriteDurably(string(dir.Join("entry")), e)
}

// conclude brings a pending entry to rest, and returns it if it landed. s and rec are the entered
// session and the record, or nil if the process that had them is gone.
func (w *Workspace) conclude(ctx context.Context, id int, s *Session, rec *record) (*entry, error) {
	dir := w.entryDir(id)
	outcome, err := commit.Recover(dir)
	if err != nil {
		return nil, err
	}
	var e *entry
	if outcome.Receipt != nil {
		if e, err = w.finish(ctx, id, s, rec, outcome.Receipt); err != nil {
			return nil, err
		}
	}
	for _, left := range outcome.Stranded {
		was := "it did not exist before"
		if left.Old != "" {
			was = "its earlier version is at " + text.Quote(string(left.Old))
		}
		why := "you have changed it since"
		if left.Swept {
			why = "the commit's temporary directory has been removed"
		}
		w.notify("%s was not rolled back, because %s; %s", text.Quote(w.show(left.Path)), why, was)
	}
	if len(outcome.Stranded) > 0 {
		if err := writeNumber(dir.Join("stranded"), len(outcome.Stranded)); err != nil {
			return nil, err
		}
	} else if e == nil && !exists(dir.Join("stranded")) {
		if err := tree.RemoveAll(dir); err != nil {
			return nil, err
		}
	}
	fault.Point("concluding")
	if err := removeIfThere(w.pendingLink()); err != nil {
		return nil, err
	}
	return e, store.Sync(string(w.pendingLink().Dir()))
}

// finish does the session's half of an entry whose files have landed.
func (w *Workspace) finish(ctx context.Context, id int, s *Session, rec *record, receipt *commit.Receipt) (*entry, error) {
	e, err := w.readEntry(id)
	if err != nil {
		return nil, err
	}
	if s == nil {
		s = w.sessionAt(e.Session, e.Name)
		defer s.Close()
		leave, err := s.enterAny(ctx)
		if err != nil {
			return nil, err
		}
		defer leave()
		stored, err := recordFormat.Read(string(w.entryDir(id).Join("record")))
		if err != nil {
			return nil, err
		}
		rec = &stored
	}
	fault.Point("landed")
	if err := recordImposedModes(w.entryDir(id), rec, receipt); err != nil {
		return nil, err
	}
	applyTouches(w, rec.Touches)
	if err := restamp(rec.Amendments, receipt); err != nil {
		return nil, err
	}
	if len(rec.Amendments) > 0 {
		if err := s.applyAmendments(ctx, sortedAmendments(rec.Amendments)); err != nil {
			return nil, err
		}
	}
	if s.client != nil {
		if err := s.client.Refresh(); err != nil && !errors.Is(err, sandbox.ErrEnded) {
			return nil, err
		}
	}
	fault.Point("amended")
	if e.Ends {
		err = s.unname()
	} else if e.Undoes != 0 {
		err = errors.Join(s.revive(), w.markUndone(e.Undoes, id))
	}
	if err != nil {
		return nil, err
	}
	return &e, errors.Join(store.Sync(string(w.dir.Join("names"))), store.Sync(string(s.dir)))
}

// recordImposedModes corrects an entry's record where the filesystem has ignored the modes that were
// asked for. An undo would otherwise take those for the user's changes.
func recordImposedModes(dir tree.Path, rec *record, receipt *commit.Receipt) error {
	if len(receipt.Modes) == 0 {
		return nil
	}
	for i, f := range rec.Files {
		if mode, ok := receipt.Modes[f.Path]; ok {
			rec.Files[i].After.Entry.Perm = mode
		}
	}
	return recordFormat.WriteDurably(string(dir.Join("record")), *rec)
}

// restamp gives bases that have no content to go by the identity of what has just landed.
func restamp(amendments []amendment, receipt *commit.Receipt) error {
	for _, a := range amendments {
		if !a.Restamp || len(a.Record.Versions) != 1 {
			continue
		}
		v := &a.Record.Versions[0]
		if !v.Entry.IsDir() && (v.Entry.Size == 0 || v.Ref.File != "") {
			continue
		}
		now, err := tree.Live().Stat(a.Record.Path)
		if err != nil {
			return err
		}
		if now.IsDir() && v.Entry.IsDir() || now.Exists() && now.Stamp() == receipt.Landed[a.Record.Path] {
			v.Entry.Ino, v.Entry.Btime, v.Entry.Ctime, v.Entry.Mtime = now.Ino, now.Btime, now.Ctime, now.Mtime
		}
	}
	return nil
}
