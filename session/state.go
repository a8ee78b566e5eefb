package session

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// state is the state directory, which may not exist yet. docs/storage.md has its layout.
type state struct{ dir tree.Path }

func openState(dir string) (state, error) {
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
		return state{}, hint.New("there is nowhere to keep sessions, since HOME is not set", "set HOME or WOULDBE_HOME")
	}
	real, err := resolve(dir)
	if err != nil {
		return state{}, hint.With(fmt.Errorf("state directory: %w", err), "set WOULDBE_HOME to a directory that you can write")
	}
	// Under sudo with HOME kept, root would fill the user's state with files that they cannot remove.
	if e, err := tree.Live().Stat(real); err == nil && e.Exists() && int(e.UID) != os.Geteuid() {
		return state{}, hint.New(fmt.Sprintf("the state directory %s belongs to another user", real), "use sudo -H, or set WOULDBE_HOME")
	}
	return state{real}, nil
}

// resolve makes a path absolute and follows its symlinks, as far as it exists.
func resolve(path string) (tree.Path, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	real, err := filepath.EvalSymlinks(abs)
	if errors.Is(err, fs.ErrNotExist) {
		parent, err := resolve(filepath.Dir(abs))
		return parent.Join(filepath.Base(abs)), err
	}
	return tree.Path(real), err
}

// annexes returns the state directories on other filesystems.
func (s state) annexes() []tree.Path {
	names, _ := tree.Live().List(s.dir.Join("annexes"))
	var dirs []tree.Path
	for _, name := range names {
		if dir, err := os.Readlink(string(s.dir.Join("annexes/" + name))); err == nil {
			dirs = append(dirs, tree.Path(dir))
		}
	}
	return dirs
}

// dirs returns every directory that holds state.
func (s state) dirs() []tree.Path { return append(s.annexes(), s.dir) }

// near returns the state directory on the mount of dir, or else the main one.
func (s state) near(dir tree.Path) tree.Path {
	want, err := tree.VolumeOf(dir)
	if err != nil {
		return s.dir
	}
	for _, candidate := range append([]tree.Path{s.dir}, s.annexes()...) {
		if v, err := tree.VolumeOf(candidate); err == nil && v.SameMount(want) {
			return candidate
		}
	}
	return s.dir
}

// holdsLayers reports whether dir is on a filesystem that is durable, and known to take an upper layer.
func holdsLayers(dir tree.Path) bool {
	var st unix.Statfs_t
	if unix.Statfs(string(dir), &st) != nil {
		return false
	}
	switch st.Type {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC:
		return true
	}
	return false
}

// serve returns the state directory for a workspace's layers. On another filesystem it makes an
// annex as high up as it may write, outside the workspace, so that rename and reflink work.
func (s state) serve(root tree.Path) tree.Path {
	near := s.near(root)
	want, err := tree.VolumeOf(root)
	if have, _ := tree.VolumeOf(near); err != nil || have.SameMount(want) || !holdsLayers(root) {
		return near
	}
	above := writableAbove(root, want)
	if len(above) == 0 {
		return s.dir
	}
	// Each state directory has its own annex, so that one never collects another's layers.
	user := userDirIn(above[0])
	if !claimPrivateDir(user) {
		return s.dir
	}
	id := store.NewID()
	if os.MkdirAll(string(user.Join(id+"/areas")), 0o700) != nil || os.MkdirAll(string(s.dir.Join("annexes")), 0o700) != nil ||
		os.Symlink(string(user.Join(id)), string(s.dir.Join("annexes/"+id))) != nil {
		return s.dir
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
	return err == nil && e.IsDir() && int(e.UID) == os.Geteuid() && e.Perm&0o077 == 0
}

// private returns the directories that sessions must not see: the main state directory, and the one
// above each annex and each encrypted state directory that lies elsewhere.
func (s state) private() []tree.Path {
	main := s.main()
	var dirs []tree.Path
	add := func(inner tree.Path) {
		if !inner.In(main.dir) && !slices.Contains(dirs, inner.Dir()) {
			dirs = append(dirs, inner.Dir())
		}
	}
	for _, annex := range main.annexes() {
		add(annex)
	}
	for _, encrypted := range append(main.encrypted(), s) {
		add(encrypted.dir)
	}
	return append(dirs, main.dir)
}

func inAny(p tree.Path, dirs []tree.Path) bool {
	for _, dir := range dirs {
		if p.In(dir) {
			return true
		}
	}
	return false
}

func asStrings(paths []tree.Path) []string {
	strs := make([]string, len(paths))
	for i, p := range paths {
		strs[i] = string(p)
	}
	return strs
}

func exists(p tree.Path) bool {
	_, err := os.Lstat(string(p))
	return err == nil
}

func removeIfThere(p tree.Path) error {
	if err := os.Remove(string(p)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// workspace returns the directory that holds the state of the workspace at root.
func (st state) workspace(root tree.Path) tree.Path {
	sum := sha256.Sum256([]byte(root))
	return st.dir.Join("workspaces/" + hex.EncodeToString(sum[:8]))
}
