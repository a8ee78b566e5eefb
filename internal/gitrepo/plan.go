package gitrepo

import (
	"context"
	"errors"
	"time"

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
	// Base has nothing at such a path. If the base is certainly one of the versions that were seen, the
	// path maps to those versions, oldest first.
	Unknown map[tree.Path][]tree.Node
	// Live is the real filesystem, or a *tree.Root that stands for it.
	Base, Head, Live tree.Reader
	// Session is the session's name. Commits that cannot land on their own branch go to wouldbe/SESSION.
	Session string
	// TempDir is a private directory. It must outlive the Edits, whose content may be in it.
	TempDir string
	// Pinned is where Pin has kept the repository's objects, or "".
	Pinned tree.Path
	// Undo says that Base is what a commit landed and Head is what was there before it.
	Undo bool
	// Frozen means that the session does not see the user's later changes to the repository.
	Frozen bool
	// Began is when the session began. What the user has done since then must not be taken back.
	Began time.Time
	// FromRevision means that the session began at a revision that was chosen for it, and not at the user's HEAD.
	FromRevision bool
	// Checkouts lists the user's work trees that the session has to do with, in any repository.
	Checkouts Checkouts
	// File describes a file of a work tree. It returns false unless the session has changed that file.
	File func(tree.Path) (WorkFile, bool)
	// Discarded returns the files at which the user has dropped the session's change, and so given it their own
	// version. It is set if Checkouts is.
	Discarded func() map[tree.Path]*Rejection
	// Cleaned is Cleaning.Replaced, if Head is what is left after a cleaning.
	Cleaned map[string]string
	// UsersNewNames finds where the user has moved files since the session began, given a version of each. It is set if
	// Checkouts is.
	UsersNewNames func(gone map[tree.Path]*tree.Node) map[tree.Path]tree.Path
	// Others holds the repositories that the session has changed, among which this one's submodules are found.
	Others []Sides
	// HeldRefs are tracking refs that pushes have moved which were never sent. They do not land.
	HeldRefs []string
	// SentRefs lists the refs, by their names on a remote, to which a held push has been sent.
	SentRefs []string
	// Memo may be shared with other plans, to spare them git's work. It may be nil.
	Memo *Memo
	// Landing says what becomes of the commits of the session's HEAD.
	Landing Landing
}

// unchangedSides returns Sides for reading the repository at dir, both as head has it and as it really is.
// They list no change, because head serves as the base too.
func unchangedSides(dir tree.Path, head tree.Reader) Sides {
	return Sides{Dir: dir, Base: head, Head: head, Live: tree.Live()}
}

// A Change is one repository's change. Its strings are safe to print.
type Change struct {
	// Summary says what the session did, with a line for each thing. A commit is indented below its branch.
	Summary []string
	// NewCommits reads the commits that land or, with a Conflict, those that the session has. It may be nil.
	NewCommits *NewCommits
	// Flags are reasons to look closely before committing.
	Flags []string
	// TakenBack holds those of Flags that say that the change takes back work which the user did while the
	// session existed.
	TakenBack []string
	// Notes say where the result differs from what the session had, because of the user's own work.
	Notes []string
	// Destination is a sentence that says where the commits of the session's HEAD go, or is "".
	Destination string
	// Diverged means that those commits do not become the user's HEAD, because of the user's own work.
	Diverged bool
	// CommitsClash means that Conflict is a clash in a rebase, which `git rebase` in the session can resolve.
	CommitsClash bool
	// Stale lists the files, relative to their work trees, in which the session's commits lack an edit of the user's, or
	// have one from another branch, by accident. The bases of those files are the evidence for that.
	Stale []string
	// Replaced maps the session's commits to those that land in their place, in steps. "" means that none does.
	Replaced []map[string]string
	// Settled has the rebased version, as git stores it, of each of Landing.Conflicts that the rebase settles.
	Settled map[string]tree.Node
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
	// CarryOn is set if Branch has added to the branch that the session is on. It takes the session's HEAD
	// and index to the commit that holds its work.
	CarryOn []HeadEdit
}

// Plan says what a session did to a repository, and plans how that lands in it as it is now.
func Plan(ctx context.Context, sides Sides) (Change, error) { return planChange(ctx, sides).finish() }

// planChange returns a planner that has planned a repository's change, and is ready to finish.
func planChange(ctx context.Context, sides Sides) *planner {
	sides = sides.withInferredBase()
	pl := newPlanner(ctx, sides)
	was, is := isRepo(sides.Base, sides.Dir), isRepo(sides.Head, sides.Dir)
	switch {
	case !is && sides.movedAway():
		pl = planMovedAway(ctx, sides)
	case !was && !is:
		pl.report.summarize(movedAwaySummary)
		pl.refuse(movedAwayConflict)
	case !was:
		pl.planCreation()
	case !is:
		pl.planDeletion()
	default:
		pl.planMerge()
		if cause, ok := errors.AsType[unmergeableError](pl.err); ok && sides.Landing.Squash == nil {
			pl = newPlanner(ctx, sides)
			pl.planExactCopy(string(cause))
		}
	}
	return pl
}
