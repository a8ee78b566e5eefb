package change

import (
	"bytes"
	"hash/maphash"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// minShare is how much two files must have in common for one to count as the other, renamed.
const minShare = 0.5

// lineBytes holds, for each distinct line of a text, how many bytes it accounts for.
type lineBytes map[uint64]int

// lineCounts compares files by their lines, and reads each file once.
type lineCounts struct {
	seed  maphash.Seed
	lines map[*tree.Node]lineBytes
}

func newLineCounts() lineCounts { return lineCounts{maphash.MakeSeed(), map[*tree.Node]lineBytes{}} }

func (c lineCounts) of(n *tree.Node) lineBytes {
	if c.lines[n] == nil {
		c.lines[n] = lineBytes{}
		data, _ := n.Bytes() // a file that cannot be read is like no other
		for line := range bytes.Lines(data) {
			c.lines[n][maphash.Bytes(c.seed, bytes.TrimRight(line, "\r\n"))] += len(line)
		}
	}
	return c.lines[n]
}

// share returns how much of the larger file the other has too, or 0 if their sizes rule out half.
func (c lineCounts) share(a, b *tree.Node) float64 {
	larger := max(a.Size, b.Size)
	if larger == 0 || larger > maxComparedSize || !sizesAllowMatch(a, b) {
		return 0
	}
	common, others := 0, c.of(b)
	for line, size := range c.of(a) {
		common += min(size, others[line])
	}
	return float64(common) / float64(larger)
}

// sizesAllowMatch reports whether the smaller file is large enough to hold minShare of the larger.
func sizesAllowMatch(a, b *tree.Node) bool {
	return float64(min(a.Size, b.Size)) >= minShare*float64(max(a.Size, b.Size))
}

// related reports whether one file could be the other under a new name.
func related(a, b *tree.Node) bool {
	same, _ := sameContent(a, b, false)
	return same || newLineCounts().share(a, b) >= minShare
}
