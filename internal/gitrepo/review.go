package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Sides holds the three versions of one repository.
type Sides struct {
	// Dir is the repository, as Finder.Owner names it.
	Dir tree.Path
	// Changed lists the internal paths at which Head differs from Base, with all below a new or
	// deleted directory. At any other path, Base and Head may follow Live.
	Changed []tree.Path
	// Unknown holds the paths whose base is not known, because the user changed them during a run.
	// Base has nothing there. The versions, oldest first, are given if the base is surely among them.
	Unknown map[tree.Path][]tree.Node
	// Live is the real filesystem, or a *tree.Root that stands for it.
	Base, Head, Live tree.Reader
	// Session names the branch for commits that cannot land on their own.
	Session string
	// Scratch is a private directory. It must outlive the Edits, whose content may be in it.
	Scratch string
	// Pinned is where Pin has kept the repository's objects, or "".
	Pinned tree.Path
	// Undo says that Base is what a commit landed and Head is what was there before it.
	Undo bool
	// Workspace is set for the repository of the session's own work tree.
	Workspace *Workspace
}

// An Entry is one repository's change. Its strings are safe to print.
type Entry struct {
	// Summary says what the session did, a line each. A commit is indented below its branch.
	Summary []string
	// Flags are reasons for care.
	Flags []string
	// TakenBack lists the files in which the session's commits take back lines that the user committed.
	TakenBack []string
	// Notes say where the result differs from what the session had, because of the user's own work.
	Notes []string
	// Conflict, if set, says why nothing can land. Edits is then empty.
	Conflict string
	// Edits are in the order of Path.Compare. They create missing directories from Dir down.
	Edits []tree.Edit
	// Locks are git's lock files, to be held while the edits are applied.
	Locks []tree.Path
	// Empty means that there is nothing to show: only index refreshes, packing and stale locks.
	Empty bool
	// Whole means that the repository is created or deleted, so that its hooks and configuration,
	// which are ordinary changes, must land with it.
	Whole bool
	// Skipped lists the work-tree changes that Branch left out, because git would not track them.
	Skipped []tree.Path
	// Partial means that Branch left out other refs or stashes that the session changed.
	Partial bool
}

// Review says what a session did to a repository, and plans how that lands in it as it is now.
func Review(ctx context.Context, sides Sides) (Entry, error) {
	sides = sides.withInferredBase()
	r := newReview(ctx, sides)
	was, is := isRepo(sides.Base, sides.Dir), isRepo(sides.Head, sides.Dir)
	switch {
	case !was && !is:
		r.say("the repository is gone, and the session had changed it")
		r.refuse("you removed the repository, and the session changed it")
	case !was:
		r.create()
	case !is:
		r.delete()
	default:
		r.merge()
		if cause, ok := errors.AsType[opaque](r.err); ok {
			r = newReview(ctx, sides)
			r.copyExactly(string(cause))
		}
	}
	return r.finish()
}

// A conflict stops the plan, and is reported rather than returned.
type conflict string

func (c conflict) Error() string { return string(c) }

// opaque marks something that cannot be merged, only copied.
type opaque string

func (o opaque) Error() string { return string(o) }

// A review is one plan in the making. Its first error sticks: from then on reads yield nothing and
// no git is run, so that the steps need not check one by one.
type review struct {
	Sides
	ctx              context.Context
	err              error
	base, head, live *side
	format           format
	changed, unknown map[string]bool
	byClass          map[class][]string // the changed paths, relative and in order
	worktrees        []string           // "" and each "worktrees/NAME/" with a change
	git              *scratch
	rescued          bool

	entry Entry
	edits map[tree.Path]tree.Edit
	locks map[tree.Path]bool
	needs map[oid]bool // objects that the edits refer to
	// rewritten maps each of the session's commits that lands in another form to that one.
	rewritten map[oid]oid
	// stale lists the files in which those commits had left out the user's edits.
	stale []string
}

func newReview(ctx context.Context, sides Sides) *review {
	r := &review{
		Sides: sides, ctx: ctx, changed: map[string]bool{}, byClass: map[class][]string{}, worktrees: []string{""},
		edits: map[tree.Path]tree.Edit{}, locks: map[tree.Path]bool{}, needs: map[oid]bool{}, rewritten: map[oid]oid{},
	}
	r.base, r.head, r.live = r.newSide(sides.Base), r.newSide(sides.Head), r.newSide(sides.Live)
	r.unknown = map[string]bool{}
	for p := range sides.Unknown {
		r.unknown[p.Rel(r.Dir)] = true
	}
	r.Changed = slices.SortedFunc(slices.Values(sides.Changed), tree.Path.Compare)
	for _, p := range r.Changed {
		rel := p.Rel(r.Dir)
		worktree, c := classify(rel)
		if c == foreign {
			c = structure // the directories that lead to a submodule
		}
		r.changed[rel], r.byClass[c] = true, append(r.byClass[c], rel)
		if !slices.Contains(r.worktrees, worktree) {
			r.worktrees = append(r.worktrees, worktree)
		}
	}
	if isRepo(sides.Live, r.Dir) {
		r.format = formatOf(r.live.read("config"))
	} else {
		r.format = formatOf(r.head.read("config"))
	}
	return r
}

func (r *review) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *review) refuse(format string, args ...any) { r.fail(conflict(fmt.Sprintf(format, args...))) }

func (r *review) say(format string, args ...any) { add(&r.entry.Summary, format, args) }

func (r *review) flag(format string, args ...any) { add(&r.entry.Flags, format, args) }

func (r *review) note(format string, args ...any) { add(&r.entry.Notes, format, args) }

func add(lines *[]string, format string, args []any) {
	*lines = append(*lines, text.Escape(fmt.Sprintf(format, args...)))
}

func (r *review) finish() (Entry, error) {
	r.addParents()
	e := r.entry
	_, isConflict := errors.AsType[conflict](r.err)
	_, isOpaque := errors.AsType[opaque](r.err)
	switch {
	case r.ctx.Err() != nil:
		return Entry{}, context.Cause(r.ctx)
	case errors.Is(r.err, exec.ErrNotFound):
		e.Conflict = "the repository changed, and git is not installed"
	case isConflict || refused(r.err) || isOpaque:
		e.Conflict = text.Escape(r.err.Error())
	case r.err != nil:
		return Entry{}, r.err
	}
	if e.Conflict != "" {
		e.Notes = nil
		return e, nil
	}
	if len(e.TakenBack) > 0 {
		e.Flags = append(e.Flags, text.Escape("takes back lines that you committed, in "+some(e.TakenBack)))
	}
	e.Empty = len(e.Summary) == 0 && len(e.Flags) == 0
	e.Edits = slices.SortedFunc(maps.Values(r.edits), func(a, b tree.Edit) int { return a.Path.Compare(b.Path) })
	for _, lock := range slices.SortedFunc(maps.Keys(r.locks), tree.Path.Compare) {
		// A directory that comes or goes with the edits cannot hold a lock.
		if _, edited := r.edits[lock.Dir()]; !edited {
			e.Locks = append(e.Locks, lock)
		}
	}
	return e, nil
}

// merge plans the usual case: the repository was there before and is there after.
func (r *review) merge() {
	if len(r.byClass[reftable]) > 0 {
		r.fail(opaque("its refs are in a reftable"))
	} else if formatOf(r.head.read("config")) != r.format {
		r.refuse("the session's repository and yours name objects by different hash functions")
	}
	moves := r.refMoves()
	checkouts := r.checkouts(moves)
	r.describe(moves, checkouts)
	if len(r.entry.Summary) == 0 && len(r.entry.Flags) == 0 && (!r.Undo && r.repacked() || !isRepo(r.Live, r.Dir)) {
		// A gc alone would only add a second copy of every object. A new submodule needs its place.
		for _, rel := range r.byClass[structure] {
			if r.head.stat(rel).IsDir() && isRepo(r.Live, r.Dir) {
				r.take(rel)
			}
		}
		return
	}
	if !isRepo(r.Live, r.Dir) {
		r.refuse("you removed the repository, and the session changed it")
	}
	r.checkOperations(moves, checkouts)
	r.newHistory().keepUsersCommits(moves, checkouts)
	refs := r.mergeRefs(moves, checkouts)
	for _, c := range checkouts {
		r.mergeCheckout(c, refs)
	}
	r.mergeLogs(refs)
	refs.write()
	r.mergeFiles()
	r.addObjects()
	r.checkObjects()
}
