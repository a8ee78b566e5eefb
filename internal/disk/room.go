package disk

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// HowToMakeRoom is the hint for an error about a full disk.
const HowToMakeRoom = "free some space (`wouldbe gc --all` drops what is kept for undo), and try again"

// UnlessFull returns err, or nil if err is about a full disk. Use it for a write that the command can do without.
func UnlessFull(err error) error {
	if store.IsFull(err) {
		return nil
	}
	return err
}

// HasRoom reports whether dir's filesystem has that many bytes and inodes free. It is true if the filesystem does
// not report its free space.
func HasRoom(dir tree.Path, bytes int64, inodes uint64) bool {
	var st unix.Statfs_t
	if unix.Statfs(string(dir), &st) != nil {
		return true
	}
	free := st.Bavail
	if os.Geteuid() == 0 {
		free = st.Bfree
	}
	enoughBytes := st.Blocks == 0 || int64(free)*st.Frsize >= bytes
	return enoughBytes && (st.Files == 0 || st.Ffree >= inodes)
}

// FitsCopy reports whether copying that many bytes into dir leaves room for a command's own state files. It is
// always true on a filesystem that has reflinks, where a copy may take no room at all.
func FitsCopy(dir tree.Path, bytes int64) bool {
	return bytes == 0 || mayReflink(dir) || HasRoom(dir, bytes+WorkingBytes/2, WorkingFiles/2)
}

// TreeSize returns the total size of the entries in a tree, as far as they can be read.
func TreeSize(dir tree.Path) (size int64) {
	_ = tree.Walk(tree.Live(), dir, func(_ tree.Path, n tree.Node) error {
		size += n.Size
		return nil
	})
	return size
}

// The state files that one command writes, apart from the contents that it keeps, need at most WorkingFiles inodes
// and WorkingBytes bytes.
const (
	WorkingFiles = 24
	WorkingBytes = WorkingFiles * 8 << 10
)
