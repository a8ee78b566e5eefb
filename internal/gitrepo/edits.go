package gitrepo

import (
	"maps"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// An editPlan collects the edits to the real git directory. Its methods take paths relative to that directory.
type editPlan struct {
	*comparison
	byPath map[tree.Path]tree.Edit
	// locks holds the lock files that git would take for the edits.
	locks map[tree.Path]bool
	// requiredObjects holds the objects that the edits refer to.
	requiredObjects map[oid]bool
}

func newEditPlan(repo *comparison) *editPlan {
	return &editPlan{comparison: repo, byPath: map[tree.Path]tree.Edit{}, locks: map[tree.Path]bool{}, requiredObjects: map[oid]bool{}}
}

// put plans that rel becomes n. If n replaces a directory, everything below that directory is removed.
func (ep *editPlan) put(rel string, n tree.Node) {
	p, old := ep.Dir.Join(rel), ep.live.stat(rel)
	staysAbsent, staysDir := !old.Exists() && !n.Exists(), old.IsDir() && n.IsDir()
	if staysAbsent || staysDir {
		delete(ep.byPath, p)
		return
	}
	ep.byPath[p] = tree.Edit{Path: p, Old: old, New: n}
	if old.IsDir() {
		ep.live.walk(rel, func(below string, old tree.Node) {
			ep.removeExactly(ep.Dir.Join(below), old)
		})
	}
}

// copyFromSession plans that rel becomes what the session has.
func (ep *editPlan) copyFromSession(rel string) {
	if !ep.head.sameAs(ep.live, rel) {
		ep.put(rel, ep.head.stat(rel))
	}
}

// copyAllFromSession plans that each changed path that begins with prefix becomes what the session has.
func (ep *editPlan) copyAllFromSession(prefix string) {
	for _, p := range ep.Changed {
		rel := p.Rel(ep.Dir)
		if _, c := classify(rel); c != temporaryFile && strings.HasPrefix(rel+"/", prefix) {
			ep.put(rel, ep.head.stat(rel))
		}
	}
}

// write plans a file, with the mode and owner that git would give it in this repository.
func (ep *editPlan) write(rel string, data []byte) {
	like := ep.live.stat(rel)
	if like.Kind != tree.File {
		like = ep.head.stat(rel)
	}
	if like.Kind != tree.File {
		like = ep.newFile()
	}
	ep.put(rel, like.WithBytes(data))
}

// newFile returns an empty file with the mode and owner that git would give it. They are taken from the
// objects directory, which reflects the umask and core.sharedRepository.
func (ep *editPlan) newFile() tree.Node {
	dir := ep.live.stat("objects")
	return tree.Node{Entry: tree.Entry{Kind: tree.File, Perm: dir.Perm & 0o666, UID: dir.UID, GID: dir.GID, Xattrs: inheritedACL(dir.Entry, dir.Perm&0o666)}}
}

// removeFile plans the removal of rel, unless rel is a directory.
func (ep *editPlan) removeFile(rel string) {
	if !ep.live.stat(rel).IsDir() {
		ep.put(rel, tree.Node{})
	}
}

// removeExactly plans the removal of the one file or directory at p, an absolute path, which is old now.
// Unlike put, it leaves whatever is below p to the caller.
func (ep *editPlan) removeExactly(p tree.Path, old tree.Node) {
	ep.byPath[p] = tree.Edit{Path: p, Old: old}
}

// isPlannedOrReal reports whether rel has a planned edit, or exists in the real repository.
func (ep *editPlan) isPlannedOrReal(rel string) bool {
	_, planned := ep.byPath[ep.Dir.Join(rel)]
	return planned || ep.live.stat(rel).Exists()
}

// plannedText returns what a file will hold once the edits land.
func (ep *editPlan) plannedText(rel string) string {
	edit, planned := ep.byPath[ep.Dir.Join(rel)]
	if !planned {
		return string(ep.live.read(rel))
	} else if edit.New.Kind != tree.File {
		return ""
	}
	data, err := edit.New.Bytes()
	ep.fail(err)
	return string(data)
}

// lock plans that git's lock file for rel is held while the edits are applied.
func (ep *editPlan) lock(rel string) { ep.locks[ep.Dir.Join(rel+".lock")] = true }

// lockLog is lock for the reflog at rel, which git guards with the lock of its ref.
func (ep *editPlan) lockLog(rel string) { ep.lock(strings.Replace(rel, "logs/", "", 1)) }

// requireObject records that an edit refers to an object, so that completeObjects checks it.
func (ep *editPlan) requireObject(id oid) {
	if id != "" && id != ep.format.zero() {
		ep.requiredObjects[id] = true
	}
}

// addParents plans the directories that new files need. The session may not have made them itself, if the
// user's gc removed them later.
func (ep *editPlan) addParents() {
	seen := map[tree.Path]bool{}
	for _, e := range slices.Collect(maps.Values(ep.byPath)) {
		for p := e.Path.Dir(); e.New.Exists() && p.In(ep.Dir) && !seen[p]; p = p.Dir() {
			seen[p] = true
			rel := p.Rel(ep.Dir)
			planned, isPlanned := ep.byPath[p]
			old := ep.live.stat(rel)
			if planned.New.IsDir() || !isPlanned && old.IsDir() {
				continue
			}
			if !isPlanned && old.Exists() {
				ep.refuse("%s is a %s in your repository, and a directory in the session's", rel, old.Kind)
			}
			like := ep.head.stat(rel)
			if !like.IsDir() {
				like = ep.live.stat("objects")
			}
			ep.put(rel, directoryLike(like))
		}
	}
}

// directoryLike returns a new directory with the mode, owner and extended attributes of another.
func directoryLike(dir tree.Node) tree.Node {
	return tree.Node{Entry: tree.Entry{Kind: tree.Directory, Perm: dir.Perm, UID: dir.UID, GID: dir.GID, Xattrs: dir.Xattrs}}
}

// removeIfEmptied plans the removal of a directory if nothing in it stays.
func (ep *editPlan) removeIfEmptied(rel string) {
	dir := ep.Dir.Join(rel)
	for _, name := range ep.live.list(rel) {
		if e, ok := ep.byPath[dir.Join(name)]; !ok || e.New.Exists() {
			return
		}
	}
	if old := ep.live.stat(rel); old.IsDir() {
		ep.removeExactly(dir, old)
	}
}

func (ep *editPlan) sortedEdits() []tree.Edit {
	return slices.SortedFunc(maps.Values(ep.byPath), func(a, b tree.Edit) int { return a.Path.Compare(b.Path) })
}

// sortedLocks returns the locks in order. It leaves out a lock whose directory the edits create or remove,
// because that lock could not be held.
func (ep *editPlan) sortedLocks() []tree.Path {
	var locks []tree.Path
	for _, lock := range slices.SortedFunc(maps.Keys(ep.locks), tree.Path.Compare) {
		if _, edited := ep.byPath[lock.Dir()]; !edited {
			locks = append(locks, lock)
		}
	}
	return locks
}
