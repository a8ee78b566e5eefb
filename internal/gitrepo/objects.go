package gitrepo

import (
	"bytes"
	"compress/zlib"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// holdsObjects tells loose objects and packs from temporary files, and from caches such as commit
// graphs and bitmaps, which describe one object store and would be wrong in another.
func holdsObjects(rel string) bool {
	dir, name := path.Split(strings.TrimPrefix(rel, "objects/"))
	if dir == "pack/" {
		return !strings.HasPrefix(name, "tmp_") && !strings.HasPrefix(name, ".") && !strings.HasPrefix(name, "multi-pack-index") &&
			slices.Contains([]string{".pack", ".idx", ".rev", ".promisor", ".mtimes"}, path.Ext(name))
	}
	return len(dir) == 3 && len(name) >= 38 && isHex(dir[:2]+name)
}

// newObjects yields the object files that the session added and the real repository lacks.
func (r *review) newObjects(yield func(string, tree.Node) bool) {
	for _, rel := range r.byClass[object] {
		if n := r.head.stat(rel); holdsObjects(rel) && n.Kind == tree.File && !r.live.stat(rel).Exists() && !yield(rel, n) {
			return
		}
	}
}

func (r *review) addObjects() {
	for rel, n := range r.newObjects {
		r.put(rel, n)
	}
	r.addLFSObjects()
	r.addAnnexObjects()
}

// repacked reports whether the session removed object files, as a gc does.
func (r *review) repacked() bool {
	return slices.ContainsFunc(r.byClass[object], func(rel string) bool { return holdsObjects(rel) && !r.head.stat(rel).Exists() })
}

// realPath returns where a path of the real repository is on disk.
func (r *review) realPath(rel string) tree.Path {
	if root, ok := r.Live.(*tree.Root); ok {
		return root.Locate(r.Dir.Join(rel))
	}
	return r.Dir.Join(rel)
}

// repo returns a repository with the objects that the real one will have, or nil after an error.
func (r *review) repo() *scratch {
	if r.git == nil && r.err == nil {
		r.git = r.assemble()
	}
	if r.err != nil {
		return nil
	}
	return r.git
}

func (r *review) assemble() *scratch {
	s, err := newScratch(r.ctx, r.Scratch, r.format)
	if r.fail(err); err != nil {
		return nil
	}
	if r.live.stat("objects").Exists() {
		r.fail(s.borrow(r.realPath("objects")))
	}
	if r.changed["objects/info/alternates"] {
		for _, line := range r.head.lines("objects/info/alternates") {
			if line[0] == '/' {
				r.fail(s.borrow(tree.Path(strings.TrimSuffix(line, "\n"))))
			}
		}
	}
	for rel, n := range r.newObjects {
		r.fail(s.link("git/"+rel, n))
	}
	if shallow := r.allBoundaries(); len(shallow) > 0 {
		r.fail(s.write("git/shallow", shallow.encode()))
	}
	return s
}

// query runs git on the merged objects. If that fails, the user may have pruned some that the
// session uses, so it tries again with every copy that is left anywhere.
func (r *review) query(run func(*scratch) error) {
	if r.repo() == nil {
		return
	}
	err := run(r.git)
	if refused(err) && !r.rescued {
		if r.rescue(); r.err == nil {
			err = run(r.git)
		}
	}
	if refused(err) {
		err = conflict(fmt.Sprintf("the session's history needs objects that are missing or damaged (%v)", err))
	}
	r.fail(err)
}

func (r *review) ask(input string, args ...string) (out string) {
	r.query(func(s *scratch) (err error) { out, err = s.run(input, args...); return err })
	return out
}

func (r *review) files(commit oid) (files map[string]version) {
	if commit != "" {
		r.query(func(s *scratch) (err error) { files, err = s.listTree(commit, "-r"); return err })
	}
	return files
}

// contains reports whether ancestor is in the history of tip.
func (r *review) contains(tip, ancestor oid) bool {
	if tip == "" || ancestor == "" {
		return false
	}
	return tip == ancestor || r.ask("", "rev-list", "-1", string(ancestor), "^"+string(tip)) == "" && r.err == nil
}

func (r *review) rescue() {
	r.rescued = true
	r.head.walk("objects", func(rel string, n tree.Node) {
		if holdsObjects(rel) && n.Kind == tree.File && !r.live.stat(rel).Exists() {
			r.fail(r.git.link("spare/"+rel, n))
		}
	})
	r.fail(os.MkdirAll(r.git.path("spare/objects"), 0o700))
	r.fail(r.git.borrow(r.git.dir.Join("spare/objects")))
	if _, err := os.Stat(string(r.Pinned)); err == nil {
		r.fail(r.git.borrow(r.Pinned))
	}
}

func (r *review) need(id oid) {
	if id != "" && id != r.format.zero() {
		r.needs[id] = true
	}
}

// newRevisions is the input with which rev-list lists what the edits refer to and the real
// repository's refs do not.
func (r *review) newRevisions() string {
	input := idLines(slices.Sorted(maps.Keys(r.needs)))
	var known strings.Builder
	for _, id := range r.intact() {
		known.WriteString("^" + string(id) + "\n")
	}
	return input + known.String()
}

// checkObjects makes sure that all that the edits refer to is whole once they land, with its LFS
// objects and shallow boundaries. What the user has pruned comes back in a pack of its own.
func (r *review) checkObjects() {
	if len(r.needs) == 0 || r.err != nil {
		return
	}
	revisions := r.newRevisions()
	r.restoreObjects(revisions)
	r.restoreLFSObjects(revisions)
	r.addBoundaries(revisions)
}

func (r *review) restoreObjects(revisions string) {
	var partial []string
	if slices.ContainsFunc(r.live.list("objects/pack"), func(name string) bool { return path.Ext(name) == ".promisor" }) {
		partial = []string{"--missing=allow-any"}
	}
	r.ask(revisions, append([]string{"rev-list", "--objects", "--quiet", "--stdin"}, partial...)...)
	if !r.rescued || r.err != nil {
		return
	}
	r.fail(os.MkdirAll(r.git.path("out/objects/pack"), 0o700))
	r.ask(revisions, slices.Concat([]string{"pack-objects", "--revs", "--quiet", "--non-empty", "--threads=1"},
		partial, []string{r.git.path("out/objects/pack/pack")})...)
	r.adoptObjects(r.git.dir.Join("out"))
}

// readObjects returns the content of each object that ids names, one a line, unless it is missing.
func (r *review) readObjects(ids string) map[oid]string {
	objects := map[oid]string{}
	if ids == "" {
		return objects
	}
	for out := r.ask(ids, "cat-file", "--buffer", "--batch=%(objectname) %(objectsize)"); out != ""; {
		var header string
		header, out, _ = strings.Cut(out, "\n")
		id, length, _ := strings.Cut(header, " ")
		if size, err := strconv.Atoi(length); err == nil && size < len(out) {
			objects[oid(id)], out = out[:size], out[size+1:]
		}
	}
	return objects
}

// intact lists the tips of the real repository, whose history is taken to be whole.
func (r *review) intact() []oid {
	if r.live.hasReftable() && r.live.tableHead == "" {
		r.live.loadTables()
	}
	tips := map[string]bool{}
	for _, v := range r.live.refs() {
		tips[string(v.id())] = true
	}
	tips[string(r.live.loose("HEAD").id())] = true
	delete(tips, "")
	// One broken ref of the user's must not stop the commit.
	known := r.ask(strings.Join(slices.Sorted(maps.Keys(tips)), "\n"), "cat-file", "--buffer", "--batch-check=%(objectname)")
	var ids []oid
	for line := range strings.SplitSeq(known, "\n") {
		if r.format.valid(line) {
			ids = append(ids, oid(line))
		}
	}
	return ids
}

// adoptObjects plans to add the object files that git wrote in a scratch git directory.
func (r *review) adoptObjects(gitDir tree.Path) {
	like := r.plainFile()
	r.fail(tree.Walk(tree.Live(), gitDir.Join("objects"), func(p tree.Path, n tree.Node) error {
		if rel := p.Rel(gitDir); n.Kind == tree.File && holdsObjects(rel) && !r.live.stat(rel).Exists() {
			n.Perm, n.UID, n.GID, n.Xattrs = like.Perm&0o444, like.UID, like.GID, inheritedACL(r.live.stat("objects").Entry, like.Perm&0o444)
			r.put(rel, n)
		}
		return nil
	}))
}

// encodeObject returns an object as git hashes it.
func encodeObject(kind string, content []byte) []byte {
	return append(fmt.Appendf(nil, "%s %d\x00", kind, len(content)), content...)
}

func (f format) nameOf(kind string, content []byte) oid {
	sum := f.hash()
	sum.Write(encodeObject(kind, content))
	return oid(hex.EncodeToString(sum.Sum(nil)))
}

// store plans a loose object, and makes it readable in the scratch repository.
func (r *review) store(kind string, content []byte) oid {
	id := r.format.nameOf(kind, content)
	rel := "objects/" + string(id[:2]+"/"+id[2:])
	if _, planned := r.edits[r.Dir.Join(rel)]; planned || r.live.stat(rel).Exists() || r.repo() == nil {
		return id
	}
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	_, err := w.Write(encodeObject(kind, content))
	r.fail(errors.Join(err, w.Close()))
	n := r.plainFile().WithBytes(packed.Bytes())
	n.Perm &= 0o444
	r.put(rel, n)
	// The name may be taken by a symlink to the session's own copy.
	if err := r.git.copy("git/"+rel, n); !errors.Is(err, os.ErrExist) {
		r.fail(err)
	}
	return id
}
