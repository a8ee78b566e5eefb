package disk

import (
	"errors"
	"os"
	"strconv"

	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// ReadNumber returns the number that a symlink holds, or 0.
func ReadNumber(link tree.Path) int {
	target, _ := os.Readlink(string(link))
	return ReadInt(target)
}

// ReadInt parses a decimal number, and returns 0 if s is not one.
func ReadInt(s string) int {
	n, _ := strconv.Atoi(s)
	return n
}

// WriteNumber durably makes link a symlink that holds n. A short symlink needs no data block, so this
// mostly works on a full disk.
func WriteNumber(link tree.Path, n int) error {
	target := tree.Node{Entry: tree.Entry{Kind: tree.Symlink, Target: strconv.Itoa(n), UID: uint32(os.Geteuid()), GID: uint32(os.Getegid())}}
	if err := tree.Live().Put(link, target); err != nil {
		return err
	}
	return store.Sync(string(link.Dir()))
}

// ReplaceLink makes a symlink atomically, whatever other processes do to the same name.
func ReplaceLink(link tree.Path, target string) error {
	err := os.Symlink(target, string(link))
	if !errors.Is(err, os.ErrExist) {
		return err
	}
	aside := string(link) + ".new-" + store.NewID()
	if err := os.Symlink(target, aside); err != nil {
		return err
	}
	return os.Rename(aside, string(link))
}
