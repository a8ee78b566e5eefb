package gitrepo

import (
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// workTrees maps the name of each of a repository's worktrees to the directory of its files, as the session
// has them.
type workTrees map[string]tree.Path

// findWorkTrees finds the directories of a repository's worktrees. main, unless it is "", overrides what the
// repository's name and configuration say about the main one.
func findWorkTrees(repo *comparison, main tree.Path) workTrees {
	tops := workTrees{}
	if repo.Dir.Base() == ".git" {
		tops[""] = repo.Dir.Dir()
	}
	for _, line := range repo.head.lines("config") {
		if top, ok := workTreeSetting(line); ok {
			tops[""] = absoluteFrom(repo.Dir, top)
		}
	}
	if main != "" {
		tops[""] = main
	}
	for _, name := range repo.head.list("worktrees") {
		worktree := "worktrees/" + name + "/"
		if pointer := repo.recordedPointer(repo.Head, worktree); pointer != "" {
			tops[worktree] = absoluteFrom(repo.Dir.Join("worktrees/"+name), pointer).Dir()
		}
	}
	return tops
}

// topOf returns the innermost work tree that p is in, or "".
func (w workTrees) topOf(p tree.Path) (top tree.Path) {
	for _, dir := range w {
		if p.Below(dir) && len(dir) > len(top) {
			top = dir
		}
	}
	return top
}

// workTreeOf returns NewCommits.WorkTree. A submodule's configuration says where its work tree is.
func workTreeOf(sides Sides, session *repoView) tree.Path {
	if sides.Dir.Base() == ".git" {
		return sides.Dir.Dir()
	}
	for line := range strings.Lines(string(session.read("config"))) {
		if top, ok := workTreeSetting(line); ok {
			return absoluteFrom(sides.Dir, top)
		}
	}
	return sides.Dir
}
