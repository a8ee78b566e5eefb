package session

import (
	"context"
	"fmt"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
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
	// Unattended means that nobody has looked at the changes. One that takes back lines which the user
	// saved or committed while the session existed is then a conflict.
	Unattended bool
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

// Commit writes changes to the real files, all or nothing. The rest stays pending. If a real file
// changes meanwhile, Commit plans again, up to 10 times.
func (s *Session) Commit(ctx context.Context, opts CommitOptions) (*Result, error) {
	if err := opts.OnConflict.check(); err != nil {
		return nil, err
	}
	c := &committer{s: s, opts: opts, spoilers: map[tree.Path]int{}}
	if len(opts.Check.Args) > 0 {
		var err error
		if c.bound, err = s.check(ctx, opts); err != nil {
			return nil, err
		}
	}
	leave, err := s.enterToChange(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	return s.w.changeRealFiles(ctx, c.attempt)
}

// enterToChange takes the workspace's lock and then the session's, and holds the head still.
func (s *Session) enterToChange(ctx context.Context) (leave func(), err error) {
	unlock, err := s.w.lock(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.w.checkNotFollowed(); err != nil {
		unlock()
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
	opts.Picks = r.withoutOvertaken(opts.Picks)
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
