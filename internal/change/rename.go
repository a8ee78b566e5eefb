package change

import (
	"crypto/sha256"
	"errors"
	"io"

	"github.com/wouldbe-cli/wouldbe/tree"
)

const (
	// maxSimilar bounds the pairs of files that are compared line by line in search of a rename with
	// edits, and maxSimilarSize the size of each.
	maxSimilar     = 40_000
	maxSimilarSize = 1 << 20
	// hashedEndSize is how much of each end of a file goes into the key that finds likely copies.
	hashedEndSize = 32 << 10
)

// Renames pairs added files with the deleted ones that they came from: first by equal content, then
// by having at least half of their text in common.
func Renames(changes []*Change) map[*Change]*Change {
	var added, deleted []*Change
	r := renameFinder{from: map[*Change]*Change{}, taken: map[*Change]bool{}}
	for _, c := range changes {
		switch {
		case c.Move != nil && c.Move.From.Live.Exists():
			if c == c.Move.To && !c.Result.IsDir() {
				r.from[c] = c.Move.From
			}
		case c.Scratch || c.Conflict != "":
		case !c.Live.Exists() && (c.Result.Kind == tree.File || c.Result.Kind == tree.Symlink):
			added = append(added, c)
		case !c.Result.Exists() && (c.Live.Kind == tree.File || c.Live.Kind == tree.Symlink):
			deleted = append(deleted, c)
		}
	}
	if len(added) == 0 || len(deleted) == 0 {
		return r.from
	}
	r.exact(added, deleted)
	r.similar(added, deleted)
	return r.from
}

type renameFinder struct {
	from  map[*Change]*Change
	taken map[*Change]bool
}

func (r renameFinder) exact(added, deleted []*Change) {
	const inAdded, inDeleted, inBoth = 1, 2, 3
	sizes := map[int64]uint8{}
	for _, c := range added {
		sizes[c.Result.Size] |= inAdded
	}
	for _, c := range deleted {
		sizes[c.Live.Size] |= inDeleted
	}
	type key struct {
		sum [sha256.Size]byte
		// tail is the end of the path, so that identical files are paired by name when a directory moves.
		tail string
	}
	tails := func(c *Change, n *tree.Node) []string {
		if n.Kind == tree.File && n.Size == 0 { // all empty files are identical, so their names must match
			return []string{c.Path.Dir().Base() + "/" + c.Path.Base(), c.Path.Base()}
		}
		return []string{c.Path.Dir().Base() + "/" + c.Path.Base(), c.Path.Base(), ""}
	}
	sources := map[key][]*Change{}
	for _, c := range deleted {
		if sizes[c.Live.Size] == inBoth {
			sum := hashOfEnds(c.Live)
			for _, tail := range tails(c, c.Live) {
				sources[key{sum, tail}] = append(sources[key{sum, tail}], c)
			}
		}
	}
	sums := map[*Change][sha256.Size]byte{}
	for round := range 3 {
		for _, c := range added {
			if round == 0 && sizes[c.Result.Size] == inBoth {
				sums[c] = hashOfEnds(c.Result)
			}
			sum, ok := sums[c]
			if !ok || r.from[c] != nil || round >= len(tails(c, c.Result)) {
				continue
			}
			k := key{sum, tails(c, c.Result)[round]}
			for len(sources[k]) > 0 && r.taken[sources[k][0]] {
				sources[k] = sources[k][1:]
			}
			if len(sources[k]) > 0 {
				r.from[c], r.taken[sources[k][0]] = sources[k][0], true
			}
		}
	}
}

// hashOfEnds hashes a node's size and both its ends. Two large files that differ only in the middle are
// still a rename, with an edit.
func hashOfEnds(n *tree.Node) (sum [sha256.Size]byte) {
	h := sha256.New()
	h.Write([]byte{byte(n.Kind), byte(n.Size), byte(n.Size >> 8), byte(n.Size >> 16), byte(n.Size >> 24), byte(n.Size >> 32)})
	h.Write([]byte(n.Target))
	if s, err := n.Open(); err == nil {
		defer s.Close()
		buf := make([]byte, min(n.Size, hashedEndSize))
		for _, at := range []int64{0, n.Size - hashedEndSize} {
			if got, err := s.ReadAt(buf, max(at, 0)); at >= 0 && (err == nil || errors.Is(err, io.EOF)) {
				h.Write(buf[:got])
			}
		}
	}
	h.Sum(sum[:0])
	return sum
}

func (r renameFinder) similar(added, deleted []*Change) {
	var left [2][]*Change
	for _, c := range added {
		if r.from[c] == nil && c.Result.Size > 0 && c.Result.Size <= maxSimilarSize {
			left[0] = append(left[0], c)
		}
	}
	for _, c := range deleted {
		if !r.taken[c] && c.Live.Size > 0 && c.Live.Size <= maxSimilarSize {
			left[1] = append(left[1], c)
		}
	}
	if pairs := len(left[0]) * len(left[1]); pairs == 0 || pairs > maxSimilar || len(left[0])+len(left[1]) > 1000 {
		return
	}
	texts := newLineCounts()
	for _, c := range left[0] {
		var best *Change
		var most float64
		for _, source := range left[1] {
			if r.taken[source] {
				continue
			}
			if share := texts.share(c.Result, source.Live); share >= minShare && share > most {
				best, most = source, share
			}
		}
		if best != nil {
			r.from[c], r.taken[best] = best, true
		}
	}
}
