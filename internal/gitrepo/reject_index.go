package gitrepo

import (
	"maps"
	"slices"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// cleanIndexes takes what was rejected out of each index that the session has changed.
func (c *cleaner) cleanIndexes() {
	for _, worktree := range c.changedWorktrees {
		if c.changed[worktree+"index"] && c.head.stat(worktree+"index").Exists() {
			c.cleanIndex(worktree)
		}
	}
}

func (c *cleaner) cleanIndex(worktree string) {
	base, own := c.base.index(worktree), c.head.index(worktree)
	commit := resolveRef(c.head.looseRef(worktree+"HEAD"), c.head.ref)
	paths := slices.DeleteFunc(base.differences(own), func(path string) bool { return !c.rules.mayChange(fileAt{path, stagedVersion(own, path)}) })
	paths = append(paths, c.commits.fixed[commit]...)
	slices.Sort(paths)
	cleaned := maps.Clone(own)
	var changed []string
	for _, path := range slices.Compact(paths) {
		v := c.cleanEntry(worktree, commit, path)
		// Each side of an unmerged path is a version of its own, and one of them is HEAD's.
		holdsRejected := v != stagedVersion(own, path) || slices.Contains(c.commits.fixed[commit], path)
		if len(own[path]) > 1 && holdsRejected {
			c.refuse("%s is unmerged in the session's index", path)
		} else if v == stagedVersion(own, path) {
			continue
		}
		c.keepBlob(v)
		setEntries(cleaned, path, entriesOf(path, v))
		if base.holds(path, v) {
			setEntries(cleaned, path, base[path]) // The user's entry may have marks of its own.
		}
		changed = append(changed, path)
	}
	removeDirFileClashes(cleaned, changed)
	for _, path := range base.differences(cleaned) {
		for _, e := range cleaned[path] {
			if e.mode != modeGitlink {
				c.stagedObjects = append(c.stagedObjects, e.id)
			}
		}
	}
	if len(changed) > 0 {
		c.setIndex(worktree, cleaned)
	}
}

func (c *cleaner) keepBlob(v fileVersion) {
	if v.mode != modeGitlink {
		c.drafts.keep(v.id)
	}
}

// cleanEntry returns what a worktree's index must have at path. commit is the session's HEAD there.
func (c *cleaner) cleanEntry(worktree string, commit oid, path string) fileVersion {
	at := site{fileAt: fileAt{path, stagedVersion(c.head.index(worktree), path)}, parent: c.commits.cleaned(commit, path)}
	isCommitted := at.fileVersion == c.commits.original(commit, path)
	users := stagedVersion(c.base.index(worktree), path)
	isCommittedAndClean, isStagedByUser := isCommitted && at.parent == at.fileVersion, !isCommitted && at.fileVersion == users
	if isCommittedAndClean || isStagedByUser {
		return at.fileVersion
	}
	// Where the commits that land leave a file alone, what the user had staged of it comes back.
	found := resolveRef(c.base.looseRef(worktree+"HEAD"), c.base.ref)
	knowsUsers := !c.unknown[worktree+"index"] && c.base.stat(worktree+"index").Exists()
	if knowsUsers && c.commits.original(found, path) == at.parent {
		at.parent = users
	}
	if isCommitted && c.rules.allWrittenAgain(at) {
		return at.fileVersion
	} else if isCommitted {
		return at.parent
	}
	at.source = at.parent
	v, _, exact := c.rules.clean(at)
	if !exact {
		c.commits.noteConflict(leavesOutFile, "what you discarded of %s cannot be told from the rest of what the session has staged", path)
	}
	if v != at.fileVersion {
		c.unstaged[path] = v
	}
	return v
}

// setIndex gives a worktree an index without git's caches, which may name objects that do not land.
func (c *cleaner) setIndex(worktree string, x index) {
	c.files[worktree+"index"] = c.indexLike(c.head.stat(worktree+"index"), x)
}

func (c *cleaner) indexLike(like tree.Node, x index) tree.Node {
	n := like.WithBytes(encodeIndex(sortedEntries(x, like.Mtime), c.format))
	n.Mtime = like.Mtime
	return n
}
