package session

import (
	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/risk"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// tellOfCopies names, once, each large file that overlayfs had to copy during this run because it
// was opened for writing.
func (s *Session) tellOfCopies(touched [][]snapshot.Touch) {
	for i, touches := range touched {
		for _, t := range touches {
			if !t.CopiedUp || t.Head.Size < risk.Large || t.Head.Btime < s.meta.Start || s.toldOf[t.Path] || reflinks(t.Path.Dir(), s.areas[i].Dir) {
				continue
			}
			s.toldOf[t.Path] = true
			s.w.notify("%s (%s) was copied because it was opened for writing; on btrfs or XFS that is free, and --pass avoids it",
				text.Quote(s.w.show(t.Path)), text.Size(t.Head.Size))
		}
	}
}

// reflinks reports whether a copy from one directory to another can share its data.
func reflinks(from, to tree.Path) bool {
	var st unix.Statfs_t
	a, errA := tree.VolumeOf(from)
	b, errB := tree.VolumeOf(to)
	return errA == nil && errB == nil && a.SameMount(b) && unix.Statfs(string(to), &st) == nil &&
		(st.Type == unix.XFS_SUPER_MAGIC || st.Type == unix.BTRFS_SUPER_MAGIC)
}
