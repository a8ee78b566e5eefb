package testenv

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// realHome is read before any test has set HOME.
var realHome = os.Getenv("HOME")

// MakeDir makes a directory for a test's home and workspace, which the caller must remove. Its path
// has no symlinks, and is short because the path of a socket is limited to 107 bytes.
//
// The directory is outside /tmp and /var/tmp, as a real home is. Sessions capture those two whole and
// treat them as scratch, which hides faults at the top of a home inside them. The directory goes in
// $WOULDBE_TEST_DIR if that is set, in /srv or /home for root, and otherwise in the user's home. If
// none of these will do it goes in the temporary directory, except in CI, where that is an error.
func MakeDir() (string, error) {
	parent, err := parentDir()
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(parent, "wb")
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

func parentDir() (string, error) {
	if dir := os.Getenv("WOULDBE_TEST_DIR"); dir != "" {
		return filepath.Abs(dir)
	}
	candidates := []string{realHome}
	if os.Geteuid() == 0 {
		// Some tests go on as another user, to whom root's own home is closed.
		candidates = []string{"/srv", "/home"}
	}
	if i := slices.IndexFunc(candidates, canHoldHomes); i >= 0 {
		return candidates[i], nil
	}
	if os.Getenv("CI") != "" {
		return "", errors.New("no place for test homes: set WOULDBE_TEST_DIR to a directory outside /tmp, /var/tmp and any git work tree")
	}
	return os.TempDir(), nil
}

func canHoldHomes(dir string) bool {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil || !filepath.IsAbs(dir) {
		return false
	}
	return unix.Access(dir, unix.W_OK|unix.X_OK) == nil && !isTemporary(dir) && !inWorkTree(dir)
}

func isTemporary(dir string) bool {
	return slices.ContainsFunc([]string{"/tmp", "/var/tmp", os.TempDir()}, func(temporary string) bool {
		return strings.HasPrefix(dir+"/", filepath.Clean(temporary)+"/")
	})
}

// inWorkTree reports whether a repository encloses dir, as one of dotfiles may enclose a home. A test
// with no repository of its own would take that work tree for its workspace.
func inWorkTree(dir string) bool {
	if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
		return true
	}
	return dir != "/" && inWorkTree(filepath.Dir(dir))
}
