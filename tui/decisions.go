package tui

import (
	"cmp"
	"context"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/text"
)

const nothingPicked = "Nothing is picked. Space picks one, and a picks all."

// needsCommittablePicks blocks a command unless something is picked and none of it is a conflict.
func (c command) needsCommittablePicks(picks *pickSet) command {
	return c.blockedIf(picks.total == 0, nothingPicked).
		blockedIf(picks.conflicts > 0, "The picks include "+text.Count(picks.conflicts, "conflict")+": resolve or unpick first.")
}

// A decision is what becomes of the picks.
type decision uint8

const (
	commitPicks decision = iota
	discardPicks
)

// decisions commits and discards the picks, and undoes that.
type decisions struct {
	app      *app
	actions  *actions
	picks    *pickSet
	feedback *feedback
	// onEnded is called when a decision has ended the session, and onUndone after an undo.
	onEnded, onUndone func()
	// undoable counts the decisions of this review that have not been undone.
	undoable int
}

// commands takes the path whose diff is on the screen, which counts as viewed.
func (d *decisions) commands(onScreen string) []command {
	undo := bind("z", "undo a commit or discard", d.undo)
	if d.undoable > 0 {
		undo = undo.inKeyBar("undo")
	}
	return []command{
		bind("c", "commit what is picked", func() { d.confirm(commitPicks, onScreen) }).inKeyBar("commit").needsCommittablePicks(d.picks),
		bind("d", "discard what is picked", func() { d.confirm(discardPicks, onScreen) }).inKeyBar("discard").blockedIf(d.picks.total == 0, nothingPicked),
		d.workspaceCommand(onScreen),
		undo,
	}
}

// confirm shows a summary of the picks, and applies the decision if the user agrees. The decision
// applies to the picks that were summarised, and to no later content.
func (d *decisions) confirm(what decision, onScreen string) {
	picked := d.picks.picked()
	count := text.Count(len(picked), "change")
	title, verb, decide := phrase{good, "Commit " + count + "?"}, "commit", d.actions.session.Commit
	if what == discardPicks {
		title, verb, decide = phrase{danger, "Discard " + count + "?"}, "discard", d.actions.session.Discard
	}
	s := summarise(d.app, what, picked, onScreen)
	s.hidden = d.picks.hiddenByFilter()
	s.stillPending = len(d.picks.list.Changes) - len(picked) + s.inPart
	ask := func() { d.app.confirm(title, s.phrases(), verb, func() { d.apply(what, decide, picked) }, picked...) }
	finder, canFind := d.actions.session.(UnpickedFinder)
	hasRepository := slices.ContainsFunc(picked, func(p pickedChange) bool { return p.change.Summary != nil })
	mayHoldUnpicked := what == commitPicks && hasRepository && s.stillPending > 0
	if !canFind || !mayHoldUnpicked {
		ask()
		return
	}
	d.app.start("Checking the commits", func(ctx context.Context, _ Progress) error {
		picks, err := makePicks(ctx, d.actions.session, picked)
		if err == nil {
			s.unpicked = finder.Unpicked(ctx, picks)
		}
		return cmp.Or(err, ctx.Err())
	}, func(err error) {
		if err != nil {
			d.app.fail(err)
		} else {
			ask()
		}
	})
}

// A decider is the method of a Session that carries out a decision.
type decider func(context.Context, []Pick, Progress) (Outcome, error)

func (d *decisions) apply(what decision, decide decider, picked []pickedChange) {
	session := d.actions.session
	doing, did := "Committing", "Committed"
	if what == discardPicks {
		doing, did = "Discarding", "Discarded"
	}
	var outcome Outcome
	var rejection string
	d.actions.run(doing, func(ctx context.Context, progress Progress) error {
		picks, err := makePicks(ctx, session, picked)
		if err != nil {
			return err
		}
		if what == discardPicks {
			rejection = describeRejected(ctx, session, picked)
		}
		outcome, err = decide(ctx, picks, progress)
		return err
	}, func() {
		d.undoable++
		d.feedback.addDecision(rejection)
		d.actions.report(did + " " + countPicked(picked))
		d.picks.unpickAll()
		if outcome.Ended {
			d.actions.ended, d.app.message = true, phrase{}
			d.onEnded()
		}
	})
}

func (d *decisions) undo() {
	d.actions.run("Undoing", func(ctx context.Context, _ Progress) error { return d.actions.session.Undo(ctx) }, func() {
		d.actions.ended = false
		// An undo may also reverse a decision that was made before this review was opened.
		if d.undoable > 0 {
			d.undoable--
			d.feedback.removeLastDecision()
		}
		d.onUndone()
		d.actions.report("Undone: the changes are pending again")
	})
}
