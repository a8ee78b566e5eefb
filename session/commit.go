package session

import (
	"context"
	"fmt"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// OnConflict says what a commit or an undo does at a conflict.
type OnConflict string

// The choices. Whatever version loses can be had back with Undo.
const (
	// Abort changes nothing. The empty string means the same.
	Abort OnConflict = "abort"
	// Skip lands the rest, and leaves the conflict pending.
	Skip OnConflict = "skip"
	// KeepReal keeps the real file, and drops the session's change.
	KeepReal OnConflict = "real"
	// KeepSession replaces the real file.
	KeepSession OnConflict = "session"
	// Markers writes both versions of a text, between conflict markers. Any other conflict aborts.
	Markers OnConflict = "markers"
)

func (o OnConflict) check() error {
	if slices.Contains([]OnConflict{"", Abort, Skip, KeepReal, KeepSession, Markers}, o) {
		return nil
	}
	return hint.New(fmt.Sprintf("%q is not a way to handle conflicts", string(o)), "use abort, skip, real, session or markers")
}

// CommitOptions say what to commit, and how.
type CommitOptions struct {
	Selection
	OnConflict OnConflict
	// DryRun changes nothing.
	DryRun bool
	// Keep keeps the session even if nothing is left pending.
	Keep bool
	// Expect, unless empty, must be the review's Digest.
	Expect string
	// Check, if it has Args, runs in a throwaway session on what the workspace would become. If it
	// fails, so does the commit, with ErrCheckFailed.
	Check Command
	// Branch lands the session's commits, and one for the selected work, on a new git branch, and
	// leaves the work tree alone.
	Branch string
	// At commits the state at a checkpoint.
	At string
	// AcceptUnsynced is described at ErrUnsynced.
	AcceptUnsynced bool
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
}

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

// Commit writes changes to the real files, all or nothing. The rest stays pending.
func (s *Session) Commit(ctx context.Context, opts CommitOptions) (*Result, error) {
	if err := opts.OnConflict.check(); err != nil {
		return nil, err
	}
	var checked string
	if len(opts.Check.Args) > 0 {
		var err error
		if checked, err = s.check(ctx, opts); err != nil {
			return nil, err
		}
	}
	leave, err := s.enterToChange(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	d, err := s.decide(ctx, opts)
	if err != nil {
		return nil, err
	}
	if checked != "" && checked != d.fingerprint() {
		return nil, failure(ErrStale, "the changes are no longer those that were checked; nothing was committed", "commit again")
	}
	result := d.result(s.name)
	if opts.DryRun {
		return result, nil
	}
	result.Ended = result.Pending == 0 && !opts.Keep && !s.running && opts.At == ""
	result.ID, err = s.carryOut(ctx, d, entry{Kind: KindCommit, Changes: len(result.Changes), Ends: result.Ended})
	return result, err
}

// enterToChange takes the workspace's lock and then the session's, and holds the head still.
func (s *Session) enterToChange(ctx context.Context) (leave func(), err error) {
	unlock, err := s.w.lock(ctx)
	if err != nil {
		return nil, err
	}
	leaveSession, err := s.enterLiving(ctx)
	if err != nil {
		unlock()
		return nil, err
	}
	leave = func() { leaveSession(); unlock() }
	if err := s.hold(ctx); err != nil {
		leave()
		return nil, err
	}
	return leave, nil
}

func (s *Session) decide(ctx context.Context, opts CommitOptions) (*decision, error) {
	if s.meta.unsynced() && !opts.AcceptUnsynced && !opts.DryRun {
		return nil, hint.With(ErrUnsynced, "look it over with `wouldbe diff`, then commit with --accept-unsynced")
	}
	var v *survey
	var err error
	if opts.At != "" {
		v, err = s.surveyAt(ctx, opts.At)
	} else {
		v, err = s.survey(ctx)
	}
	if err != nil {
		return nil, err
	}
	v.plan.MarkInUse()
	r := s.present(v)
	if opts.Expect != "" {
		if digest, err := r.Digest(ctx); err != nil {
			return nil, err
		} else if digest != opts.Expect {
			return nil, failure(ErrStale, "the changes are not those of the expected digest; nothing was committed", "review them again with `wouldbe status`")
		}
	}
	ch, err := r.choose(opts.Selection)
	if err != nil {
		return nil, err
	}
	if opts.Branch == "" {
		return r.decide(ch, opts.OnConflict, "session "+s.name)
	}
	d := &decision{review: r, land: change.Picks{}, elsewhere: true}
	for c := range ch.whole {
		d.land[c] = c.Head
	}
	if len(ch.parts) > 0 {
		return nil, hint.New("only whole files go onto a branch", "name paths instead of hunks")
	}
	one, err := s.planBranch(ctx, v, d.land, opts.Branch)
	if err != nil {
		return nil, err
	} else if one.Conflict != "" {
		return nil, &ConflictError{[]Conflict{{s.w.show(one.sides.Dir), one.Conflict}}}
	}
	d.landRepos = []*repo{one}
	v.plan.CompleteDiscard(d.land)
	return d, nil
}

func resultOf(c *change.Change) *tree.Node { return c.Result }
func liveOf(c *change.Change) *tree.Node   { return c.Live }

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
			d.drop[c] = c.Live
			fallthrough
		case choice == Skip:
			delete(d.land, c)
			delete(d.parts, c)
		case markable:
			d.land[c] = &marked
		case choice != KeepSession && !c.Implied:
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
