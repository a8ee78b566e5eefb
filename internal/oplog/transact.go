package oplog

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/commit"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/fault"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/mtime"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// transact logs an entry and does it, all or nothing. The caller holds both locks.
func transact(ctx context.Context, h *head.Head, e Entry, body entryBody, job commit.Job) (id int, err error) {
	w := h.Workspace
	if err := head.CheckRoomForAmendments(h, body.Amendments); err != nil {
		return 0, err
	}
	e.Time, e.Session, e.Name, e.Runs, e.Command = time.Now(), h.Dir.ID(), h.Name, h.Meta().Runs, h.Meta().Label()
	if id, err = nextID(w); err != nil {
		return 0, err
	}
	if e.Undoes != 0 {
		if job.Undoes, err = commit.ReadReceipt(entryDir(w, e.Undoes)); err != nil {
			return 0, err
		}
	}
	job.Dir = entryDir(w, id)
	job.BackupDir = func(dir tree.Path) tree.Path { return backupDir(w, id, dir) }
	report := w.Progress("writing")
	job.Progress = func(done, total int) { report(int64(done), int64(total)) }
	if err = writeEntry(h, job.Dir, e, body); err == nil {
		fault.Point("logged")
		err = commit.Apply(ctx, job)
	}
	landed, finishErr := finishOrRollBack(context.WithoutCancel(ctx), w, id, h, &body)
	switch {
	case finishErr != nil && err == nil:
		// The real files have changed. Returning an error would tell the caller that they have not.
		w.Notify("the %s is done, and the next wouldbe will finish noting that in the session: %v", e.Kind, finishErr)
		return id, nil
	case finishErr != nil:
		return 0, errors.Join(err, errUnrecoverable(w, finishErr))
	case landed != nil:
		h.StartJanitor()
		return id, nil
	}
	if race, ok := errors.AsType[*commit.RaceError](err); ok {
		return 0, hint.With(plan.NewConflictError(w.DisplayPath(race.Path), race.What), "try again")
	}
	if refused, ok := errors.AsType[*commit.NameError](err); ok {
		message := text.Quote(w.DisplayPath(refused.Path)) + ": this filesystem cannot hold that name; nothing was changed"
		return 0, hint.New(message, "rename it in the session, discard it, or leave it out with --exclude")
	}
	next := "remove the cause, and try again"
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) {
		next = disk.HowToMakeRoom
	}
	return 0, hint.With(fmt.Errorf("%w; nothing was changed", err), next)
}

// backupDir returns where an entry keeps the old versions of files in dir.
func backupDir(w *state.Workspace, id int, dir tree.Path) tree.Path {
	if near := w.StateDir.DirOnSameMount(dir); near != w.StateDir.Path {
		return near.Join(fmt.Sprintf("old/%s.%d", w.Dir.Key(), id))
	}
	return entryDir(w, id).Join("old")
}

// writeEntry durably stores all that recovery needs, before the first real file is touched.
func writeEntry(h *head.Head, dir tree.Path, e Entry, body entryBody) error {
	w := h.Workspace
	// The link comes first, so that no directory is made that recovery would not find.
	if err := os.Symlink(dir.Base(), string(w.PendingLink())); err != nil {
		return err
	}
	fault.Point("numbered")
	if err := os.Mkdir(string(dir), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(string(h.Dir.LoggedMark()), []byte(dir.Base()), 0o600); err != nil {
		return err
	}
	// Recovery also needs the session's state, and the directories that lead to it and to the entry. Any of them
	// may be too new to be on disk.
	if err := h.Bases.Sync(); err != nil {
		return err
	}
	if err := h.SaveMetaDurably(); err != nil {
		return err
	}
	for _, d := range []tree.Path{w.PendingLink().Dir(), dir.Dir(), h.Dir.Dir(), w.Dir.NamesDir(), w.Dir.Path, w.Dir.Dir(), w.StateDir.Path, w.StateDir.Path.Dir()} {
		if err := store.Sync(string(d)); err != nil && d != w.StateDir.Path.Dir() {
			return err
		}
	}
	if err := bodyFormat.WriteDurably(string(dir.Join("record")), body); err != nil {
		return err
	}
	if err := body.forked.Write(state.LogEntryDir{Path: dir}); err != nil {
		return err
	}
	return entryFormat.WriteDurably(string(dir.Join("entry")), e)
}

// finishOrRollBack finishes a pending entry that has its receipt, and rolls back one that has none. It returns the
// entry if it landed. h and body are the locked session and the entry's body, or are nil after a crash.
func finishOrRollBack(ctx context.Context, w *state.Workspace, id int, h *head.Head, body *entryBody) (*Entry, error) {
	dir := entryDir(w, id)
	outcome, err := commit.Recover(dir)
	if err != nil {
		return nil, err
	}
	var e *Entry
	if outcome.Receipt != nil {
		if e, err = finishLanded(ctx, w, id, h, body, outcome.Receipt); err != nil {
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
		w.Notify("%s was not rolled back, because %s; %s", text.Quote(w.DisplayPath(left.Path)), why, was)
	}
	if len(outcome.Stranded) > 0 {
		if err := disk.WriteNumber(dir.Join("stranded"), len(outcome.Stranded)); err != nil {
			return nil, err
		}
	} else if e == nil && !disk.Exists(dir.Join("stranded")) {
		if err := tree.RemoveAll(dir); err != nil {
			return nil, err
		}
	}
	fault.Point("concluding")
	if err := disk.RemoveIfThere(w.PendingLink()); err != nil {
		return nil, err
	}
	return e, store.Sync(string(w.PendingLink().Dir()))
}

// finishLanded does the session's half of an entry whose files have landed.
func finishLanded(ctx context.Context, w *state.Workspace, id int, h *head.Head, body *entryBody, receipt *commit.Receipt) (*Entry, error) {
	e, err := readEntry(w, id)
	if err != nil {
		return nil, err
	}
	if h == nil {
		handle := head.ByID(w, e.Session, e.Name)
		defer handle.Close()
		if h, err = handle.LockEvenIfEnded(ctx); err != nil {
			return nil, err
		}
		defer h.Unlock()
		stored, err := bodyFormat.Read(string(entryDir(w, id).Join("record")))
		if err != nil {
			return nil, err
		}
		body = &stored
	}
	fault.Point("landed")
	if err := recordImposedModes(entryDir(w, id), body, receipt); err != nil {
		return nil, err
	}
	applyTouches(w, body.Touches)
	if err := restamp(body.Amendments, receipt); err != nil {
		return nil, err
	}
	if err := storeRejections(h, body); err != nil {
		return nil, err
	}
	if len(body.Amendments) > 0 {
		if err := h.ApplyAmendments(ctx, head.SortedAmendments(body.Amendments)); err != nil {
			return nil, err
		}
	}
	if err := h.RefreshMounts(); err != nil && !errors.Is(err, sandbox.ErrEnded) {
		return nil, err
	}
	fault.Point("amended")
	if e.Ends {
		err = h.GiveUpName()
	} else if e.Undoes != 0 {
		if err = h.TakeNameBack(); err == nil {
			err = markUndone(w, e.Undoes, id)
		}
	}
	if err != nil {
		return nil, err
	}
	return &e, errors.Join(store.Sync(string(w.Dir.NamesDir())), store.Sync(string(h.Dir.Path)))
}

// recordImposedModes corrects an entry's body where the filesystem has ignored the modes that were asked for. An
// undo would otherwise take the difference for the user's change.
func recordImposedModes(dir tree.Path, body *entryBody, receipt *commit.Receipt) error {
	if len(receipt.Modes) == 0 {
		return nil
	}
	for i, f := range body.Files {
		if mode, ok := receipt.Modes[f.Path]; ok {
			body.Files[i].After.Entry.Perm = mode
		}
	}
	return bodyFormat.WriteDurably(string(dir.Join("record")), *body)
}

// restamp gives new bases the inode numbers and times of the real versions that have just landed. It is needed for
// directories and for files whose content was not kept, which can be recognised in no other way.
func restamp(amendments []head.Amendment, receipt *commit.Receipt) error {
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
		bothDirs := now.IsDir() && v.Entry.IsDir()
		stillAsLanded := now.Exists() && now.Stamp() == receipt.Landed[a.Record.Path]
		if bothDirs || stillAsLanded {
			v.Entry.Ino, v.Entry.Btime, v.Entry.Ctime, v.Entry.Mtime = now.Ino, now.Btime, now.Ctime, now.Mtime
		}
	}
	return nil
}

// applyTouches sets the mtimes that the next build depends on. The commit has landed by now, so a failure is only
// reported.
func applyTouches(w *state.Workspace, touches []mtime.Touch) {
	for _, t := range touches {
		if err := t.Apply(); err != nil {
			w.Notify("your next build may keep what the session built from its version of %s: %v", text.Quote(w.DisplayPath(t.Path)), err)
		}
	}
}
