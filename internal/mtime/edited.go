package mtime

import "github.com/wouldbe-cli/wouldbe/tree"

// maxSearched bounds the entries that are looked at for the user's edits, so that the cost of a
// commit does not follow the workspace. Past it, the user is taken to have edited something.
const maxSearched = 20_000

// firstEdit returns the time of the earliest edit after since of a real file that may be a source,
// or 0 if there is none. It passes over the files for which skip is true.
func (r *Roles) firstEdit(since int64, skip func(tree.Path) bool) (first int64) {
	live := tree.Live().Cursor()
	defer live.Close()
	searched := 0
	for dirs := []tree.Path{r.workspace}; len(dirs) > 0; dirs = dirs[1:] {
		names, _ := tree.Live().List(dirs[0]) // what the user cannot read, their build cannot either
		if searched += len(names); searched > maxSearched {
			return since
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
			earliest := e.Mtime > since && (first == 0 || e.Mtime < first)
			if e.Kind != tree.File || !earliest || skip(p) {
				continue
			}
			if n := tree.Live().Node(p, e); r.Of(p, &n) != Product {
				first = e.Mtime
			}
		}
	}
	return first
}
