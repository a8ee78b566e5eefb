package head

import (
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// HiddenFromGit returns the hidden paths that exist in the workspace, relative to the top of its work tree.
func (h *Head) HiddenFromGit(hidden []string) (names []string) {
	w := h.Workspace
	if len(w.GitDirs) == 0 {
		return nil
	}
	for _, path := range hidden {
		p := tree.Path(path)
		inWorkTree := p.Below(w.Root) && !disk.InAny(p, w.GitDirs)
		if !inWorkTree || !disk.Exists(p) {
			continue
		}
		if top, _, ok := gitrepo.Discover(string(w.Root)); ok {
			names = append(names, p.Rel(top))
		}
	}
	return names
}

// MarkHiddenInIndex prepares a version that is about to be written to p in the head. If p is the workspace's git
// index, it marks the hidden files there, so that git does not take their empty stand-ins for edits. Any other
// version is returned as it is.
func (h *Head) MarkHiddenInIndex(p tree.Path, n tree.Node) (index tree.Node, marked bool, err error) {
	if len(h.Workspace.GitDirs) == 0 || p.Base() != "index" || p.Dir() != h.Workspace.GitDirs[0] {
		return n, false, nil
	}
	view, err := h.meta.Policy.View(string(h.meta.Home), string(h.Workspace.Root))
	names := h.HiddenFromGit(view.Hide)
	if err != nil || len(names) == 0 {
		return n, false, err
	}
	config, err := tree.Live().Stat(h.Workspace.GitDirs[len(h.Workspace.GitDirs)-1].Join("config"))
	if err != nil {
		return n, false, err
	}
	return gitrepo.MarkHiddenInIndex(n, config, names)
}
