package snapshot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// The btrfs ioctls that need no privilege, from linux/btrfs.h.
const (
	iocSubvolCreate  = 0x5000940e
	iocSnapDestroy   = 0x5000940f
	iocSnapCreateV2  = 0x50009417
	iocSubvolGetFlag = 0x80089419
	iocSubvolSetFlag = 0x4008941a
	iocRootRefs      = 0xd000943d
	iocLookupUser    = 0xd000943e

	flagReadOnly = 2

	// subvolumeIno is the inode number of every subvolume's top.
	subvolumeIno = 256
	// stubIno is the inode number of the empty directory that a snapshot has in place of a nested subvolume.
	stubIno = 2
)

// openForIoctl opens a directory for reading, since O_PATH takes no ioctls.
func openForIoctl(p tree.Path) (*os.File, error) {
	d, err := tree.OpenDir(p)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	return d.Open(".")
}

func ioctl[Args any](f *os.File, request uintptr, args *Args) error {
	for {
		switch _, _, errno := unix.Syscall(unix.SYS_IOCTL, f.Fd(), request, uintptr(unsafe.Pointer(args))); errno {
		case 0:
			return nil
		case unix.EINTR:
		default:
			return errno
		}
	}
}

func ioctlAt[Args any](p tree.Path, request uintptr, args *Args) error {
	f, err := openForIoctl(p)
	if err != nil {
		return err
	}
	defer f.Close()
	return ioctl(f, request, args)
}

// ioctlOnName makes a request that takes a name in a directory.
func ioctlOnName(p tree.Path, request uintptr) error {
	var args struct {
		_    int64
		name [4088]byte
	}
	copy(args.name[:], p.Base())
	return ioctlAt(p.Dir(), request, &args)
}

// snapshotOne snapshots a subvolume without those nested in it.
func snapshotOne(from, to tree.Path, flags uint64) error {
	src, err := openForIoctl(from)
	if err != nil {
		return err
	}
	defer src.Close()
	args := struct {
		fd, _, flags uint64
		_            [4]uint64
		name         [4040]byte
	}{fd: uint64(src.Fd()), flags: flags}
	copy(args.name[:], to.Base())
	if err = ioctlAt(to.Dir(), iocSnapCreateV2, &args); err == nil {
		return nil
	}
	err = fmt.Errorf("snapshot %s as %s: %w", from, to, err)
	switch {
	case errors.Is(err, unix.EXDEV) || errors.Is(err, unix.ENOTTY):
		return hint.With(err, "set WOULDBE_HOME to a directory on the workspace's btrfs filesystem, or use --backend overlay")
	case errors.Is(err, unix.EPERM):
		return hint.With(err, "only its owner may snapshot a subvolume: change the owner, or use --backend overlay")
	}
	return hint.With(err, "use --backend overlay")
}

func setFlags(subvolume tree.Path, flags uint64) error {
	var old uint64
	err := ioctlAt(subvolume, iocSubvolGetFlag, &old)
	if err == nil && old != flags {
		err = ioctlAt(subvolume, iocSubvolSetFlag, &flags)
	}
	if err != nil {
		return fmt.Errorf("set the flags of the subvolume %s: %w", subvolume, err)
	}
	return nil
}

// subvolumeOf returns the top of the subvolume that holds the directory p.
func subvolumeOf(p tree.Path) (tree.Path, error) {
	var device uint64
	for top := p; ; top = top.Dir() {
		var st unix.Statx_t
		if err := unix.Statx(unix.AT_FDCWD, string(top), unix.AT_SYMLINK_NOFOLLOW, unix.STATX_INO, &st); err != nil {
			return "", fmt.Errorf("examine %s: %w", top, err)
		}
		if top == p {
			device = unix.Mkdev(st.Dev_major, st.Dev_minor)
		}
		if st.Ino == subvolumeIno && device == unix.Mkdev(st.Dev_major, st.Dev_minor) {
			return top, nil
		}
		if top == "/" || st.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0 {
			return "", hint.New(fmt.Sprintf("the top of the subvolume that holds %s is not mounted here", p), "use --backend overlay")
		}
	}
}

// nestedIn lists the subvolumes below dir at any depth, parents first, relative to dir.
func nestedIn(ctx context.Context, dir tree.Path, skip skipList) ([]string, error) {
	children, err := childSubvolumes(dir)
	if errors.Is(err, unix.EACCES) || errors.Is(err, unix.ENAMETOOLONG) {
		return nestedByWalk(ctx, dir, skip)
	} else if err != nil {
		return nil, fmt.Errorf("list the subvolumes in %s: %w", dir, err)
	}
	var all []string
	for _, child := range children {
		if skip.hides(child) {
			continue
		}
		deeper, err := nestedIn(ctx, child, skip)
		if err != nil {
			return nil, err
		}
		all = append(all, child.Rel(dir))
		for _, rel := range deeper {
			all = append(all, path.Join(child.Rel(dir), rel))
		}
	}
	return all, nil
}

// childSubvolumes asks the kernel for the subvolumes directly below dir, which costs no walk.
func childSubvolumes(dir tree.Path) ([]tree.Path, error) {
	top, err := subvolumeOf(dir)
	if err != nil {
		return nil, err
	}
	f, err := openForIoctl(top)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var found []tree.Path
	var list struct {
		from  uint64
		refs  [255]struct{ subvolume, dir uint64 }
		count uint8
		_     [7]byte
	}
	for more := true; more; {
		err := ioctl(f, iocRootRefs, &list)
		if more = errors.Is(err, unix.EOVERFLOW); err != nil && !more {
			return nil, err
		}
		for _, ref := range list.refs[:list.count] {
			lookup := struct {
				dir, subvolume uint64
				name           [256]byte
				path           [3824]byte
			}{dir: ref.dir, subvolume: ref.subvolume}
			if err := ioctl(f, iocLookupUser, &lookup); errors.Is(err, unix.ENOENT) {
				continue // The subvolume was deleted meanwhile.
			} else if err != nil {
				return nil, err
			}
			if p := top.Join(unix.ByteSliceToString(lookup.path[:]) + unix.ByteSliceToString(lookup.name[:])); p.Below(dir) {
				found = append(found, p)
			}
		}
	}
	return found, nil
}

// nestedByWalk finds subvolumes by scanning dir. It is used where the kernel will not name a subvolume,
// as behind an unreadable directory.
func nestedByWalk(ctx context.Context, dir tree.Path, skip skipList) ([]string, error) {
	top, err := scan(ctx, &tree.Root{Real: dir, At: dir}, skip)
	var found []string
	for p, m := range top.all(dir) {
		if p != dir && m.isDir() && m.ino == subvolumeIno {
			found = append(found, p.Rel(dir))
		}
	}
	return found, err
}

// snapshotAll snapshots the subvolume from, with those of its nested subvolumes that are listed.
// A base without nested subvolumes is made read-only at once, which saves a transaction. For any other
// base the caller sets that flag, and only on the top: a read-only subvolume that its owner may not enter
// cannot be removed.
func snapshotAll(from, to tree.Path, nested []string, isBase bool) error {
	if isBase && len(nested) == 0 {
		return snapshotOne(from, to, flagReadOnly)
	}
	if err := snapshotOne(from, to, 0); err != nil {
		return err
	}
	for _, rel := range nested {
		if err := fillStub(from.Join(rel), to.Join(rel)); err != nil {
			return err
		}
	}
	return nil
}

// fillStub puts a snapshot of from in place of the stub at to, and leaves the parent as it was.
func fillStub(from, to tree.Path) error {
	d, err := tree.OpenDir(to.Dir())
	if err != nil {
		return err
	}
	defer d.Close()
	if stub, err := d.Lstat(to.Base()); err != nil {
		return err
	} else if stub.Ino != stubIno {
		return hint.New(fmt.Sprintf("the subvolume %s moved during the snapshot", from), "try again")
	}
	parent, err := d.Stat(".")
	open := parent
	open.Perm |= 0o700
	if err == nil {
		err = d.SetAttrs(".", open)
	}
	if err == nil {
		err = d.RemoveAll(to.Base())
	}
	if err == nil {
		err = snapshotOne(from, to, 0)
	}
	if err != nil {
		return err
	}
	return d.SetAttrs(".", parent)
}

// destroySubvolume removes p, if it is there, with the subvolumes in it.
func destroySubvolume(p tree.Path) error {
	n, err := tree.Live().Stat(p)
	if err != nil || !n.Exists() {
		return err
	}
	if n.Ino != subvolumeIno {
		return tree.RemoveAll(p)
	}
	if ioctlOnName(p, iocSnapDestroy) == nil {
		return nil
	}
	// Clear the read-only flag before the search, which may have to change a directory's mode to enter it.
	if err := setFlags(p, 0); err != nil {
		return err
	}
	nested, err := nestedIn(context.Background(), p, nil)
	if err != nil {
		return err
	}
	all := []tree.Path{p}
	for _, rel := range nested {
		if err := setFlags(p.Join(rel), 0); err != nil {
			return err
		}
		all = append(all, p.Join(rel))
	}
	for _, subvolume := range slices.Backward(all) {
		// The ioctl is for root, or for anyone under user_subvol_rm_allowed. Without it, rmdir
		// removes a subvolume once it is empty.
		if ioctlOnName(subvolume, iocSnapDestroy) == nil {
			continue
		}
		if err := tree.RemoveAll(subvolume); errors.Is(err, unix.EACCES) || errors.Is(err, unix.EPERM) {
			return hint.With(err, "the snapshot holds another user's files: mount with user_subvol_rm_allowed, or run `btrfs subvolume delete` on it as root")
		} else if err != nil {
			return err
		}
	}
	return nil
}
