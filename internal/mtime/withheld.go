package mtime

import (
	"path"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// maxTouched is the size of the largest source that is made newer. Touching a file inside a session
// copies the whole file.
const maxTouched = 16 << 20

// Builds is the evidence of the builds that a session has run. The evidence comes from the files that
// the session keeps or lands.
type Builds struct {
	hasProduct bool
	// lastUnknown is when a file of unknown role was last written.
	lastUnknown int64
}

// Add takes in one file.
func (b *Builds) Add(p tree.Path, role Role, mtime int64) {
	switch {
	case role == Product && !strings.Contains(string(p), "/.git/"):
		b.hasProduct = true
	case role == Unknown:
		b.lastUnknown = max(b.lastUnknown, mtime)
	}
}

// MayHaveUsed reports whether one of the files may have been built from a version that is taken
// back. The edit's Old is the real version, and its New is the session's.
func (b *Builds) MayHaveUsed(roles *Roles, e tree.Edit) bool {
	// A file that is written first is not built from one that is written later. But a known product
	// may be from before the source's last edit, and a deletion has no time.
	builtLater := b.lastUnknown != 0 && b.lastUnknown >= e.New.Mtime
	if !b.hasProduct && !builtLater {
		return false
	}
	if !e.Old.Exists() {
		// A yes here means touching a file that the session left alone, so it requires a known product.
		return b.hasProduct && roles.isTouchable(e.Path, &e.New)
	}
	return roles.isTouchable(e.Path, &e.Old)
}

// Neighbours returns files to make newer in place of added ones that are taken back. No build tool
// sees that a file is gone from a wildcard, but it does see a newer file that the wildcard matches
// too. So for each directory and extension, this is one source with that extension that is usable.
func (r *Roles) Neighbours(added []tree.Path, usable func(tree.Path) bool) (neighbours []tree.Path) {
	type wildcard struct {
		dir       tree.Path
		extension string
	}
	done := map[wildcard]bool{}
	for _, p := range added {
		w := wildcard{p.Dir(), path.Ext(p.Base())}
		if done[w] || !p.Below(r.workspace) {
			continue
		}
		done[w] = true
		names, _ := r.files.List(w.dir) // a directory that cannot be read has no neighbours
		for _, name := range names {
			other := w.dir.Join(name)
			alike := path.Ext(name) == w.extension && !slices.Contains(makefileNames, name)
			if !alike || !usable(other) {
				continue
			}
			if n, _ := r.files.Stat(other); n.Links <= 1 && r.isTouchable(other, &n) {
				neighbours = append(neighbours, other)
				break
			}
		}
	}
	return neighbours
}

func (r *Roles) isTouchable(p tree.Path, n *tree.Node) bool {
	return n.Kind == tree.File && n.Size <= maxTouched && r.Of(p, n) != Product
}
