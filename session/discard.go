package session

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/snapshot"
)

// DiscardOptions say what to discard.
type DiscardOptions struct {
	Selection
	// Keep keeps the session even if nothing is left pending.
	Keep bool
}

// Discard takes changes out of the session. It touches no real file, and Undo brings them back. On
// a disk too full to keep them, they are gone for good: the Result then has no ID, and Notify is told.
func (s *Session) Discard(ctx context.Context, opts DiscardOptions) (*Result, error) {
	s.w.state.reserve().releaseIfFull()
	whole := opts.everything() && !opts.Keep
	leave, err := s.enterToChange(ctx)
	if err != nil {
		ordinary := errors.Is(err, ErrNotFound) || errors.Is(err, errMoved) || ctx.Err() != nil
		if ordinary || !whole || exists(s.w.pendingLink()) {
			return nil, err
		} else if !store.IsFull(err) {
			return s.discardBroken(ctx, err)
		}
		return s.discardUnopened(ctx, err)
	}
	defer leave()
	result := &Result{Session: s.name, Ended: true}
	if whole && !s.running {
		// The session is only put aside, so this costs the same however much it holds.
		result.ID, err = s.putAside(ctx, entry{Kind: KindDiscard, Changes: -1, Ends: true})
		return result, err
	}
	v, err := s.survey(ctx)
	if err != nil {
		return nil, err
	}
	v.plan.MarkInUse()
	r := s.present(v)
	ch, err := r.choose(opts.Selection)
	if err != nil {
		return nil, err
	}
	d := &decision{review: r, drop: change.Picks{}, parts: ch.parts}
	for c := range ch.whole {
		d.drop[c] = c.Live
	}
	for c, part := range ch.parts {
		d.drop[c] = partOf(c.Result, c.Live, part.Remaining)
	}
	v.repos.tie(v.plan, ch.repos, d.drop, liveOf)
	v.plan.CompleteDiscard(d.drop)
	v.repos.tie(v.plan, ch.repos, d.drop, liveOf)
	d.dropRepos = slices.DeleteFunc(slices.Clone(v.repos.list), func(one *repo) bool { return !ch.repos[one] })
	result = d.result(s.name)
	result.Ended = result.Pending == 0 && !opts.Keep && !s.running
	e := entry{Kind: KindDiscard, Changes: len(result.Changes), Ends: result.Ended}
	if result.Ended {
		result.ID, err = s.putAside(ctx, e)
	} else {
		result.ID, err = pathDiscard{s, d}.run(ctx, e)
	}
	return result, err
}

// emptyIfDiscarded is for a session that an undo of the entry id is about to bring back. If a later
// discard ended it, that only put it aside, and its changes must not come back too: so this takes
// them out of the head now, and into that discard's record.
func (s *Session) emptyIfDiscarded(ctx context.Context, id int) error {
	ids, err := s.w.entryIDs()
	if err != nil || s.named() {
		return err
	}
	for _, later := range slices.Backward(ids) {
		e, _ := s.w.readEntry(later)
		if e.Session != s.dir.Base() || !e.Ends || !s.w.landed(later) {
			continue
		} else if later == id || e.Kind != KindDiscard {
			return nil
		}
		path := string(s.w.entryDir(later).Join("record"))
		r := &recorder{s: s}
		if r.record, err = recordFormat.Read(path); err == nil && r.Amendments == nil {
			if err = r.dropAll(ctx); err == nil {
				err = errors.Join(s.ledger.Sync(), recordFormat.WriteDurably(path, r.record))
			}
		}
		if err != nil {
			return err
		}
		return s.amend(ctx, r.Amendments)
	}
	return nil
}

func (r *recorder) dropAll(ctx context.Context) error {
	if err := r.s.storeDueCheckpoint(ctx); err != nil {
		return err
	}
	v, err := r.s.survey(ctx)
	if err != nil {
		return err
	}
	d := &decision{review: &Review{v: v}, drop: change.Picks{}, dropRepos: v.repos.list}
	for _, c := range v.plan.Changes {
		d.drop[c] = c.Live
	}
	return r.drop(d)
}

// discardBroken ends a session that cannot be opened. Its files stay until they are as old as an
// undo may be, for whoever wants to dig in them.
func (s *Session) discardBroken(ctx context.Context, why error) (*Result, error) {
	if s.isRunning() || hint.Of(why) != "" && !errors.Is(why, ErrDamaged) && exists(s.dir) && s.newerFormat() {
		return nil, why
	}
	unlock, err := s.w.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err := removeIfThere(s.w.nameLink(s.name)); err != nil {
		return nil, err
	}
	s.w.notify("%v; the session is discarded, and that cannot be undone", why)
	if exists(s.dir) {
		err = writeNumber(s.dir.Join("broken"), int(time.Now().Unix()))
	}
	return &Result{Session: s.name, Ended: true}, err
}

// newerFormat reports whether a later release wrote the session.
func (s *Session) newerFormat() bool {
	_, err := s.readMeta()
	return err != nil && !errors.Is(err, ErrDamaged)
}

// Drop ends a session and leaves no entry in the log, so that it cannot be undone.
func (s *Session) Drop(ctx context.Context) error {
	leave, err := s.enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	if err := s.attach(ctx); err != nil {
		return err
	} else if s.running {
		return hint.New(s.name+" is still running", "wait for its command to end")
	}
	return s.drop(-1)
}

// fewEntries is the size up to which removing a session is quicker than starting the janitor.
const fewEntries = 64

// drop ends the session, which holds size entries, or an unknown number if that is negative.
func (s *Session) drop(size int) error {
	if err := s.unname(); err != nil {
		return err
	}
	onlyLayers := !slices.ContainsFunc(s.meta.Areas, func(a areaMeta) bool { return a.Backend != snapshot.Overlay })
	if onlyLayers && size >= 0 && size <= fewEntries && !exists(s.dir.Join("logged")) {
		return s.destroy()
	}
	s.w.startJanitor(s)
	return nil
}
