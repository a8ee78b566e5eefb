package gitrepo

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Rejection is a change to one file that the user has discarded.
type Rejection struct {
	Path tree.Path
	// Before is the session's file with the change, and Left is that file without it. Either may be absent,
	// or lack its content. Before is a directory if the session made one, and all of that was discarded.
	Before, Left tree.Node
	// Whole means that all of the session's change to the file was discarded. PartLanded means that Left may hold
	// an earlier change of the session's, which the user has committed.
	Whole, PartLanded bool
	// InSession means that the change is still in the session's file, because it is only about to be dropped.
	InSession bool
	// Held is what the session's repositories held at that moment.
	Held *Holdings
}

// A CleanRequest says what to take out of a repository.
type CleanRequest struct {
	// Rejections are in the order in which they were made. Those outside the repository's work trees are ignored.
	Rejections []Rejection
	// Top is the directory of the main work tree, or "" to go by the repository's name and configuration.
	Top tree.Path
	// Submodules holds Cleaning.Replaced of the repositories inside this one.
	Submodules map[string]string
}

// A Cleaning turns a session's repository into one that never held what was rejected. Its strings are safe
// to print.
type Cleaning struct {
	// Files holds each file of the git directory that differs from the session's. The zero Node removes one.
	Files map[tree.Path]tree.Node
	// Bases holds new bases for some of them, where a base names one of the session's own commits.
	Bases map[tree.Path]tree.Node
	// Withheld lists the session's object files that must not land.
	Withheld []tree.Path
	// Replaced maps each rewritten commit or tag to the one that takes its place.
	Replaced map[string]string
	// Submodules lists the commits of CleanRequest.Submodules that this repository names.
	Submodules []string
	// Notes say what was taken out, and what that costs.
	Notes []string
	// Stamp changes whenever the commits or the staged files that result do.
	Stamp string
	// Conflict says why the commits cannot be cleaned exactly. Unless Impossible is set, Files still gives
	// a repository without what was rejected, and Remedy says at what price.
	Conflict, Remedy string
	Impossible       bool
}

// A cleaner makes one Cleaning. Its methods are in the files whose names begin with "reject".
type cleaner struct {
	*comparison
	edits  *editPlan
	report *report
	lfs    *lfsStore
	drafts *draftStore

	tops    workTrees
	history *sessionHistory
	rules   *ruleSet
	commits *commitCleaner
	// replacedTags maps each annotated tag on a rewritten commit to the tag that takes its place.
	replacedTags map[oid]oid
	// files holds the new versions of refs, reflogs and indexes, by relative path.
	files map[string]tree.Node
	// stagedObjects are the objects that the indexes gain, and unstaged the paths that were cleaned in them.
	stagedObjects []oid
	unstaged      map[string]fileVersion
	result        Cleaning
}

// newCleaner returns nil if the request has nothing to do with the repository.
func newCleaner(ctx context.Context, sides Sides, request CleanRequest) *cleaner {
	if !isRepo(sides.Head, sides.Dir) {
		return nil
	}
	pl := newPlanner(ctx, sides.withInferredBase())
	c := &cleaner{
		comparison: pl.comparison, edits: pl.edits, report: pl.report, lfs: pl.lfs, drafts: newDraftStore(pl.writer),
		tops: findWorkTrees(pl.comparison, request.Top), files: map[string]tree.Node{}, unstaged: map[string]fileVersion{},
	}
	c.rules = newRuleSet(c.drafts, c.tops, request)
	if len(c.rules.all) == 0 && len(request.Submodules) == 0 {
		return nil
	}
	c.history = readSessionHistory(c.drafts, pl.finder, c.rules.holdings())
	c.rules.trace(c.history)
	c.commits = newCommitCleaner(c.history, c.rules, c.report)
	c.commits.cleanAll()
	c.replacedTags = map[oid]oid{}
	return c
}

// PlanCleaning plans to take what was rejected out of the session's commits, stashes and indexes, and to keep it
// out of the reflogs and objects that land. It returns nil if there is nothing to take out.
func PlanCleaning(ctx context.Context, sides Sides, request CleanRequest) (*Cleaning, error) {
	c := newCleaner(ctx, sides, request)
	if c == nil {
		return nil, nil
	}
	defer c.drafts.close()
	c.cleanRefs()
	c.cleanHeldBackPositions()
	c.cleanIndexes()
	c.cleanEditedMessages()
	c.withholdObjects()
	return c.finish()
}

// HeldInCommits returns the paths of the rejections that PlanCleaning would take out of a commit or a stash.
func HeldInCommits(ctx context.Context, sides Sides, request CleanRequest) ([]tree.Path, error) {
	c := newCleaner(ctx, sides, request)
	if c == nil {
		return nil, nil
	}
	defer c.drafts.close()
	_, err := c.outcome()
	return slices.SortedFunc(maps.Keys(c.commits.rejectedIn), tree.Path.Compare), err
}

func (c *cleaner) finish() (*Cleaning, error) {
	problem, err := c.outcome()
	switch {
	case err != nil:
		return nil, err
	case problem != "":
		return &Cleaning{Conflict: "what you discarded cannot be taken out of the session's commits: " + problem, Impossible: true}, nil
	case len(c.files)+len(c.result.Withheld)+len(c.report.notes) == 0:
		return nil, nil
	}
	r := &c.result
	r.Files, r.Replaced = map[tree.Path]tree.Node{}, map[string]string{}
	for rel, n := range c.files {
		r.Files[c.Dir.Join(rel)] = n
	}
	for _, replaced := range []map[oid]oid{c.commits.replaced, c.replacedTags} {
		for old, next := range replaced {
			r.Replaced[string(old)] = string(next)
		}
	}
	r.Submodules = slices.Sorted(maps.Keys(c.rules.usedSubmodules))
	r.Stamp = fmt.Sprint(r.Replaced, c.unstaged)
	r.Notes = slices.Concat(c.describe(), c.report.notes)
	r.Conflict, r.Remedy = text.Escape(c.commits.conflict), c.commits.remedy
	return r, nil
}

// describe says in one line what was taken out of where.
func (c *cleaner) describe() []string {
	paths := maps.Clone(c.commits.paths)
	var places []string
	if n := c.commits.changedCommits; n > 0 {
		places = append(places, count(n, "commit"))
	}
	if c.commits.changedStash {
		places = append(places, "the stash")
	}
	if len(c.unstaged) > 0 {
		places = append(places, "the index")
	}
	for path := range c.unstaged {
		paths[path] = true
	}
	if len(places) == 0 {
		return nil
	}
	names := joinNames(slices.Sorted(maps.Keys(paths)))
	return []string{text.Escape(fmt.Sprintf("what you discarded of %s is taken out of %s", names, strings.Join(places, " and ")))}
}
