package gitrepo

import (
	"bytes"
	"compress/zlib"
	"errors"
	"maps"
	"os"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// An objectWriter makes new git objects. Each becomes a planned edit, and later queries can read it.
type objectWriter struct {
	*comparison
	edits *editPlan
	// written lists the path of each object file that was asked for, even if the real repository has it.
	written []string
}

// store plans a loose object, makes it readable to later queries, and returns its name.
func (w *objectWriter) store(kind string, content []byte) oid {
	id := w.format.nameOf(kind, content)
	rel := id.loosePath()
	w.written = append(w.written, rel)
	if w.edits.isPlannedOrReal(rel) || w.objects.openRepo() == nil {
		return id
	}
	var packed bytes.Buffer
	compressor := zlib.NewWriter(&packed)
	_, err := compressor.Write(encodeObject(kind, content))
	w.fail(errors.Join(err, compressor.Close()))
	n := w.edits.newFile().WithBytes(packed.Bytes())
	n.Perm &= 0o444
	w.edits.put(rel, n)
	// The temporary repository may already have the object, as a symlink to the session's own copy.
	if err := w.objects.git.copy("git/"+rel, n); !errors.Is(err, os.ErrExist) {
		w.fail(err)
	}
	return id
}

// storePack plans the pack that `git pack-objects` makes from input. The temporary repository must be open.
func (w *objectWriter) storePack(input string, flags ...string) {
	temp := w.objects.git
	w.fail(os.MkdirAll(temp.path("out/objects/pack"), 0o700))
	args := append([]string{"pack-objects", "--quiet", "--threads=1"}, flags...)
	w.objects.runGit(input, append(args, temp.path("out/objects/pack/pack"))...)
	w.addObjectsFrom(temp.dir.Join("out"))
}

// addObjectsFrom plans to add the object files that git wrote in a temporary git directory.
func (w *objectWriter) addObjectsFrom(gitDir tree.Path) {
	like := w.edits.newFile()
	w.fail(tree.Walk(tree.Live(), gitDir.Join("objects"), func(p tree.Path, n tree.Node) error {
		if rel := p.Rel(gitDir); w.objects.isNewObjectFile(rel, n) {
			n.Perm, n.UID, n.GID, n.Xattrs = like.Perm&0o444, like.UID, like.GID, inheritedACL(w.live.stat("objects").Entry, like.Perm&0o444)
			w.edits.put(rel, n)
			w.written = append(w.written, rel)
		}
		return nil
	}))
}

// storeRootTree stores the tree of a commit with some files changed, and returns it. The zero fileVersion
// deletes a file.
func (w *objectWriter) storeRootTree(commit oid, changes map[string]fileVersion) oid {
	if root := w.editTree(commit, changes); root != "" {
		return root
	}
	return w.store("tree", nil)
}

// editTree stores the trees that result from changes to a commit, and returns the top one, or ""
// if it is empty.
func (w *objectWriter) editTree(commit oid, changes map[string]fileVersion) oid {
	children := map[string]map[string]fileVersion{}
	w.objects.query(func(temp *tempRepo) error {
		all, err := temp.listTree(commit, "-r", "-t")
		for p, v := range all {
			dir := p[:strings.LastIndexByte(p, '/')+1]
			if children[dir] == nil {
				children[dir] = map[string]fileVersion{}
			}
			children[dir][p[len(dir):]] = v
		}
		return err
	})
	return w.storeTree("", children, changes)
}

// storeTree stores the tree for dir, and the changed trees below it. It returns "" if the tree is empty.
// children holds the old entries of each directory, and the paths in changes are relative to dir.
func (w *objectWriter) storeTree(dir string, children map[string]map[string]fileVersion, changes map[string]fileVersion) oid {
	entries := treeEntries{}
	maps.Copy(entries, children[dir])
	below := map[string]map[string]fileVersion{}
	for p, v := range changes {
		name, rest, deeper := strings.Cut(p, "/")
		if !deeper {
			entries[name] = v
			continue
		}
		if below[name] == nil {
			below[name] = map[string]fileVersion{}
		}
		below[name][rest] = v
	}
	for name, changes := range below {
		v := entries[name]
		replacedByFile := v.mode != modeTree && v != children[dir][name] && v.id != ""
		if replacedByFile {
			continue
		}
		if id := w.storeTree(dir+name+"/", children, changes); id != "" {
			entries[name] = fileVersion{modeTree, id}
		} else {
			delete(entries, name)
		}
	}
	maps.DeleteFunc(entries, func(_ string, v fileVersion) bool { return v.id == "" })
	if len(entries) == 0 {
		return ""
	}
	return w.store("tree", entries.encode())
}
