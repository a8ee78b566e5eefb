package runner

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// nextWatch says what to follow of the real workspace in the run that is about to begin. That is enough
// for a glance. The monitor fills in the rest.
func nextWatch(h *head.Head) base.Watch {
	root, gitDirs, places := h.Workspace.Root, h.Workspace.GitDirs, h.Places
	watch := base.Watch{
		Dir: string(h.Dir.RunDir(h.Meta().Runs + 1)), Roots: liveRoots(h), FirstStart: h.Meta().FirstStart,
		Repo: h.Git, Indexed: gitrepo.Indexed(root), OwnNames: ownNames(h),
	}
	ignored := gitrepo.Ignored(tree.Live(), root)
	watch.Skip = func(p tree.Path) bool {
		inGitDir := p.Dir().Base() == ".git" || slices.Contains(gitDirs, p.Dir())
		isCache := places.Scratch(p) && !disk.InAny(p, gitDirs)
		isObjectStore := inGitDir && p.Base() == "objects"
		return places.Excludes(p) || isCache || isObjectStore
	}
	watch.LowPriority = func(dir tree.Path) bool {
		_, isIgnored := ignored.Top(dir, true)
		return isIgnored || strings.Contains(string(dir[min(len(dir), len(root)):])+"/", "/node_modules/")
	}
	watch.Ignored = func(file tree.Path) bool {
		_, isIgnored := ignored.Top(file, false)
		return isIgnored
	}
	return watch
}

// ownNames returns a base.Watch.OwnNames that reads the upper layers, and needs no lock on the session.
func ownNames(h *head.Head) func(dir tree.Path) []string {
	uppers := map[tree.Path]string{}
	for _, root := range liveRoots(h) {
		if mount, err := h.AreaOf(root).Mount(); err == nil && mount.Layers != nil {
			uppers[root] = filepath.Join(mount.Layers.Upper, root.Rel(tree.Path(mount.Layers.Root)))
		}
	}
	return func(dir tree.Path) (names []string) {
		for root, upper := range uppers {
			if !dir.In(root) {
				continue
			}
			entries, _ := os.ReadDir(filepath.Join(upper, dir.Rel(root))) // The layer lacks a directory that was not written in.
			for _, entry := range entries {
				names = append(names, entry.Name())
			}
		}
		return names
	}
}

// liveRoots lists the workspace and its git directories, as far as the session sees them change.
func liveRoots(h *head.Head) (roots []tree.Path) {
	commonFirst := slices.Clone(h.Workspace.GitDirs)
	slices.Reverse(commonFirst)
	for _, dir := range append([]tree.Path{h.Workspace.Root}, commonFirst...) {
		if a := h.AreaOf(dir); a != nil && !a.IsFrozen() && !disk.InAny(dir, roots) {
			roots = append(roots, dir)
		}
	}
	return roots
}
