package commit

import (
	"cmp"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// verify checks that the tree at e, which was at real, holds nothing but the old versions of edits. Those are sorted.
func verify(e renameEnd, real tree.Path, edits []tree.Edit) error {
	var subtrees errgroup.Group
	subtrees.SetLimit(min(runtime.GOMAXPROCS(0), 16))
	err := verifyEntry(&subtrees, e, real, edits)
	return cmp.Or(err, subtrees.Wait())
}

// verifyEntry hands a directory's entries to subtrees if that has room, and else checks them itself.
func verifyEntry(subtrees *errgroup.Group, e renameEnd, real tree.Path, edits []tree.Edit) error {
	now, err := e.lstat()
	if err != nil {
		return err
	}
	edits = editsFrom(edits, real)
	if len(edits) == 0 || edits[0].Path != real || !unchangedAcrossRename(edits[0].Old.Entry, now) {
		return changed(real)
	}
	if !now.IsDir() {
		return nil
	}
	dir, err := e.dir.Enter(e.name)
	if err != nil {
		return err
	}
	verifyEntries := func() error {
		defer dir.Close()
		names, err := dir.Names()
		for _, name := range names {
			if err == nil {
				edits = editsFrom(edits, real.Join(name))
				err = verifyEntry(subtrees, renameEnd{dir, name}, real.Join(name), edits)
			}
		}
		return err
	}
	if !e.dir.IsDeep() && subtrees.TryGo(verifyEntries) {
		return nil
	}
	return verifyEntries()
}

// editsFrom drops the edits that come before p. Mostly that is at most one.
func editsFrom(edits []tree.Edit, p tree.Path) []tree.Edit {
	for skipped := range min(2, len(edits)) {
		if edits[skipped].Path == p {
			return edits[skipped:]
		}
	}
	i, _ := slices.BinarySearchFunc(edits, p, func(e tree.Edit, p tree.Path) int { return e.Path.Compare(p) })
	return edits[i:]
}
