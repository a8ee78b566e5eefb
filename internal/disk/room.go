package disk

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// HowToMakeRoom is the hint for an error about a full disk.
const HowToMakeRoom = "free some space (`wouldbe gc --all` drops what is kept for undo), and try again"

// UnlessFull returns err, or nil if err is about a full disk. It is for writes that can be done without.
func UnlessFull(err error) error {
	if store.IsFull(err) {
		return nil
	}
	return err
}

// HasRoom reports whether dir's filesystem has that much free, or does not say.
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

// FitsCopy reports whether copying that many bytes into dir leaves room to work. Where the filesystem
// has reflinks a copy may take no room at all, so only trying tells.
func FitsCopy(dir tree.Path, bytes int64) bool {
	return bytes == 0 || mayReflink(dir) || HasRoom(dir, bytes+WorkingBytes/2, WorkingFiles/2)
}

// TreeSize adds up what can be read of a tree.
func TreeSize(dir tree.Path) (size int64) {
	_ = tree.Walk(tree.Live(), dir, func(_ tree.Path, n tree.Node) error {
		size += n.Size
		return nil
	})
	return size
}

// One command's own records take at most workingFiles files and workingBytes bytes.
const (
	WorkingFiles = 24
	WorkingBytes = WorkingFiles * 8 << 10
)
