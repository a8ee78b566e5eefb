package state

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A workspace that fscrypt encrypts has a whole state directory under the same policy, so that its
// names and contents are nowhere in the clear, and locking it locks its sessions too. The main state
// directory has a link to each encrypted one, and each of those has a link back.

const encryptedPrefix = "encrypted-"

// Main returns the state directory that the user has named. That is d itself, unless d is an encrypted one.
func (d Dir) Main() Dir {
	if strings.HasPrefix(d.Path.Base(), encryptedPrefix) {
		if dir, err := os.Readlink(string(d.Path.Join("main"))); err == nil {
			return Dir{tree.Path(dir)}
		}
	}
	return d
}

// encrypted returns the encrypted state directories of a main one, locked or not.
func (d Dir) encrypted() (all []Dir) {
	names, _ := tree.Live().List(d.Path.Join("encrypted"))
	for _, name := range names {
		if dir, err := os.Readlink(string(d.Path.Join("encrypted/" + name))); err == nil {
			all = append(all, Dir{tree.Path(dir)})
		}
	}
	return all
}

// holding returns the state directory for the workspace at root. It may not exist yet.
func (d Dir) holding(root tree.Path) Dir {
	volume, err := tree.VolumeOf(root)
	if err == nil && volume.Encryption() == "" {
		return d
	}
	// Sessions that are in the main directory already are finished there.
	id := IdentityOf(root)
	inMain, _ := d.Find(root, id)
	if names, _ := tree.Live().List(inMain.NamesDir()); len(names) > 0 {
		return d
	}
	known := d.encrypted()
	if i := slices.IndexFunc(known, func(e Dir) bool { _, c := e.Find(root, id); return c.Root != "" }); i >= 0 {
		return known[i]
	}
	own, ownErr := tree.VolumeOf(nearestExisting(d.Path))
	if err != nil || ownErr != nil || own.Encryption() == volume.Encryption() {
		return d
	}
	sum := sha256.Sum256([]byte(string(d.Path) + "\x00" + volume.Encryption()))
	name := fmt.Sprintf("%s%x", encryptedPrefix, sum[:8])
	if own.SameMount(volume) && own.Encryption() == "" {
		return Dir{d.Path.Join(name)}
	}
	for _, dir := range writableAbove(root, volume) {
		// An encrypted directory can hold nothing of another policy.
		if v, _ := tree.VolumeOf(dir); v.Encryption() == "" || v.Encryption() == volume.Encryption() {
			return Dir{userDirIn(dir).Join(name)}
		}
	}
	if own.Encryption() != "" {
		return d
	}
	return Dir{userDirIn(root).Join(name)}
}

func nearestExisting(p tree.Path) tree.Path {
	for !disk.Exists(p) && p != "/" {
		p = p.Dir()
	}
	return p
}

// InEveryState returns w, and then w as each other state directory of the user's would hold it.
func (w *Workspace) InEveryState() []*Workspace {
	all, main := []*Workspace{w}, w.StateDir.Main()
	if !disk.Exists(w.StateDir.Path) {
		main, _ = openDir(w.opts.State) // Open has checked it
	}
	for _, d := range append(main.encrypted(), main) {
		if d != w.StateDir && disk.Exists(d.Path.Join("workspaces")) {
			other := *w
			other.StateDir, other.Dir = d, d.workspace(w.Root)
			all = append(all, &other)
		}
	}
	return all
}

// AllInEveryState is like All, and adds the workspaces of the user's other state directories.
func (w *Workspace) AllInEveryState() ([]*Workspace, error) {
	var all []*Workspace
	for _, view := range w.InEveryState() {
		more, err := view.All()
		if err != nil {
			return nil, err
		}
		all = append(all, more...)
	}
	return all, nil
}

// prepareEncryptedState makes the workspace's state directory, if that is an encrypted one.
func (w *Workspace) prepareEncryptedState() error {
	dir := w.StateDir.Path
	if !strings.HasPrefix(dir.Base(), encryptedPrefix) || disk.Exists(dir.Join("main")) {
		return nil
	}
	main, err := openDir(w.opts.State)
	if err != nil || main == w.StateDir {
		return err
	}
	if err := makeEncryptedState(main, dir, w.Root); err != nil {
		return hint.With(fmt.Errorf("%s is encrypted, and no encrypted place for its sessions can be made: %w", w.Root, err),
			"unlock it, or set WOULDBE_HOME to an encrypted directory")
	}
	if dir.In(w.Root) {
		w.Notify("this workspace is encrypted and no place outside it can be, so its sessions are kept in %s; do not remove that", w.DisplayPath(dir.Dir()))
	}
	return nil
}

func makeEncryptedState(main Dir, dir, root tree.Path) error {
	links := main.Path.Join("encrypted")
	if err := os.MkdirAll(string(links), 0o700); err != nil {
		return err
	}
	if dir.Dir() != main.Path && !claimPrivateDir(dir.Dir()) {
		return fmt.Errorf("%s is not a private directory of yours", dir.Dir())
	}
	if dir.In(root) {
		if err := os.WriteFile(string(dir.Dir().Join(".gitignore")), []byte("*\n"), 0o600); err != nil {
			return err
		}
	}
	if err := mkdirEncryptedLike(dir, root); err != nil {
		return err
	}
	// The link back comes last, since it says that the directory is ready.
	for _, link := range [][2]tree.Path{{dir, links.Join(main.workspace(dir).Base())}, {main.Path, dir.Join("main")}} {
		if err := os.Symlink(string(link[0]), string(link[1])); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		if err := store.Sync(string(link[1].Dir())); err != nil {
			return err
		}
	}
	return store.Sync(string(dir.Dir()))
}

// mkdirEncryptedLike makes dir, unless it exists, with the fscrypt policy of the directory model.
func mkdirEncryptedLike(dir, model tree.Path) error {
	want, err := tree.VolumeOf(model)
	if err != nil {
		return err
	}
	if !disk.Exists(dir) {
		name := ".wouldbe-" + store.NewID()
		fresh := dir.Dir().Join(name)
		if err := mkdirWithPolicy(fresh, want.Encryption()); err != nil {
			// Only a user who has added the key may set its policy. Anyone's new directory inherits
			// the policy, though, and keeps it when it is moved out.
			fresh = model.Join(name)
			if err := os.Mkdir(string(fresh), 0o700); err != nil {
				return err
			}
		}
		err := unix.Renameat2(unix.AT_FDCWD, string(fresh), unix.AT_FDCWD, string(dir), unix.RENAME_NOREPLACE)
		if err != nil {
			_ = os.Remove(string(fresh)) // the rename's error says more
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return &os.PathError{Op: "make", Path: string(dir), Err: err}
		}
	}
	if have, err := tree.VolumeOf(dir); err != nil || have.Encryption() == want.Encryption() {
		return err
	}
	return fmt.Errorf("%s exists, and does not have the workspace's encryption policy", dir)
}

// mkdirWithPolicy makes dir with an fscrypt policy. If the policy cannot be set, it removes dir again.
func mkdirWithPolicy(dir tree.Path, policy string) error {
	if err := os.Mkdir(string(dir), 0o700); err != nil {
		return err
	}
	file, err := os.Open(string(dir))
	if err == nil {
		defer file.Close()
		var arg [unsafe.Sizeof(unix.FscryptPolicyV2{})]byte
		copy(arg[:], policy)
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, file.Fd(), unix.FS_IOC_SET_ENCRYPTION_POLICY, uintptr(unsafe.Pointer(&arg)))
		if errno == 0 {
			return nil
		}
		err = errno
	}
	return errors.Join(err, os.Remove(string(dir)))
}
