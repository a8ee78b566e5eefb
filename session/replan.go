package session

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/oplog"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/tree"
)

const (
	// maxPlans is how often a commit or an undo is planned while real files keep changing under it.
	maxPlans = 10
	// busyAfter is how many plans may be outdated by writes in one directory before the directory counts as busy.
	busyAfter = 3
)

// An outdatedPlan says that a real path changed between a plan and its landing. Nothing was changed.
type outdatedPlan struct {
	error
	path tree.Path
}

func (e outdatedPlan) Unwrap() error { return e.error }

// markIfOutdated wraps an error from carrying out d in an outdatedPlan, if a new plan may succeed. A conflict at
// one of git's lock files is not wrapped, because the commit has already waited for that lock.
func (d reviewedDecision) markIfOutdated(err error) error {
	err = publicError(err)
	conflict, ok := errors.AsType[*ConflictError](err)
	if !ok {
		return err
	}
	path := d.review.workspace.AbsPath(conflict.Conflicts[0].Path)
	if slices.ContainsFunc(d.LandRepos, func(repo *plan.Repo) bool { return slices.Contains(repo.Locks, path) }) {
		return err
	}
	return outdatedPlan{err, path}
}

// changeRealFiles makes attempts at a commit or an undo, until no other program changes a target during one.
func changeRealFiles(ctx context.Context, w *state.Workspace, attempt func(context.Context) (*Result, error)) (*Result, error) {
	wasThere, err := w.CheckSameDirectory()
	if err != nil {
		return nil, err
	}
	for plans := 1; ; plans++ {
		result, err := attempt(ctx)
		if err == nil && result.ID != 0 {
			w.NoteDirectoryAfterCommit(wasThere)
		}
		_, spoiled := errors.AsType[outdatedPlan](err)
		again := spoiled || errors.Is(err, tree.ErrChanged)
		if !again || ctx.Err() != nil || disk.Exists(w.PendingLink()) {
			return result, err
		} else if plans == maxPlans {
			return nil, hint.With(fmt.Errorf("after %d tries: %w", plans, err), "stop the program that keeps writing there, and try again")
		}
	}
}

// fingerprints holds the Fingerprint of each change that a decision takes, by its path.
type fingerprints map[string]string

func (d reviewedDecision) fingerprints() fingerprints {
	all := fingerprints{}
	for _, c := range d.result("").Changes {
		all[c.Path] = c.Fingerprint()
	}
	return all
}

// allow reports whether d takes the same changes as the decision that f was made from, apart from those that the
// real files have overtaken.
func (f fingerprints) allow(d reviewedDecision) bool {
	now, wanted := d.fingerprints(), maps.Clone(f)
	maps.DeleteFunc(wanted, func(path, _ string) bool { return d.review.isOvertaken(path) })
	return maps.Equal(now, wanted)
}

// isOvertaken reports whether the real files have left the change at a path nothing to do.
func (r *Review) isOvertaken(path string) bool {
	return r.survey.IsOvertaken(r.workspace.AbsPath(path))
}

// A committer makes the attempts at one commit. The session is locked and paused for all of them.
type committer struct {
	session *head.Head
	opts    CommitOptions
	// promised, unless nil, holds the changes that were checked or expected. Each later plan must take the same.
	promised fingerprints
	// spoilers counts, for each directory, the plans that were outdated by a write in it.
	spoilers map[tree.Path]int
	// warned means that an earlier attempt has named what is not picked.
	warned bool
}

func (c *committer) attempt(ctx context.Context) (*Result, error) {
	h, opts := c.session, c.opts
	d, err := planCommit(ctx, h, opts)
	if err != nil {
		return nil, err
	}
	if c.promised != nil && !c.promised.allow(d) {
		return nil, hint.OfKind(ErrStale, "the changes are no longer those that were checked; nothing was committed", "commit again")
	}
	if opts.Expect != "" {
		c.promised, c.opts.Expect = d.fingerprints(), ""
	}
	c.avoidBusy(d)
	result := d.result(h.Name)
	takeBacks := findTakeBacks(result.Changes)
	if opts.Unattended && takeBacks != nil {
		return nil, hint.With(&ConflictError{takeBacks}, "look at it with `wouldbe review`; `wouldbe commit` lands it")
	}
	result.Notes = append(result.Notes, takeBackNotes(takeBacks)...)
	if opts.DryRun {
		if len(result.Unpicked) > 0 {
			result.Notes = append(result.Notes, unpickedWarning(result.Unpicked))
		}
		return result, nil
	}
	if len(result.Unpicked) > 0 && !c.warned {
		h.Workspace.Notify("%s", unpickedWarning(result.Unpicked))
		c.warned = true
	}
	if err := d.TellOutbox(h); err != nil {
		return nil, err
	}
	stillNeeded := opts.Keep || h.Running || opts.At != ""
	result.Ended = result.Pending == 0 && len(d.review.Pushes) == 0 && !stillNeeded
	result.ID, err = oplog.Apply(ctx, h, d.Decision, oplog.Entry{Kind: oplog.KindCommit, Changes: len(result.Changes), Ends: result.Ended})
	err = d.markIfOutdated(err)
	if spoiled, ok := errors.AsType[outdatedPlan](err); ok {
		c.spoilers[c.neighbourhood(spoiled.path)]++
	}
	movedUsersHead := err == nil && opts.Branch == "" && len(d.LandRepos) > 0
	if movedUsersHead {
		if err := plan.ReleaseHold(ctx, h, d.Survey); err != nil {
			result.Notes = append(result.Notes, h.Name+" does not follow your HEAD until `wouldbe refresh`: "+err.Error())
		}
	}
	if movedUsersHead && !result.Ended && plan.IsFrozenBehind(ctx, h) {
		result.Notes = append(result.Notes, h.Name+" is frozen, and keeps its own HEAD until `wouldbe refresh`")
	}
	return result, err
}

// neighbourhood returns the directory whose files are taken to be written by the same program as p:
// its parent or, in scratch, the directory at the top of the cache.
func (c *committer) neighbourhood(p tree.Path) tree.Path {
	top, _ := c.session.Places.ScratchRootOf(p)
	if top == "" || !p.Dir().Below(top) {
		return p.Dir()
	}
	name, _, _ := strings.Cut(p.Rel(top), "/")
	return top.Join(name)
}

// avoidBusy takes the changes in busy directories out of d, treating each as a conflict would be treated. A
// scratch file gives way to the real one. Any other change stays pending if the caller chose Skip, unless the
// caller has picked, checked or expected exactly these changes.
func (c *committer) avoidBusy(d reviewedDecision) {
	if len(c.spoilers) == 0 {
		return
	}
	maySkip := c.opts.OnConflict == Skip && c.promised == nil && c.opts.Picks == nil
	files, before := d.Survey.Files, len(d.Land)
	for _, ch := range files.Changes {
		if d.Land[ch] == nil || c.spoilers[c.neighbourhood(ch.Path)] < busyAfter {
			continue
		}
		switch {
		case ch.Scratch && ch.AddsDir():
			continue // what it holds is left out, and an empty directory does no harm
		case ch.Scratch:
			d.Drop[ch] = ch.Live
		case !maySkip:
			continue
		case !ch.Implied:
			d.Conflicts = append(d.Conflicts, plan.Conflict{Path: c.session.Workspace.DisplayPath(ch.Path), Reason: "another program keeps changing the files beside it"})
		}
		delete(d.Land, ch)
		delete(d.Parts, ch)
	}
	if len(d.Land) < before {
		files.Prune(d.Land)
	}
}
