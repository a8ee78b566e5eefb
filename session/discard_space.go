package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/commit"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

const (
	notUndoable = "the disk is too full to keep what is discarded, so this cannot be undone"
	stillKept   = "what is discarded is kept for undo; `wouldbe gc --all` gives its space back"
	// recordBytes is roughly what the log and the ledger take for one path.
	recordBytes = 512
)

// putAside ends a stopped session with an entry in the log or, if that does not fit, without one.
func (s *Session) putAside(ctx context.Context, e entry) (id int, err error) {
	s.ledger.Expect(s.meta.LedgerSize) // this drops any bases that could not be stored, which it does not need
	id, err = s.transact(ctx, e, record{}, commit.Job{})
	rolledBack := func() bool { return store.IsFull(err) && !exists(s.w.pendingLink()) }
	if rolledBack() && s.w.state.reserve().release(reserveFiles) {
		id, err = s.transact(ctx, e, record{}, commit.Job{})
	}
	if rolledBack() {
		return 0, s.endWithoutRoom()
	} else if err == nil && !hasRoom(s.dir, 4*workingBytes, 4*workingFiles) {
		s.w.notify(stillKept)
	}
	return id, err
}

// discardUnopened ends a session that cannot even be brought up to date on a full disk.
func (s *Session) discardUnopened(ctx context.Context, why error) (*Result, error) {
	unlockWorkspace, err := s.w.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlockWorkspace()
	unlock, err := s.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if s.meta, err = s.readMeta(); err != nil || s.isRunning() {
		return nil, hint.With(why, howToMakeRoom)
	} else if !s.named() {
		return nil, s.errEnded()
	}
	return &Result{Session: s.name, Ended: true}, s.endWithoutRoom()
}

// endWithoutRoom ends the session without taking a block or an inode, and removes its files unless
// the undo of an earlier entry needs them.
func (s *Session) endWithoutRoom() error {
	// The link that names the session becomes the mark that it has ended.
	if err := os.Rename(string(s.w.nameLink(s.name)), string(s.dir.Join("ended"))); err != nil {
		return err
	}
	s.w.notify(notUndoable)
	if err := store.Sync(string(s.w.dir.Join("names"))); err != nil {
		return err
	}
	if log := (logIndex{w: s.w}); log.refersTo(s) {
		s.w.notify("its files stay for the undo of its earlier entries; `wouldbe gc --all` removes them")
		return nil
	}
	return s.destroy()
}

// A pathDiscard takes some changes out of a session, however little room there is.
type pathDiscard struct {
	s *Session
	d *decision
}

// run returns the ID of the log entry, or 0 if there was nothing to do or no room for one.
func (p pathDiscard) run(ctx context.Context, e entry) (int, error) {
	if len(p.d.drop)+len(p.d.dropRepos) == 0 {
		return p.s.carryOut(ctx, p.d, e)
	}
	if err := p.s.storeDueCheckpoint(ctx); err != nil {
		return 0, err
	}
	if err := p.checkRoomInHead(); err != nil {
		return 0, err
	}
	id, err := p.withEntry(ctx, e)
	if store.IsFull(err) && !exists(p.s.w.pendingLink()) {
		return 0, p.withoutEntry(ctx)
	}
	return id, err
}

func (p pathDiscard) changes() (all []*change.Change) {
	for c := range p.d.drop {
		all = append(all, c)
	}
	for _, one := range p.d.dropRepos {
		all = append(all, one.internals...)
	}
	return all
}

// copiedIn returns how much of the real file the head may need a copy of to follow it.
func (p pathDiscard) copiedIn(c *change.Change) int64 {
	a := p.s.areaOf(c.Path)
	if a == nil {
		return 0
	}
	m, _ := a.Mount()
	sealed := m.Layers != nil && len(m.Layers.Sealed) > 0
	if a.Base() != nil || p.s.running || sealed {
		return c.Live.Size
	}
	return 0
}

// checkRoomInHead refuses a discard that must copy real files into the head, if those do not fit.
// Once begun, that would have to be finished before the session could be used again.
func (p pathDiscard) checkRoomInHead() error {
	growth := map[*area]int64{}
	for _, c := range p.changes() {
		if a := p.s.areaOf(c.Path); a != nil {
			growth[a] += max(0, p.copiedIn(c)-c.Head.Size)
		}
	}
	for a, size := range growth {
		if size > workingBytes/4 && !fitsCopy(a.Dir, size) {
			return hint.With(fmt.Errorf("the session needs %s for its copies of your files: %w; nothing was changed", text.Size(size), unix.ENOSPC),
				"discard a large file that the session has added first, or the whole session")
		}
	}
	return nil
}

// withEntry discards so that an undo can bring the changes back. After an error it has kept nothing.
func (p pathDiscard) withEntry(ctx context.Context, e entry) (id int, err error) {
	s := p.s
	s.blobs.Close() // what is kept from here on goes into new files
	before, err := s.blobs.Files()
	if err != nil {
		return 0, err
	}
	if id, err = s.w.nextID(); err != nil {
		return 0, err
	}
	var copied, linked int64
	for _, c := range p.changes() {
		// A real file that is copied in is also kept as the base, and for the undo.
		if copied += recordBytes + 3*p.copiedIn(c); p.d.parts[c] == nil && setAside(s, c, id) {
			linked += c.Head.Size
		} else {
			copied += c.Head.Size
		}
	}
	if err = unix.ENOSPC; fitsCopy(s.dir, copied) {
		id, err = s.carryOut(ctx, p.d, e)
	}
	if err == nil && !hasRoom(s.dir, linked+copied+4*workingBytes, 4*workingFiles) {
		s.w.notify(stillKept)
	}
	if err == nil || exists(s.w.pendingLink()) {
		return id, err
	}
	s.blobs.Close()
	after, _ := s.blobs.Files()
	for file := range after {
		if _, old := before[file]; !old {
			err = errors.Join(err, s.blobs.Remove(file))
		}
	}
	return 0, err
}

// withoutEntry discards for good. It first removes the files that need no record to go, since the
// records may need their room.
func (p pathDiscard) withoutEntry(ctx context.Context) error {
	s := p.s
	s.w.state.reserve().release(reserveFiles)
	s.w.notify(notUndoable)
	s.meta.willWrite()
	if err := unlessFull(s.saveMetaDurably()); err != nil {
		return err
	}
	defer s.w.startJanitor(s)
	var changes []*change.Change
	needed := int64(workingBytes / 4)
	for _, c := range p.changes() {
		if restored, err := p.restoreInPlace(c); err != nil {
			return err
		} else if restored {
			delete(p.d.drop, c)
			continue
		}
		changes, needed = append(changes, c), needed+recordBytes+2*p.copiedIn(c)
		if p.d.parts[c] != nil {
			continue
		}
		if err := p.removeFromHead(c); err != nil {
			return err
		}
		// Without their contents, the versions are not copied for an undo.
		c.Head, c.Live = &tree.Node{Entry: c.Head.Entry}, &tree.Node{Entry: c.Live.Entry}
	}
	// Amendments that are begun must be finished before the session can be used again.
	if !hasRoom(s.dir, needed, workingFiles/4) {
		if !slices.ContainsFunc(changes, p.stillInHead) {
			return nil // the next run drops the records that are left over
		}
		return hint.With(fmt.Errorf("some of the changes are still pending: %w", unix.ENOSPC), "discard a large file first, or the whole session")
	}
	if err := s.load(); err != nil {
		return err
	}
	if !s.running {
		if err := s.settle(ctx); err != nil {
			return err
		}
	}
	r := &recorder{s: s}
	if err := r.drop(p.d); err != nil {
		return err
	}
	return s.amend(ctx, r.Amendments)
}

// restoreInPlace copies a real file over the head's version, where a frozen base is still like the
// real file and so needs no record. It reports whether it did.
func (p pathDiscard) restoreInPlace(c *change.Change) (bool, error) {
	a := p.s.areaOf(c.Path)
	frozenBase := a != nil && a.Base() != nil && p.s.ledger.Get(c.Path).Drop
	whole := p.d.drop[c] != nil && p.d.parts[c] == nil
	bothFiles := c.Head.Kind == tree.File && c.Live.Kind == tree.File
	if p.s.running || !frozenBase {
		return false, nil
	} else if !whole || !bothFiles {
		return false, nil
	}
	if same, err := change.Equal(c.Base, c.Live); !same {
		return false, err
	}
	fresh := *c.Live
	fresh.Mtime = 0 // so that builds in the session notice
	err := a.Put(c.Path, fresh)
	if store.IsFull(err) {
		// Only one of the two versions fits at a time.
		if err = a.Put(c.Path, tree.Node{}); err == nil {
			err = a.Put(c.Path, fresh)
		}
	}
	return err == nil, err
}

// removeFromHead makes the head follow the real file, if that takes no more than a removal.
func (p pathDiscard) removeFromHead(c *change.Change) error {
	a := p.s.areaOf(c.Path)
	if p.s.running || a == nil || p.d.drop[c] == nil {
		return nil
	}
	holdsOthers := c.Head.IsDir() && c.Live.IsDir()
	if holdsOthers || p.s.ledger.Get(c.Path).Landed {
		return nil
	}
	if a.Base() != nil && !c.Base.Exists() {
		return a.Put(c.Path, tree.Node{})
	}
	_, err := a.Forget(c.Path)
	return err
}

func (p pathDiscard) stillInHead(c *change.Change) bool {
	head, err := p.s.head().Stat(c.Path)
	return err != nil || head.Stamp() != c.Live.Stamp()
}
