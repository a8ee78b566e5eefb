package gitrepo

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// Git LFS commits a small pointer in place of a file, and keeps the content in lfsObjects under its
// SHA-256. That content is as much a part of a commit as a blob is, so it is added and never removed.
const (
	lfsObjects     = "lfs/objects"
	lfsVersionLine = "version https://git-lfs.github.com/spec/v1\n"
	// maxPointer is the size from which Git LFS no longer takes a blob for a pointer.
	maxPointer = 1024
)

// An lfsID is the SHA-256 of an LFS object, in hexadecimal.
type lfsID string

func (id lfsID) path() string {
	return path.Join(lfsObjects, string(id[:2]), string(id[2:4]), string(id))
}

func (id lfsID) pointer(size int64) []byte {
	return fmt.Appendf(nil, "%soid sha256:%s\nsize %d\n", lfsVersionLine, id, size)
}

// lfsIDAt returns the object that belongs at a path of a git directory, if any does.
func lfsIDAt(rel string) (lfsID, bool) {
	id := lfsID(path.Base(rel))
	return id, formatSHA256.valid(string(id)) && id.path() == rel
}

// parsePointer returns the object that a blob points to, if it is a pointer.
func parsePointer(blob string) (lfsID, bool) {
	_, rest, _ := strings.Cut(blob, "\noid sha256:")
	id, _, _ := strings.Cut(rest, "\n")
	return lfsID(id), strings.HasPrefix(blob, lfsVersionLine) && formatSHA256.valid(id)
}

func (r *review) hashForLFS(n tree.Node) lfsID {
	sum := sha256.New()
	content, err := n.Open()
	if err == nil {
		defer content.Close()
		_, err = io.Copy(sum, io.NewSectionReader(content, 0, n.Size))
	}
	r.fail(err)
	return lfsID(hex.EncodeToString(sum.Sum(nil)))
}

// newLFSObjects yields the LFS objects that the session added and the real repository lacks, or has
// only in a damaged copy.
func (r *review) newLFSObjects(yield func(lfsID, tree.Node) bool) {
	for _, rel := range r.byClass[lfsObject] {
		id, ok := lfsIDAt(rel)
		n := r.head.stat(rel)
		if !ok || n.Kind != tree.File {
			continue
		}
		if r.live.stat(rel).Exists() && !r.repairs(id, n) {
			continue
		}
		if !yield(id, n) {
			return
		}
	}
}

// repairs reports whether the session replaced a damaged object with the right content, n.
func (r *review) repairs(id lfsID, n tree.Node) bool {
	replaced := r.base.stat(id.path()).Exists() && !r.head.same(r.live, id.path())
	return replaced && r.hashForLFS(n) == id
}

// describeLFS speaks up for LFS objects that were fetched for existing commits. Those that merely
// come of looking at an edited file, as `git status` does, have no pointer in the repository.
func (r *review) describeLFS() {
	var pointers strings.Builder
	for id, n := range r.newLFSObjects {
		pointers.WriteString(string(r.format.nameOf("blob", id.pointer(n.Size))) + "\n")
	}
	if pointers.Len() == 0 {
		return
	}
	types := r.ask(pointers.String(), "cat-file", "--buffer", "--batch-check=%(objecttype)")
	if n := strings.Count(types, "blob\n"); n > 0 {
		r.say("%s added", count(n, "LFS object"))
	}
}

// describeLFSLinks speaks up for a symlink, or a file, in place of the directory of LFS objects.
func (r *review) describeLFSLinks() {
	for _, rel := range r.replacedLFSDirs() {
		r.say("changed %s", rel)
	}
}

func (r *review) replacedLFSDirs() []string {
	return slices.DeleteFunc([]string{"lfs", lfsObjects}, func(rel string) bool {
		if !r.changed[rel] {
			return true
		}
		n := r.head.stat(rel)
		return !n.Exists() || n.IsDir()
	})
}

func (r *review) addLFSObjects() {
	for id, n := range r.newLFSObjects {
		r.put(id.path(), n)
	}
	for _, rel := range r.replacedLFSDirs() {
		if r.live.stat(rel).IsDir() {
			r.refuse("the session replaced %s, which holds your LFS objects, by a %s", rel, r.head.stat(rel).Kind)
		}
		r.take(rel)
	}
}

// restoreLFSObjects brings back the objects that new commits point to and the user has pruned since
// the session found them. revisions is the input with which rev-list lists what is new.
func (r *review) restoreLFSObjects(revisions string) {
	for _, id := range r.pointedTo(revisions) {
		if _, planned := r.edits[r.Dir.Join(id.path())]; planned || r.live.stat(id.path()).Exists() {
			continue
		}
		// An object that is nowhere was never fetched, which is usual with LFS.
		if n := r.findLFSObject(id); n.Kind == tree.File {
			r.put(id.path(), n)
		}
	}
}

// findLFSObject returns the session's copy of an object, or else the pinned one.
func (r *review) findLFSObject(id lfsID) tree.Node {
	if n := r.head.stat(id.path()); n.Exists() {
		return n
	}
	return r.pinned(pinnedLFS + "/" + string(id))
}

// FoundLFSObjects returns the LFS objects that the session's new commits and staged files point to,
// and that are not among its changes because the repository had them. Another clone may lack them.
func FoundLFSObjects(ctx context.Context, sides Sides) (map[tree.Path]tree.Node, error) {
	r := newReview(ctx, sides.withInferredBase())
	if !isRepo(sides.Base, sides.Dir) || !isRepo(sides.Head, sides.Dir) || !r.usesLFS() {
		return nil, nil
	}
	moves := r.refMoves()
	for _, m := range moves {
		r.need(m.to.id())
	}
	for _, c := range r.checkouts(moves) {
		r.need(c.to)
		for _, p := range c.staged {
			if entries := r.head.index(c.worktree)[p]; len(entries) == 1 && entries[0].regular() {
				r.need(entries[0].id)
			}
		}
	}
	found := map[tree.Path]tree.Node{}
	for _, id := range r.pointedTo(r.newRevisions()) {
		if n := r.findLFSObject(id); n.Kind == tree.File && !r.changed[id.path()] {
			found[r.Dir.Join(id.path())] = n
		}
	}
	_, err := r.finish()
	return found, err
}

func (r *review) usesLFS() bool {
	return r.head.stat(lfsObjects).IsDir() || r.pinned(pinnedLFS).IsDir()
}

// pointedTo returns the LFS objects whose pointers are among the objects of revisions.
func (r *review) pointedTo(revisions string) []lfsID {
	if !r.usesLFS() {
		return nil
	}
	small := r.ask(revisions, "rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--ignore-missing",
		"--filter=blob:limit="+strconv.Itoa(maxPointer), "--stdin")
	var blobs strings.Builder
	for line := range strings.Lines(r.ask(small, "cat-file", "--buffer", "--batch-check=%(objecttype) %(objectname)")) {
		if id, ok := strings.CutPrefix(line, "blob "); ok {
			blobs.WriteString(id)
		}
	}
	ids := map[lfsID]bool{}
	for _, blob := range r.readObjects(blobs.String()) {
		if id, ok := parsePointer(blob); ok {
			ids[id] = true
		}
	}
	return slices.Sorted(maps.Keys(ids))
}

// storeInLFS does what the clean filter of Git LFS would: it plans the object, and returns the blob
// to commit. An empty file and a pointer are committed as they are.
func (r *review) storeInLFS(n tree.Node) oid {
	if n.Size < maxPointer {
		data, err := n.Bytes()
		r.fail(err)
		if _, isPointer := parsePointer(string(data)); isPointer || len(data) == 0 {
			return r.store("blob", data)
		}
	}
	id := r.hashForLFS(n)
	if _, planned := r.edits[r.Dir.Join(id.path())]; !planned && !r.live.stat(id.path()).Exists() {
		like := r.plainFile()
		n.Perm, n.UID, n.GID, n.Xattrs = like.Perm, like.UID, like.GID, ""
		r.put(id.path(), n)
	}
	return r.store("blob", id.pointer(n.Size))
}
