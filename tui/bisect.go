package tui

import (
	"context"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// A Bisector is a Session that can find what makes a check fail. A Session need not be one.
type Bisector interface {
	// Bisect searches picks or, if that is nil, all changes. It tells report of each check that it has run, from any
	// goroutine, and changes nothing.
	Bisect(ctx context.Context, picks []Pick, command string, report func(message string)) (Bisection, error)
}

// A Bisection is what a Bisector found.
type Bisection struct {
	// Culprits make the check fail together. If there are none, Remark says why.
	Culprits []Culprit
	Remark   string
}

// A Culprit is a hunk that makes a check fail, or a whole change, or a directory of them.
type Culprit struct {
	Path string
	// IsHunk means that it is the hunk which covers OldLines lines of Content.Before, from OldStart on.
	IsHunk             bool
	OldStart, OldLines int
}

const culpritMark = "✗ The check fails because of this."

func (c Culprit) isWhole() bool { return !c.IsHunk }

// isIn reports whether a hunk, with any amount of context, has some of the culprit's changed lines. Another hunk's
// changes are over six lines away from those, and so outside the culprit's three lines of context.
func (c Culprit) isIn(h diff.Hunk) bool {
	old := h.OldStart
	for line := range h.Lines() {
		old = max(old, line.Old)
		isWithin := old >= c.OldStart-1 && old <= c.OldStart+c.OldLines
		if c.IsHunk && isWithin && line.Kind != diff.Context {
			return true
		}
	}
	return false
}

// markedCulprits are those of one version of a change.
type markedCulprits struct {
	fingerprint string
	culprits    []Culprit
}

// culprits holds the outcome of the last bisect, by path.
type culprits map[string]markedCulprits

// of returns the culprits in a change, or nil if it has changed since they were found.
func (all culprits) of(c *Change) []Culprit {
	if marked := all[c.Path]; marked.fingerprint == c.Fingerprint {
		return marked.culprits
	}
	return nil
}

// markCulprits finds the changes, among those that were searched, that hold the culprits.
func markCulprits(found []Culprit, searched []pickedChange) culprits {
	all := culprits{}
	for _, p := range searched {
		c := p.change
		own := slices.DeleteFunc(slices.Clone(found), func(culprit Culprit) bool { return culprit.Path != c.Path && culprit.Path != c.Fold })
		if len(own) > 0 {
			all[c.Path] = markedCulprits{c.Fingerprint, own}
		}
	}
	return all
}

// offerBisect follows a failed check of picked. whole means that those were all of the changes.
func (tl *tools) offerBisect(picked []pickedChange, whole bool) {
	bisector, canBisect := tl.actions.session.(Bisector)
	if !canBisect {
		return
	}
	tl.app.confirm(phrase{danger, "The check failed. Find out why?"}, []phrase{
		{plain, "This runs the check again on fewer and fewer hunks, and marks those that make it fail. Nothing is changed."},
	}, "find the hunks", func() { tl.bisect(bisector, picked, whole) })
}

func (tl *tools) bisect(bisector Bisector, picked []pickedChange, whole bool) {
	a, command := tl.app, tl.checkCommand
	var result Bisection
	var j *job
	tl.actions.pause()
	j = a.start("Bisecting", func(ctx context.Context, _ Progress) (err error) {
		var picks []Pick
		if !whole {
			if picks, err = makePicks(ctx, tl.actions.session, picked); err != nil {
				return err
			}
		}
		result, err = bisector.Bisect(ctx, picks, command, func(message string) { j.detail.Store(&message) })
		return err
	}, func(err error) {
		tl.actions.reload() // A fork seals the session's layer, so the listed files are elsewhere on disk.
		if err != nil {
			a.fail(err)
			return
		}
		tl.setCulprits(markCulprits(result.Culprits, picked))
		if len(result.Culprits) == 0 {
			a.say(warn, result.Remark)
			return
		}
		var paths []string
		for _, c := range result.Culprits {
			paths = append(paths, c.Path)
		}
		tl.onCulprits(result.Culprits[0])
		a.say(danger, strings.TrimSpace("✗ marks what makes the check fail, in "+text.QuoteSome(slices.Compact(paths))+". "+result.Remark))
	})
}

func (tl *tools) setCulprits(found culprits) {
	tl.culprits = found
	tl.onMarks()
}

// showCulprit moves the list's cursor to a culprit's file, and has the pane open at its hunk.
func (b *browser) showCulprit(c Culprit) {
	if i, listed := b.lister.list.byPath[c.Path]; listed && b.files.leaf[i] >= 0 {
		b.files.moveTo(b.files.reveal(b.files.leaf[i]))
		b.pane.focused, b.wantedHunk = true, &c
	}
}

// finishCulpritJump moves to the hunk that showCulprit wanted, once its file has loaded.
func (b *browser) finishCulpritJump() {
	p := &b.pane
	if b.wantedHunk == nil || p.layout == nil || p.shown != p.requested {
		return
	}
	if i := slices.IndexFunc(p.layout.hunks, func(h hunkRows) bool { return b.wantedHunk.isIn(h.Hunk) }); i >= 0 && p.doc.merged == nil {
		p.showHunk(i)
	}
	b.wantedHunk = nil
}
