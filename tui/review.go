package tui

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// A review is the main screen. It joins a browser of one session's changes to the parts that act on
// the session. Each part owns its state, and none of them knows the review.
type review struct {
	*browser
	name   string
	closed bool
	// used is set once the user has pressed a key, other than to quit.
	used bool

	// These parts are zero until the session has been opened.
	actions   actions
	decisions decisions
	resolver  resolver
	tools     tools
	notebook  notebook
	feedback  feedback
	inbox     inbox
	store     stateStore
}

func newReview(a *app, name string) *review {
	r := &review{name: name}
	r.feedback = feedback{app: a, sessionName: name, notebook: &r.notebook, actions: &r.actions}
	r.browser = newBrowser(a, "Changes", true, r)
	r.lister.follows, r.lister.onRunning = true, r.inbox.watch
	return r
}

// open opens the session, and reads its changes and its saved state, in the background.
func (r *review) open() {
	a := r.app
	a.spawn(func() callback {
		began := time.Now()
		session, err := a.opts.Workspace.Open(a.ctx, r.name)
		var raw Listing
		if err == nil {
			raw, err = session.List(a.ctx)
		}
		if err != nil {
			return func() { r.cannotOpen(err) }
		}
		list, o := newListing(raw), newOutline(raw.Changes, "")
		store := stateStore{session: session}
		state, dropped, err := store.load(list)
		return func() {
			r.store = store
			r.connectParts(session, state)
			r.lister.start(session, list, o)
			warnOfDroppedPicks(a, dropped)
			if err != nil {
				a.say(warn, "Saved picks were not read: "+err.Error())
			}
			r.lister.resume(time.Since(began))
		}
	})
}

// connectParts gives each part its saved state, and the other parts that it works with.
func (r *review) connectParts(session Session, state reviewState) {
	a := r.app
	r.picks = state.picks
	r.actions = actions{app: a, session: session, pause: r.lister.pause, reload: r.reload}
	r.notebook = notebook{app: a, notes: state.notes, onChanged: r.pane.invalidate}
	r.notebook.keeper, _ = session.(NoteKeeper)
	r.lister.onListed = r.notebook.sync
	r.decisions = decisions{
		app: a, actions: &r.actions, picks: &r.picks, feedback: &r.feedback,
		onEnded: r.lister.clear, onUndone: r.store.forgetStored,
	}
	r.resolver = resolver{app: a, actions: &r.actions, lister: &r.lister, pane: &r.pane, picks: &r.picks, drafts: state.drafts}
	r.tools = tools{app: a, actions: &r.actions, picks: &r.picks, checkCommand: state.checkCommand, culprits: state.culprits, onCulprits: r.showCulprit}
	r.tools.onMarks = r.pane.invalidate
	r.inbox = inbox{app: a, network: session, running: r.lister.following}
}

// cannotOpen ends the program if the caller of Run named this session. Otherwise the user chose the
// session from the list of sessions, and is taken back there.
func (r *review) cannotOpen(err error) {
	switch a := r.app; {
	case r.closed:
	case a.opts.Session == r.name:
		a.fatal = err
		a.quit()
	default:
		a.review, a.screens = nil, []screen{newSessionList(a)}
		a.fail(err)
	}
}

// close stops following the session and, unless the session has ended, saves the user's state in it.
func (r *review) close() error {
	r.closed, r.lister.follows = true, false
	if r.actions.ended {
		return nil
	}
	r.recordViewed()
	err := r.store.save(reviewState{
		picks: r.picks, notes: r.notebook.notes, drafts: r.resolver.drafts, checkCommand: r.tools.checkCommand, culprits: r.tools.culprits,
	})
	if history, knows := r.actions.session.(HistoryReader); knows && r.used {
		err = errors.Join(err, history.MarkReviewed(context.WithoutCancel(r.app.ctx)))
	}
	return err
}

func (r *review) hasNote(path string) bool { return r.notebook.hasNote(path) }

func (r *review) annotationsOf(c *Change) annotations {
	return annotations{notes: r.notebook.notesOn(c.Path), resolutions: r.resolver.drafts.resolutionsOf(c), culprits: r.tools.culprits.of(c)}
}

func (r *review) isCulprit(c *Change) bool { return r.tools.culprits.of(c) != nil }

func (r *review) originsOf(ctx context.Context, c *Change) []Origin {
	history, knows := r.actions.session.(HistoryReader)
	if !knows || c.isNoise() {
		return nil
	}
	origins, _ := history.Origins(ctx, *c) // The diff is whole without them.
	return origins
}

// countLabel returns the text at the right end of the title bar.
func (r *review) countLabel() string {
	switch listed := len(r.lister.list.Changes); {
	case r.lister.loading:
		return "reading…"
	case r.picks.total > 0:
		return text.Number(r.picks.total) + " of " + text.Number(listed) + " picked"
	default:
		return text.Count(listed, "change")
	}
}

func (r *review) pushRows() int { return min(len(r.lister.list.Pushes), maxPushRows) }

func (r *review) prepare(width, height int) { r.browser.prepare(width, height-r.pushRows()) }

func (r *review) draw(width, height int) []string {
	return append(r.drawPanes(width, height-r.pushRows(), r.emptyText()), drawPushRows(r.app.theme, r.lister.list.Pushes, width)...)
}

// emptyText returns what the screen says if there are no changes.
func (r *review) emptyText() []phrase {
	switch {
	case r.actions.ended:
		return []phrase{{}, {good, r.app.log[len(r.app.log)-1] + "."}, {}, {plain, "Nothing is pending, so the session has ended."},
			{dim, "You can take that back with z now, or with `wouldbe undo` later."}}
	case r.pushRows() > 0:
		return []phrase{{}, {plain, "Only pushes are pending. O opens them."}}
	case r.lister.list.Running:
		return []phrase{{}, {plain, "Nothing is pending."}, {dim, "The session is running. Its changes will appear here as it makes them."}}
	}
	return []phrase{{}, {plain, "Nothing is pending."}}
}

// commands gathers the commands of the parts. If two commands share a key, the earlier one runs.
func (r *review) commands() []command {
	a := r.app
	quit := bind("q", "quit and keep the session", a.quit).inKeyBar("quit").pin()
	sessions := bind("S", "other sessions", func() { a.push(newSessionList(a)) })
	switch {
	case r.actions.session == nil:
		return []command{quit}
	case r.actions.ended:
		return []command{bind("z", "undo", r.decisions.undo).inKeyBar("undo"), r.feedback.showCommand().inKeyBar("feedback"),
			sessions.inKeyBar("sessions"), bind("enter esc", "", a.quit), quit}
	}
	c := r.files.currentChange()
	commitsOfRow, allCommits := r.commitCommands(c)
	return slices.Concat(
		commitsOfRow,
		r.resolver.commands(c),
		r.pickCommands(),
		r.decisions.commands(r.pane.shown.path),
		[]command{outboxCommand(a, &r.actions, r.lister.list.Pushes, r.lister.clear)},
		r.browseCommands(func() {}),
		r.tools.commands(c),
		roundCommands(a, r.actions.session, &r.pane),
		[]command{
			bind("C", "note on this file or hunk", func() { r.notebook.edit(c, &r.pane) }).inKeyBar("note").blockedIf(c == nil, moveToFile),
			r.feedback.showCommand(),
			allCommits,
			bind("t", "checkpoints: rewind, fork", func() { a.push(newTimeline(a, &r.actions, r.name, r.pane.want)) }).inKeyBar("timeline"),
			bind("@", "hosts, programs, files used", func() { a.push(newActivityList(a, &r.inbox)) }).inKeyBar("activity"),
			bind("R ctrl+r", "read the changes again", func() {
				r.pane.invalidate()
				r.reload()
			}),
			sessions,
			quit,
		})
}
