package pnpm

import (
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/tree"
)

const (
	// modulesFile is where pnpm records which store a project was installed from.
	modulesFile = "node_modules/.modules.yaml"
	// A search for projects looks at up to maxSearched directories, down to maxDepth levels.
	maxSearched = 500
	maxDepth    = 3
)

// projectMarks returns the files of which a project has at least one.
func projectMarks() []string { return []string{"pnpm-lock.yaml", "pnpm-workspace.yaml", modulesFile} }

func isProject(dir tree.Path) bool {
	return slices.ContainsFunc(projectMarks(), func(name string) bool { return exists(dir.Join(name)) })
}

// ProjectAround returns the nearest project of pnpm that holds dir, or "". Both lie in workspace.
func ProjectAround(workspace, dir tree.Path) tree.Path {
	for ; !isProject(dir); dir = dir.Dir() {
		if dir == workspace {
			return ""
		}
	}
	return dir
}

// Projects returns the projects of pnpm in the top levels of a workspace, outermost first.
func Projects(workspace tree.Path) []tree.Path {
	return disk.DirsHolding(topDirs(workspace), projectMarks())
}

// topDirs returns the directories that a search looks at, outermost first.
func topDirs(workspace tree.Path) []tree.Path {
	dirs := []tree.Path{workspace}
	for i := 0; i < len(dirs) && len(dirs) < maxSearched; i++ {
		dir := dirs[i]
		depth := strings.Count(strings.TrimPrefix(string(dir), string(workspace)), "/")
		if depth == maxDepth || isLeaf(dir) {
			continue
		}
		entries, _ := os.ReadDir(string(dir)) // A directory that cannot be listed has no project to find.
		for _, entry := range entries {
			skipped := entry.Name() == "node_modules" || strings.HasPrefix(entry.Name(), ".")
			if entry.IsDir() && !skipped && len(dirs) < maxSearched {
				dirs = append(dirs, dir.Join(entry.Name()))
			}
		}
	}
	return dirs
}

// isLeaf reports whether a directory's count of links shows that it has no subdirectory. Filesystems that do not count
// them report one link.
func isLeaf(dir tree.Path) bool {
	var st unix.Stat_t
	return unix.Stat(string(dir), &st) == nil && st.Nlink == 2
}

// InstalledFrom returns the store that a project's node_modules was installed from, if it was.
// Only Dir and Old are set.
func InstalledFrom(project tree.Path) (Store, bool) {
	return storeOf(readSetting(project.Join(modulesFile), yamlSetting))
}

// storeOf parses the path of one layout in a store.
func storeOf(layout string) (Store, bool) {
	path := tree.Path(layout)
	if !strings.HasPrefix(layout, "/") || !IsLayout(path.Base()) {
		return Store{}, false
	}
	return Store{Dir: path.Dir(), Old: path.Base() == "v3" || path.Base() == "v10"}, true
}

// IsLayout reports whether a name in a store, such as v10, is that of a layout.
func IsLayout(name string) bool {
	number, ok := strings.CutPrefix(name, "v")
	return ok && number != "" && strings.Trim(number, "0123456789") == ""
}

// A StandIn is a writable directory that takes a store's place where nothing can be mounted on the
// store. Its fields are stored with a session.
type StandIn struct {
	Real, Dir tree.Path
	// Old is the Old of the Store that is replaced.
	Old bool
}

// UseStandIns makes the projects in a private copy of a workspace seem installed from the stand-ins.
func UseStandIns(workspace tree.Path, standIns []StandIn) error {
	return replaceStores(workspace, standIns, func(in StandIn) (from, to tree.Path) { return in.Real, in.Dir })
}

// UseRealStores undoes UseStandIns, also for the projects that were installed meanwhile.
func UseRealStores(workspace tree.Path, standIns []StandIn) error {
	return replaceStores(workspace, standIns, func(in StandIn) (from, to tree.Path) { return in.Dir, in.Real })
}

func replaceStores(workspace tree.Path, standIns []StandIn, direction func(StandIn) (from, to tree.Path)) error {
	if len(standIns) == 0 {
		return nil
	}
	// The command has written these files, so its links must not lead out of the copy.
	root, err := os.OpenRoot(string(workspace))
	if err != nil {
		return err
	}
	defer root.Close()
	var errs []error
	for _, project := range Projects(workspace) {
		errs = append(errs, replaceStore(root, project.Join(modulesFile).Rel(workspace), func(s Store) tree.Path {
			for _, in := range standIns {
				if from, to := direction(in); from == s.Dir && in.Old == s.Old {
					return to
				}
			}
			return s.Dir
		}))
	}
	return errors.Join(errs...)
}

// replaceStore edits the store's path in one .modules.yaml, which keeps its other bytes and its time.
func replaceStore(root *os.Root, name string, replacement func(Store) tree.Path) error {
	f, err := root.OpenFile(name, os.O_RDWR|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil // Nothing is installed that pnpm could change.
	}
	defer f.Close()
	text := readRegular(f)
	layout := yamlSetting.find(text)
	store, ok := storeOf(layout)
	if !ok {
		return nil
	}
	dir := replacement(store)
	needsQuoting := strings.ContainsAny(string(dir)+layout, "\"'\\#:\n")
	if dir == store.Dir || needsQuoting {
		return nil
	}
	info, err := f.Stat()
	if err != nil {
		return err
	}
	key := strings.LastIndex(text, yamlSetting.key)
	text = text[:key] + strings.Replace(text[key:], layout, string(dir.Join(tree.Path(layout).Base())), 1)
	if _, err := f.WriteAt([]byte(text), 0); err != nil {
		return err
	}
	if err := f.Truncate(int64(len(text))); err != nil {
		return err
	}
	return root.Chtimes(name, time.Time{}, info.ModTime())
}
