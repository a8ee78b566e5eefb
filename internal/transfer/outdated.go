package transfer

import (
	"github.com/wouldbe-cli/wouldbe/internal/bundle"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/mtime"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Exported products may have been built from a version of a source that stays behind. Such a source is outdated:
// only its name travels, and the new session makes its own version newer than the products.

// inWorkspace returns those of paths that are in the workspace, as a bundle spells them.
func inWorkspace(h *head.Head, paths []tree.Path) (relative []tree.Path) {
	for _, p := range paths {
		if place, rel := locate(h, p); place == bundle.Workspace {
			relative = append(relative, rel)
		}
	}
	return relative
}

// outdate gives the outdated sources fresh mtimes in the entries of a new session. A source that has no entry
// gets a copy of the real file, as it does at a discard. The copy is no change, but a commit sees it and touches
// the real file.
func outdate(h *head.Head, all entrySet, sources []tree.Path) {
	roles := mtime.NewRoles(tree.Live(), h.Workspace.Root)
	for _, p := range sources {
		if e := all[p]; e != nil {
			e.Head.Mtime = 0
			continue
		} else if h.Places.Excludes(p) || h.AreaOf(p) == nil || all.removesAbove(p) {
			continue
		}
		live, err := tree.Live().Stat(p)
		if err == nil && roles.IsTouchable(p, &live) && checkReadable(live) == nil {
			fresh := live
			fresh.Mtime, fresh.Links = 0, 1
			all[p] = &bundle.Item{Path: p, Base: live, Head: fresh}
		}
	}
}

// removesAbove reports whether the entries leave no directory for p to be in.
func (set entrySet) removesAbove(p tree.Path) bool {
	for p != "/" {
		if p = p.Dir(); set[p] != nil && !set[p].Head.IsDir() {
			return true
		}
	}
	return false
}
