package snapshot

import (
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Names lists the back ends, in the order in which auto prefers them.
func Names() []Name { return []Name{Btrfs, ZFS, Overlay, Copy} }

// For returns the back end of that name.
func For(name Name) (Backend, error) {
	switch name {
	case Btrfs:
		return btrfsBackend{}, nil
	case ZFS:
		return zfsBackend{}, nil
	case Overlay:
		return overlayBackend{}, nil
	case Copy:
		return copyBackend{}, nil
	}
	return nil, hint.New(fmt.Sprintf("unknown back end %q", string(name)), "use auto, overlay, btrfs, zfs or copy")
}

// Native returns the back end that goes with root's filesystem, whether or not it can be used; or "".
func Native(root tree.Path) Name {
	magic, _ := filesystemOf(root) // A root that cannot be examined fails later, with the reason.
	return map[uint32]Name{unix.BTRFS_SUPER_MAGIC: Btrfs, zfsMagic: ZFS}[magic]
}

// Choose returns the back end that auto takes for root. It is stricter than Check: a directory
// inside a subvolume gets btrfs only by name, because the snapshot holds the whole subvolume. It
// never returns Copy, since only a mount can tell that overlay does not work.
func Choose(root tree.Path) Name {
	switch Native(root) {
	case Btrfs:
		if top, err := subvolumeOf(root); err == nil && top == root && (btrfsBackend{}).Check(root) == nil {
			return Btrfs
		}
	case ZFS:
		if (zfsBackend{}).Check(root) == nil {
			return ZFS
		}
	}
	return Overlay
}
