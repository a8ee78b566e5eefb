package tui

import (
	"slices"
	"time"
)

// A running session is listed again after this long, or after longer if listing it is slow.
const pollInterval = 400 * time.Millisecond

// A listing is a Listing with an index. It never changes.
type listing struct {
	Listing
	byPath map[string]int
}

func newListing(l Listing) *listing {
	byPath := make(map[string]int, len(l.Changes))
	for i := range l.Changes {
		byPath[l.Changes[i].Path] = i
	}
	return &listing{l, byPath}
}

func (l *listing) equal(other Listing) bool {
	return l.Running == other.Running && l.Command == other.Command &&
		slices.EqualFunc(l.Changes, other.Changes, func(a, b Change) bool {
			return a.Path == b.Path && a.Fingerprint == b.Fingerprint && a.Section == b.Section && a.Fold == b.Fold &&
				a.MovedTo == b.MovedTo && a.Conflict == b.Conflict && slices.Equal(a.Flags, b.Flags)
		})
}

// open opens the session and reads its changes and its saved state.
func (r *review) open() {
	a := r.app
	a.spawn(func() step {
		began := time.Now()
		session, err := a.opts.Workspace.Open(a.ctx, r.name)
		var raw Listing
		if err == nil {
			raw, err = session.List(a.ctx)
		}
		if err != nil {
			return func() { r.cannotOpen(err) }
		}
		list := newListing(raw)
		o, state := newOutline(list.Changes, ""), loadState(session, list)
		return func() {
			r.session, r.reader, r.list, r.marks = session, session, list, state.marks
			r.notes, r.checkCommand, r.saved, r.saves = state.notes, state.check, state.raw, !state.foreign
			r.drafts = state.drafts
			r.files.replace(o, list.byPath)
			r.recount()
			if r.sayDropped(state.dropped); state.err != nil {
				a.say(warn, "Saved picks were not read: "+state.err.Error())
			}
			r.listed(time.Since(began))
		}
	})
}

// cannotOpen ends the program if the caller named this session, and otherwise goes back to the picker.
func (r *review) cannotOpen(err error) {
	switch a := r.app; {
	case r.closed:
	case a.opts.Session == r.name:
		a.fatal = err
		a.quit()
	default:
		a.session, a.screens = nil, []screen{newPicker(a)}
		a.fail(err)
	}
}

// reload lists the changes again, and holds keys back until they are there.
func (r *review) reload() {
	r.loading, r.pane.patient = true, true
	r.epoch++
	r.fetch()
}

func (r *review) fetch() {
	epoch, old, filter := r.epoch, r.list, r.filter
	r.app.spawn(func() step {
		began := time.Now()
		raw, err := r.reader.List(r.app.ctx)
		var list *listing
		var o *outline
		if err == nil && !old.equal(raw) {
			list, o = newListing(raw), newOutline(raw.Changes, filter)
		}
		took := time.Since(began)
		return func() {
			switch {
			case epoch != r.epoch:
				return
			case err != nil && r.loading && r.app.dialog == nil:
				r.app.fail(err)
			case err != nil:
				r.app.say(danger, err.Error())
			case list != nil:
				r.adopt(list, o)
			}
			r.listed(took)
		}
	})
}

func (r *review) adopt(list *listing, o *outline) {
	r.markViewed()
	r.sayDropped(r.carry(list))
	r.files.replace(o, list.byPath)
	r.recount()
	r.setFilter(r.filter)
	// Keys meant for one file's diff must not land on another's.
	if i := r.files.change(); i < 0 || list.Changes[i].Path != r.pane.requested.path {
		r.inDiff = false
	}
}

// listed lets keys through, and arranges to follow a running session.
func (r *review) listed(took time.Duration) {
	if r.loading = false; !r.list.Running || r.readOnly || r.closed {
		return
	}
	if !r.watching {
		r.watchAsking()
	}
	epoch := r.epoch
	r.app.after(max(pollInterval, 2*took), func() {
		if epoch == r.epoch && !r.closed {
			r.fetch()
		}
	})
}
