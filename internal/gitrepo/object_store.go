package gitrepo

import (
	"fmt"
	"maps"
	"os"
	"strconv"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// An objectStore answers questions about the objects that the real repository will have: its own and
// the session's. It runs git in a temporary repository that borrows them.
type objectStore struct {
	*comparison
	// git is the temporary repository, which openRepo makes on first use.
	git *tempRepo
	// usedFallback means that git has also been given objects that the real repository lacks and that are not
	// among the session's changes. Those land only if restoreObjects packs them.
	usedFallback bool
	// isShallow means that git has been given shallow boundaries.
	isShallow bool
	// present has the commits that hasCommit has found.
	present map[oid]bool
	// graph is empty until preload is called.
	graph tipGraph
}

// openRepo returns a repository with the objects that the real one will have, or nil after an error.
func (o *objectStore) openRepo() *tempRepo {
	if o.git == nil && o.err == nil {
		o.git = o.buildRepo()
	}
	if o.err != nil {
		return nil
	}
	return o.git
}

func (o *objectStore) buildRepo() *tempRepo {
	temp, err := newTempRepo(o.ctx, o.TempDir, o.format)
	if o.fail(err); err != nil {
		return nil
	}
	if o.live.stat("objects").Exists() {
		o.fail(temp.borrow(o.realPath("objects")))
	}
	if o.changed["objects/info/alternates"] {
		for _, line := range o.head.lines("objects/info/alternates") {
			if line[0] == '/' {
				o.fail(temp.borrow(tree.Path(strings.TrimSuffix(line, "\n"))))
			}
		}
	}
	for rel, n := range o.newObjectFiles {
		o.fail(temp.link("git/"+rel, n))
	}
	if shallow := o.allBoundaries(); len(shallow) > 0 {
		o.isShallow = true
		o.fail(temp.write("git/shallow", shallow.encode()))
	}
	return temp
}

// newObjectFiles yields the object files that the session added and the real repository lacks.
func (o *objectStore) newObjectFiles(yield func(string, tree.Node) bool) {
	for _, rel := range o.byClass[gitObject] {
		n := o.head.stat(rel)
		if o.isNewObjectFile(rel, n) && !yield(rel, n) {
			return
		}
	}
}

// isNewObjectFile reports whether n, at rel, is an object file that the real repository lacks.
func (o *objectStore) isNewObjectFile(rel string, n tree.Node) bool {
	return isObjectFile(rel) && n.Kind == tree.File && !o.live.stat(rel).Exists()
}

// allBoundaries returns the shallow boundaries of the real repository, of the session, and of the pinned
// objects.
func (o *objectStore) allBoundaries() boundaries {
	all := o.live.boundaries()
	maps.Copy(all, o.head.boundaries())
	if n := o.pinnedFile(pinnedShallow); n.Kind == tree.File {
		data, err := n.Bytes()
		o.fail(err)
		maps.Copy(all, o.format.parseBoundaries(data))
	}
	return all
}

// query calls run on the temporary repository. If git fails, the user may have pruned objects that the
// session uses, so query adds the fallback objects and tries once more. A second failure is a conflict.
func (o *objectStore) query(run func(*tempRepo) error) {
	if o.openRepo() == nil {
		return
	}
	err := run(o.git)
	if isGitError(err) && !o.usedFallback {
		if o.addFallbackObjects(); o.err == nil {
			err = run(o.git)
		}
	}
	if isGitError(err) {
		err = conflictError(fmt.Sprintf("the session's history needs objects that are missing or damaged (%v)", err))
	}
	o.fail(err)
}

// runGit runs one git command as a query, and returns its output.
func (o *objectStore) runGit(input string, args ...string) (out string) {
	o.query(func(temp *tempRepo) (err error) { out, err = temp.run(input, args...); return err })
	return out
}

// addFallbackObjects lets git read every remaining copy of an object that the real repository may have
// lost: all object files that the session sees, and those that Pin has kept.
func (o *objectStore) addFallbackObjects() {
	o.usedFallback = true
	o.head.walk("objects", func(rel string, n tree.Node) {
		if o.isNewObjectFile(rel, n) {
			o.fail(o.git.link("fallback/"+rel, n))
		}
	})
	o.fail(os.MkdirAll(o.git.path("fallback/objects"), 0o700))
	o.fail(o.git.borrow(o.git.dir.Join("fallback/objects")))
	if _, err := os.Stat(string(o.Pinned)); err == nil {
		o.fail(o.git.borrow(o.Pinned))
	}
}

// readObjects returns the contents of the objects that ids lists, one a line. It leaves out the missing
// ones.
func (o *objectStore) readObjects(ids string) map[oid]string {
	objects := map[oid]string{}
	if ids == "" {
		return objects
	}
	for out := o.runGit(ids, "cat-file", "--buffer", "--batch=%(objectname) %(objectsize)"); out != ""; {
		var header string
		header, out, _ = strings.Cut(out, "\n")
		id, length, _ := strings.Cut(header, " ")
		if size, err := strconv.Atoi(length); err == nil && size < len(out) {
			objects[oid(id)], out = out[:size], out[size+1:]
		}
	}
	return objects
}

// filesOf returns every file of a commit, by path. It returns nil for "".
func (o *objectStore) filesOf(commit oid) map[string]fileVersion {
	if commit == "" {
		return nil
	}
	files, err := parseTreeListing(o.recall("ls-tree", "-z", "-r", string(commit)))
	o.fail(err)
	return files
}
