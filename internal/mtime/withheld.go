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
	builtLater := func() bool { return b.lastUnknown != 0 && (b.lastUnknown >= e.New.Mtime || roles.isSourcePutBack(e)) }
	if !b.hasProduct && !builtLater() {
		return false
	}
	if !e.Old.Exists() {
		// A yes here means touching a file that the session left alone, so it requires a known product.
		return b.hasProduct && roles.mayBeInput(e.Path, &e.New)
	}
	return roles.mayBeInput(e.Path, &e.Old)
}

// mayBeInput is IsTouchable, and also holds for a symlink that may lead to a source.
func (r *Roles) mayBeInput(p tree.Path, n *tree.Node) bool {
	return n.Kind == tree.Symlink && r.MayHoldSources(p.Dir()) || r.IsTouchable(p, n)
}

// isSourcePutBack reports whether the session has a copy of a real file that is written by hand. The copy's mtime
// tells only when the other version went. Any other file may be a product that was built again with the same
// result, and must not be made newer than its sources.
func (r *Roles) isSourcePutBack(e tree.Edit) bool {
	if !r.IsTouchable(e.Path, &e.Old) || r.depthOf(e.Path, &e.Old, 0).kind != handWritten {
		return false
	}
	same, _ := tree.SameContent(e.Old, e.New) // A file that cannot be read is no copy.
	return same
}

// Neighbours returns files to make newer in place of added ones that are taken back. No build tool
// sees that a file is gone from a wildcard, but it does see a newer file that the wildcard matches
// too. So for each directory and extension, this is one source with that extension that is usable.
// A wildcard may span directories, so where a directory has none, the nearest one above it serves.
func (r *Roles) Neighbours(added []tree.Path, usable func(tree.Path) bool) (neighbours []tree.Path) {
	done := map[wildcard]bool{}
	for _, p := range added {
		for w := (wildcard{p.Dir(), path.Ext(p.Base())}); !done[w] && w.dir.In(r.workspace); w.dir = w.dir.Dir() {
			done[w] = true
			if other, found := r.sourceMatching(w, usable); found {
				neighbours = append(neighbours, other)
				break
			}
		}
	}
	return neighbours
}

// A wildcard matches the files of one directory that have an extension.
type wildcard struct {
	dir       tree.Path
	extension string
}

func (r *Roles) sourceMatching(w wildcard, usable func(tree.Path) bool) (p tree.Path, found bool) {
	names, _ := r.files.List(w.dir) // a directory that cannot be read has no neighbours
	for _, name := range names {
		p = w.dir.Join(name)
		alike := path.Ext(name) == w.extension && !slices.Contains(makefileNames, name)
		if !alike || !usable(p) {
			continue
		}
		if n, _ := r.files.Stat(p); n.Links <= 1 && r.IsTouchable(p, &n) {
			return p, true
		}
	}
	return "", false
}

// IsTouchable reports whether the file n at p may be a source, and is small enough to be made newer.
func (r *Roles) IsTouchable(p tree.Path, n *tree.Node) bool {
	return n.Kind == tree.File && n.Size <= maxTouched && r.Of(p, n) != Product
}
