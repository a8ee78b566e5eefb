package gitrepo

import (
	"maps"
	"path"
	"slices"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// statData is what git remembers of a file to tell, without reading it, that it is unchanged.
type statData struct{ ctime, ctimeNanos, mtime, mtimeNanos, dev, ino, uid, gid, size uint32 }

// modified returns the file's mtime in nanoseconds.
func (s statData) modified() int64 { return int64(s.mtime)*1e9 + int64(s.mtimeNanos) }

// changed returns the file's ctime in nanoseconds.
func (s statData) changed() int64 { return int64(s.ctime)*1e9 + int64(s.ctimeNanos) }

type indexEntry struct {
	path string
	fileVersion
	flags    uint16 // the stage and assume-unchanged
	extended uint16 // intent-to-add and skip-worktree
	stat     statData
}

// These are the bits of an index entry's flags.
const (
	assumeUnchanged = 0x8000
	flagExtended    = 0x4000
	maskStage       = 0x3000
	maskName        = 0x0fff
)

// These are the bits of an index entry's extended flags.
const (
	skipWorktree = 0x4000
	intentToAdd  = 0x2000
)

// An index maps a path to its entry, or to several while it is unmerged.
type index map[string][]indexEntry

func indexOf(entries []indexEntry) index {
	x := make(index, len(entries))
	for i, e := range entries {
		if stages, ok := x[e.path]; ok {
			x[e.path] = append(stages, e)
		} else {
			x[e.path] = entries[i : i+1 : i+1]
		}
	}
	return x
}

// indexOfFiles returns the index that stages just these files.
func indexOfFiles(files map[string]fileVersion) index {
	x := make(index, len(files))
	for p, v := range files {
		x[p] = entriesOf(p, v)
	}
	return x
}

func sameEntries(a, b []indexEntry) bool {
	return slices.EqualFunc(a, b, func(x, y indexEntry) bool {
		return x.fileVersion == y.fileVersion && x.flags == y.flags && x.extended == y.extended
	})
}

// differences lists, sorted, the paths at which two indexes differ by more than stat data.
func (x index) differences(y index) []string {
	var paths []string
	for p, entries := range x {
		if !sameEntries(entries, y[p]) {
			paths = append(paths, p)
		}
	}
	for p := range y {
		if x[p] == nil {
			paths = append(paths, p)
		}
	}
	slices.Sort(paths)
	return paths
}

// holds reports whether the index has just v at path, with no conflict.
func (x index) holds(path string, v fileVersion) bool {
	entries := x[path]
	if len(entries) == 0 {
		return v == fileVersion{}
	}
	return entries[0].flags&maskStage == 0 && entries[0].fileVersion == v
}

// ignoresWorkTree reports whether git takes the file at path to be as the index has it, without looking.
func (x index) ignoresWorkTree(path string) bool {
	return slices.ContainsFunc(x[path], func(e indexEntry) bool { return e.flags&assumeUnchanged != 0 || e.extended&skipWorktree != 0 })
}

func entriesOf(path string, v fileVersion) []indexEntry {
	if v == (fileVersion{}) {
		return nil
	}
	return []indexEntry{{path: path, fileVersion: v}}
}

func setEntries(x index, path string, entries []indexEntry) {
	x[path] = entries
	if entries == nil {
		delete(x, path)
	}
}

// sortedEntries returns the entries of an index in order, for encodeIndex. indexTime is when the index
// that they came from was written. Git distrusts the stat data of an entry that is as new as its index,
// and writing a newer index would end that distrust. So, as git does, sortedEntries sets the size of such
// an entry to 0.
func sortedEntries(x index, indexTime int64) []indexEntry {
	entries := make([]indexEntry, 0, len(x))
	for _, p := range slices.Sorted(maps.Keys(x)) {
		for _, e := range x[p] {
			if int64(e.stat.mtime) >= indexTime/1e9 {
				e.stat.size = 0
			}
			entries = append(entries, e)
		}
	}
	return entries
}

// removeDirFileClashes removes from x each of candidates that would make one name both a file and a
// directory, and returns the removed paths.
func removeDirFileClashes(x index, candidates []string) (dropped []string) {
	dirs := map[string]bool{}
	for p := range x {
		for dir := path.Dir(p); len(dir) < len(p) && !dirs[dir]; p, dir = dir, path.Dir(dir) {
			dirs[dir] = true
		}
	}
	for _, p := range candidates {
		clash := dirs[p]
		for i := range len(p) {
			clash = clash || p[i] == '/' && x[p[:i]] != nil
		}
		if clash && x[p] != nil {
			delete(x, p)
			dropped = append(dropped, p)
		}
	}
	return dropped
}

// plain reports whether an entry is a regular file that is neither unmerged nor marked in any way.
func (e indexEntry) plain() bool { return e.regular() && e.flags == 0 && e.extended == 0 }

// vouchesFor reports whether a real file is unchanged since git made the entry. A file that was changed in
// the tick in which the index was written may differ and still match, so it does not count.
func (e indexEntry) vouchesFor(file tree.Entry, indexTime int64) bool {
	return e.stat.matches(file) && max(file.Mtime, file.Ctime) < indexTime
}

func (s statData) matches(e tree.Entry) bool {
	sameFile := e.Kind == tree.File && s.ino == uint32(e.Ino) && int64(s.size) == e.Size
	sameTimes := s.modified() == e.Mtime && s.changed() == e.Ctime
	return sameFile && sameTimes
}

// hasContent reports whether the entries of a path stage one version of it.
func hasContent(entries []indexEntry) bool {
	return len(entries) == 1 && entries[0].flags&maskStage == 0 && entries[0].extended&intentToAdd == 0
}

// isStagedFile reports whether the entries of a path are one regular file, with content and no conflict.
func isStagedFile(entries []indexEntry) bool { return hasContent(entries) && entries[0].regular() }

// stagedVersion returns the first entry of an index at path, or the zero version.
func stagedVersion(x index, path string) fileVersion {
	if len(x[path]) == 0 {
		return fileVersion{}
	}
	return x[path][0].fileVersion
}
