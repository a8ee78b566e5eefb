package trap

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// If an overlay's lower layer is case-insensitive, a whiteout hides only one spelling of a name. After
// `mv Src t`, a lookup of src still finds the old directory, and `mv t src` would move t into it.

// hideRemovedDir removes the target of a rename if that is only another spelling of a directory which
// the session has removed. It reports whether the name is free now.
func (l *Listener) hideRemovedDir(target *renameEnd) bool {
	if !target.isDir() || !answersToOtherCase(target) {
		return false
	}
	if !l.InLower(target.path, target.stat.Dev) || isListedInAnyCase(target) {
		return false
	}
	parent, err := tree.OpenDir(tree.Path(target.path).Dir())
	if err != nil {
		return false
	}
	defer parent.Close()
	// In a nested sandbox the path may lead the supervisor to another directory.
	if found, err := parent.Lstat(target.name); err != nil || found.Ino != target.stat.Ino {
		return false
	}
	return parent.RemoveAll(target.name) == nil
}

// answersToOtherCase reports whether an entry is found with one letter in the other case. It tries two
// letters, because one of those spellings may be the one that was removed.
func answersToOtherCase(e *renameEnd) bool {
	isLetter := func(r rune) bool { return 'a' <= r|0x20 && r|0x20 <= 'z' }
	for _, at := range []int{strings.IndexFunc(e.name, isLetter), strings.LastIndexFunc(e.name, isLetter)} {
		if at < 0 {
			return false
		}
		other := []byte(e.name)
		other[at] ^= 'a' - 'A'
		var st unix.Stat_t
		if unix.Fstatat(e.parent, string(other), &st, unix.AT_SYMLINK_NOFOLLOW) == nil {
			return true
		}
	}
	return false
}

// isListedInAnyCase reports whether an entry's directory lists some spelling of its name. It is also true
// if the directory cannot be read.
func isListedInAnyCase(e *renameEnd) bool {
	dir, err := openDir(e.parent, ".")
	if err != nil {
		return true
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	return err != nil || slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, e.name) })
}
