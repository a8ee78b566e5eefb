package mtime

import "github.com/wouldbe-cli/wouldbe/tree"

// maxSearched bounds the entries that are looked at for the user's edits, so that the cost of a
// commit does not follow the workspace.
const maxSearched = 20_000

// firstEdit returns the time of the earliest edit that eachEdit finds, or 0 if there is none. In a workspace
// that is too large to search, the user is taken to have edited something at once.
func (r *Roles) firstEdit(since int64, skip func(tree.Path) bool) (first int64) {
	complete := r.eachEdit(since, maxSearched, skip, func(_ tree.Path, n *tree.Node) {
		if first == 0 || n.Mtime < first {
			first = n.Mtime
		}
	})
	if !complete {
		return since
	}
	return first
}

// eachEdit visits the real files that were written after since and may be sources. It passes over the paths
// for which skip is true, and reports whether it got through the whole workspace within a limit of entries.
func (r *Roles) eachEdit(since int64, limit int, skip func(tree.Path) bool, visit func(tree.Path, *tree.Node)) (complete bool) {
	live := tree.Live().Cursor()
	defer live.Close()
	searched := 0
	for dirs := []tree.Path{r.workspace}; len(dirs) > 0; dirs = dirs[1:] {
		names, _ := tree.Live().List(dirs[0]) // what the user cannot read, their build cannot either
		if searched += len(names); searched > limit {
			return false
		}
		for _, name := range names {
			p := dirs[0].Join(name)
			dir, _, err := live.Parent(p)
			if err != nil {
				break
			}
			e, _ := dir.Lstat(name)
			if e.IsDir() && !r.holdsProducts(p) && !skip(p) {
				dirs = append(dirs, p)
			}
			if e.Kind != tree.File || e.Mtime <= since || skip(p) {
				continue
			}
			if n := tree.Live().Node(p, e); r.Of(p, &n) != Product {
				visit(p, &n)
			}
		}
	}
	return true
}
