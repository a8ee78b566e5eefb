package gitrepo

import (
	"maps"
	"slices"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// put plans that rel becomes n. Whatever is below a directory that it replaces goes too.
func (r *review) put(rel string, n tree.Node) {
	p, old := r.Dir.Join(rel), r.live.stat(rel)
	if !old.Exists() && !n.Exists() || old.IsDir() && n.IsDir() {
		delete(r.edits, p)
		return
	}
	r.edits[p] = tree.Edit{Path: p, Old: old, New: n}
	if old.IsDir() {
		r.live.walk(rel, func(below string, old tree.Node) {
			r.edits[r.Dir.Join(below)] = tree.Edit{Path: r.Dir.Join(below), Old: old}
		})
	}
}

// take plans that rel becomes what the session has.
func (r *review) take(rel string) {
	if !r.head.same(r.live, rel) {
		r.put(rel, r.head.stat(rel))
	}
}

// write plans a file, with the mode and owner that git would give it in this repository.
func (r *review) write(rel string, data []byte) {
	like := r.live.stat(rel)
	if like.Kind != tree.File {
		like = r.head.stat(rel)
	}
	if like.Kind != tree.File {
		like = r.plainFile()
	}
	r.put(rel, like.WithBytes(data))
}

// plainFile follows the objects directory, which shows the umask and core.sharedRepository.
func (r *review) plainFile() tree.Node {
	dir := r.live.stat("objects")
	return tree.Node{Entry: tree.Entry{Kind: tree.File, Perm: dir.Perm & 0o666, UID: dir.UID, GID: dir.GID, Xattrs: inheritedACL(dir.Entry, dir.Perm&0o666)}}
}

func (r *review) removeFile(rel string) {
	if !r.live.stat(rel).IsDir() {
		r.put(rel, tree.Node{})
	}
}

func (r *review) lock(rel string) { r.locks[r.Dir.Join(rel+".lock")] = true }

// addParents plans the directories that new files need. The user's gc may have removed some that
// the session never had to make.
func (r *review) addParents() {
	seen := map[tree.Path]bool{}
	for _, e := range slices.Collect(maps.Values(r.edits)) {
		for p := e.Path.Dir(); e.New.Exists() && p.In(r.Dir) && !seen[p]; p = p.Dir() {
			seen[p] = true
			rel := p.Rel(r.Dir)
			planned, isPlanned := r.edits[p]
			old := r.live.stat(rel)
			if planned.New.IsDir() || !isPlanned && old.IsDir() {
				continue
			}
			if !isPlanned && old.Exists() {
				r.refuse("%s is a %s in your repository, and a directory in the session's", rel, old.Kind)
			}
			like := r.head.stat(rel)
			if !like.IsDir() {
				like = r.live.stat("objects")
			}
			r.put(rel, tree.Node{Entry: tree.Entry{Kind: tree.Directory, Perm: like.Perm, UID: like.UID, GID: like.GID, Xattrs: like.Xattrs}})
		}
	}
}

// removeIfEmptied plans the removal of a directory if nothing in it stays.
func (r *review) removeIfEmptied(rel string) {
	dir := r.Dir.Join(rel)
	for _, name := range r.live.list(rel) {
		if e, ok := r.edits[dir.Join(name)]; !ok || e.New.Exists() {
			return
		}
	}
	if old := r.live.stat(rel); old.IsDir() {
		r.edits[dir] = tree.Edit{Path: dir, Old: old}
	}
}
