// Package disk has small helpers for real paths and filesystems: what exists, what fits, and what is synced.
package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// ResolvePath makes a path absolute and follows its symlinks, as far as it exists.
func ResolvePath(path string) (tree.Path, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	real, err := filepath.EvalSymlinks(abs)
	if errors.Is(err, fs.ErrNotExist) {
		parent, err := ResolvePath(filepath.Dir(abs))
		return parent.Join(filepath.Base(abs)), err
	}
	return tree.Path(real), err
}

// InAny reports whether p is one of dirs, or below one.
func InAny(p tree.Path, dirs []tree.Path) bool {
	for _, dir := range dirs {
		if p.In(dir) {
			return true
		}
	}
	return false
}

// AsStrings converts paths for a package that takes strings.
func AsStrings(paths []tree.Path) []string {
	strs := make([]string, len(paths))
	for i, p := range paths {
		strs[i] = string(p)
	}
	return strs
}

// Exists reports whether anything is at p. A symlink counts, wherever it leads.
func Exists(p tree.Path) bool {
	_, err := os.Lstat(string(p))
	return err == nil
}

// StatRare is r.Stat for a name that few directories have, such as .gitignore. Among the real files it finds
// that there is none with one system call, and not three.
func StatRare(r tree.Reader, p tree.Path) (tree.Node, error) {
	if root, isRoot := r.(*tree.Root); isRoot && *root == *tree.Live() {
		if errors.Is(unix.Lstat(string(p), new(unix.Stat_t)), unix.ENOENT) {
			return tree.Node{}, nil
		}
	}
	return r.Stat(p)
}

// RemoveIfThere removes a file, a link or an empty directory. Finding nothing there is no error.
func RemoveIfThere(p tree.Path) error {
	if err := os.Remove(string(p)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// RealDir returns the absolute path, without symlinks, of a directory that must exist.
func RealDir(path string) (tree.Path, error) {
	abs, err := filepath.Abs(path)
	if err == nil {
		abs, err = filepath.EvalSymlinks(abs)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s does not exist", path)
	} else if err != nil {
		return "", err
	}
	if info, err := os.Stat(abs); err != nil {
		return "", err
	} else if !info.IsDir() {
		return "", fmt.Errorf("%s is not a directory", path)
	}
	return tree.Path(abs), nil
}

// PlainDir returns a directory of the user's with mode 0755, for where the real attributes are not known.
func PlainDir() tree.Node {
	return tree.Node{Entry: tree.Entry{Kind: tree.Directory, Perm: 0o755, UID: uint32(os.Geteuid()), GID: uint32(os.Getegid())}}
}
