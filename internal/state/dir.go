// Package state says where wouldbe's files are: the state directory, each workspace's part of it, and each
// session's. It knows which directory a workspace is, and takes no session's lock.
package state

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Dir is the state directory, which may not exist yet. docs/storage.md has its layout.
type Dir struct{ Path tree.Path }

func openDir(dir string) (Dir, error) {
	if dir == "" {
		dir = os.Getenv("WOULDBE_HOME")
	}
	if xdg := os.Getenv("XDG_STATE_HOME"); dir == "" && filepath.IsAbs(xdg) {
		dir = filepath.Join(xdg, "wouldbe")
	}
	if home := os.Getenv("HOME"); dir == "" && filepath.IsAbs(home) {
		dir = filepath.Join(home, ".local/state/wouldbe")
	}
	if dir == "" {
		return Dir{}, hint.New("there is nowhere to keep sessions, since HOME is not set", "set HOME or WOULDBE_HOME")
	}
	real, err := disk.ResolvePath(dir)
	if err != nil {
		return Dir{}, hint.With(fmt.Errorf("state directory: %w", err), "set WOULDBE_HOME to a directory that you can write")
	}
	// Under sudo with HOME kept, root would fill the user's state with files that they cannot remove.
	if e, err := tree.Live().Stat(real); err == nil && e.Exists() && int(e.UID) != os.Geteuid() {
		return Dir{}, hint.New(fmt.Sprintf("the state directory %s belongs to another user", real), "use sudo -H, or set WOULDBE_HOME")
	}
	return Dir{real}, nil
}

// SecondaryDirs returns the directories that hold layers and old versions on other filesystems. The state
// directory has a link to each in annexes/.
func (d Dir) SecondaryDirs() []tree.Path {
	names, _ := tree.Live().List(d.Path.Join("annexes"))
	var dirs []tree.Path
	for _, name := range names {
		if dir, err := os.Readlink(string(d.Path.Join("annexes/" + name))); err == nil {
			dirs = append(dirs, tree.Path(dir))
		}
	}
	return dirs
}

// Dirs returns every directory that holds state.
func (d Dir) Dirs() []tree.Path { return append(d.SecondaryDirs(), d.Path) }

// DirOnSameMount returns the state directory on the mount of dir, or else the main one.
func (d Dir) DirOnSameMount(dir tree.Path) tree.Path {
	want, err := tree.VolumeOf(dir)
	if err != nil {
		return d.Path
	}
	for _, candidate := range append([]tree.Path{d.Path}, d.SecondaryDirs()...) {
		if v, err := tree.VolumeOf(candidate); err == nil && v.SameMount(want) {
			return candidate
		}
	}
	return d.Path
}

// LayerDirFor returns the directory for a workspace's layers. Rename and reflink work only within a mount. So for
// a workspace on another mount, LayerDirFor makes a secondary directory there, in the highest directory above the
// workspace that the user can write. If it cannot, it returns the state directory.
func (d Dir) LayerDirFor(root tree.Path) tree.Path {
	near := d.DirOnSameMount(root)
	want, err := tree.VolumeOf(root)
	if have, _ := tree.VolumeOf(near); err != nil || have.SameMount(want) || !disk.HoldsLayers(root) {
		return near
	}
	above := writableAbove(root, want)
	if len(above) == 0 {
		return d.Path
	}
	// Each state directory has its own secondary directory, so that its collector never removes another's layers.
	user := userDirIn(above[0])
	if !claimPrivateDir(user) {
		return d.Path
	}
	id := store.NewID()
	if os.MkdirAll(string(user.Join(id+"/areas")), 0o700) != nil || os.MkdirAll(string(d.Path.Join("annexes")), 0o700) != nil ||
		os.Symlink(string(user.Join(id)), string(d.Path.Join("annexes/"+id))) != nil {
		return d.Path
	}
	return user.Join(id)
}

// writableAbove returns the directories above root, on the mount of volume, that the user can write.
// The highest comes first.
func writableAbove(root tree.Path, volume tree.Volume) (dirs []tree.Path) {
	for at := root; at != "/"; {
		at = at.Dir()
		if v, err := tree.VolumeOf(at); err != nil || !v.SameMount(volume) {
			break
		}
		if unix.Access(string(at), unix.W_OK|unix.X_OK) == nil {
			dirs = append(dirs, at)
		}
	}
	slices.Reverse(dirs)
	return dirs
}

// userDirIn names the directory in dir that holds the state which cannot be in the state directory.
func userDirIn(dir tree.Path) tree.Path { return dir.Join(fmt.Sprintf(".wouldbe-%d", os.Geteuid())) }

// claimPrivateDir makes dir if need be, and reports whether it is the user's and closed to others.
func claimPrivateDir(dir tree.Path) bool {
	_ = os.Mkdir(string(dir), 0o700) // what matters is whose it is
	e, err := tree.Live().Stat(dir)
	isOwnDir := err == nil && e.IsDir() && int(e.UID) == os.Geteuid()
	return isOwnDir && e.Perm&0o077 == 0
}

// Private returns the directories that sessions must not see: the main state directory, and the parent of each
// secondary or encrypted state directory that lies outside it.
func (d Dir) Private() []tree.Path {
	main := d.Main()
	var dirs []tree.Path
	add := func(inner tree.Path) {
		if !inner.In(main.Path) && !slices.Contains(dirs, inner.Dir()) {
			dirs = append(dirs, inner.Dir())
		}
	}
	for _, secondary := range main.SecondaryDirs() {
		add(secondary)
	}
	for _, encrypted := range append(main.encrypted(), d) {
		add(encrypted.Path)
	}
	return append(dirs, main.Path)
}

// workspace returns the directory that holds the state of the workspace at root.
func (d Dir) workspace(root tree.Path) WorkspaceDir {
	sum := sha256.Sum256([]byte(root))
	return d.WorkspaceByKey(hex.EncodeToString(sum[:8]))
}
