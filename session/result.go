package session

import (
	"fmt"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// A reviewedDecision is a decision together with the review of the same survey, which describes the changes as the
// user saw them.
type reviewedDecision struct {
	*plan.Decision
	review *Review
	// unpicked becomes Result.Unpicked.
	unpicked []string
	// discardedOutside counts the changes that CommitOptions.WorkspaceOnly discards.
	discardedOutside int
}

// result says what carrying out the decision does.
func (d reviewedDecision) result(session string) *Result {
	r := &Result{Session: session, Conflicts: publicConflicts(d.Conflicts), Unpicked: d.unpicked}
	var halved []*Change
	var leftByRebase []string
	for _, c := range d.review.Changes {
		if !d.settles(c) {
			r.Pending++
		}
		if !d.takes(c) {
			continue
		}
		if end := d.onlyEndTaken(c); end != nil {
			halved = append(halved, c)
			c = end
		}
		if c.from == nil && d.Survey.RebaseLeaves(c.file) {
			leftByRebase = append(leftByRebase, c.Path)
			continue
		}
		r.Changes = append(r.Changes, c)
	}
	if len(leftByRebase) > 0 {
		r.Notes = append(r.Notes, "the rebased commits have your version of "+text.QuoteSome(leftByRebase)+", so that stays")
	}
	if n := len(halved); n > 0 {
		note := fmt.Sprintf("this takes only one end of the rename %s -> %s", text.Quote(halved[0].OldPath), text.Quote(halved[0].Path))
		if n > 1 {
			note += " and of " + text.Count(n-1, "other")
		}
		r.Notes = append(r.Notes, note+"; the other end stays pending")
		sortByPath(r.Changes)
	}
	if d.discardedOutside > 0 {
		r.Notes = append(r.Notes, "this discards "+text.Count(d.discardedOutside, "change")+" outside the workspace")
	}
	for _, o := range d.Survey.Files.Occupied {
		if d.Land[o.Dir] != nil && !d.ToBranch {
			r.Notes = append(r.Notes, fmt.Sprintf("%s is in %s, which this removes; what it then writes there is lost, so `cd` elsewhere",
				text.Escape(o.Process.String()), text.Quote(d.review.workspace.DisplayPath(o.Dir.Path))))
		}
	}
	for _, repo := range d.LandRepos {
		r.Notes = append(r.Notes, repo.Notes...)
	}
	return r
}

// decides reports whether a file's change lands or is dropped, wholly or in part.
func (d reviewedDecision) decides(c *change.Change) bool { return d.Land[c] != nil || d.Drop[c] != nil }

// settles reports whether nothing of a change is left pending.
func (d reviewedDecision) settles(c *Change) bool {
	if c.repo != nil {
		return slices.Contains(d.LandRepos, c.repo) || slices.Contains(d.DropRepos, c.repo)
	}
	bothEnds := d.decides(c.file) && (c.from == nil || d.decides(c.from))
	return bothEnds && d.Parts[c.file] == nil
}

// takes reports whether a change belongs in Result.Changes. A change that a commit drops does not: it is listed
// among the conflicts.
func (d reviewedDecision) takes(c *Change) bool {
	isDiscard := d.Land == nil
	switch {
	case c.repo != nil && isDiscard:
		return slices.Contains(d.DropRepos, c.repo)
	case c.repo != nil:
		return slices.Contains(d.LandRepos, c.repo)
	case isDiscard:
		return d.decides(c.file) || d.decides(c.from)
	}
	return d.Land[c.file] != nil || d.Land[c.from] != nil
}

// onlyEndTaken returns the addition or the deletion that is taken of a rename, if the other is not.
func (d reviewedDecision) onlyEndTaken(c *Change) *Change {
	if c.from == nil || d.Parts[c.file] != nil {
		return nil
	}
	added, deleted := c.ends()
	switch {
	case d.decides(c.file) == d.decides(c.from):
		return nil
	case d.decides(c.file):
		return added
	}
	return deleted
}

// A Result says what a commit, a discard or an undo did.
type Result struct {
	// ID is the entry in the log, or 0 if there was nothing to do.
	ID      int
	Session string
	// Changes are those that were committed, discarded or reversed. It is nil when a whole session
	// is discarded unread.
	Changes []*Change
	// Conflicts are those that OnConflict dealt with.
	Conflicts []Conflict
	// Pending counts the changes that remain.
	Pending int
	// Ended means that the session is gone.
	Ended bool
	// Undid is the entry that an undo reversed.
	Undid Entry
	// Notes say where the outcome differs from what the session had.
	Notes []string
	// Unpicked are the paths that stay pending, wholly or in part, although git commits that land hold those
	// changes. Notify is told of them before anything lands, and a dry run lists them too.
	Unpicked []string
}
