// Package plan works out what would happen to a locked session's changes. It writes no real file.
//
// A [Survey] compares base, head and the real files. A [Chosen] is what the user has picked of it, and a
// [Decision] says what lands and what is dropped. Package oplog carries that out.
//
// [Resume], [Refresh], [ReplaceVersion] and [FollowHead] change only the session, and need no entry in the log.
// They apply their own amendments.
package plan

import (
	"context"
	"slices"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/clock"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/outline"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Survey is a session's changes at one moment.
type Survey struct {
	workspace *state.Workspace
	Places    *head.Places
	// Touched has the touched paths of each area. It is nil unless the survey is of the head as it is now.
	Touched [][]snapshot.Touch
	Pairs   []base.Pair
	Files   *change.Plan
	Repos   *Repos
	// AgainstReal means that the survey is for a commit. It is false for an undo and for a comparison.
	AgainstReal bool

	// unlisted has the directories whose files the survey leaves out. Only surveyOutline makes such a survey.
	unlisted outline.Prints
	forks    head.LandedForks
}

// SurveyHead works out what a commit would do now. If the session has rebased onto the user's commits
// since the last survey, it first moves the bases there.
func SurveyHead(ctx context.Context, h *head.Head) (*Survey, error) {
	survey, err := surveyAsRecorded(ctx, h)
	if err != nil {
		return nil, err
	}
	adopted, err := adoptUsersCommit(ctx, h, survey)
	if !adopted || err != nil {
		// On a full disk the session must still be readable.
		return survey, disk.UnlessFull(err)
	}
	return surveyAsRecorded(ctx, h)
}

func surveyAsRecorded(ctx context.Context, h *head.Head) (*Survey, error) {
	touched, pairs, err := pairsWithEvidence(ctx, h)
	if err != nil {
		return nil, err
	}
	survey, err := surveyPastForks(ctx, h, pairs)
	if err == nil {
		survey.Touched = touched
	}
	return survey, err
}

// evidenceDelay is how long a run's watcher may take to log a write of the session's.
const evidenceDelay = 250 * time.Millisecond

// pairsWithEvidence is Head.Pairs, but waits a moment for the watcher if a file has only just been written, and its
// base depends on a read. A decision that was taken sooner would store the doubt, or revert a save that was never read.
func pairsWithEvidence(ctx context.Context, h *head.Head) (touched [][]snapshot.Touch, pairs []base.Pair, err error) {
	began := time.Now()
	awaitsEvidence := func(p base.Pair) bool {
		return (p.Ambiguous || p.RestsOnRead) && time.Since(time.Unix(0, p.Head.Ctime)) < evidenceDelay
	}
	for {
		touched, pairs, err = h.Pairs(ctx)
		mayWait := err == nil && h.Running && time.Since(began) < evidenceDelay
		if !mayWait || !slices.ContainsFunc(pairs, awaitsEvidence) || !clock.Sleep(ctx, evidenceDelay/10) {
			return touched, pairs, err
		}
		h.WatchLog.Close() // The next use reads what has been logged since.
	}
}

// surveyOutline is SurveyHead for a caller that can do without the unchanged files in the session's new directories.
// It surveys them all the same wherever they could change the verdict on another path.
func surveyOutline(ctx context.Context, h *head.Head) (*Survey, error) {
	found, err := head.RecordOutline(ctx, h, head.EveryArea)
	if err != nil {
		return nil, err
	}
	pairs, err := found.Pairs(ctx, h)
	if err != nil {
		return nil, err
	}
	survey, err := surveyPastForks(ctx, h, pairs)
	if err != nil {
		return nil, err
	}
	survey.unlisted = found.Unlisted
	if adoption, _, err := findAdoption(ctx, h, survey); adoption != nil || err != nil || survey.needsUnlisted() {
		return SurveyHead(ctx, h)
	}
	return survey, nil
}

// needsUnlisted reports whether an unlisted file may be part of a repository, or the new name of a file that the user
// has deleted or renamed too.
func (survey *Survey) needsUnlisted() bool {
	isUnlisted := func(c *change.Change) bool { return survey.unlisted.Has(c.Path) }
	isDeletion := func(c *change.Change) bool { return !c.Head.Exists() }
	mayBeNeeded := slices.ContainsFunc(survey.Files.RepoInternals, isUnlisted) || slices.ContainsFunc(survey.Files.NothingToDo, isDeletion)
	return mayBeNeeded && len(survey.unlisted) > 0
}

// surveyPairs surveys the state that a session had at the time asOf.
func surveyPairs(ctx context.Context, h *head.Head, pairs []base.Pair, head tree.Reader, asOf int64) (survey *Survey, err error) {
	survey = &Survey{workspace: h.Workspace, Places: h.Places, Pairs: pairs, AgainstReal: true, Repos: newRepos(h, head, baseOf(h, pairs))}
	survey.Repos.asOf = asOf
	survey.Files, err = change.New(ctx, pairs, planOptions(ctx, survey.Repos))
	if err != nil {
		return nil, err
	}
	survey.Files.Workspace = h.Workspace.Root
	return survey, survey.Repos.planAll(ctx, survey)
}

// HasChanges reports whether anything has changed but caches, and the directories made to hold them.
func (survey *Survey) HasChanges() bool {
	return survey.Repos.anyChanged() || slices.ContainsFunc(survey.Files.Changes, func(c *change.Change) bool {
		_, cache := survey.Places.ScratchRootOf(c.Path)
		return !cache && !c.Implied
	})
}

// baseOf returns the machine as the session started from it: the frozen or real files, with each recorded base in
// its place.
func baseOf(h *head.Head, pairs []base.Pair) tree.Reader {
	return &head.OverrideTree{Under: h.FrozenView(), Fill: func(put func(tree.Path, *tree.Node)) {
		for _, p := range h.Bases.Paths() {
			if head.FindPair(pairs, p) == nil {
				// With no head to go by, the first version is the one that the session started from.
				if r := h.Bases.Get(p); len(r.Versions) > 0 {
					n := h.Blobs.Node(r.Versions[0])
					put(p, &n)
				} else {
					put(p, base.Nothing)
				}
			}
		}
		for _, p := range pairs {
			put(p.Path, p.Base)
		}
	}}
}

// withParents adds the directories above pairs, as unchanged ones, so that the plan notices if the
// user has since removed them.
func withParents(pairs []base.Pair) ([]base.Pair, error) {
	var parents []base.Pair
	seen := map[tree.Path]bool{"/": true}
	for _, pair := range pairs {
		for p := pair.Path.Dir(); !seen[p]; p = p.Dir() {
			if seen[p] = true; head.FindPair(pairs, p) != nil {
				break
			}
			dir, err := tree.Live().Stat(p)
			if err != nil {
				return nil, err
			} else if !dir.IsDir() {
				dir = disk.PlainDir()
			}
			parents = append(parents, base.Pair{Path: p, Base: &dir, Head: &dir})
		}
	}
	slices.SortFunc(parents, head.ComparePairs)
	all := make([]base.Pair, 0, len(pairs)+len(parents))
	for _, parent := range parents {
		before, _ := slices.BinarySearchFunc(pairs, parent, head.ComparePairs)
		all, pairs = append(append(all, pairs[:before]...), parent), pairs[before:]
	}
	return append(all, pairs...), nil
}

// SurveyUndo works out what it would take to put back the heads of pairs, whose bases are what a commit landed.
func SurveyUndo(ctx context.Context, h *head.Head, pairs []base.Pair) (survey *Survey, err error) {
	side := func(of func(base.Pair) *tree.Node) tree.Reader {
		return &head.OverrideTree{Under: tree.Live(), Fill: func(put func(tree.Path, *tree.Node)) {
			for _, p := range pairs {
				put(p.Path, of(p))
			}
		}}
	}
	replaced, landed := side(func(p base.Pair) *tree.Node { return p.Head }), side(func(p base.Pair) *tree.Node { return p.Base })
	survey = &Survey{workspace: h.Workspace, Places: h.Places, Repos: newRepos(h, replaced, landed)}
	survey.Repos.undo = true
	if survey.Pairs, err = withParents(pairs); err != nil {
		return nil, err
	}
	if survey.Files, err = change.New(ctx, survey.Pairs, planOptions(ctx, survey.Repos)); err != nil {
		return nil, err
	}
	survey.Files.Workspace = h.Workspace.Root
	return survey, survey.Repos.planAll(ctx, survey)
}

// SurveyBetween returns the changes that lead from one state of a session to another, each given as pairs.
// It leaves out the real files, and the internals of repositories.
func SurveyBetween(h *head.Head, before, after []base.Pair) (survey *Survey, err error) {
	survey = &Survey{workspace: h.Workspace, Places: h.Places, Repos: newRepos(h, h.View(), tree.Live())}
	// A side that has not touched a path has what the other started from.
	side := func(p tree.Path, own, other *base.Pair) *tree.Node {
		if own != nil {
			return own.Head
		}
		return new(head.WithContent(p, *other.Base))
	}
	for _, pair := range slices.Concat(before, after) {
		p := pair.Path
		if a, b := head.FindPair(before, p), head.FindPair(after, p); !survey.Repos.IsInternal(p) {
			survey.Pairs = append(survey.Pairs, base.Pair{Path: p, Base: side(p, a, b), Head: side(p, b, a)})
		}
	}
	slices.SortFunc(survey.Pairs, head.ComparePairs)
	survey.Pairs = slices.CompactFunc(survey.Pairs, func(a, b base.Pair) bool { return a.Path == b.Path })
	survey.Files, err = change.Between(survey.Pairs, h.Places.Scratch)
	return survey, err
}

// IsOvertaken reports whether a change that the user has picked can be dropped without asking again. That is so if
// the file which it deletes has vanished, or if it is scratch and the real file wins.
func (survey *Survey) IsOvertaken(p tree.Path) bool {
	i, found := slices.BinarySearchFunc(survey.Files.NothingToDo, &change.Change{Path: p}, byPath)
	if !found {
		return false
	}
	c := survey.Files.NothingToDo[i]
	return c.Scratch || !c.Head.Exists() && !c.Live.Exists()
}
