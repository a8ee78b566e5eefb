package gitrepo

import (
	"bytes"
	"maps"
	"slices"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// An inferredBase is a base that estimates the versions which were lost because the user and the session
// wrote one file at about the same time. Git's own records usually show what a lost version was. Where
// they do not, the estimate is one that keeps what the user has.
type inferredBase struct{ Sides }

func (s Sides) withInferredBase() Sides {
	s.Base = inferredBase{s}
	return s
}

func (b inferredBase) List(p tree.Path) ([]string, error) { return b.Base.List(p) }

func (b inferredBase) Stat(p tree.Path) (tree.Node, error) {
	if _, lost := b.Unknown[p]; !lost {
		return b.knownBase(p)
	}
	live, err := b.Live.Stat(p)
	if err != nil || live.IsDir() || !slices.Contains(b.Changed, p) {
		return live, err
	}
	switch _, c := classify(p.Rel(b.Dir)); c {
	case headRef:
		return live.WithBytes([]byte("ref: " + invalidBranch)), nil
	case reflog:
		return b.commonStart(p, live)
	}
	return tree.Node{}, nil
}

// knownBase returns the recorded base of a path. If the user made a repository or a worktree during a
// run, the recorded base lacks its HEAD, and the session would seem to have made it too. So a HEAD that the
// session has not changed is its own base.
func (b inferredBase) knownBase(p tree.Path) (tree.Node, error) {
	n, err := b.Base.Stat(p)
	if err != nil || n.Exists() || p.Base() != "HEAD" {
		return n, err
	}
	if _, class := classify(p.Rel(b.Dir)); class != headRef || slices.Contains(b.Changed, p) {
		return n, nil
	}
	return b.Head.Stat(p)
}

// commonStart returns the lines that the session's reflog at p and the real one both begin with.
func (b inferredBase) commonStart(p tree.Path, live tree.Node) (tree.Node, error) {
	head, err := b.Head.Stat(p)
	bothFiles := head.Kind == tree.File && live.Kind == tree.File
	if err != nil || !bothFiles || max(head.Size, live.Size) > maxMetadata {
		return tree.Node{}, err
	}
	x, err := head.Bytes()
	if err != nil {
		return tree.Node{}, err
	}
	y, err := live.Bytes()
	n := 0
	for n < min(len(x), len(y)) && x[n] == y[n] {
		n++
	}
	return live.WithBytes(x[:bytes.LastIndexByte(x[:n], '\n')+1]), err
}

// inferRef estimates the value at which the session found a ref, given that it left the ref at to. Without
// any evidence the ref counts as created, because a created ref never replaces one of the user's.
func (f *changeFinder) inferRef(name string, to refValue) refValue {
	log := "logs/" + name
	if f.live.ref(name) == to {
		return to
	}
	if added := without(f.head.lines(log), f.base.lines(log), itself); f.changed[log] && len(added) > 0 {
		if from, _ := f.format.parseLogEntry(added[0]); from != f.format.zero() {
			return refValue(from)
		}
		return ""
	}
	// The session's reflog has no new entry. If the user's reflog has passed through this value, the
	// session only has an old copy of the ref, and did not move it.
	leavesThisValue := func(line string) bool {
		from, _ := f.format.parseLogEntry(line)
		return refValue(from) == to
	}
	if slices.ContainsFunc(f.live.lines(log), leavesThisValue) {
		return to
	}
	return ""
}

// closestIndex returns the known version of the user's index that differs least from the session's index,
// or nil.
func (f *changeFinder) closestIndex(worktree string) (best index) {
	head, least := f.head.index(worktree), 0
	for _, n := range f.Unknown[f.Dir.Join(worktree+"index")] {
		var entries []indexEntry
		if n.Exists() {
			data, err := n.Bytes()
			if err == nil {
				entries, err = parseIndex(data, f.format)
			}
			if err != nil {
				return nil // The version that cannot be read may be the base.
			}
		}
		x := indexOf(entries)
		if distance := len(x.differences(head)); best == nil || distance <= least {
			best, least = x, distance
		}
	}
	return best
}

// inferIndex estimates the base of an index. It prefers a known version of the user's index. Otherwise it
// starts from the session's index, and reverses only the changes that the session is known to have made:
// those from moving HEAD, and those that staged a blob which the session created.
func (f *changeFinder) inferIndex(c worktreeChange) index {
	if x := f.closestIndex(c.worktree); x != nil {
		delete(f.unknown, c.worktree+"index")
		return x
	}
	head := f.head.index(c.worktree)
	base := maps.Clone(head)
	from, to := f.objects.filesOf(c.from), f.objects.filesOf(c.to)
	reset := func(p string) {
		if v, ok := from[p]; ok {
			base[p] = []indexEntry{{path: p, fileVersion: v}}
		} else {
			delete(base, p)
		}
	}
	for _, files := range []map[string]fileVersion{from, to} {
		for p := range files {
			if from[p] != to[p] {
				reset(p)
			}
		}
	}
	for p, entries := range head {
		if blob := entries[0].id.loosePath(); f.changed[blob] && f.head.stat(blob).Exists() {
			reset(p)
		}
	}
	return base
}
