package mtime

import (
	"path"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// Removals has the names of the real files that a session or an undo takes away. An added file may be one of those
// at another path, so that there are products of its earlier version although its own path is new.
type Removals struct {
	names map[string]bool
	// extensions has those of the names that are sources' names.
	extensions map[string]bool
}

// RemovalsIn returns the removals among edits. It leaves out those in directories of products.
func (r *Roles) RemovalsIn(edits ...[]tree.Edit) Removals {
	removals := Removals{names: map[string]bool{}, extensions: map[string]bool{}}
	for _, list := range edits {
		for i := range list {
			e := &list[i]
			removesFile := e.Old.Kind == tree.File && e.New.Kind != tree.File
			if !removesFile || !r.MayHoldSources(e.Path.Dir()) {
				continue
			}
			name := e.Path.Base()
			removals.names[name] = true
			if extension := path.Ext(name); sourceExtensions[extension] {
				removals.extensions[extension] = true
			}
		}
	}
	return removals
}

// IsEmpty reports whether nothing is removed.
func (r Removals) IsEmpty() bool { return len(r.names) == 0 }

// MayHaveMovedTo reports whether a file that is added at p may be one of the removed ones.
func (r Removals) MayHaveMovedTo(p tree.Path) bool {
	return r.names[p.Base()] || r.extensions[path.Ext(p.Base())]
}

// MayHoldSources reports whether a directory is in the workspace, and is not one of products.
func (r *Roles) MayHoldSources(dir tree.Path) bool {
	return dir.In(r.workspace) && !r.holdsProducts(dir)
}

// hadEarlierVersion reports whether the user may have built from another version of the file that an edit writes, or
// without that file.
func (l Landing) hadEarlierVersion(e *tree.Edit, removals Removals) bool {
	if e.Old.Exists() {
		return true
	}
	putsSourceBack := l.Undo && IsSourceName(e.Path.Base())
	mayBeKnown := putsSourceBack || removals.MayHaveMovedTo(e.Path)
	return mayBeKnown && e.New.Kind == tree.File && l.Roles.MayHoldSources(e.Path.Dir())
}
