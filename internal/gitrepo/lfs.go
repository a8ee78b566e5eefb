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

// An lfsStore finds Git LFS objects, and plans the ones that must land.
type lfsStore struct {
	*comparison
	edits  *editPlan
	writer *objectWriter
}

func (l *lfsStore) hash(n tree.Node) lfsID {
	sum := sha256.New()
	content, err := n.Open()
	if err == nil {
		defer content.Close()
		_, err = io.Copy(sum, io.NewSectionReader(content, 0, n.Size))
	}
	l.fail(err)
	return lfsID(hex.EncodeToString(sum.Sum(nil)))
}

// newObjects yields the LFS objects that the session added and the real repository lacks, or has
// only in a damaged copy.
func (l *lfsStore) newObjects(yield func(lfsID, tree.Node) bool) {
	for _, rel := range l.byClass[lfsObject] {
		id, ok := lfsIDAt(rel)
		n := l.head.stat(rel)
		if !ok || n.Kind != tree.File {
			continue
		}
		if l.live.stat(rel).Exists() && !l.repairsObject(id, n) {
			continue
		}
		if !yield(id, n) {
			return
		}
	}
}

// repairsObject reports whether the session replaced a damaged object with the right content, n.
func (l *lfsStore) repairsObject(id lfsID, n tree.Node) bool {
	replaced := l.base.stat(id.path()).Exists() && !l.head.sameAs(l.live, id.path())
	return replaced && l.hash(n) == id
}

// replacedDirs returns the LFS directories that the session replaced by a symlink or a file.
func (l *lfsStore) replacedDirs() []string {
	return slices.DeleteFunc([]string{"lfs", lfsObjects}, func(rel string) bool {
		if !l.changed[rel] {
			return true
		}
		n := l.head.stat(rel)
		return !n.Exists() || n.IsDir()
	})
}

func (l *lfsStore) addNewObjects() {
	for id, n := range l.newObjects {
		l.edits.put(id.path(), n)
	}
	for _, rel := range l.replacedDirs() {
		if l.live.stat(rel).IsDir() {
			l.refuse("the session replaced %s, which holds your LFS objects, by a %s", rel, l.head.stat(rel).Kind)
		}
		l.edits.copyFromSession(rel)
	}
}

// restorePruned plans to bring back the LFS objects that new commits point to, if the user has pruned them
// during the session. revisions is the input for rev-list that selects the new commits.
func (l *lfsStore) restorePruned(revisions string) {
	for _, id := range l.pointersIn(revisions) {
		if l.edits.isPlannedOrReal(id.path()) {
			continue
		}
		// An object that cannot be found was never fetched, which is usual with LFS.
		if n := l.findObject(id); n.Kind == tree.File {
			l.edits.put(id.path(), n)
		}
	}
}

// findObject returns the session's copy of an object, or else the pinned one.
func (l *lfsStore) findObject(id lfsID) tree.Node {
	if n := l.head.stat(id.path()); n.Exists() {
		return n
	}
	return l.pinnedFile(pinnedLFS + "/" + string(id))
}

func (l *lfsStore) inUse() bool {
	return l.head.stat(lfsObjects).IsDir() || l.pinnedFile(pinnedLFS).IsDir()
}

// pointersIn returns the LFS objects that are named by a pointer among the git objects that revisions
// selects.
func (l *lfsStore) pointersIn(revisions string) []lfsID {
	if !l.inUse() {
		return nil
	}
	small := l.objects.runGit(revisions, "rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--ignore-missing",
		"--filter=blob:limit="+strconv.Itoa(maxPointer), "--stdin")
	var blobs strings.Builder
	for line := range strings.Lines(l.objects.runGit(small, "cat-file", "--buffer", "--batch-check=%(objecttype) %(objectname)")) {
		if id, ok := strings.CutPrefix(line, "blob "); ok {
			blobs.WriteString(id)
		}
	}
	ids := map[lfsID]bool{}
	for _, blob := range l.objects.readObjects(blobs.String()) {
		if id, ok := parsePointer(blob); ok {
			ids[id] = true
		}
	}
	return slices.Sorted(maps.Keys(ids))
}

// storeFile does what the clean filter of Git LFS would: it plans the object, and returns the blob
// to commit. An empty file and a pointer are committed as they are.
func (l *lfsStore) storeFile(n tree.Node) oid {
	if n.Size < maxPointer {
		data, err := n.Bytes()
		l.fail(err)
		if _, isPointer := parsePointer(string(data)); isPointer || len(data) == 0 {
			return l.writer.store("blob", data)
		}
	}
	id := l.hash(n)
	if !l.edits.isPlannedOrReal(id.path()) {
		like := l.edits.newFile()
		n.Perm, n.UID, n.GID, n.Xattrs = like.Perm, like.UID, like.GID, like.Xattrs
		l.edits.put(id.path(), n)
	}
	return l.writer.store("blob", id.pointer(n.Size))
}

// FoundLFSObjects returns the LFS objects that the session's new commits and staged files point to, but
// that are not among the session's changes because the repository already had them. Another clone may lack
// these objects.
func FoundLFSObjects(ctx context.Context, sides Sides) (map[tree.Path]tree.Node, error) {
	pl := newPlanner(ctx, sides.withInferredBase())
	if !isRepo(sides.Base, sides.Dir) || !isRepo(sides.Head, sides.Dir) || !pl.lfs.inUse() {
		return nil, nil
	}
	moves := pl.finder.refMoves()
	for _, move := range moves {
		pl.edits.requireObject(move.to.id())
	}
	for _, c := range pl.finder.worktreeChanges(moves) {
		pl.edits.requireObject(c.to)
		for _, p := range c.staged {
			if entries := pl.head.index(c.worktree)[p]; len(entries) == 1 && entries[0].regular() {
				pl.edits.requireObject(entries[0].id)
			}
		}
	}
	found := map[tree.Path]tree.Node{}
	for _, id := range pl.lfs.pointersIn(pl.objectMerger.newRevisions()) {
		if n := pl.lfs.findObject(id); n.Kind == tree.File && !pl.changed[id.path()] {
			found[pl.Dir.Join(id.path())] = n
		}
	}
	_, err := pl.finish()
	return found, err
}
