package snapshot

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A copySize is how much space a copy of a tree takes.
type copySize struct {
	// entries counts inodes. length is the sum of the sizes, counting a hard-linked file once for each name.
	entries, length int64
	// small is the disk space that every copy takes, and large is the space that reflinks can save.
	small, large int64
	// sample is one of the large files.
	sample tree.Path
}

func measure(r *tree.Root, top *fileStamp) copySize {
	const block, minSparseCheck = 4096, 1 << 20
	var b copySize
	counted := map[inodeState]bool{}
	for p, m := range top.all(r.At) {
		b.entries++
		b.length += m.size
		size := (m.size + block - 1) / block * block
		switch {
		case m.isDir():
			b.small += block
		case size <= block:
			b.small += size
		case !counted[m.inodeState]:
			counted[m.inodeState] = true
			var st unix.Stat_t
			if size >= minSparseCheck && unix.Lstat(string(r.Locate(p)), &st) == nil {
				size = min(size, st.Blocks*512)
			}
			b.large += size
			b.sample = p
		}
	}
	return b
}

// cost returns the disk space that a first copy of r in dir will take, and the space for a copy of that copy.
func (b copySize) cost(r *tree.Root, dir tree.Path) (first, second int64) {
	first, second = b.small+b.large, b.small+b.large
	if b.sample == "" {
		return first, second
	}
	// Try reflinks within dir, and then from r to dir. If a trial fails for any reason, the estimate is the larger one.
	scratch := func() *os.File {
		f, err := os.CreateTemp(string(dir), "reflink")
		if err == nil {
			_ = os.Remove(f.Name())
		}
		return f
	}
	x, y := scratch(), scratch()
	defer x.Close()
	defer y.Close()
	if unix.IoctlFileClone(int(y.Fd()), int(x.Fd())) != nil {
		return first, second
	}
	src, err := os.OpenFile(string(r.Locate(b.sample)), os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return first, b.small
	}
	defer src.Close()
	if unix.IoctlFileCloneRange(int(y.Fd()), &unix.FileCloneRange{Src_fd: int64(src.Fd()), Src_length: 4096}) != nil {
		return first, b.small
	}
	return b.small, b.small
}

const makeRoomHint = "free some space, or set WOULDBE_HOME to a directory on a larger filesystem"

// checkRoom refuses a copy that will not fit in dir.
func checkRoom(dir tree.Path, bytes, inodes int64) error {
	var st unix.Statfs_t
	if err := unix.Statfs(string(dir), &st); err != nil {
		return fmt.Errorf("examine %s: %w", dir, err)
	}
	// A filesystem that has no fixed number of blocks or inodes reports 0 of them.
	if free := int64(st.Bavail) * st.Frsize; st.Blocks > 0 && bytes > free {
		return hint.With(fmt.Errorf("the copy needs %s in %s, which has %s free: %w", text.Size(bytes), dir, text.Size(free), unix.ENOSPC), makeRoomHint)
	}
	if st.Files > 0 && uint64(inodes) > st.Ffree {
		return hint.With(fmt.Errorf("the copy needs %d inodes in %s, which has %d free: %w", inodes, dir, st.Ffree, unix.ENOSPC), makeRoomHint)
	}
	return nil
}
