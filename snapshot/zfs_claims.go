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

// A claim is a file in Dir/claims that names one snapshot or clone. The claim is durable before the
// snapshot or clone is made, so a crash leaks nothing. A fork depends on its parent's snapshots and clones,
// so it has hard links to the parent's claims. The area that releases the last link to a claim destroys
// what the claim names. Claims are numbered so that each depends only on earlier ones.

const (
	// The name of every snapshot and clone that wouldbe makes ends in zfsPrefix and a random token. Only
	// the name identifies a snapshot, because a user may lack the permission to set a property.
	zfsPrefix = "wouldbe-"
	tokenSize = 26
	// zfsProperty is set on each clone that wouldbe makes, and holds the clone's own name.
	zfsProperty = "wouldbe:area"
)

// isOwnName reports whether name has the form of a snapshot or clone that wouldbe made. Nothing with
// any other name is ever destroyed.
func isOwnName(name string) bool {
	token, ok := strings.CutPrefix(name[strings.LastIndexAny(name, "/@")+1:], zfsPrefix)
	hasToken := ok && len(token) == tokenSize && strings.Trim(token, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567") == ""
	isPool := !strings.ContainsAny(name, "/@")
	namesSeveral := strings.ContainsAny(name, "%,") // zfs destroy takes ranges and lists of snapshots.
	looksLikeOption := strings.HasPrefix(name, "-")
	namesOneDataset := !isPool && !namesSeveral && !looksLikeOption
	return hasToken && namesOneDataset
}

// isSnapshotMount reports whether m is not part of the tree that it lies in: it is a snapshot that ZFS has
// mounted under .zfs, or a snapshot or clone that wouldbe has mounted in the state directory.
func isSnapshotMount(m *mountinfo.Info) bool {
	return m.FSType == "zfs" && (strings.Contains(m.Mountpoint, "/.zfs/snapshot/") || isOwnName(m.Source))
}

func listClaims(dir tree.Path) ([]string, error) { return tree.Live().List(dir.Join("claims")) }

// newClaim records, and returns, a new name that begins with prefix.
func newClaim(dir tree.Path, prefix string) (string, error) {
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
		if err := releaseClaim(dir.Join("claims/" + name)); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return nil
}

func releaseClaim(claim tree.Path) error {
	if strings.HasSuffix(string(claim), ".new") {
		return os.Remove(string(claim)) // The claim was never finished, so nothing was made for it.
	}
	f, err := os.Open(string(claim))
	if err != nil {
		return err
	}
	defer f.Close()
	// Without the lock, two areas could each see the other's link, and neither would destroy the dataset.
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
			err = destroyOwn(string(name))
		}
		if err != nil {
			return err
		}
	}
	return os.Remove(string(claim))
}

// destroyOwn destroys one snapshot or clone that wouldbe made. The destruction is never recursive, so
// it cannot remove anything that someone else has made.
func destroyOwn(name string) error {
	if !isOwnName(name) {
		return fmt.Errorf("%q is not a snapshot or clone that wouldbe made, so it stays", name)
	}
	property, err := runZFS("get", "-H", "-o", "value", zfsProperty, name)
	if errors.Is(err, errNoDataset) {
		// A pool that is not imported gives the same answer, but its snapshot comes back with the import.
		if _, err := runZFS("list", "-H", "-o", "name", name[:strings.IndexAny(name, "/@")]); err != nil {
			return hint.With(err, "import the pool, and run `wouldbe gc`")
		}
		return nil
	} else if err != nil {
		return err
	}
	args := []string{"destroy", name}
	if strings.Contains(name, "@") {
		args = []string{"destroy", "-d", name} // With -d, a snapshot that is held or cloned is destroyed once it is released.
	} else if property != name {
		return fmt.Errorf("the dataset %s lacks wouldbe's mark, so it stays", name)
	}
	// The mount namespace of a command that has just ended keeps the dataset busy a moment longer.
	for pause := 20 * time.Millisecond; ; pause *= 2 {
		if _, err = runZFS(args...); err == nil || !strings.HasSuffix(err.Error(), "busy") || pause > 2*time.Second {
			return hint.With(err, "end what uses it, or destroy the snapshots that others took of it; then run `wouldbe gc`")
		}
		time.Sleep(pause)
	}
}
