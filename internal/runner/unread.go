package runner

import (
	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// watchUnread arranges for the run that spec describes to report its reads of the files that the user has
// saved between runs. Without mounts the command has no view of its own to watch.
func watchUnread(h *head.Head, spec *sandbox.Spec) *base.UnreadWatch {
	root := h.Workspace.Root
	ignored := gitrepo.Ignored(tree.Live(), root)
	watch := head.UnreadSaves(h).Watch(root, func(dir tree.Path) bool {
		_, isIgnored := ignored.Top(dir, true)
		holdsNoWork := dir.Base() == ".git" || dir.Base() == "node_modules"
		return isIgnored || holdsNoWork || h.Places.Excludes(dir)
	})
	// A watch would keep a frozen overlay from showing a directory's new layers after a refresh.
	canWatch := spec.Confine == nil && !h.Meta().Areas[0].Frozen
	if canWatch && watch.Needed() {
		spec.Mounted = watch.Start
	}
	return watch
}
