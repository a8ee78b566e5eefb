package session

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/tree"
)

const (
	// maxPlans is how often a commit or an undo is planned while real files keep changing under it.
	maxPlans = 10
	// busyAfter is how many plans a directory may spoil before it counts as busy.
	busyAfter = 3
)

// A spoiledPlan says that a real path changed between a plan and its landing. Nothing was changed.
type spoiledPlan struct {
	error
	path tree.Path
}

func (e spoiledPlan) Unwrap() error { return e.error }

// spoiled marks an error from carrying out d, if a new plan may not meet it. A repository's lock has
// been waited for already.
func (d *decision) spoiled(err error) error {
	conflict, ok := errors.AsType[*ConflictError](err)
	if !ok {
		return err
	}
	path := d.review.w.path(conflict.Conflicts[0].Path)
	if slices.ContainsFunc(d.landRepos, func(one *repo) bool { return slices.Contains(one.Locks, path) }) {
		return err
	}
	return spoiledPlan{err, path}
}

// changeRealFiles makes attempts at a commit or an undo until one is not spoiled by another program.
func (w *Workspace) changeRealFiles(ctx context.Context, attempt func(context.Context) (*Result, error)) (*Result, error) {
	wasThere, err := w.checkSameDirectory()
	if err != nil {
		return nil, err
	}
	for plans := 1; ; plans++ {
		result, err := attempt(ctx)
		if err == nil && result.ID != 0 {
			w.noteDirectoryAfterCommit(wasThere)
		}
		_, spoiled := errors.AsType[spoiledPlan](err)
		again := spoiled || errors.Is(err, tree.ErrChanged)
		if !again || ctx.Err() != nil || exists(w.pendingLink()) {
			return result, err
		} else if plans == maxPlans {
			return nil, hint.With(fmt.Errorf("after %d tries: %w", plans, err), "stop the program that keeps writing there, and try again")
		}
	}
}

// fingerprints holds the Fingerprint of each change that a decision takes, by its path.
type fingerprints map[string]string

func (d *decision) fingerprints() fingerprints {
	all := fingerprints{}
	for _, c := range d.result("").Changes {
		all[c.Path] = c.Fingerprint()
	}
	return all
}

// allow reports whether d has the same outcome as the decision that f is of.
func (f fingerprints) allow(d *decision) bool {
	now, wanted := d.fingerprints(), maps.Clone(f)
	maps.DeleteFunc(wanted, func(path, _ string) bool { return d.review.overtaken(path) })
	return maps.Equal(now, wanted)
}

// overtaken reports whether the real files have left a change nothing to do, and nobody anything to
// look at again: the file that it deletes has vanished, or it is scratch and the real file wins.
func (r *Review) overtaken(path string) bool {
	moot := r.v.plan.Moot
	i, found := slices.BinarySearchFunc(moot, &change.Change{Path: r.w.path(path)}, byPath)
	return found && (moot[i].Scratch || !moot[i].Head.Exists() && !moot[i].Live.Exists())
}

func (r *Review) withoutOvertaken(picks []Pick) []Pick {
	return slices.DeleteFunc(slices.Clone(picks), func(p Pick) bool { return r.overtaken(p.Path) })
}

// A committer makes the attempts at one commit. The session is entered and held for all of them.
type committer struct {
	s    *Session
	opts CommitOptions
	// bound, unless nil, is what was checked or expected. No later plan may do anything else.
	bound fingerprints
	// spoilers counts the plans that each directory has spoiled.
	spoilers map[tree.Path]int
}

func (c *committer) attempt(ctx context.Context) (*Result, error) {
	s, opts := c.s, c.opts
	d, err := s.decide(ctx, opts)
	if err != nil {
		return nil, err
	}
	if c.bound != nil && !c.bound.allow(d) {
		return nil, failure(ErrStale, "the changes are no longer those that were checked; nothing was committed", "commit again")
	}
	if opts.Expect != "" {
		c.bound, c.opts.Expect = d.fingerprints(), ""
	}
	c.avoidBusy(d)
	result := d.result(s.name)
	if opts.Unattended {
		if err := refuseTakeBacks(result.Changes); err != nil {
			return nil, err
		}
	}
	if opts.DryRun {
		return result, nil
	}
	result.Ended = result.Pending == 0 && !opts.Keep && !s.running && opts.At == ""
	result.ID, err = s.carryOut(ctx, d, entry{Kind: KindCommit, Changes: len(result.Changes), Ends: result.Ended})
	err = d.spoiled(err)
	if spoiled, ok := errors.AsType[spoiledPlan](err); ok {
		c.spoilers[c.neighbourhood(spoiled.path)]++
	}
	return result, err
}

// neighbourhood returns the directory whose files are taken to be written by the same program as p:
// its parent or, in scratch, the directory at the top of the cache.
func (c *committer) neighbourhood(p tree.Path) tree.Path {
	top, _ := c.s.places.scratchDir(p)
	if top == "" || !p.Dir().Below(top) {
		return p.Dir()
	}
	name, _, _ := strings.Cut(p.Rel(top), "/")
	return top.Join(name)
}

// avoidBusy takes out of d what lies in busy directories, as far as a clash there would have had the
// same effect: scratch gives way to the real files, and with Skip the rest stays pending.
func (c *committer) avoidBusy(d *decision) {
	if len(c.spoilers) == 0 {
		return
	}
	maySkip := c.opts.OnConflict == Skip && c.bound == nil && c.opts.Picks == nil
	plan, before := d.review.v.plan, len(d.land)
	for _, ch := range plan.Changes {
		if d.land[ch] == nil || c.spoilers[c.neighbourhood(ch.Path)] < busyAfter {
			continue
		}
		switch {
		case ch.Scratch && ch.AddsDir():
			continue // what it holds is left out, and an empty directory does no harm
		case ch.Scratch:
			d.drop[ch] = ch.Live
		case !maySkip:
			continue
		case !ch.Implied:
			d.conflicts = append(d.conflicts, Conflict{c.s.w.show(ch.Path), "another program keeps changing the files beside it"})
		}
		delete(d.land, ch)
		delete(d.parts, ch)
	}
	if len(d.land) < before {
		plan.Prune(d.land)
	}
}
