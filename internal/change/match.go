package change

import (
	"maps"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

const (
	// maxCompared bounds the pairs of files that are compared line by line for a merge. Past it, only
	// files with the same last name are compared.
	maxCompared = 250_000
	// maxComparedSize is the largest file whose rename is found in spite of edits.
	maxComparedSize = 8 << 20
	// longestTail is how many names at the end of their paths can tell identical files apart.
	longestTail = 8
)

// files are versions by path.
type files map[tree.Path]*tree.Node

// renamings map old paths to new ones.
type renamings map[tree.Path]tree.Path

// NewNames returns the names under which the session has some files that it has removed. Each is given by a version
// that it has had.
func (p *Plan) NewNames(removed map[tree.Path]*tree.Node) map[tree.Path]tree.Path {
	if len(removed) == 0 {
		return nil
	}
	added := files{}
	for _, c := range p.Changes {
		isNewFile := c.Head.Kind == tree.File && !c.Base.Exists()
		if isNewFile && c.Move == nil && !c.Scratch {
			added[c.Path] = c.Head
		}
	}
	return matchFiles(removed, added)
}

// matchFiles finds the new name of each file that is gone: the file with the same content, or else the
// one with most in common, if that is at least half. Renames only affects the display, but
// matchFiles decides where edits go, so it leaves out any file for which two answers are equally
// good.
func matchFiles(gone, added files) renamings {
	m := matcher{found: renamings{}, taken: map[tree.Path]bool{}}
	added = maps.Clone(added)
	maps.DeleteFunc(added, func(p tree.Path, _ *tree.Node) bool { return isBackupOfAny(p, gone) })
	kept, digested, stamped := files{}, files{}, files{}
	addedSizes := sizesOf(added)
	for p, n := range gone {
		switch {
		case !addedSizes[n.Size]:
		case hasContent(n):
			kept[p] = n
		case n.Digest != "":
			digested[p] = n
		default:
			stamped[p] = n
		}
	}
	m.matchBy(keyOfEnds, kept, added)
	m.matchBy(keyOfDigest, digested, added)
	m.matchBy(keyOfStamp, stamped, added)
	m.matchSimilar(gone, added)
	return m.found
}

// sizesOf returns the set of the files' sizes. It leaves out 0, since any two empty files are alike.
func sizesOf(all files) map[int64]bool {
	sizes := map[int64]bool{}
	for _, n := range all {
		sizes[n.Size] = n.Size > 0
	}
	return sizes
}

func hasContent(n *tree.Node) bool {
	content, err := n.Open()
	return err == nil && content.Close() == nil
}

type matcher struct {
	found renamings
	// taken holds the new paths in found.
	taken map[tree.Path]bool
}

// A matchKey is equal for two files that are likely to be one.
type matchKey struct {
	sum         string
	size, mtime int64
	tail        string
}

func keyOfEnds(n *tree.Node) matchKey {
	sum := hashOfEnds(n)
	return matchKey{sum: string(sum[:])}
}

func keyOfDigest(n *tree.Node) matchKey {
	sum, _ := n.Sum() // a file that cannot be read has an empty sum, which no digest equals
	return matchKey{sum: sum, size: n.Size}
}

// keyOfStamp is for a file of which nothing else is known. A rename keeps its size and mtime, but an edit
// may too, so such a match says where the file went and nothing about its content.
func keyOfStamp(n *tree.Node) matchKey { return matchKey{size: n.Size, mtime: n.Mtime} }

// matchBy pairs files by a key. It reads an added file only if a gone one has its size.
func (m matcher) matchBy(keyOf func(*tree.Node) matchKey, gone, added files) {
	goneKeys, addedKeys := map[tree.Path]matchKey{}, map[tree.Path]matchKey{}
	for p, n := range gone {
		goneKeys[p] = keyOf(n)
	}
	goneSizes := sizesOf(gone)
	for p, n := range added {
		if goneSizes[n.Size] && !m.taken[p] {
			addedKeys[p] = keyOf(n)
		}
	}
	m.matchKeys(goneKeys, addedKeys)
}

// matchKeys pairs a gone path with an added one if no other path has their key. It tries first the
// paths that also end in the same names.
func (m matcher) matchKeys(gone, added map[tree.Path]matchKey) {
	for length := longestTail; length >= 0 && len(gone) > 0; length-- {
		type group struct{ gone, added []tree.Path }
		groups := map[matchKey]*group{}
		for p, key := range gone {
			if key.tail = tail(p, length); groups[key] == nil {
				groups[key] = &group{}
			}
			groups[key].gone = append(groups[key].gone, p)
		}
		for p, key := range added {
			if key.tail = tail(p, length); groups[key] != nil && !m.taken[p] {
				groups[key].added = append(groups[key].added, p)
			}
		}
		for _, g := range groups {
			if len(g.gone) == 1 && len(g.added) == 1 {
				m.found[g.gone[0]], m.taken[g.added[0]] = g.added[0], true
				delete(gone, g.gone[0])
			}
		}
	}
}

// tail returns the last names of a path.
func tail(p tree.Path, names int) string {
	start := len(p)
	for ; names > 0 && start > 0; names-- {
		start = strings.LastIndexByte(string(p[:start]), '/')
	}
	return string(p[start:])
}

// A likeness says how well two files match.
type likeness struct {
	// share is the part of the larger file that the other file has too, from 0 to 1.
	share float64
	// names counts the components that both paths have in common at their ends.
	names int
}

// compare prefers, as git does, a close match with the same name to a closer one with another.
func (l likeness) compare(o likeness) float64 {
	rank := func(l likeness) float64 {
		if l.names > 0 && l.share >= 0.75 {
			return float64(l.names) + l.share
		}
		return l.share
	}
	return rank(l) - rank(o)
}

// A bestMatch is the best partner for a file so far. Its path is empty while two are equally good.
type bestMatch struct {
	path tree.Path
	likeness
}

func (b bestMatch) with(p tree.Path, l likeness) bestMatch {
	switch order := l.compare(b.likeness); {
	case order > 0:
		return bestMatch{p, l}
	case order == 0:
		b.path = ""
	}
	return b
}

// matchSimilar pairs the files that are each other's best match.
func (m matcher) matchSimilar(gone, added files) {
	var sources, targets []tree.Path
	byName := map[string][]tree.Path{}
	for p, n := range gone {
		if m.found[p] == "" && n.Size > 0 && n.Size <= maxComparedSize {
			sources = append(sources, p)
		}
	}
	for p, n := range added {
		if !m.taken[p] && n.Size > 0 && n.Size <= maxComparedSize {
			targets, byName[p.Base()] = append(targets, p), append(byName[p.Base()], p)
		}
	}
	sameNamePairs := 0
	for _, p := range sources {
		sameNamePairs += len(byName[p.Base()])
	}
	if sameNamePairs > maxCompared {
		return
	}
	texts := newLineCounts()
	forward, backward := map[tree.Path]bestMatch{}, map[tree.Path]bestMatch{}
	for _, from := range sources {
		candidates := targets
		if len(sources)*len(targets) > maxCompared {
			candidates = byName[from.Base()]
		}
		for _, to := range candidates {
			l := likeness{share: texts.share(gone[from], added[to])}
			if l.share < minShare {
				continue
			}
			for l.names < longestTail && tail(from, l.names+1) == tail(to, l.names+1) {
				l.names++
			}
			forward[from], backward[to] = forward[from].with(to, l), backward[to].with(from, l)
		}
	}
	for from, best := range forward {
		if backward[best.path].path == from {
			m.found[from], m.taken[best.path] = best.path, true
		}
	}
}

// matchDirs finds the new name of each directory that is gone: the one that more than half of its files
// went to. A directory that was there before is never the new name of another.
func matchDirs(gone files, moved renamings, isGone, isNew func(dir tree.Path) bool) renamings {
	total := map[tree.Path]int{}
	for p, n := range gone {
		// An empty file cannot be traced, so it does not count against a rename.
		for dir := p.Dir(); n.Size > 0 && isGone(dir); dir = dir.Dir() {
			total[dir]++
		}
	}
	votes := map[[2]tree.Path]int{}
	for from, to := range moved {
		for from, to = from.Dir(), to.Dir(); isGone(from) && isNew(to); from, to = from.Dir(), to.Dir() {
			votes[[2]tree.Path{from, to}]++
			if from.Base() != to.Base() {
				break
			}
		}
	}
	dirs := renamings{}
	for move, count := range votes {
		if 2*count > total[move[0]] {
			dirs[move[0]] = move[1]
		}
	}
	return dirs
}

// follow returns where p is once the nearest renamed directory at or above it has moved, or "".
func (dirs renamings) follow(p tree.Path) tree.Path {
	for dir := p; len(dirs) > 0 && dir != "/"; dir = dir.Dir() {
		if to, ok := dirs[dir]; ok {
			return to.Join(p.Rel(dir))
		}
	}
	return ""
}
