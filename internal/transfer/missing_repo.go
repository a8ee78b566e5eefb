package transfer

import "github.com/wouldbe-cli/wouldbe/tree"

// missingRepoDirs returns the directories of the changed repositories that this machine lacks, and those above them.
// The entries hold only what the session wrote in such a repository. If its directories were made like other missing
// ones, that part would land as a new repository. They count as removed by the user instead, which is a conflict.
func (set entrySet) missingRepoDirs() (map[tree.Path]bool, error) {
	dirs, inside := map[tree.Path]bool{}, map[tree.Path]bool{}
	for p, item := range set {
		// A repository's HEAD travels with any change in it. It has a base unless the session made the repository.
		hadBase := item.Base.Exists() || item.Context && item.Head.Exists()
		if p.Base() != "HEAD" || !hadBase || item.Head.Kind != tree.File {
			continue
		}
		live, err := tree.Live().Stat(p.Dir())
		if err != nil {
			return nil, err
		} else if live.Exists() || !set.mayBeGitDir(p.Dir()) {
			continue
		}
		inside[p.Dir()] = true
		for dir := p.Dir(); !dirs[dir]; dir = dir.Dir() {
			dirs[dir] = true
		}
	}
	if len(inside) == 0 {
		return nil, nil
	}
	for _, item := range set.sorted() {
		if item.Head.IsDir() && inside[item.Path.Dir()] {
			dirs[item.Path], inside[item.Path] = true, true
		}
	}
	return dirs, nil
}

// mayBeGitDir reports whether dir has the name of a git directory, or the entries have git's own directories in it.
func (set entrySet) mayBeGitDir(dir tree.Path) bool {
	return dir.Base() == ".git" || set[dir.Join("objects")] != nil || set[dir.Join("refs")] != nil
}
