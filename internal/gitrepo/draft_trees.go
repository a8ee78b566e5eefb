package gitrepo

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// treeEntries holds one directory of a commit, by name. The functions in this file take and return "" for
// an empty tree, and read only the directories that they need.
type treeEntries map[string]fileVersion

// encode returns the content of the tree object that has these entries.
func (entries treeEntries) encode() (content []byte) {
	// Git sorts a directory as if its name ended in a slash.
	keys := make([]string, 0, len(entries))
	for name, v := range entries {
		if v.mode == modeTree {
			name += "/"
		}
		keys = append(keys, name)
	}
	slices.Sort(keys)
	for _, key := range keys {
		name := strings.TrimSuffix(key, "/")
		v := entries[name]
		content = append(fmt.Appendf(content, "%o %s\x00", v.mode, name), v.id.raw()...)
	}
	return content
}

// treeOf returns the root tree of a commit, which may be "".
func (d *draftStore) treeOf(commit oid) oid {
	line, _, _ := bytes.Cut(d.read(commit), []byte("\n"))
	root := oid(bytes.TrimPrefix(line, []byte("tree ")))
	if !d.format.valid(string(root)) || root == d.format.nameOf("tree", nil) {
		return ""
	}
	return root
}

// entries returns the entries of a tree. The caller must not change them.
func (d *draftStore) entries(id oid) treeEntries {
	if entries, known := d.trees[id]; known {
		return entries
	}
	entries := treeEntries{}
	for rest := d.read(id); len(rest) > 0; {
		about, after, _ := bytes.Cut(rest, []byte{0})
		octal, name, _ := strings.Cut(string(about), " ")
		mode, err := strconv.ParseUint(octal, 8, 32)
		badName := slices.Contains([]string{"", ".", ".."}, name) || strings.Contains(name, "/")
		if err != nil || badName || len(after) < d.format.size() {
			d.refuse("the tree %s is damaged", id.short())
			break
		}
		entries[name] = fileVersion{uint32(mode), oid(hex.EncodeToString(after[:d.format.size()]))}
		rest = after[d.format.size():]
	}
	d.trees[id] = entries
	return entries
}

// subtree returns the tree that v names, or "" if v is not a directory.
func (v fileVersion) subtree() oid {
	if v.mode != modeTree {
		return ""
	}
	return v.id
}

// asFile returns v, or the zero version if v is a directory.
func (v fileVersion) asFile() fileVersion {
	if v.mode == modeTree {
		return fileVersion{}
	}
	return v
}

// lookUp returns the file or directory at a path below root.
func (d *draftStore) lookUp(root oid, path string) fileVersion {
	v := fileVersion{modeTree, root}
	for name := range strings.SplitSeq(path, "/") {
		v = d.entries(v.subtree())[name]
	}
	return v
}

// compare returns the files that differ between two trees.
func (d *draftStore) compare(from, to oid) map[string]fileChange {
	changes := map[string]fileChange{}
	var walk func(dir string, from, to oid)
	walk = func(dir string, from, to oid) {
		if from == to {
			return
		}
		visit := func(name string, before, after fileVersion) {
			if before.asFile() != after.asFile() {
				changes[dir+name] = fileChange{before: before.asFile(), after: after.asFile()}
			}
			if before.subtree() != after.subtree() {
				walk(dir+name+"/", before.subtree(), after.subtree())
			}
		}
		old, next := d.entries(from), d.entries(to)
		for name, v := range old {
			visit(name, v, next[name])
		}
		for name, v := range next {
			if _, visited := old[name]; !visited {
				visit(name, fileVersion{}, v)
			}
		}
	}
	walk("", from, to)
	return changes
}

// edit drafts a tree with some files changed. The zero version deletes a file. clashes lists the paths that
// would be both a file and a directory, at which the directory is kept.
func (d *draftStore) edit(root oid, files map[string]fileVersion) (edited oid, clashes []string) {
	if len(files) == 0 {
		return root, nil
	}
	old := d.entries(root)
	entries, below := maps.Clone(old), map[string]map[string]fileVersion{}
	for path, v := range files {
		name, rest, deeper := strings.Cut(path, "/")
		if below[name] == nil {
			below[name] = map[string]fileVersion{}
		}
		if deeper {
			below[name][rest] = v
		}
	}
	for name, inner := range below {
		file, changed := files[name]
		if !changed {
			file = old[name].asFile()
		}
		dir, innerClashes := d.edit(old[name].subtree(), inner)
		for _, path := range innerClashes {
			clashes = append(clashes, name+"/"+path)
		}
		switch {
		case dir != "":
			entries[name] = fileVersion{modeTree, dir}
			if file.id != "" {
				clashes = append(clashes, name)
			}
		case file.id != "":
			entries[name] = file
		default:
			delete(entries, name)
		}
	}
	return d.addTree(entries), clashes
}

func (d *draftStore) addTree(entries treeEntries) oid {
	if len(entries) == 0 {
		return ""
	}
	var needs []oid
	for _, v := range entries {
		if _, isDraft := d.drafts[v.id]; isDraft {
			needs = append(needs, v.id)
		}
	}
	id := d.add("tree", entries.encode(), needs...)
	d.trees[id] = entries
	return id
}

// keepRoot plans that a root tree lands, and returns the name that a commit gives it.
func (d *draftStore) keepRoot(root oid) oid {
	if root == "" {
		root = d.add("tree", nil)
	}
	d.keep(root)
	return root
}
