package gitrepo

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Work is what a session has changed in a work tree and wants on a branch.
type Work struct {
	// Edits lead from each file's base to the session's version, which is not a merge with the user's.
	Edits []tree.Edit
	// Whole means that Edits are all of the session's changes, and not a selection.
	Whole bool
	// CrossesRename means that one side has renamed a file or a directory that the other has changed.
	CrossesRename bool
	// Message is for the commit that holds the edits.
	Message string
	// MayExist lets the branch be one that the user has, if that is a fast-forward or Rebase is set.
	MayExist bool
	// Rebase replays the session's commits on a branch that exists and has moved.
	Rebase bool
	// Squash makes one commit, with Message, of the session's commits and the edits.
	Squash bool
}

// Branch plans a branch that holds the commits of the session's HEAD, and one more commit if work
// adds anything to them. It changes no other ref, and does not change the index.
//
// worktree is the real work tree that the edits are in, and sides.Dir is its common directory.
func Branch(ctx context.Context, sides Sides, worktree tree.Path, name string, work Work) (Change, error) {
	ref := branchPrefix + name
	if !validRef(ref) || name == "HEAD" || name[0] == '-' {
		return Change{}, fmt.Errorf("%q is not a valid branch name", name)
	}
	pl := newPlanner(ctx, sides.withInferredBase())
	if !isRepo(sides.Live, sides.Dir) || !isRepo(sides.Head, sides.Dir) {
		return Change{}, hint.New("a branch needs a repository that both you and the session have", "commit without --branch")
	}
	if pl.live.hasReftable() {
		loadReftables(pl.comparison)
	}
	refs := newRefPlan(pl.edits)
	if err := pl.checkBranchIsFree(refs, ref, work.MayExist); err != nil {
		return Change{}, err
	}
	existing := refs.get(ref).id()
	own := ""
	if dirs := gitDirsOf(worktree); len(dirs) == 2 {
		own = pl.worktreeOf(dirs[0])
	}
	if own != "" && pl.live.hasReftable() {
		return Change{}, hint.New("cannot make a branch from a linked worktree whose refs are in a reftable", "commit without --branch")
	}
	pl.changedWorktrees = []string{own}
	moves := pl.withoutHeldRefs(pl.finder.refMoves())
	c := pl.indexMerger.withoutStandIns(pl.finder.worktreeChanges(moves)[0])
	pl.objectMerger.addObjects()
	builder := pl.newBranchBuilder()
	builder.committed = builder.committedFiles(c)
	commitOn := func(on worktreeChange) oid { return builder.commitWork(on, worktree, work) }
	tip := pl.newRevertGuard(own).branchTip(c, work.CrossesRename, commitOn)
	if tip == "" {
		pl.fail(hint.New("there is nothing to put on a branch", "commit without --branch"))
	}
	// A rebase leaves the session at its own commit, since it lacks the files of the branch's new ones.
	carryOn := pl.carryOnFrom(c, branchMove{ref, existing, tip})
	end := pl.shapeBranch(builder, c, branchMove{ref, existing, tip}, work)
	if work.Squash && pl.objects.isInHistory(tip, existing) {
		carryOn = pl.carryOnFrom(c, branchMove{ref, existing, end})
	}
	refs.set(ref, refValue(end))
	if pl.live.hasReftable() {
		builder.addToReftable(ref, existing, end)
	} else {
		refs.write()
	}
	pl.recordBranch(branchMove{ref, existing, end}, moves)
	pl.objectMerger.completeObjects()
	builder.noteOtherRefs(c, moves, tip)
	builder.noteSubmodules(worktree, c.from, tip)
	change, err := pl.finish()
	if err == nil {
		change.Skipped, change.Partial = builder.skipped, builder.partial
	}
	if !change.Partial {
		change.CarryOn = carryOn
	}
	return change, err
}

// A branchBuilder makes the commit for Branch, and says what the new branch leaves out.
type branchBuilder struct {
	*comparison
	edits  *editPlan
	report *report
	writer *objectWriter
	lfs    *lfsStore
	// committed is the result of committedFiles.
	committed map[string]fileChange
	// skipped and partial become the Change's fields of those names.
	skipped []tree.Path
	partial bool
}

// noteOtherRefs adds a note that names the refs which the session changed and a branch at tip does not
// cover.
func (b *branchBuilder) noteOtherRefs(c worktreeChange, moves map[string]refMove, tip oid) {
	var others []string
	current, _ := c.head.to.target()
	for _, name := range sortedNames(moves) {
		move := moves[name]
		covered := strings.HasPrefix(name, branchPrefix) && (b.objects.isInHistory(tip, move.to.id()) || b.userHasAdvance(name, move))
		if name != current && !covered && !strings.HasPrefix(name, remotePrefix) {
			others = append(others, refLabel(name))
		}
	}
	if b.partial = len(others) > 0; b.partial {
		b.report.note("the session is kept as it was, because it also changed %s", joinNames(others))
	}
}

// userHasAdvance reports whether a move only takes a branch forward, to a commit that the user's branch has already.
func (b *branchBuilder) userHasAdvance(branch string, move refMove) bool {
	to := move.to.id()
	isAdvance := move.from != "" && to != "" && b.objects.isInHistory(to, move.from.id())
	return isAdvance && b.objects.isInHistory(b.live.ref(branch).id(), to)
}

// noteSubmodules names the submodules for which tip records a commit that the real ones lack. Each
// submodule is a repository of its own, so a branch takes none of its commits or LFS objects.
func (b *branchBuilder) noteSubmodules(worktree tree.Path, from, tip oid) {
	modules, err := b.Head.Stat(worktree.Join(".gitmodules"))
	if b.fail(err); !modules.Exists() {
		return
	}
	before, after := b.objects.filesOf(from), b.objects.filesOf(tip)
	for _, p := range slices.Sorted(maps.Keys(after)) {
		if v := after[p]; v.mode == modeGitlink && v != before[p] && !b.submoduleHas(worktree.Join(p), v.id) {
			b.report.note("the branch needs commit %s of the submodule %s; if the session made it, commit that repository before you discard the session", v.id.short(), p)
		}
	}
}

func (b *branchBuilder) submoduleHas(worktree tree.Path, commit oid) bool {
	dirs := gitDirsOf(worktree)
	if dirs == nil {
		return false
	}
	temp, err := newTempRepo(b.ctx, b.TempDir, b.format)
	if err == nil {
		err = temp.borrow(commonDir(dirs).Join("objects"))
	}
	if err == nil {
		_, err = temp.run("", "cat-file", "-e", string(commit))
	}
	if !isGitError(err) {
		b.fail(err)
	}
	return err == nil
}

// addToReftable plans a ref in a reftable, by having git set it in a copy. old is "" for a new ref.
func (b *branchBuilder) addToReftable(name string, old, id oid) {
	tables := b.live.copyReftable()
	if tables == nil {
		return
	}
	_, err := tables.run("", "update-ref", name, string(id), string(old))
	b.fail(err)
	list, err := os.ReadFile(tables.path("git/" + reftableList))
	b.fail(err)
	before, after := strings.Fields(string(b.live.read(reftableList))), strings.Fields(string(list))
	for _, table := range slices.Concat(before, after) {
		rel := "reftable/" + table
		if !slices.Contains(after, table) {
			b.edits.put(rel, tree.Node{})
		} else if !slices.Contains(before, table) {
			data, err := os.ReadFile(tables.path("git/" + rel))
			b.fail(err)
			b.edits.write(rel, data)
		}
	}
	b.edits.lock(reftableList)
	b.edits.write(reftableList, list)
}
