package mtime

import (
	"path"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// maxSearchedForBuild bounds the entries that are looked at for the user's latest build, since a run waits for that.
const maxSearchedForBuild = 2000

// LastBuild returns the mtime of the newest real product that a build may have made from sources in dirs since a
// time, or 0 if it finds none. It looks in those directories, in the ones above them, and in the directories of
// products that these hold. A product counts only if the files of r show that same version.
func (r *Roles) LastBuild(dirs []tree.Path, since int64) (last int64) {
	live := tree.Live().Cursor()
	defer live.Close()
	searched := 0
	for queue := r.withDirsAbove(dirs); len(queue) > 0; queue = queue[1:] {
		names, _ := tree.Live().List(queue[0]) // What cannot be read is not built on either.
		for _, name := range names {
			if searched++; searched > maxSearchedForBuild {
				return last
			}
			p := queue[0].Join(name)
			dir, _, err := live.Parent(p)
			if err != nil {
				break
			}
			e, _ := dir.Lstat(name)
			if e.IsDir() && r.holdsBuildOutput(p) {
				queue = append(queue, p)
			}
			isLater := e.Kind == tree.File && e.Mtime > max(since, last)
			if !isLater || isLog(p) {
				continue
			}
			if n, _ := r.files.Stat(p); n.Mtime == e.Mtime && r.Of(p, &n) == Product {
				last = e.Mtime
			}
		}
	}
	return last
}

// withDirsAbove returns the workspace, and then each directory on the way from it to one of dirs, once.
func (r *Roles) withDirsAbove(dirs []tree.Path) []tree.Path {
	all, seen := []tree.Path{r.workspace}, map[tree.Path]bool{}
	for _, dir := range dirs {
		for ; dir.Below(r.workspace) && !seen[dir]; dir = dir.Dir() {
			all, seen[dir] = append(all, dir), true
		}
	}
	return all
}

// holdsBuildOutput leaves out the directories whose files are not judged by their mtimes, which may be very large.
func (r *Roles) holdsBuildOutput(dir tree.Path) bool {
	return !toolDirs[dir.Base()] && (r.holdsProducts(dir) || r.hasProductName(dir))
}

func isLog(p tree.Path) bool { return path.Ext(p.Base()) == ".log" }

// EditsSince returns the real files that were written after a time and may be sources. It passes over the paths for
// which skip is true, and may miss some in a very large workspace.
func (r *Roles) EditsSince(since int64, skip func(tree.Path) bool) (edits []tree.Path) {
	r.eachEdit(since, maxSearched, skip, func(p tree.Path, _ *tree.Node) { edits = append(edits, p) })
	return edits
}

// IsHandWritten reports whether the file n at p is built from nothing, so that it is safe to make it newer.
func (r *Roles) IsHandWritten(p tree.Path, n *tree.Node) bool {
	return IsSourceName(p.Base()) && r.IsTouchable(p, n) && r.depthOf(p, n, 0).kind == handWritten
}
