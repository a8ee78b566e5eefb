package gitrepo

import "strings"

// A class says what a path in a git directory is for, and so how it is merged.
type class uint8

const (
	foreign   class = iota // unknown to us, so an ordinary change
	program                // decides what git runs, so an ordinary change with a flag
	structure              // a directory that only holds other things
	transient              // a lock or the like, which never lands
	object
	lfsObject   // Git LFS content, or a directory that leads to it
	annexObject // the same for git-annex
	looseRef
	packedRefs
	reftable
	headRef
	reflog
	stagingArea
	shallowList
	operation // the state of an unfinished merge, rebase or the like
	leftover  // of no lasting value, so the user's version wins
	setting   // a small file that people edit
)

// classify takes a path relative to a common directory. worktree is "" or "worktrees/NAME/".
func classify(rel string) (worktree string, c class) {
	if rest, ok := strings.CutPrefix(rel, "worktrees/"); ok {
		name, inner, ok := strings.Cut(rest, "/")
		worktree = "worktrees/" + name + "/"
		switch {
		case !ok:
			return worktree, structure
		case inner == "gitdir" || inner == "commondir" || inner == "locked":
			return worktree, setting
		}
		rel = inner
	} else if rel == "annex" {
		return "", structure
	} else if strings.HasPrefix(rel+"/", annexObjects+"/") {
		return "", annexObject
	}
	return worktree, classifyName(rel)
}

func classifyName(rel string) class {
	top, below, _ := strings.Cut(rel, "/")
	switch {
	case top == "hooks" && below != "":
		if strings.HasSuffix(below, ".sample") {
			return setting
		}
		return program
	case strings.HasSuffix(rel, ".lock"), strings.HasPrefix(top, "fsmonitor--daemon"):
		return transient
	case strings.HasPrefix(top, "sharedindex."):
		return stagingArea
	case strings.HasPrefix(top, "BISECT_"), strings.HasPrefix(top, "NOTES_MERGE_"):
		return operation
	}
	switch rel {
	case "config", "config.worktree", "commondir", "info/attributes":
		return program
	case ".", "hooks", "info", "branches", "worktrees", "modules", "refs", "logs":
		return structure
	case "gc.pid", "gc.log", "packed-refs.new":
		return transient
	case "packed-refs":
		return packedRefs
	case "HEAD":
		return headRef
	case "index":
		return stagingArea
	case "shallow":
		return shallowList
	case "MERGE_HEAD", "MERGE_AUTOSTASH", "CHERRY_PICK_HEAD", "REVERT_HEAD":
		return operation
	case "ORIG_HEAD", "FETCH_HEAD", "REBASE_HEAD", "AUTO_MERGE", "MERGE_MSG", "MERGE_MODE", "MERGE_RR", "SQUASH_MSG",
		"COMMIT_EDITMSG", "TAG_EDITMSG", "NOTES_EDITMSG", "EDIT_DESCRIPTION", "info/refs":
		return leftover
	case "description", "info/exclude", "info/sparse-checkout", "objects/info/alternates":
		return setting
	}
	switch top {
	case "objects":
		return object
	case "refs":
		if kind, _, _ := strings.Cut(below, "/"); kind == "bisect" || kind == "rewritten" {
			return operation
		}
		return looseRef
	case "logs":
		return reflog
	case "reftable":
		return reftable
	case "rebase-merge", "rebase-apply", "sequencer":
		return operation
	case "lfs":
		if rel == "lfs" || strings.HasPrefix(rel+"/", lfsObjects+"/") {
			return lfsObject
		}
		return leftover
	case "rr-cache":
		return leftover
	}
	return foreign
}
