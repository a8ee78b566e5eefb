package plan

import (
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// SharedObjects returns the git objects that a snapshot of the workspace's repository has in common with the user, and
// the directories above them. A discard or a rewind must leave these, even if the session wrote them first: it may have
// been given the user's commits since, and those came without the objects that it had.
func (survey *Survey) SharedObjects() map[tree.Path]bool {
	h, shared := survey.Repos.session, map[tree.Path]bool{}
	share := func(c *change.Change) {
		for _, dir := range h.Workspace.GitDirs {
			area := h.AreaOf(dir)
			inSnapshot := area != nil && area.IsFrozen() && c.Path.Below(dir)
			if !inSnapshot || c.Head.Kind != tree.File || gitrepo.RoleInGitDir(c.Path.Rel(dir)) != gitrepo.Object {
				continue
			}
			for p := c.Path; p != dir; p = p.Dir() {
				shared[p] = true
			}
		}
	}
	for _, c := range survey.Files.Unchanged {
		share(c)
	}
	for _, c := range survey.Files.RepoInternals {
		if c.Live.Kind == tree.File {
			share(c)
		}
	}
	return shared
}
