package gitrepo

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// SessionPosition returns the position that a session's files and index go with. followed is the last
// such position that is known. Whatever merely shows through from the real repository has not moved it.
func SessionPosition(ctx context.Context, sides Sides, gitDir tree.Path, followed Position) Position {
	r := newReview(ctx, sides)
	if r.head.hasReftable() {
		return followed
	}
	name := r.worktreeOf(gitDir) + "HEAD"
	p := followed
	if !r.showsThrough(name) {
		p.Head = string(r.head.loose(name))
	}
	if branch, attached := p.branch(); !attached || p.Head != followed.Head || !r.refShowsThrough(branch) {
		p.Commit = string(peel(value(p.Head), r.head.ref))
	}
	if r.err != nil {
		return followed
	}
	return p
}

// showsThrough reports whether the session sees the real file itself, and not a version of its own.
func (r *review) showsThrough(rel string) bool {
	head, live := r.head.stat(rel), r.live.stat(rel)
	return head.Kind == live.Kind && head.Dev == live.Dev && head.Ino == live.Ino
}

func (r *review) refShowsThrough(name string) bool {
	return r.showsThrough(name) && (r.live.stat(name).Exists() || r.showsThrough("packed-refs"))
}

// A Follower plans what becomes of a session's HEAD and index when the user's HEAD has moved. They
// either follow it, along with the session's files, or stay where they were. Otherwise the session's
// next commit would take back the user's.
type Follower struct {
	// Target is where the session follows to.
	Target Position
	// Paths are those that differ between there and where the session is, relative to the work tree.
	Paths []string
	// OwnCourse means that the session has left the user's branch, or is in the middle of an operation,
	// and so cannot follow.
	OwnCourse bool

	r        *review
	worktree string
	// from is where the session is, seen is what its git reads, and real is the user's position.
	from, seen, real Position
}

// A HeadEdit gives a file of a session's repository a new version and base.
type HeadEdit struct {
	Path       tree.Path
	Base, Head tree.Node
	// OnlyBase means that the session sees that version already, by way of the real file.
	OnlyBase bool
}

// NewFollower compares a session that is at from with the user's position. It returns nil if there is
// nothing to do, or if the repository cannot be read, which a review reports.
func NewFollower(ctx context.Context, sides Sides, gitDir tree.Path, from, real Position) (*Follower, error) {
	r := newReview(ctx, sides.withInferredBase())
	f := &Follower{r: r, worktree: r.worktreeOf(gitDir), from: from, real: real}
	if !r.keeps(f.worktree) || !f.locate() {
		return nil, r.failure()
	}
	if f.Target == from && f.seen == from {
		return nil, r.failure()
	}
	f.OwnCourse = f.Target.Head != real.Head || r.operates(f.worktree)
	f.Paths = slices.Sorted(maps.Keys(r.changesBetween(oid(from.Commit), oid(f.Target.Commit))))
	if r.err != nil {
		return nil, r.failure()
	}
	return f, nil
}

// failure returns the review's error, unless it is one that a review reports as a conflict.
func (r *review) failure() error {
	_, err := r.finish()
	return err
}

// locate finds what the session's git reads, and the target: the user's position, but for the moves
// that the session has made itself. It is false if they cannot be told.
func (f *Follower) locate() bool {
	r, name := f.r, f.worktree+"HEAD"
	if r.live.hasReftable() {
		f.seen, f.Target = f.real, f.real
		return r.showsThrough(tableList)
	}
	seen := r.head.loose(name)
	f.seen = Position{string(seen), string(peel(seen, r.head.ref))}
	if f.Target.Head = f.real.Head; r.changed[name] {
		f.Target.Head = f.seen.Head
	}
	moves := r.refMoves()
	f.Target.Commit = string(peel(value(f.Target.Head), func(ref string) value {
		if m, moved := moves[ref]; moved {
			return m.to
		}
		return r.live.ref(ref)
	}))
	return true
}

// Busy reports whether git is at work in a work tree, for the user or in the session whose head is given.
// HEAD and the index may then be about to change again.
func Busy(ctx context.Context, head tree.Reader, gitDirs []tree.Path) bool {
	r := newReview(ctx, Sides{Dir: gitDirs[len(gitDirs)-1], Base: head, Head: head, Live: tree.Live()})
	worktree := r.worktreeOf(gitDirs[0])
	locked := func(s *side) bool {
		return s.stat(worktree+"index.lock").Exists() || s.stat(worktree+"HEAD.lock").Exists()
	}
	return r.live.unfinished(worktree) != "" || locked(r.live) || locked(r.head)
}

// Follow plans the edits that take HEAD and the index to the Target, keeping what the session has
// staged. It is false if that does not merge with what the user has committed.
func (f *Follower) Follow() (edits []HeadEdit, ok bool, err error) {
	r, name := f.r, f.worktree+"HEAD"
	if tables := r.live.stat(tableList); tables.Exists() {
		edits = append(edits, HeadEdit{r.Dir.Join(tableList), tables, tables, true})
	} else {
		if !r.changed[name] && (f.Target.Head != f.from.Head || f.Target.Head != f.seen.Head) {
			real := r.live.stat(name)
			edits = append(edits, HeadEdit{r.Dir.Join(name), real, real, r.showsThrough(name)})
		}
		if branch, attached := f.Target.branch(); attached && f.Target.Commit != "" && string(r.head.ref(branch)) != f.Target.Commit {
			edits = append(edits, f.unchanged(branch, f.Target.Commit))
		}
	}
	file := f.worktree + "index"
	if r.showsThrough(file) && f.Target == f.real {
		return edits, r.err == nil, r.failure()
	}
	staged, ok := f.withStaged(f.indexAt(f.Target))
	if !ok || r.err != nil {
		return nil, false, r.failure()
	}
	edits = append(edits, HeadEdit{Path: r.Dir.Join(file), Base: r.live.stat(file), Head: f.encode(staged)})
	for _, blob := range r.edits {
		edits = append(edits, HeadEdit{Path: blob.Path, Head: blob.New})
	}
	return edits, r.err == nil, r.failure()
}

// Stay plans the edits that keep HEAD and the index where they were. None of them is a change. It
// plans none for a reftable, or for a branch that had no commit.
func (f *Follower) Stay() (at Position, edits []HeadEdit, err error) {
	r, at := f.r, f.from
	if f.seen == f.from || at.Commit == "" || r.live.hasReftable() {
		return at, nil, nil
	}
	// After the user's switch the work tree shows another branch's files, which must not be committed
	// onto the one that the session was on. So the session is put on a branch of its own.
	branch, attached := at.branch()
	if !attached || at.Head != f.seen.Head {
		branch = f.sideBranch()
		at.Head = "ref: " + branch
		edits = append(edits, f.unchanged(f.worktree+"HEAD", at.Head))
	}
	edits = append(edits, f.unchanged(branch, at.Commit))
	unstaged := f.indexAt(at)
	staged := maps.Clone(unstaged)
	for _, p := range f.staged() {
		setEntries(staged, p, r.head.index(f.worktree)[p])
	}
	edits = append(edits, HeadEdit{Path: r.Dir.Join(f.worktree + "index"), Base: f.encode(unstaged), Head: f.encode(staged)})
	if r.err != nil {
		return f.from, nil, r.failure()
	}
	return at, edits, nil
}

// sideBranch returns the name of a branch that the user does not have, and that holds none of the
// session's commits but those of its position.
func (f *Follower) sideBranch() string {
	r := f.r
	refs := r.planRefs()
	stem := refs.divertedStem(branchPrefix)
	for n, name := 2, stem; ; n, name = n+1, stem+"-"+strconv.Itoa(n) {
		own := r.head.ref(name)
		freeInSession := own == "" || own == value(f.from.Commit)
		if r.err != nil || refs.get(name) == "" && !refs.blocked(name) && freeInSession {
			return name
		}
	}
}

// isSideBranch reports whether a name may be one that sideBranch gave, and the user has no such branch.
func (r *review) isSideBranch(name string) bool {
	return strings.HasPrefix(name, branchPrefix+"wouldbe") && r.live.ref(name) == "" && !r.Undo
}

// unchanged gives a ref a value on both of the session's sides.
func (f *Follower) unchanged(name, content string) HeadEdit {
	n := f.r.plainFile().WithBytes([]byte(content + "\n"))
	return HeadEdit{Path: f.r.Dir.Join(name), Base: n, Head: n}
}

// indexAt returns the user's index as it would be with another commit checked out.
func (f *Follower) indexAt(p Position) index {
	x := maps.Clone(f.r.live.index(f.worktree))
	for path, c := range f.r.changesBetween(oid(f.real.Commit), oid(p.Commit)) {
		setEntries(x, path, entriesOf(path, c.after))
	}
	return x
}

// staged lists the paths that the session has staged and not committed.
func (f *Follower) staged() []string {
	r := f.r
	if !r.changed[f.worktree+"index"] {
		return nil
	}
	head, committed := r.head.index(f.worktree), r.files(oid(f.from.Commit))
	return slices.DeleteFunc(r.base.index(f.worktree).differences(head), func(p string) bool { return head.holds(p, committed[p]) })
}

// withStaged adds to an index what the session has staged. It is false if the two do not merge.
func (f *Follower) withStaged(x index) (index, bool) {
	r := f.r
	staged := f.staged()
	if len(staged) == 0 {
		return x, true
	}
	head, committed := r.head.index(f.worktree), r.files(oid(f.from.Commit))
	for _, p := range staged {
		entries := head[p]
		_, movedToo := slices.BinarySearch(f.Paths, p)
		if movedToo && !sameEntries(x[p], entries) {
			if entries = r.mergeEntry(entriesOf(p, committed[p]), x[p], entries); entries == nil {
				return nil, false
			}
			entries[0].stat = statData{}
		}
		setEntries(x, p, entries)
	}
	return x, len(dropClashes(x, staged)) == 0
}

func (f *Follower) encode(x index) tree.Node {
	r := f.r
	// Git trusts an entry's times only if the index that it came from was written later.
	written := min(r.live.stat(f.worktree+"index").Mtime, r.head.stat(f.worktree+"index").Mtime)
	return r.plainFile().WithBytes(encodeIndex(flatten(x, written), r.format))
}

func entriesOf(path string, v version) []indexEntry {
	if v == (version{}) {
		return nil
	}
	return []indexEntry{{path: path, version: v}}
}

func setEntries(x index, path string, entries []indexEntry) {
	if x[path] = entries; entries == nil {
		delete(x, path)
	}
}
