package gitrepo

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// filesStay reports whether a linked worktree's directory exists, and the session has not removed it.
// Git prunes a worktree whose directory it cannot find, and a session does not see what its policy
// hides, what is under /run, or what was mounted later.
func (s Sides) filesStay(worktree string) bool {
	if worktree == "" {
		return false
	}
	pointer := s.recordedPointer(s.Live, worktree)
	if pointer == "" {
		return false
	}
	if !filepath.IsAbs(pointer) {
		pointer = filepath.Join(string(s.Dir), worktree, pointer)
	}
	if _, err := os.Lstat(pointer); err != nil {
		return !tree.Missing(err)
	}
	p := cmp.Or(resolvePath("/", filepath.Dir(pointer)), tree.Path(pointer).Dir()).Join(filepath.Base(pointer))
	before, baseErr := s.Base.Stat(p)
	after, headErr := s.Head.Stat(p)
	if baseErr != nil || headErr != nil {
		return true
	}
	return after.Exists() || !before.Exists()
}

// recordedPointer returns where one version of the repository says that a linked worktree's ".git" file is, or "".
func (s Sides) recordedPointer(version tree.Reader, worktree string) string {
	data := readSmallFile(version, s.Dir.Join(worktree+"gitdir"), unix.PathMax)
	return strings.TrimRight(string(data), "\r\n")
}

// wronglyPruned reports whether the session removed git's record of a worktree whose directory still
// exists. No part of that removal lands.
func (s Sides) wronglyPruned(worktree string) bool {
	if worktree == "" {
		return false
	}
	head, err := s.Head.Stat(s.Dir.Join(worktree + "HEAD"))
	recordRemoved := err == nil && !head.Exists() && isRepo(s.Head, s.Dir)
	return recordRemoved && s.filesStay(worktree)
}
