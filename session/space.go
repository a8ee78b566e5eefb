package session

import (
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

const howToMakeRoom = "free some space (`wouldbe gc --all` drops what is kept for undo), and try again"

func unlessFull(err error) error {
	if store.IsFull(err) {
		return nil
	}
	return err
}

// A reserve is a directory of files that only hold blocks and inodes. They are given up on a
// full disk, so that there is room to log a discard or to start the run that cleans up.
type reserve struct{ dir tree.Path }

const (
	reserveFiles    = 48
	reserveFileSize = 8 << 10
	// workingFiles of the reserve are given up at a time, which is enough for one command's records.
	workingFiles = reserveFiles / 2
	workingBytes = workingFiles * reserveFileSize
)

func (s state) reserve() reserve { return reserve{s.dir.Join("reserve")} }

func (r reserve) file(i int) string { return string(r.dir.Join(strconv.Itoa(i))) }

// fill makes up the reserve if the disk has plenty of room. Without one, a discard on a full disk
// still works, so errors are ignored.
func (r reserve) fill() {
	if exists(tree.Path(r.file(reserveFiles-1))) || !hasRoom(r.dir.Dir(), 8*workingBytes, 8*workingFiles) {
		return
	}
	_ = os.Mkdir(string(r.dir), 0o700)
	for i := range reserveFiles {
		fd, err := unix.Open(r.file(i), unix.O_WRONLY|unix.O_CREAT|unix.O_CLOEXEC, 0o600)
		if err != nil {
			return
		}
		_ = unix.Fallocate(fd, 0, 0, reserveFileSize)
		unix.Close(fd)
	}
}

// releaseIfFull gives up half of the reserve if the disk is all but full.
func (r reserve) releaseIfFull() {
	if !hasRoom(r.dir, workingBytes/2, workingFiles/2) {
		r.release(workingFiles)
	}
}

// release removes up to count files, the last ones first, and reports whether there were any.
func (r reserve) release(count int) bool {
	removed := 0
	for i := reserveFiles - 1; i >= 0 && removed < count; i-- {
		if os.Remove(r.file(i)) == nil {
			removed++
		}
	}
	return removed > 0
}

// hasRoom reports whether dir's filesystem has that much free, or does not say.
func hasRoom(dir tree.Path, bytes int64, inodes uint64) bool {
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

// fitsCopy reports whether copying that many bytes into dir leaves room to work. Where the filesystem
// has reflinks a copy may take no room at all, so only trying tells.
func fitsCopy(dir tree.Path, bytes int64) bool {
	var st unix.Statfs_t
	if bytes == 0 || unix.Statfs(string(dir), &st) != nil {
		return true
	}
	reflinks := st.Type == unix.BTRFS_SUPER_MAGIC || st.Type == unix.XFS_SUPER_MAGIC
	return reflinks || hasRoom(dir, bytes+workingBytes/2, workingFiles/2)
}

// checkRoomForAmendments refuses amendments whose files do not fit in the head. Once they were
// stored, the session could not be used again until somebody had made room.
func checkRoomForAmendments(s *Session, amendments []amendment) error {
	needed := map[*area]int64{}
	for _, a := range amendments {
		movesBack := setAsideFor(a.Head.Ref.File) != 0 && !s.running
		if a.Action == put && !movesBack {
			needed[s.areaOf(a.Record.Path)] += a.Head.Entry.Size
		}
	}
	for a, size := range needed {
		if a != nil && size > workingBytes/8 && !fitsCopy(a.Dir, size) {
			return hint.With(fmt.Errorf("the session needs %s more: %w; nothing was changed", text.Size(size), unix.ENOSPC), howToMakeRoom)
		}
	}
	return nil
}

// A copyBudget admits copies into the head that can be done without, while the disk has room for them.
type copyBudget struct {
	dir tree.Path
	// admitted is what the head is yet to take.
	admitted int64
}

// admits allows for the two copies that an amendment keeps, besides the one in the head.
func (b *copyBudget) admits(n tree.Node) bool {
	if n.Size > 0 && n.Content == nil || !fitsCopy(b.dir, b.admitted+3*n.Size) {
		return false
	}
	b.admitted += n.Size
	return true
}
