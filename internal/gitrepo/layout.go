package gitrepo

import "strings"

// A pathClass says what a path in a git directory is for, and so how it is merged.
type pathClass uint8

const (
	otherFile     pathClass = iota // not a file that wouldbe knows, so an ordinary change
	programSource                  // decides what git runs, so an ordinary change with a flag
	containerDir                   // a directory that only holds other things
	temporaryFile                  // a lock or the like, which never lands
	gitObject
	lfsObject   // Git LFS content, or a directory that leads to it
	annexObject // the same for git-annex
	looseRef
	packedRefs
	reftable
	headRef
	reflog
	indexFile
	shallowList
	operationState // the state of an unfinished merge, rebase or the like
	disposableFile // of no lasting value, so the user's version wins
	settingsFile   // a small file that people edit
)

// classify returns the class of a path, and the worktree that the path belongs to: "" or
// "worktrees/NAME/". The path is relative to a common directory.
func classify(rel string) (worktree string, c pathClass) {
	if rest, ok := strings.CutPrefix(rel, "worktrees/"); ok {
		name, inner, ok := strings.Cut(rest, "/")
		worktree = "worktrees/" + name + "/"
		switch {
		case !ok:
			return worktree, containerDir
		case inner == "gitdir" || inner == "commondir" || inner == "locked":
			return worktree, settingsFile
		}
		rel = inner
	} else if rel == "annex" {
		return "", containerDir
	} else if strings.HasPrefix(rel+"/", annexObjects+"/") {
		return "", annexObject
	}
	return worktree, classifyName(rel)
}

func classifyName(rel string) pathClass {
	top, below, _ := strings.Cut(rel, "/")
	switch {
	case top == "hooks" && below != "":
		if strings.HasSuffix(below, ".sample") {
			return settingsFile
		}
		return programSource
	case strings.HasSuffix(rel, ".lock"), strings.HasPrefix(top, "fsmonitor--daemon"):
		return temporaryFile
	case strings.HasPrefix(top, "sharedindex."):
		return indexFile
	case strings.HasPrefix(top, "BISECT_"), strings.HasPrefix(top, "NOTES_MERGE_"):
		return operationState
	}
	switch rel {
	case "config", "config.worktree", "commondir", "info/attributes":
		return programSource
	case ".", "hooks", "info", "branches", "worktrees", "modules", "refs", "logs":
		return containerDir
	case "gc.pid", "gc.log", "packed-refs.new", usersHeadRef, "logs/" + usersHeadRef:
		return temporaryFile
	case "packed-refs":
		return packedRefs
	case "HEAD":
		return headRef
	case "index":
		return indexFile
	case "shallow":
		return shallowList
	case "MERGE_HEAD", "MERGE_AUTOSTASH", "CHERRY_PICK_HEAD", "REVERT_HEAD":
		return operationState
	case "ORIG_HEAD", "FETCH_HEAD", "REBASE_HEAD", "AUTO_MERGE", "MERGE_MSG", "MERGE_MODE", "MERGE_RR", "SQUASH_MSG",
		"COMMIT_EDITMSG", "TAG_EDITMSG", "NOTES_EDITMSG", "EDIT_DESCRIPTION", "info/refs":
		return disposableFile
	case "description", "info/exclude", "info/sparse-checkout", "objects/info/alternates":
		return settingsFile
	}
	switch top {
	case "objects":
		return gitObject
	case "refs":
		if kind, _, _ := strings.Cut(below, "/"); kind == "bisect" || kind == "rewritten" {
			return operationState
		}
		return looseRef
	case "logs":
		return reflog
	case "reftable":
		return reftable
	case "rebase-merge", "rebase-apply", "sequencer":
		return operationState
	case "lfs":
		if rel == "lfs" || strings.HasPrefix(rel+"/", lfsObjects+"/") {
			return lfsObject
		}
		return disposableFile
	case "rr-cache":
		return disposableFile
	}
	return otherFile
}

// annexObjects is the directory with the contents of the files that git-annex commits as links. These
// objects land with their commits, and an undo leaves them. Unlike other objects they are removed on
// purpose, by `git annex drop`, so a removal lands too, with a flag.
const annexObjects = "annex/objects"
