package session

import (
	"fmt"
	"maps"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A decision is what becomes of each change of a survey.
type decision struct {
	review *Review
	// land go to the real files, and drop are taken out of the session.
	land, drop change.Picks
	parts      map[*change.Change]*Part
	landRepos  []*repo
	dropRepos  []*repo
	conflicts  []Conflict
	// elsewhere means that land goes to a branch, and not to the real files.
	elsewhere bool
}

func resultOf(c *change.Change) *tree.Node { return c.Result }

func liveOf(c *change.Change) *tree.Node { return c.Live }

// decide applies the choice for conflicts to what is chosen.
func (r *Review) decide(ch *chosen, choice OnConflict, label string) (*decision, error) {
	plan := r.v.plan
	d := &decision{review: r, land: make(change.Picks, len(ch.whole)), drop: change.Picks{}, parts: ch.parts}
	for c := range ch.whole {
		d.land[c] = c.Result
	}
	for c, part := range ch.parts {
		d.land[c] = partOf(c.Live, c.Result, part.Chosen)
		if from := ch.sources[c]; from != nil {
			d.land[c], d.land[from] = partOf(from.Live, c.Result, part.Chosen), from.Result
		}
	}
	r.v.repos.tie(plan, ch.repos, d.land, resultOf)
	plan.Complete(d.land)
	var unresolved []Conflict
	for _, c := range plan.Changes {
		if d.land[c] == nil || c.Conflict == "" {
			continue
		}
		conflict := Conflict{r.w.show(c.Path), c.Conflict}
		marked, markable := tree.Node{}, false
		if choice == Markers {
			marked, markable = c.Marked(label)
		}
		switch {
		case choice == KeepReal:
			for _, end := range withPartner(c) {
				d.drop[end] = end.Live
			}
			fallthrough
		case choice == Skip:
			for _, end := range withPartner(c) {
				delete(d.land, end)
				delete(d.parts, end)
			}
		case markable:
			d.land[c] = &marked
		case c.InUse, choice != KeepSession && !c.Implied:
			unresolved = append(unresolved, conflict)
		}
		if !c.Implied {
			d.conflicts = append(d.conflicts, conflict)
		}
	}
	for _, one := range r.v.repos.list {
		conflict := Conflict{r.w.show(one.sides.Dir), one.Conflict}
		switch {
		case !ch.repos[one]:
		case one.Conflict == "":
			d.landRepos = append(d.landRepos, one)
		case choice == KeepReal:
			d.dropRepos = append(d.dropRepos, one)
			fallthrough
		case choice == Skip:
			ch.repos[one], d.conflicts = false, append(d.conflicts, conflict)
		default:
			unresolved = append(unresolved, conflict)
		}
	}
	if unresolved != nil {
		return nil, hint.With(&ConflictError{unresolved}, "resolve it in `wouldbe review`, or choose with --on-conflict skip, real, session or markers")
	}
	if choice == Skip || choice == KeepReal {
		plan.Prune(d.land)
		// Dropping a directory would take along what is in it and was not picked.
		for _, c := range slices.Backward(plan.Changes) {
			if parent := plan.Find(c.Path.Dir()); parent != nil && d.drop[c] == nil && c.Head.Exists() && !parent.Live.IsDir() {
				delete(d.drop, parent)
			}
		}
	}
	r.v.repos.tie(plan, ch.repos, d.land, resultOf)
	maps.DeleteFunc(d.land, func(c *change.Change, _ *tree.Node) bool { return c.Vacated() })
	return d, nil
}

// partOf returns content as a file with the attributes of the first side that is one.
func partOf(first, second *tree.Node, content []byte) *tree.Node {
	if first.Kind != tree.File {
		first = second
	}
	n := first.WithBytes(content)
	return &n
}

func (d *decision) result(session string) *Result {
	r := &Result{Session: session, Conflicts: d.conflicts}
	var halved []*Change
	settled := func(c *change.Change) bool { return c == nil || d.land[c] != nil || d.drop[c] != nil }
	for _, c := range d.review.Changes {
		var some, all bool
		if c.repo != nil {
			some = slices.Contains(d.landRepos, c.repo) || slices.Contains(d.dropRepos, c.repo)
			all = some
		} else {
			some = settled(c.file) || c.from != nil && settled(c.from)
			all = settled(c.file) && settled(c.from) && d.parts[c.file] == nil
		}
		// In a commit, what was dropped is among the conflicts and not the changes.
		done := some && (d.land == nil || c.repo != nil && slices.Contains(d.landRepos, c.repo) || d.land[c.file] != nil || d.land[c.from] != nil)
		if done && c.from != nil && settled(c.file) != settled(c.from) && d.parts[c.file] == nil {
			added, deleted := c.ends()
			halved = append(halved, c)
			if c = added; !settled(added.file) {
				c = deleted
			}
		}
		if done {
			r.Changes = append(r.Changes, c)
		}
		if !all {
			r.Pending++
		}
	}
	if n := len(halved); n > 0 {
		note := fmt.Sprintf("this takes only one end of the rename %s -> %s", text.Quote(halved[0].OldPath), text.Quote(halved[0].Path))
		if n > 1 {
			note += " and of " + text.Count(n-1, "other")
		}
		r.Notes = append(r.Notes, note+"; the other end stays pending")
		sortByPath(r.Changes)
	}
	for _, one := range d.landRepos {
		r.Notes = append(r.Notes, one.Notes...)
	}
	return r
}
