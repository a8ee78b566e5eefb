package snapshot

import (
	"fmt"
	"slices"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// filesystemOf returns the magic number of the filesystem that holds p.
func filesystemOf(p tree.Path) (uint32, error) {
	var st unix.Statfs_t
	if err := unix.Statfs(string(p), &st); err != nil {
		return 0, fmt.Errorf("examine %s: %w", p, err)
	}
	return uint32(st.Type), nil
}

func mountID(p tree.Path) (int, error) {
	var st unix.Statx_t
	if err := unix.Statx(unix.AT_FDCWD, string(p), unix.AT_SYMLINK_NOFOLLOW, unix.STATX_MNT_ID, &st); err != nil {
		return 0, fmt.Errorf("examine %s: %w", p, err)
	}
	return int(st.Mnt_id), nil
}

// soleMount returns the mount that holds root, and refuses if another mount lies inside root. A snapshot
// would show the files that the inner mount hides, but a commit would write to the inner mount's files.
func soleMount(root tree.Path) (*mountinfo.Info, error) {
	id, err := mountID(root)
	if err != nil {
		return nil, err
	}
	mounts, err := mountinfo.GetMounts(nil)
	if err != nil {
		return nil, err
	}
	for _, m := range mounts {
		if m.Parent == id && tree.Path(m.Mountpoint).Below(root) && !isSnapshotMount(m) {
			return nil, hint.New(fmt.Sprintf("another filesystem is mounted inside the workspace, at %s", m.Mountpoint),
				"use --backend overlay, or unmount it")
		}
	}
	if i := slices.IndexFunc(mounts, func(m *mountinfo.Info) bool { return m.ID == id }); i >= 0 {
		return mounts[i], nil
	}
	return &mountinfo.Info{ID: id}, nil // A chroot does not list the mount that it is in.
}
