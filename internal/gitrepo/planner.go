package gitrepo

import (
	"context"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A planner makes one Change. It connects the types that each plan one part of a repository, and calls
// them in order.
type planner struct {
	*comparison
	edits  *editPlan
	report *report
	// whole becomes Change.Whole.
	whole bool
	// copiesRefs means that the session's refs land in the files that it has, which may be packed or a reftable.
	copiesRefs bool

	writer         *objectWriter
	lfs            *lfsStore
	finder         *changeFinder
	describer      *describer
	worktrees      *realWorktrees
	rewriter       *commitRewriter
	logMerger      *logMerger
	refMerger      *refMerger
	indexMerger    *indexMerger
	deleter        *deleter
	worktreeMerger *worktreeMerger
	shallowMerger  *shallowMerger
	objectMerger   *objectMerger
	fileMerger     *fileMerger
	submodules     *submodules
}

func newPlanner(ctx context.Context, sides Sides) *planner {
	repo := newComparison(ctx, sides)
	pl := &planner{comparison: repo}
	pl.edits = newEditPlan(repo)
	pl.report = &report{}
	pl.writer = &objectWriter{comparison: repo, edits: pl.edits}
	pl.lfs = &lfsStore{comparison: repo, edits: pl.edits, writer: pl.writer}
	pl.finder = &changeFinder{comparison: repo}
	pl.describer = &describer{comparison: repo, report: pl.report, lfs: pl.lfs, finder: pl.finder}
	pl.worktrees = &realWorktrees{comparison: repo}
	pl.rewriter = &commitRewriter{comparison: repo, report: pl.report, writer: pl.writer, rewritten: map[oid]oid{}}
	pl.logMerger = &logMerger{comparison: repo, edits: pl.edits, finder: pl.finder, rewriter: pl.rewriter}
	pl.refMerger = &refMerger{comparison: repo, edits: pl.edits, report: pl.report, worktrees: pl.worktrees}
	pl.indexMerger = &indexMerger{comparison: repo, edits: pl.edits, report: pl.report, writer: pl.writer}
	pl.deleter = &deleter{comparison: repo, edits: pl.edits}
	pl.worktreeMerger = &worktreeMerger{
		comparison: repo, edits: pl.edits, report: pl.report, worktrees: pl.worktrees,
		refMerger: pl.refMerger, indexMerger: pl.indexMerger, deleter: pl.deleter,
	}
	pl.shallowMerger = &shallowMerger{comparison: repo, edits: pl.edits, report: pl.report}
	pl.objectMerger = &objectMerger{
		comparison: repo, edits: pl.edits, writer: pl.writer, lfs: pl.lfs,
		finder: pl.finder, shallowMerger: pl.shallowMerger,
	}
	pl.fileMerger = &fileMerger{comparison: repo, edits: pl.edits}
	pl.submodules = &submodules{comparison: repo, planners: map[tree.Path]*planner{}}
	return pl
}

func (pl *planner) newBranchBuilder() *branchBuilder {
	return &branchBuilder{comparison: pl.comparison, edits: pl.edits, report: pl.report, writer: pl.writer, lfs: pl.lfs}
}

// newRevertGuard returns the guard for one worktree. It returns nil in an undo, and for a worktree that
// the user does not have.
func (pl *planner) newRevertGuard(worktree string) *revertGuard {
	if pl.Undo || pl.Began.IsZero() {
		return nil
	}
	gitDir := pl.gitDirOf(worktree)
	checkout, known := pl.Checkouts.Find(gitDir)
	if !known {
		checkout = Checkout{GitDir: gitDir, Common: pl.Dir}
		checkout.Start = positionAt(pl.ctx, checkout.GitDirs(), pl.Began)
	}
	if checkout.Start == (Position{}) {
		return nil
	}
	if !pl.live.stat(worktree + "logs/HEAD").Exists() {
		checkout.Start.Commit = string(pl.lastCommitBeforeSession(oid(checkout.Start.Commit)))
	}
	userCommit := resolveRef(pl.live.looseRef(worktree+"HEAD"), pl.live.ref)
	users := &usersWorktree{comparison: pl.comparison, checkout: checkout, worktree: worktree, userCommit: userCommit}
	mender := &commitMender{usersWorktree: users, writer: pl.writer, rewriter: pl.rewriter}
	return &revertGuard{
		usersWorktree: users, report: pl.report, writer: pl.writer, rewriter: pl.rewriter,
		indexMerger: pl.indexMerger, submodules: pl.submodules, mender: mender,
		staleFinder:   &staleFinder{usersWorktree: users, rewriter: pl.rewriter},
		withdrawals:   &withdrawalGuard{usersWorktree: users, report: pl.report, mender: mender},
		halfRenames:   &halfRenameGuard{usersWorktree: users, report: pl.report, mender: mender},
		otherBranches: &otherBranchGuard{usersWorktree: users, report: pl.report, mender: mender},
	}
}

// keepUsersCommits checks the session's commits against the user's, in every worktree. If commits undo the
// user's edits by accident, it mends them, updates moves and changes to match, and returns the files
// concerned. Commits that undo the user's edits on purpose are only flagged.
func (pl *planner) keepUsersCommits(moves map[string]refMove, changes []worktreeChange) (stalePaths []string) {
	var guards []*revertGuard
	for _, worktree := range pl.live.worktrees() {
		changed := slices.IndexFunc(changes, func(c worktreeChange) bool { return c.worktree == worktree })
		inUse := slices.ContainsFunc(pl.Checkouts, func(c Checkout) bool { return c.Common == pl.Dir && pl.worktreeOf(c.GitDir) == worktree })
		if changed < 0 && !inUse {
			continue
		}
		if g := pl.newRevertGuard(worktree); g != nil {
			guards = append(guards, g)
			if changed >= 0 && g.checkout.Top != "" {
				g.mend(moves, &changes[changed])
				stalePaths = append(stalePaths, g.stalePaths...)
			}
		}
	}
	for _, g := range guards {
		g.flagMoves(moves, changeIn(changes, g.worktree))
	}
	slices.Sort(stalePaths)
	return slices.Compact(stalePaths)
}

// planMerge plans the usual case: the repository was there before and is there after.
func (pl *planner) planMerge() {
	if len(pl.byClass[reftable]) > 0 {
		pl.fail(unmergeableError("its refs are in a reftable"))
	} else if isRepo(pl.Live, pl.Dir) && formatOf(pl.head.read("config")) != pl.format {
		pl.refuse("the session's repository and yours name objects by different hash functions")
	}
	moves := pl.withoutHeldRefs(pl.finder.refMoves())
	changes := pl.finder.worktreeChanges(moves)
	pl.describer.describe(moves, changes)
	if pl.report.isEmpty() && pl.nothingShouldLand() && pl.Landing.Squash == nil {
		// A new submodule still needs the directories that lead to it.
		for _, rel := range pl.byClass[containerDir] {
			if pl.head.stat(rel).IsDir() && isRepo(pl.Live, pl.Dir) {
				pl.edits.copyFromSession(rel)
			}
		}
		return
	}
	if !isRepo(pl.Live, pl.Dir) {
		pl.refuse(movedAwayConflict)
	}
	pl.worktreeMerger.checkOperations(moves, changes)
	placer := pl.newPlacer(moves, changes)
	defer placer.close()
	placer.squash()
	pl.keepUsersCommits(moves, changes)
	pl.rewriter.moveTagsAlong(moves)
	placer.rebase()
	refs := pl.refMerger.mergeRefs(moves, changes)
	pl.logMerger.mergeStash(refs, moves)
	for _, c := range changes {
		pl.worktreeMerger.mergeWorktree(c, changes, refs)
	}
	placer.land(refs)
	for _, name := range pl.HeldRefs {
		refs.kept[name] = ""
	}
	pl.logMerger.mergeLogs(refs)
	refs.write()
	pl.fileMerger.mergeFiles()
	pl.planObjects()
	pl.findDrops(refs)
}

// nothingShouldLand reports whether a change with nothing to show should be left out altogether. That is so if the
// real repository is gone, or if the session ran a gc, whose packs would only add a second copy of every object.
func (pl *planner) nothingShouldLand() bool {
	onlyRepacked := !pl.Undo && pl.sessionRepacked()
	return onlyRepacked || !isRepo(pl.Live, pl.Dir)
}

// planCreation plans a repository that the session made or cloned.
func (pl *planner) planCreation() {
	pl.whole, pl.copiesRefs = true, true
	pl.report.summarize("new repository")
	// A new repository lands even if git cannot read it, because it replaces nothing. So a planner of
	// its own describes the repository, and that planner's errors are ignored.
	trial := newPlanner(pl.ctx, pl.Sides)
	if pl.head.hasReftable() {
		trial.head.loadReftable()
		trial.changed["packed-refs"] = true
	}
	trial.describer.describeRefs(trial.finder.refMoves())
	trial.describer.describeOperations("")
	trial.describer.flagPointers()
	pl.report.summary = append(pl.report.summary, trial.report.summary...)
	pl.report.flags = trial.report.flags
	pl.objects.git = trial.objects.git // Making another would link every object file again.
	if isRepo(pl.Live, pl.Dir) {
		pl.refuse("you and the session both created this repository")
	}
	pl.edits.copyAllFromSession("")
}

// planDeletion plans the removal of a repository, which must hold nothing that the session did not see.
func (pl *planner) planDeletion() {
	pl.whole = true
	pl.report.summarize("repository deleted")
	pl.report.flag("deletes the repository and its history")
	pl.deleter.deleteAll(".", "repository")
	pl.deleter.removeEmptyModuleDirs()
	// A damaged repository can be deleted too, so a planner of its own looks for what would be lost.
	trial := newPlanner(pl.ctx, pl.Sides)
	if trial.live.hasReftable() {
		trial.live.loadReftable()
	}
	trial.newDropFinder(nil).check(nil)
	pl.report.dropped = trial.report.dropped
}

// planObjects plans the objects and shallow boundaries. It comes last, when the other edits have named
// every object that they need.
func (pl *planner) planObjects() {
	pl.shallowMerger.mergeShallow()
	pl.objectMerger.dropAnnexObjects()
	pl.objectMerger.addObjects()
	pl.objectMerger.completeObjects()
}

// finish completes the plan and returns it as a Change.
func (pl *planner) finish() (Change, error) {
	pl.edits.addParents()
	conflict, err := pl.outcome()
	if err != nil {
		return Change{}, err
	}
	change := Change{
		Summary: pl.report.summary, Flags: pl.report.flags, TakenBack: pl.report.takeBacks(), Whole: pl.whole,
		Conflict: conflict, CommitsClash: pl.report.clashes, Diverged: pl.report.diverged, Stale: pl.report.stale,
	}
	change.NewCommits = pl.newCommits()
	if conflict != "" {
		return change, nil
	}
	change.Destination, change.Settled = text.Escape(pl.report.destination), pl.report.settled
	change.Flags = append(change.Flags, change.TakenBack...)
	change.Notes, change.Replaced = pl.report.notes, pl.replacements()
	change.Empty = len(change.Summary) == 0 && len(change.Flags) == 0
	change.Edits, change.Locks = pl.edits.sortedEdits(), pl.edits.sortedLocks()
	return change, nil
}

// replacements returns Change.Replaced. Its first step maps commits to their mended copies, and its second maps
// commits to the result of a rebase or a squash.
func (pl *planner) replacements() []map[string]string {
	mended, placed := map[string]string{}, map[string]string{}
	for commit := range pl.rewriter.rewritten {
		mended[string(commit)] = string(pl.rewriter.rewrittenID(commit))
	}
	for commit, replacement := range pl.replayedAs {
		placed[string(commit)] = string(replacement)
	}
	return []map[string]string{mended, placed}
}
