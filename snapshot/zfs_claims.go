package snapshot

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A claim is a file in Dir/claims that names one snapshot or clone. It is durable before that is
// made, so a crash leaks nothing. A fork has hard links to the claims of its parent, whose
// snapshots and clones it depends on, and whoever holds the last link destroys what it names.
// Claims are numbered in the order of dependence.

const (
	// zfsPrefix and a random token mark the name of everything that is ours. A user cannot be
	// expected to have permission to set a property as well.
	zfsPrefix = "wouldbe-"
	tokenSize = 26
	// zfsProperty marks a clone, and holds its own name.
	zfsProperty = "wouldbe:area"
)

func isMarked(name string) bool {
	token, ok := strings.CutPrefix(name[strings.LastIndexAny(name, "/@")+1:], zfsPrefix)
	return ok && len(token) == tokenSize && strings.Trim(token, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567") == "" &&
		strings.ContainsAny(name, "/@") && !strings.ContainsAny(name, "%,") && name[0] != '-'
}

// isZFSFixture reports whether m is no part of the tree that it lies in: a snapshot that ZFS has
// mounted under .zfs, or one of ours in the state directory.
func isZFSFixture(m *mountinfo.Info) bool {
	return m.FSType == "zfs" && (strings.Contains(m.Mountpoint, "/.zfs/snapshot/") || isMarked(m.Source))
}

func listClaims(dir tree.Path) ([]string, error) { return tree.Live().List(dir.Join("claims")) }

// claim records, and returns, a new name that begins with prefix.
func claim(dir tree.Path, prefix string) (string, error) {
	name := prefix + zfsPrefix + rand.Text()[:tokenSize]
	held, err := listClaims(dir)
	if err == nil {
		err = os.MkdirAll(string(dir.Join("claims")), 0o700)
	}
	if err == nil {
		err = writeDurably(dir.Join(fmt.Sprintf("claims/%06d", len(held))), []byte(name))
	}
	if err != nil {
		return "", err
	}
	return name, syncDirs(dir, dir.Dir())
}

func syncDirs(dirs ...tree.Path) error {
	for _, dir := range dirs {
		d, err := tree.OpenDir(dir)
		if err != nil {
			return err
		}
		err = d.Sync(".")
		d.Close()
		if err != nil {
			return err
		}
	}
	return nil
}

func shareClaims(from, to tree.Path) error {
	held, err := listClaims(from)
	if err == nil {
		err = os.Mkdir(string(to.Join("claims")), 0o700)
	}
	if err != nil {
		return err
	}
	for _, name := range held {
		if err := os.Link(string(from.Join("claims/"+name)), string(to.Join("claims/"+name))); err != nil {
			return err
		}
	}
	return syncDirs(to.Join("claims"), to)
}

func releaseClaims(dir tree.Path) error {
	held, err := listClaims(dir)
	if err != nil {
		return err
	}
	for _, name := range slices.Backward(held) {
		if err := release(dir.Join("claims/" + name)); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return nil
}

func release(claim tree.Path) error {
	if strings.HasSuffix(string(claim), ".new") {
		return os.Remove(string(claim)) // never finished, so nothing was made for it
	}
	f, err := os.Open(string(claim))
	if err != nil {
		return err
	}
	defer f.Close()
	// Without the lock, two holders could each leave it to the other.
	if err := unix.Flock(int(f.Fd()), unix.LOCK_EX); err != nil {
		return fmt.Errorf("lock %s: %w", claim, err)
	}
	var st unix.Stat_t
	if err := unix.Lstat(string(claim), &st); err != nil {
		return fmt.Errorf("examine %s: %w", claim, err)
	}
	if st.Nlink == 1 {
		name, err := io.ReadAll(f)
		if err == nil {
			err = destroyMarked(string(name))
		}
		if err != nil {
			return err
		}
	}
	return os.Remove(string(claim))
}

// destroyMarked destroys one snapshot or clone of ours. It is never recursive, so it cannot take
// along anything that someone else has made.
func destroyMarked(name string) error {
	if !isMarked(name) {
		return fmt.Errorf("%q is not a snapshot or clone that wouldbe made, so it stays", name)
	}
	mark, err := runZFS("get", "-H", "-o", "value", zfsProperty, name)
	if errors.Is(err, errNoDataset) {
		// A pool that is not imported gives the same answer, and will bring the snapshot back.
		if _, err := runZFS("list", "-H", "-o", "name", name[:strings.IndexAny(name, "/@")]); err != nil {
			return hint.With(err, "import the pool, and run `wouldbe gc`")
		}
		return nil
	} else if err != nil {
		return err
	}
	args := []string{"destroy", name}
	if strings.Contains(name, "@") {
		args = []string{"destroy", "-d", name} // one that is held or cloned goes when it is released
	} else if mark != name {
		return fmt.Errorf("the dataset %s lacks wouldbe's mark, so it stays", name)
	}
	// The mount namespace of a command that has just ended lets go a moment later.
	for pause := 20 * time.Millisecond; ; pause *= 2 {
		if _, err = runZFS(args...); err == nil || !strings.HasSuffix(err.Error(), "busy") || pause > 2*time.Second {
			return hint.With(err, "end what uses it, or destroy the snapshots that others took of it; then run `wouldbe gc`")
		}
		time.Sleep(pause)
	}
}
