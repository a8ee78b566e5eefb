package gitrepo

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Follower plans what becomes of a session's HEAD and index when the user's HEAD has moved. Either they
// follow the user's HEAD along with the session's files, or all of them stay where they were. If only some
// moved, the session's next commit would undo the user's.
type Follower struct {
	// Target is the position that Follow takes the session to.
	Target Position
	// Paths lists the files that differ between the Target and the session's position, relative to the work tree.
	Paths []string
	// CannotFollow means that the session has left the user's branch, or is in the middle of an operation,
	// and so cannot follow.
	CannotFollow bool

	repo        *comparison
	edits       *editPlan
	finder      *changeFinder
	indexMerger *indexMerger

	worktree string
	// from is the position that the session's files belong to, seen is the position that git reads in
	// the session, and real is the user's position.
	from, seen, real Position
}

// A HeadEdit gives a file of a session's repository a new version and base.
type HeadEdit struct {
	Path       tree.Path
	Base, Head tree.Node
	// OnlyBase means that the session already sees Head through the real file, so only the base changes.
	OnlyBase bool
}

// NewFollower compares a session that is at from with the user's position, real. It returns nil if there
// is nothing to do. It also returns nil if the repository cannot be read, which Plan will report.
func NewFollower(ctx context.Context, sides Sides, gitDir tree.Path, from, real Position) (*Follower, error) {
	pl := newPlanner(ctx, sides.withInferredBase())
	f := &Follower{
		repo: pl.comparison, edits: pl.edits, finder: pl.finder, indexMerger: pl.indexMerger,
		worktree: pl.worktreeOf(gitDir), from: from, real: real,
	}
	if !pl.existsEverywhere(f.worktree) || !f.findTarget() {
		return nil, f.failure()
	}
	if f.Target == from && f.seen == from {
		return nil, f.failure()
	}
	if !pl.objects.hasCommit(oid(from.Commit)) {
		f.from.Commit = "" // The user has pruned the commit or made the repository anew, so any file may differ.
	}
	f.CannotFollow = f.Target.Head != real.Head || pl.operationChanged(f.worktree)
	f.Paths = slices.Sorted(maps.Keys(pl.objects.changesBetween(oid(f.from.Commit), oid(f.Target.Commit))))
	if pl.err != nil {
		return nil, f.failure()
	}
	return f, nil
}

// findTarget sets f.seen and f.Target. The target is the user's position, except where the session has
// moved HEAD or the branch itself. findTarget returns false if the two cannot be determined.
func (f *Follower) findTarget() bool {
	name := f.worktree + "HEAD"
	if f.repo.live.hasReftable() {
		f.seen, f.Target = f.real, f.real
		return f.repo.showsThrough(reftableList)
	}
	seen := f.repo.head.looseRef(name)
	f.seen = Position{string(seen), string(resolveRef(seen, f.repo.head.ref))}
	f.Target.Head = f.real.Head
	if f.repo.changed[name] {
		f.Target.Head = f.seen.Head
	}
	moves := f.finder.refMoves()
	f.Target.Commit = string(resolveRef(refValue(f.Target.Head), func(ref string) refValue {
		if move, moved := moves[ref]; moved {
			return move.to
		}
		return f.repo.live.ref(ref)
	}))
	return true
}

// Follow plans the edits that take HEAD and the index to the Target, and keep what the session has staged.
// ok is false if the staged changes do not merge with what the user has committed.
func (f *Follower) Follow() (edits []HeadEdit, ok bool, err error) {
	name := f.worktree + "HEAD"
	if tables := f.repo.live.stat(reftableList); tables.Exists() {
		edits = append(edits, HeadEdit{f.repo.Dir.Join(reftableList), tables, tables, true})
	} else {
		if !f.repo.changed[name] && (f.Target.Head != f.from.Head || f.Target.Head != f.seen.Head) {
			real := f.repo.live.stat(name)
			edits = append(edits, HeadEdit{f.repo.Dir.Join(name), real, real, f.repo.showsThrough(name)})
		}
		branch, attached := f.Target.branch()
		isOnBranchWithCommit := attached && f.Target.Commit != ""
		if isOnBranchWithCommit && string(f.repo.head.ref(branch)) != f.Target.Commit {
			edits = append(edits, f.unchangedRef(branch, f.Target.Commit))
		}
	}
	file := f.worktree + "index"
	if f.repo.showsThrough(file) && f.Target == f.real {
		return edits, f.repo.err == nil, f.failure()
	}
	staged, ok := f.withStaged(f.indexAt(f.Target))
	if !ok || f.repo.err != nil {
		return nil, false, f.failure()
	}
	base := f.repo.live.stat(file)
	if earlier, differs := f.withEarlierBases(f.repo.live.index(f.worktree)); differs {
		base = f.indexNode(earlier)
	}
	edits = append(edits, HeadEdit{Path: f.repo.Dir.Join(file), Base: base, Head: f.indexNode(staged)})
	for _, blob := range f.edits.byPath {
		edits = append(edits, HeadEdit{Path: blob.Path, Head: blob.New})
	}
	return edits, f.repo.err == nil, f.failure()
}

// Stay plans the edits that keep HEAD and the index where they were, and returns the resulting position.
// The edits also set the base, so they do not show as changes of the session. Stay plans nothing for a
// reftable, or for a branch that had no commit.
func (f *Follower) Stay() (at Position, edits []HeadEdit, err error) {
	at = f.from
	if f.seen == f.from || at.Commit == "" || f.repo.live.hasReftable() {
		return at, nil, nil
	}
	// After the user's switch the work tree shows another branch's files, which must not be committed
	// onto the branch that the session was on. So the session is put on a branch of its own.
	branch, attached := at.branch()
	if !attached || at.Head != f.seen.Head {
		branch = f.freeSessionBranch()
		at.Head = "ref: " + branch
		edits = append(edits, f.unchangedRef(f.worktree+"HEAD", at.Head))
	}
	edits = append(edits, f.unchangedRef(branch, at.Commit))
	unstaged := f.indexAt(at)
	staged := maps.Clone(unstaged)
	for _, p := range f.stagedPaths() {
		setEntries(staged, p, f.repo.head.index(f.worktree)[p])
	}
	unstaged, _ = f.withEarlierBases(unstaged)
	edits = append(edits, HeadEdit{Path: f.repo.Dir.Join(f.worktree + "index"), Base: f.indexNode(unstaged), Head: f.indexNode(staged)})
	if f.repo.err != nil {
		return f.from, nil, f.failure()
	}
	return at, edits, nil
}

// freeSessionBranch returns a branch name for the session. The user has no such branch, and in the session
// it is either unused or already at the session's commit.
func (f *Follower) freeSessionBranch() string {
	refs := newRefPlan(f.edits)
	stem := refs.sessionRefName(branchPrefix)
	for n, name := 2, stem; ; n, name = n+1, stem+"-"+strconv.Itoa(n) {
		own := f.repo.head.ref(name)
		freeInSession := own == "" || own == refValue(f.from.Commit) && !f.checkedOutElsewhere(name)
		freeForUser := refs.get(name) == "" && !refs.nameClashes(name)
		if f.repo.err != nil || freeForUser && freeInSession {
			return name
		}
	}
}

// checkedOutElsewhere reports whether another worktree is on a branch in the session.
func (f *Follower) checkedOutElsewhere(branch string) bool {
	return slices.ContainsFunc(f.repo.live.worktrees(), func(worktree string) bool {
		return worktree != f.worktree && f.repo.head.looseRef(worktree+"HEAD") == symbolicRef(branch)
	})
}

// unchangedRef gives a ref the same value in the session's base and head, so that it does not show as a
// change.
func (f *Follower) unchangedRef(name, content string) HeadEdit {
	n := f.edits.newFile().WithBytes([]byte(content + "\n"))
	return HeadEdit{Path: f.repo.Dir.Join(name), Base: n, Head: n}
}

// indexAt returns the user's index as it would be with another commit checked out.
func (f *Follower) indexAt(p Position) index {
	x := maps.Clone(f.repo.live.index(f.worktree))
	for path, c := range f.repo.objects.changesBetween(oid(f.real.Commit), oid(p.Commit)) {
		setEntries(x, path, entriesOf(path, c.after))
	}
	return x
}

// stagedPaths lists the paths that the session has staged and not committed.
func (f *Follower) stagedPaths() []string {
	if !f.repo.changed[f.worktree+"index"] {
		return nil
	}
	head, committed := f.repo.head.index(f.worktree), f.repo.objects.filesOf(oid(f.from.Commit))
	return slices.DeleteFunc(f.repo.base.index(f.worktree).differences(head), func(p string) bool { return head.holds(p, committed[p]) })
}

// withEarlierBases returns x, the new base of the session's index, with the old base's entry for each file that both
// sides have staged since and not committed. The session's entry lacks the user's edit, so a commit must merge the two.
func (f *Follower) withEarlierBases(x index) (_ index, differs bool) {
	for _, p := range f.stagedPaths() {
		earlier := f.repo.base.index(f.worktree)[p]
		if _, userCommitted := slices.BinarySearch(f.Paths, p); userCommitted || sameEntries(x[p], earlier) {
			continue
		}
		if !differs {
			x, differs = maps.Clone(x), true
		}
		setEntries(x, p, earlier)
	}
	return x, differs
}

// withStaged adds to an index what the session has staged. It returns false if the two do not merge.
func (f *Follower) withStaged(x index) (index, bool) {
	staged := f.stagedPaths()
	if len(staged) == 0 {
		return x, true
	}
	from, committed := index{}, f.repo.objects.filesOf(oid(f.from.Commit))
	for _, p := range slices.Concat(staged, f.Paths) {
		setEntries(from, p, entriesOf(p, committed[p]))
	}
	users, sessions := indexSide{x, f.Paths}, indexSide{f.repo.head.index(f.worktree), staged}
	from = f.indexMerger.alignRenames(from, &users, &sessions)
	x = users.entries
	blobs := f.indexMerger.readStagedOnBothSides(sessions.changed, from, x, sessions.entries)
	for _, p := range sessions.changed {
		entries := sessions.entries[p]
		if users.hasChanged(p) && !sameEntries(x[p], entries) {
			if entries = f.indexMerger.mergeStagedFile(blobs, from[p], x[p], entries); entries == nil {
				return nil, false
			}
			entries[0].stat = statData{}
		}
		setEntries(x, p, entries)
	}
	return x, len(removeDirFileClashes(x, sessions.changed)) == 0
}

// indexNode encodes an index as a file for the session.
func (f *Follower) indexNode(x index) tree.Node {
	// Git trusts an entry's times only if the index that it came from was written later.
	written := min(f.repo.live.stat(f.worktree+"index").Mtime, f.repo.head.stat(f.worktree+"index").Mtime)
	return f.edits.newFile().WithBytes(encodeIndex(sortedEntries(x, written), f.repo.format))
}

// failure returns the first error, unless it is one that Plan will report as a conflict.
func (f *Follower) failure() error {
	f.edits.addParents()
	_, err := f.repo.outcome()
	return err
}
