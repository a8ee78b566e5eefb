package gitrepo

import (
	"bytes"
	"maps"
	"slices"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// An inferredBase stands in for the versions that were lost because the user and the session wrote
// one file at about the same time. Git's own records mostly tell what they were, and each stand-in
// errs towards keeping what the user has.
type inferredBase struct{ Sides }

func (s Sides) withInferredBase() Sides {
	s.Base = inferredBase{s}
	return s
}

func (b inferredBase) List(p tree.Path) ([]string, error) { return b.Base.List(p) }

func (b inferredBase) Stat(p tree.Path) (tree.Node, error) {
	if _, lost := b.Unknown[p]; !lost {
		return b.Base.Stat(p)
	}
	live, err := b.Live.Stat(p)
	if err != nil || live.IsDir() || !slices.Contains(b.Changed, p) {
		return live, err
	}
	switch _, c := classify(p.Rel(b.Dir)); c {
	case headRef:
		return live.WithBytes([]byte("ref: " + reftableHeadTarget)), nil
	case reflog:
		return b.commonStart(p, live)
	}
	return tree.Node{}, nil
}

// commonStart returns the lines that both logs begin with.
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

// inferRef returns where the session found a ref that it left at to. If nothing tells, the ref counts
// as created, which never displaces one of the user's.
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
	// The session's log says nothing new, so a value that the user's log has passed through is stale.
	if slices.ContainsFunc(f.live.lines(log), func(line string) bool { from, _ := f.format.parseLogEntry(line); return refValue(from) == to }) {
		return to
	}
	return ""
}

// closestIndex returns the version of the user's index that is nearest to the session's, or nil.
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
				return nil // the one that cannot be read may be the base
			}
		}
		x := indexOf(entries)
		if distance := len(x.differences(head)); best == nil || distance <= least {
			best, least = x, distance
		}
	}
	return best
}

// inferIndex stands in for the base of an index. Failing a version to go by, it differs from the
// session's only where the session is known to have changed it: by moving HEAD, or by staging a blob
// of its own making.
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
		if id := string(entries[0].id); f.changed["objects/"+id[:2]+"/"+id[2:]] && f.head.stat("objects/"+id[:2]+"/"+id[2:]).Exists() {
			reset(p)
		}
	}
	return base
}
