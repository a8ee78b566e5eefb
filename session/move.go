package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/commit"
	"github.com/wouldbe-cli/wouldbe/internal/fault"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/relocate"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A moveJournal is the plan that takes a workspace's state along to its new path. Once it is stored,
// whoever next opens the workspace finishes it.
type moveJournal struct {
	Move relocate.Move
	// Root is the workspace's new path, which is Move.To or lies below it.
	Root tree.Path
	// Layers are those that mirror the whole machine, and have the directory at its old path.
	Layers []tree.Path
	// TakenOut means that the directory has left its old path in every layer.
	TakenOut bool
}

const moveJournalName = "move"

var moveFormat = store.Format[moveJournal]{Name: "move", Version: 1}

// findState sets w.dir, and brings the state along if the workspace has moved.
func (w *Workspace) findState(ctx context.Context) error {
	id := identityOf(w.root)
	dir, c := w.state.find(w.root, id)
	w.dir = dir
	switch {
	case c.root != "" && c.root != w.root || exists(dir.Join(moveJournalName)):
		return w.follow(ctx)
	case c.root != "" && c.identity() != id:
		_ = w.noteDirectory() // without the note, the state only stays with the path as before
	}
	return nil
}

// adopt makes w.dir the state of the workspace that was at old, on the user's word that this is it.
func (w *Workspace) adopt(ctx context.Context, old string) error {
	root, err := filepath.Abs(old)
	if err != nil {
		return err
	}
	resolved, _ := resolve(old) // old may be a symlink to the new place by now
	candidates := w.leftBehind()
	i := slices.IndexFunc(candidates, func(other *Workspace) bool { return other.root == tree.Path(root) || other.root == resolved })
	if i < 0 {
		return failure(ErrNotFound, fmt.Sprintf("no workspace has gone from %s", text.Quote(root)),
			"`wouldbe list --all` shows where the sessions are; `wouldbe export` copies one from a workspace that is still there")
	}
	if names, err := w.Names(); err != nil {
		return err
	} else if len(names) > 0 {
		return hint.New("this workspace has sessions of its own: "+strings.Join(names, ", "), "commit or discard them first")
	}
	w.dir = candidates[i].dir
	return w.follow(ctx)
}

// follow rewrites the state in w.dir for the workspace's present path, all or nothing.
func (w *Workspace) follow(ctx context.Context) error {
	lock, err := store.Lock(ctx, string(w.dir.Join("lock")), func() { w.notify("waiting for another commit in %s", w.root) })
	if err != nil {
		return err
	}
	defer lock.Close()
	sessions, unlock, err := lockEverySession(ctx, w)
	if err != nil {
		return err
	}
	defer unlock()
	if j, err := moveFormat.Read(string(w.dir.Join(moveJournalName))); err == nil {
		if err := j.finish(w); err != nil {
			return errNotFollowed(readClaim(w.dir).root, err)
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	was := readClaim(w.dir)
	if was.root == w.root && was.identity() == identityOf(w.root) {
		return w.noteDirectory()
	}
	w.state.reserve().releaseIfFull()
	j := &moveJournal{Move: movedDirectory(was, w.root), Root: w.root}
	if err = j.plan(ctx, w, sessions); err == nil {
		err = j.finish(w)
	}
	if err != nil {
		return errNotFollowed(was.root, err)
	}
	if names, _ := tree.Live().List(w.dir.Join("names")); len(names) > 0 && was.root != w.root {
		w.notify("the workspace has moved from %s, and its sessions have followed it", text.Quote(string(was.root)))
	}
	return nil
}

func errNotFollowed(old tree.Path, why error) error {
	place := text.Quote(string(old))
	return hint.With(fmt.Errorf("the workspace has moved from %s, and its sessions cannot follow it yet: %w", place, why),
		fmt.Sprintf("nothing is lost; %s, or move the workspace back to %s", cmp.Or(hint.Of(why), "remove the cause and run wouldbe again"), place))
}

// lockEverySession also locks those that have ended, since an undo may bring them back.
func lockEverySession(ctx context.Context, w *Workspace) (sessions []*Session, unlock func(), err error) {
	ids, err := tree.Live().List(w.dir.Join("sessions"))
	if err != nil {
		return nil, nil, err
	}
	var unlocks []func()
	unlock = func() {
		for _, each := range unlocks {
			each()
		}
	}
	for _, id := range ids {
		s := w.sessionAt(id, id)
		one, err := s.lock(ctx)
		if err == nil {
			sessions, unlocks = append(sessions, s), append(unlocks, one)
		} else if !errors.Is(err, ErrDamaged) {
			unlock()
			return nil, nil, err
		}
	}
	return sessions, unlock, nil
}

// movedDirectory returns the move of the highest directory that has taken the workspace along.
func movedDirectory(was claim, root tree.Path) relocate.Move {
	m := relocate.Move{From: was.root, To: root, Copied: was.identity() != identityOf(root)}
	for _, id := range was.lineage[1:] {
		sameParent := m.From != m.To && id != "" && identity(id) == identityOf(m.To.Dir())
		if !sameParent || m.From.Base() != m.To.Base() {
			break
		}
		m.From, m.To = m.From.Dir(), m.To.Dir()
	}
	return m
}

// plan writes the new version of every state file beside it, and then stores the journal.
func (j *moveJournal) plan(ctx context.Context, w *Workspace, sessions []*Session) error {
	for _, links := range []tree.Path{w.state.dir.Join("annexes"), w.state.main().dir.Join("encrypted")} {
		if err := retargetLinks(&j.Move, links); err != nil {
			return err
		}
	}
	for _, s := range sessions {
		if err := j.planSession(ctx, s); err != nil {
			return err
		}
	}
	ids, err := w.entryIDs()
	if err != nil {
		return err
	}
	for _, id := range ids {
		_, err := relocate.File(&j.Move, recordFormat, w.entryDir(id).Join("record"), nil)
		if err := errors.Join(err, commit.Relocate(&j.Move, w.entryDir(id))); err != nil {
			return err
		}
	}
	return j.store(w)
}

func (j *moveJournal) planSession(ctx context.Context, s *Session) (err error) {
	m := &j.Move
	if s.meta, err = s.readMeta(); errors.Is(err, ErrDamaged) {
		return nil // it can only be discarded
	} else if err != nil {
		return err
	}
	if s.isRunning() {
		return hint.New(s.meta.Name+" is still running there", "let its command end")
	}
	for _, a := range s.meta.Areas {
		if err := j.planArea(ctx, s, a); err != nil {
			return err
		}
	}
	s.ledger.Expect(s.meta.LedgerSize)
	ledgerSize, err := s.ledger.Relocate(m, s.runDir(s.meta.Runs))
	if errors.Is(err, ErrDamaged) {
		ledgerSize = s.meta.LedgerSize
	} else if err != nil {
		return err
	}
	_, metaErr := relocate.File(m, metaFormat, s.dir.Join("session"), func(stored *meta) {
		stored.LedgerSize = ledgerSize
		m.Strings(&stored.Policy)
	})
	_, amendErr := relocate.File(m, amendmentFormat, s.dir.Join("amendments"), func(list *[]amendment) {
		slices.SortStableFunc(*list, func(a, b amendment) int { return m.Path(a.Record.Path).Compare(m.Path(b.Record.Path)) })
	})
	_, tipErr := relocate.File(m, tipFormat, s.checkpointDir().Join("tip"), nil)
	_, neighboursErr := relocate.File(m, neighboursFormat, s.dir.Join("neighbours"), nil)
	err = errors.Join(metaErr, amendErr, tipErr, neighboursErr)
	t, _ := s.timeline() // damage shows when a checkpoint is needed
	for _, mark := range t.Marks {
		_, stepErr := relocate.File(m, stepFormat, s.checkpointDir().Join(mark.Step), nil)
		err = errors.Join(err, stepErr)
	}
	return err
}

// store puts the journal on disk, after all that has been done so far.
func (j *moveJournal) store(w *Workspace) error {
	if err := syncFilesystems([]tree.Path{w.dir}); err != nil {
		return err
	}
	return moveFormat.WriteDurably(string(w.dir.Join(moveJournalName)), *j)
}

// finish carries the journal out. It can be interrupted and repeated.
func (j *moveJournal) finish(w *Workspace) error {
	if err := j.moveInLayers(w); err != nil {
		return err
	}
	for _, file := range j.Move.Files {
		if err := os.Rename(string(file)+relocate.Suffix, string(file)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		fault.Point("following")
	}
	if j.Root == w.root {
		if err := w.noteDirectory(); err != nil {
			return err
		}
	}
	if err := replaceLink(w.dir.Join("workspace"), string(j.Root)); err != nil {
		return err
	}
	if err := syncFilesystems([]tree.Path{w.dir}); err != nil {
		return err
	}
	fault.Point("followed")
	if err := os.Remove(string(w.dir.Join(moveJournalName))); err != nil {
		return err
	}
	return store.Sync(string(w.dir))
}
