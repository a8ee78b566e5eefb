package disk

import (
	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// SyncFilesystems syncs each filesystem that holds one of dirs, once.
func SyncFilesystems(dirs []tree.Path) error {
	done := map[tree.Volume]bool{}
	for _, path := range dirs {
		volume, err := tree.VolumeOf(path)
		if err != nil {
			return err
		} else if done[volume] {
			continue
		}
		done[volume] = true
		dir, err := tree.OpenDir(path)
		if err != nil {
			return err
		}
		err = dir.SyncFS()
		dir.Close()
		if err != nil {
			return err
		}
	}
	return nil
}

// HoldsLayers reports whether dir is on a filesystem that is durable, and known to take an upper layer.
func HoldsLayers(dir tree.Path) bool {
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

// Reflinks reports whether a copy from one directory to another can share its data.
func Reflinks(from, to tree.Path) bool {
	a, errA := tree.VolumeOf(from)
	b, errB := tree.VolumeOf(to)
	if errA != nil || errB != nil {
		return false
	}
	return a.SameMount(b) && mayReflink(to)
}

// mayReflink reports whether dir is on a kind of filesystem that has reflinks.
func mayReflink(dir tree.Path) bool {
	var st unix.Statfs_t
	return unix.Statfs(string(dir), &st) == nil && (st.Type == unix.XFS_SUPER_MAGIC || st.Type == unix.BTRFS_SUPER_MAGIC)
}
