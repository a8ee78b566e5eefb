package tui

import (
	"time"
)

// pollInterval is the shortest pause between two listings of a running session.
const pollInterval = 400 * time.Millisecond

// stoppedInterval is how often a stopped session is asked whether it has run.
const stoppedInterval = time.Second

// A RunWatcher is a Session that can tell at once whether a command has started in it since the last List. A Session
// need not be one.
type RunWatcher interface{ HasRunSinceListing() bool }

// A listingView shows what a lister reads.
type listingView interface {
	// showListing is called when the changes differ from those that were listed before.
	showListing(list *listing, o *outline)
	// showOutline is called when the changes are the same and the filter is not.
	showOutline(list *listing, o *outline)
}

// A lister keeps the listing of a Reader up to date. It reads and filters the changes in the
// background, and hands each result to its view on the event loop.
type lister struct {
	app  *app
	view listingView
	// reader is nil until the session has been opened.
	reader Reader
	list   *listing
	// filter is what the user typed. outlineFilter lags behind it while an outline is being built.
	filter, outlineFilter string
	// loading is set while keys must wait for a listing.
	loading bool
	// generation grows with each action. A listing that began in an earlier generation is ignored.
	generation int
	// follows makes the lister poll while the session runs. onRunning is called before each pause.
	follows   bool
	onRunning func()
	// onListed, unless it is nil, is called after each listing.
	onListed func()
}

// start takes a first listing that the caller has read, with its unfiltered outline.
func (l *lister) start(reader Reader, list *listing, o *outline) {
	l.reader, l.list = reader, list
	l.view.showOutline(list, o)
}

// waiting reports whether the view is about to be replaced, so that keys should be held back.
func (l *lister) waiting() bool { return l.loading || l.filter != l.outlineFilter }

// following reports whether the session runs and is still being polled.
func (l *lister) following() bool { return l.follows && l.list.Running }

// pause stops the polling, and ignores any listing that is under way, until reload or resume.
func (l *lister) pause() { l.generation++ }

// reload lists the changes again, and holds keys back until the listing has arrived.
func (l *lister) reload() {
	l.loading = true
	l.generation++
	l.fetch()
}

// resume lets keys through, and schedules the next listing of a running session. The pause is at
// least twice what the last listing took, so that polling leaves the session time to work.
func (l *lister) resume(took time.Duration) {
	l.loading = false
	if l.onListed != nil {
		l.onListed()
	}
	if !l.following() {
		l.awaitRun(l.generation)
		return
	}
	l.onRunning()
	generation := l.generation
	l.app.after(max(pollInterval, 2*took), func() {
		if generation == l.generation && l.follows {
			l.fetch()
		}
	})
}

// awaitRun lists a stopped session again once a command has run in it.
func (l *lister) awaitRun(generation int) {
	watcher, canTell := l.reader.(RunWatcher)
	if !canTell || !l.follows {
		return
	}
	l.app.after(stoppedInterval, func() {
		switch {
		case generation != l.generation:
		case watcher.HasRunSinceListing():
			l.fetch()
		default:
			l.awaitRun(generation)
		}
	})
}

func (l *lister) fetch() {
	generation, old, filter := l.generation, l.list, l.filter
	l.app.spawn(func() callback {
		began := time.Now()
		raw, err := l.reader.List(l.app.ctx)
		var list *listing
		var o *outline
		if err == nil && !old.equal(raw) {
			list, o = newListing(raw), newOutline(raw.Changes, filter)
		}
		took := time.Since(began)
		return func() {
			switch {
			case generation != l.generation:
				return
			case err != nil && l.loading && l.app.dialog == nil:
				l.app.fail(err)
			case err != nil:
				l.app.say(danger, err.Error())
			case list != nil:
				l.replace(list, o)
			}
			l.resume(took)
		}
	})
}

func (l *lister) replace(list *listing, o *outline) {
	l.list, l.outlineFilter = list, o.filter
	l.view.showListing(list, o)
	// The user may have changed the filter while the outline was being built.
	l.setFilter(l.filter)
}

// clear shows an empty listing without asking the reader, for a session that has ended.
func (l *lister) clear() {
	l.replace(newListing(Listing{Command: l.list.Command}), newOutline(nil, l.filter))
}

func (l *lister) setFilter(filter string) {
	l.filter = filter
	if filter == l.outlineFilter {
		return
	}
	list := l.list
	l.app.spawn(func() callback {
		o := newOutline(list.Changes, filter)
		return func() {
			if l.filter == filter && l.list == list {
				l.outlineFilter = filter
				l.view.showOutline(list, o)
			}
		}
	})
}
