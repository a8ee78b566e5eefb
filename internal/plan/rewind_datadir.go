package plan

import (
	"maps"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/checkpoint"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// withWholeDataDirs widens the paths of a rewind to all of each data directory in which one of them lies.
func withWholeDataDirs(match PathFilter, survey *Survey, state checkpoint.Manifest) PathFilter {
	paths := slices.Collect(maps.Keys(state))
	for _, c := range survey.Files.Changes {
		paths = append(paths, c.Path)
	}
	finder := change.DataDirFinder{Versions: func(p tree.Path) []*tree.Node {
		versions := []*tree.Node{{Entry: state[p].Head.Entry}}
		if c := survey.Files.Find(p); c != nil {
			versions = append(versions, c.Head)
		}
		return versions
	}}
	for _, p := range paths {
		finder.Visit(p)
	}
	matched := slices.DeleteFunc(finder.Found, func(dir change.DataDir) bool {
		return !slices.ContainsFunc(paths, func(p tree.Path) bool { return dir.Holds(p) && match(p, false) })
	})
	return func(p tree.Path, isDir bool) bool {
		return match(p, isDir) || slices.ContainsFunc(matched, func(dir change.DataDir) bool { return dir.Holds(p) })
	}
}
