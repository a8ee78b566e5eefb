package gitrepo

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// committedFiles returns the files that the session has changed by committing or by moving HEAD.
func (b *branchBuilder) committedFiles(c worktreeChange) map[string]fileChange {
	if c.to == "" {
		return nil
	}
	// A branch that Follower.Stay made counts as created, and may begin with commits of the session's.
	from := cmp.Or(c.from, resolveRef(c.head.from, b.base.ref))
	files := b.objects.changesBetween(from, c.to)
	if parent := b.objects.parentOfNewCommits(c.to, nil); parent != "" && parent != from {
		maps.Copy(files, b.objects.changesBetween(parent, c.to))
	}
	return files
}

// restoredFiles returns the versions of the files that the session has committed and then put back as it
// found them, as `git reset HEAD~` or `git checkout HEAD~ FILE` does. Such a file is not among the edits,
// since it equals its base, and yet it differs from the session's HEAD.
func (b *branchBuilder) restoredFiles(c worktreeChange, worktree tree.Path, edits []tree.Edit, old map[string]fileVersion, config userConfig) map[string]fileVersion {
	edited := map[tree.Path]bool{}
	for _, e := range edits {
		edited[e.Path] = true
	}
	index := b.head.index(c.worktree)
	var candidates []tree.Edit
	var missing []string
	isRealFile := map[string]bool{}
	for rel, change := range b.committed {
		p := worktree.Join(rel)
		isSubmodule := change.before.mode == modeGitlink || change.after.mode == modeGitlink
		if edited[p] || isSubmodule || index.ignoresWorkTree(rel) {
			continue
		}
		head, err := b.Head.Stat(p)
		b.fail(err)
		live, err := b.Live.Stat(p)
		b.fail(err)
		candidates = append(candidates, tree.Edit{Path: p, New: head})
		isRealFile[rel] = head.Dev == live.Dev && head.Ino == live.Ino
		if !head.Exists() && !live.Exists() {
			missing = append(missing, rel)
		}
	}
	if len(candidates) == 0 {
		return nil
	}
	nodes, _ := b.trackableFiles(c, worktree, candidates, old, config)
	files := b.hashFiles(c, worktree, nodes, config)
	// Where the real file shows through, any other version is the user's later work.
	maps.DeleteFunc(files, func(rel string, v fileVersion) bool { return isRealFile[rel] && v != b.committed[rel].before })
	// If the session has committed a deletion that the user made, that may be half of the user's rename. A file
	// that is missing now may be the other half, which the user has renamed again or left on another branch.
	tookUsersDeletion := slices.ContainsFunc(candidates, func(e tree.Edit) bool {
		rel := e.Path.Rel(worktree)
		staysDeleted := !e.New.Exists() || isRealFile[rel] && files[rel] == fileVersion{}
		return staysDeleted && b.committed[rel].after == fileVersion{}
	})
	// A file that the user's commit has is missing by their own doing, which they have not committed.
	users := sync.OnceValue(func() map[string]fileVersion {
		return b.objects.filesOf(resolveRef(b.live.looseRef(c.worktree+"HEAD"), b.live.ref))
	})
	maps.DeleteFunc(files, func(rel string, v fileVersion) bool {
		isMissingForBoth := isRealFile[rel] && v == fileVersion{}
		return isMissingForBoth && (tookUsersDeletion || users()[rel].regular())
	})
	maps.Copy(files, b.restoredUnderNewNames(worktree, missing))
	return files
}

// restoredUnderNewNames is restoredFiles for those of the missing files that the user has renamed without a commit. After a
// refresh, the session has such a file under the new name, and may have taken its committed edit back there.
func (b *branchBuilder) restoredUnderNewNames(worktree tree.Path, missing []string) map[string]fileVersion {
	var versions []fileVersion
	edited := slices.DeleteFunc(missing, func(rel string) bool { return !b.committed[rel].before.regular() || !b.committed[rel].after.regular() })
	for _, rel := range edited {
		versions = append(versions, b.committed[rel].before)
	}
	if len(versions) == 0 || b.UsersNewNames == nil {
		return nil
	}
	blobs, gone := b.objects.readBlobs(versions), map[tree.Path]*tree.Node{}
	for _, rel := range edited {
		gone[worktree.Join(rel)] = new(tree.Node{}.WithBytes(blobs[b.committed[rel].before.id]))
	}
	restored := map[string]fileVersion{}
	for from, to := range b.UsersNewNames(gone) {
		before := b.committed[from.Rel(worktree)].before
		own, err := b.Head.Stat(to)
		b.fail(err)
		if content, known := asCommitted(own, blobs[before.id]); gone[from] != nil && known && bytes.Equal(content, blobs[before.id]) {
			restored[from.Rel(worktree)] = before
		}
	}
	return restored
}
