package tui

import (
	"context"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/text"
)

const nothingPicked = "Nothing is picked. Space picks one, and a picks all."

// needsCleanPicks blocks a command that would land the picks, or try them out, if they cannot land.
func (r *review) needsCleanPicks(c command) command {
	return c.unless(r.tally.picked == 0, nothingPicked).
		unless(r.tally.conflicts > 0, "The picks include "+text.Count(r.tally.conflicts, "conflict")+": resolve or unpick first.")
}

func (r *review) decideCommands() []command {
	undo := bind("z", "undo a commit or discard", r.undo)
	if len(r.rejections) > 0 {
		undo = undo.hint("undo")
	}
	return []command{
		r.needsCleanPicks(bind("c", "commit what is picked", r.commit).hint("commit")),
		bind("d", "discard what is picked", r.discard).hint("discard").unless(r.tally.picked == 0, nothingPicked),
		undo,
	}
}

// act runs work as a job, calls done if it succeeds, and lists the changes again either way.
func (r *review) act(label string, work func(context.Context, Progress) error, done func()) {
	r.epoch++
	r.app.start(label, work, func(err error) {
		if err != nil {
			r.app.fail(err)
		} else {
			done()
		}
		if !r.ended {
			r.reload()
		}
	})
}

// record tells of something done, now and again when the screen has closed.
func (r *review) record(done string) {
	r.app.log = append(r.app.log, text.Escape(done))
	r.app.say(good, done)
}

func (r *review) commit() {
	choices := r.choices()
	r.app.confirm(phrase{good, "Commit " + text.Count(len(choices), "change") + "?"}, r.summary(choices, true), "commit", func() {
		r.decide("Committing", "Committed", choices, r.session.Commit, false)
	})
}

func (r *review) discard() {
	choices := r.choices()
	r.app.confirm(phrase{danger, "Discard " + text.Count(len(choices), "change") + "?"}, r.summary(choices, false), "discard", func() {
		r.decide("Discarding", "Discarded", choices, r.session.Discard, true)
	})
}

// decide passes on the choices as they were when the user was asked, whatever has changed since.
func (r *review) decide(doing, did string, choices []choice, verb func(context.Context, []Pick, Progress) (Outcome, error), rejects bool) {
	var outcome Outcome
	var rejection string
	r.act(doing, func(ctx context.Context, progress Progress) error {
		picks, err := makePicks(ctx, r.reader, choices)
		if err != nil {
			return err
		}
		if rejects {
			rejection = describeRejected(ctx, r.reader, choices)
		}
		outcome, err = verb(ctx, picks, progress)
		return err
	}, func() {
		r.rejections = append(r.rejections, rejection)
		r.record(did + " " + countChoices(choices))
		for i := range r.marks {
			r.marks[i].state, r.marks[i].lines = unpicked, nil
		}
		if r.recount(); outcome.Ended {
			r.ended, r.app.message = true, phrase{}
			r.adopt(newListing(Listing{Command: r.list.Command}), newOutline(nil, r.filter))
		}
	})
}

func (r *review) undo() {
	r.act("Undoing", func(ctx context.Context, _ Progress) error { return r.session.Undo(ctx) }, func() {
		r.ended, r.saved, r.rejections = false, nil, r.rejections[:max(len(r.rejections)-1, 0)]
		r.record("Undone: the changes are pending again")
	})
}

func countChoices(choices []choice) string {
	parts := 0
	for _, c := range choices {
		if c.lines != nil {
			parts++
		}
	}
	switch parts {
	case 0:
		return text.Count(len(choices), "change")
	case len(choices):
		return "part of " + text.Count(parts, "file")
	}
	return text.Count(len(choices)-parts, "change") + " and part of " + text.Count(parts, "file")
}

// summary says what a commit or a discard of choices involves, with what deserves care by name.
func (r *review) summary(choices []choice, landing bool) []phrase {
	const named = 4
	var byStatus [256]int
	var flagged, deleted, others []*Change
	var noise, outside, unviewed, inPart, repositories int
	for _, c := range choices {
		switch {
		case c.lines != nil:
			inPart++
		case c.change.Section == SectionRepository:
			repositories++
		default:
			byStatus[c.change.Status]++
		}
		switch {
		case landing && len(c.change.Flags) > 0:
			flagged = append(flagged, c.change)
		case c.change.Fold != "" || c.change.Section == SectionScratch:
			noise++
			continue
		case landing && c.change.Status == Deleted && c.lines == nil:
			deleted = append(deleted, c.change)
		default:
			others = append(others, c.change)
		}
		if strings.HasPrefix(c.change.Path, "/") {
			outside++
		}
		if !c.viewed && c.change.Path != r.pane.shown.path {
			unviewed++
		}
	}
	var counts []string
	for i, n := range []int{byStatus[Added], byStatus[Modified] + byStatus[TypeChanged], byStatus[Renamed], byStatus[Deleted], inPart, repositories} {
		if n > 0 {
			counts = append(counts, digits(n)+[]string{" added", " modified", " renamed", " deleted", " in part", " in git"}[i])
		}
	}
	body := []phrase{{strong, strings.Join(counts, ", ")}}
	list := func(t tone, changes []*Change, noun string) {
		for _, c := range changes[:min(len(changes), named-1)] {
			line := string(rune(c.Status)) + " " + tail(c.Path, 40)
			if t == warn {
				line += ": " + strings.Join(c.Flags, "; ")
			}
			body = append(body, phrase{t, head(line, 66)})
		}
		if len(changes) >= named {
			body = append(body, phrase{t, "  and " + text.Count(len(changes)-named+1, noun)})
		}
	}
	list(warn, flagged, "more flagged change")
	list(danger, deleted, "more deletion")
	list(plain, others, "other")
	if noise > 0 {
		body = append(body, phrase{dim, "  " + digits(noise) + " ignored, cached or temporary"})
	}
	body = append(body, phrase{})
	var cautions []string
	caution := func(n int, what string) {
		if n > 0 {
			cautions = append(cautions, digits(n)+" "+what)
		}
	}
	caution(outside, "outside the workspace")
	caution(len(choices)-int(r.sums[len(r.sums)-1].picked), "hidden by the filter")
	caution(unviewed, "not viewed")
	if cautions != nil {
		body = append(body, phrase{warn, strings.Join(cautions, ", ") + "."})
	}
	rest := "Nothing stays pending."
	if n := len(r.list.Changes) - len(choices) + inPart; n > 0 {
		rest = "Still pending afterwards: " + digits(n) + "."
	}
	return append(body, phrase{dim, rest + " You can undo this with z."})
}
