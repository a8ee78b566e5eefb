package state

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Reserve is a directory of files that only hold blocks and inodes. They are given up on a
// full disk, so that there is room to log a discard or to start the run that cleans up.
type Reserve struct{ dir tree.Path }

// The reserve is given up half at a time, which is enough for one command's records.
const (
	ReserveFiles    = 2 * disk.WorkingFiles
	reserveFileSize = disk.WorkingBytes / disk.WorkingFiles
)

// Reserve returns the state directory's reserve.
func (d Dir) Reserve() Reserve { return Reserve{d.Path.Join("reserve")} }

func (r Reserve) file(i int) string { return string(r.dir.Join(strconv.Itoa(i))) }

// Fill makes the reserve's missing files, if the disk has plenty of room. It ignores errors, because a discard on
// a full disk still works without a reserve, though it may not be possible to undo.
func (r Reserve) Fill() {
	if disk.Exists(tree.Path(r.file(ReserveFiles-1))) || !disk.HasRoom(r.dir.Dir(), 8*disk.WorkingBytes, 8*disk.WorkingFiles) {
		return
	}
	_ = os.Mkdir(string(r.dir), 0o700)
	for i := range ReserveFiles {
		fd, err := unix.Open(r.file(i), unix.O_WRONLY|unix.O_CREAT|unix.O_CLOEXEC, 0o600)
		if err != nil {
			return
		}
		_ = unix.Fallocate(fd, 0, 0, reserveFileSize)
		unix.Close(fd)
	}
}

// ReleaseIfFull gives up half of the reserve if the disk is all but full.
func (r Reserve) ReleaseIfFull() {
	if !disk.HasRoom(r.dir, disk.WorkingBytes/2, disk.WorkingFiles/2) {
		r.Release(disk.WorkingFiles)
	}
}

// Release removes up to count files, the last ones first, and reports whether there were any.
func (r Reserve) Release(count int) bool {
	removed := 0
	for i := ReserveFiles - 1; i >= 0 && removed < count; i-- {
		if os.Remove(r.file(i)) == nil {
			removed++
		}
	}
	return removed > 0
}
