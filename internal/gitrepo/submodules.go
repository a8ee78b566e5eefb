package gitrepo

import (
	"maps"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// submodules answers questions about the commits that a repository records for its submodules. Each
// submodule is a repository of its own, so that takes a planner of its own.
type submodules struct {
	*comparison
	planners map[tree.Path]*planner
}

// at returns the planner of the submodule at a path of a work tree, with the session's change planned.
// It returns nil if the user has no repository there.
func (s *submodules) at(top tree.Path, path string) *planner {
	if top == "" {
		return nil
	}
	gitDirs := gitDirsOf(top.Join(path))
	if gitDirs == nil {
		return nil
	}
	dir := commonDir(gitDirs)
	if s.planners[dir] != nil {
		return s.planners[dir]
	}
	if i := slices.IndexFunc(s.Others, func(other Sides) bool { return other.Dir == dir }); i >= 0 {
		sides := s.Others[i]
		// The list shrinks at each level, so repositories that hold each other cannot recurse for ever.
		sides.Others = slices.Delete(slices.Clone(s.Others), i, i+1)
		s.planners[dir] = planChange(s.ctx, sides)
	} else {
		sides := unchangedSides(dir, tree.Live())
		sides.TempDir = s.TempDir
		s.planners[dir] = newPlanner(s.ctx, sides)
	}
	return s.planners[dir]
}

// leavesOut reports whether a change of a submodule's recorded commit goes to one without the earlier
// commit in its history. If that cannot be told, it reports true.
func (s *submodules) leavesOut(top tree.Path, path string, c fileChange) bool {
	sub := s.at(top, path)
	return sub == nil || !sub.objects.isInHistory(c.after.id, c.before.id)
}

// recordMendedSubmodules makes the session's commits and index record each mended commit of a submodule
// in place of the stale one. Otherwise `git submodule update` would check the stale commit out.
func (g *revertGuard) recordMendedSubmodules(c *worktreeChange) {
	if len(g.Others) == 0 || !c.headMoved() && len(c.staged) == 0 {
		return
	}
	var paths []string
	for path, change := range g.objects.changesBetween(c.from, c.to) {
		if change.after.mode == modeGitlink && g.hasMendedCommits(path) {
			paths = append(paths, path)
		}
	}
	if len(paths) > 0 {
		input := revisionInput(c.to, g.objects.realTips())
		for _, id := range strings.Fields(g.objects.runGit(input, "rev-list", "--reverse", "--topo-order", "--stdin")) {
			g.rewriter.rewrite(oid(id), g.mendedLinks(g.objects.filesOf(oid(id)), paths))
		}
	}
	staged := map[string]fileVersion{}
	for _, path := range c.staged {
		if entries := g.head.index(c.worktree)[path]; len(entries) == 1 {
			staged[path] = entries[0].fileVersion
		}
	}
	g.restage(c, g.mendedLinks(staged, slices.Collect(maps.Keys(staged))))
}

func (g *revertGuard) hasMendedCommits(path string) bool {
	sub := g.submodules.at(g.checkout.Top, path)
	return sub != nil && sub.err == nil && len(sub.rewriter.rewritten) > 0
}

// mendedLinks returns the new version of each of paths at which files records a commit that was mended.
func (g *revertGuard) mendedLinks(files map[string]fileVersion, paths []string) map[string]fileVersion {
	mended := map[string]fileVersion{}
	for _, path := range paths {
		if v := files[path]; v.mode == modeGitlink && g.hasMendedCommits(path) {
			if id := g.submodules.at(g.checkout.Top, path).rewriter.rewrittenID(v.id); id != v.id {
				mended[path] = fileVersion{modeGitlink, id}
			}
		}
	}
	return mended
}
