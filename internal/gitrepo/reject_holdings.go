package gitrepo

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// Holdings is what a session's repositories held at the moment of a discard. It tells the versions that the
// user turned down from those that the session wrote afterwards. It is stored.
type Holdings struct {
	// Tips are the objects that the session's refs and reflogs named, and the user's did not.
	Tips []string
	// Heads has the commit that was checked out in each work tree.
	Heads map[tree.Path]string
	// Staged has the blob that the session had staged for each discarded file, or "" for a deletion.
	Staged map[tree.Path]string
	// Unread means that a repository could not be read, so that any commit may be from before the discard.
	Unread bool
}

// Add notes what one repository holds. top is described at CleanRequest, and isDiscarded selects the files.
func (h *Holdings) Add(ctx context.Context, sides Sides, top tree.Path, isDiscarded func(tree.Path) bool) {
	if !isRepo(sides.Head, sides.Dir) {
		h.Unread = h.Unread || sides.movedAway()
		return
	}
	if h.Heads == nil {
		h.Heads, h.Staged = map[tree.Path]string{}, map[tree.Path]string{}
	}
	repo := newComparison(ctx, sides.withInferredBase())
	if repo.head.hasReftable() {
		loadReftables(repo)
	}
	before := namedObjects(repo, repo.base)
	for _, id := range slices.Sorted(maps.Keys(namedObjects(repo, repo.head))) {
		if _, isUsers := before[id]; !isUsers {
			h.Tips = append(h.Tips, string(id))
		}
	}
	for worktree, dir := range findWorkTrees(repo, top) {
		h.Heads[dir] = string(resolveRef(repo.head.looseRef(worktree+"HEAD"), repo.head.ref))
		if !repo.changed[worktree+"index"] {
			continue
		}
		staged := repo.head.index(worktree)
		for _, path := range repo.base.index(worktree).differences(staged) {
			if p := dir.Join(path); isDiscarded(p) {
				h.Staged[p] = string(stagedVersion(staged, path).id)
			}
		}
	}
	h.Unread = h.Unread || repo.err != nil
}

// filesNamingObjects returns the changed files of a git directory that refer to objects by name, other than
// indexes. Each maps to whether it keeps work alive, as a ref does, or only remembers it, as a reflog does.
func filesNamingObjects(repo *comparison) map[string]bool {
	files := map[string]bool{}
	for _, rel := range slices.Concat(repo.byClass[looseRef], repo.byClass[packedRefs], repo.byClass[headRef], repo.byClass[operationState]) {
		files[rel] = true
	}
	for _, rel := range repo.byClass[reflog] {
		files[rel] = rel == "logs/"+stashRef
	}
	for _, rel := range repo.byClass[disposableFile] {
		if strings.HasSuffix(rel, "_HEAD") || rel == "info/refs" {
			files[rel] = false
		}
	}
	return files
}

// namedObjects returns the objects that one version of those files names, each with whether it is kept alive.
func namedObjects(repo *comparison, view *repoView) map[oid]bool {
	named := map[oid]bool{}
	for rel, keepsAlive := range filesNamingObjects(repo) {
		if view == repo.base && repo.isHeldBackBranch(rel) {
			continue
		}
		for _, id := range repo.format.namesIn(string(view.read(rel))) {
			named[id] = named[id] || keepsAlive
		}
	}
	if view.hasReftable() {
		for _, id := range repo.format.namesIn(strings.Join(view.reftableLogEntries(), "")) {
			named[id] = true
		}
		for _, v := range append(slices.Collect(maps.Values(view.packedRefs())), view.reftableHead) {
			named[v.id()] = true
		}
		delete(named, "")
	}
	return named
}

// isHeldBackBranch reports whether a ref may be one that Follower.Stay has made. Its base is then a commit at which the
// session stayed, which may be the session's own.
func (c *comparison) isHeldBackBranch(name string) bool {
	return strings.HasPrefix(name, sessionBranchPrefix) && c.live.ref(name) == ""
}

// namesIn returns the words of a text that are names of objects.
func (f objectFormat) namesIn(content string) (ids []oid) {
	for word := range strings.FieldsSeq(content) {
		if word = strings.TrimPrefix(word, "^"); f.valid(word) && oid(word) != f.zero() {
			ids = append(ids, oid(word))
		}
	}
	return ids
}
