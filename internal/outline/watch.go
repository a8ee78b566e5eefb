package outline

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/tree"
)

const (
	// fewestWatchedFiles is the number of files below which looking at them is quicker than watching.
	fewestWatchedFiles = 5000
	// fewestInWatchedDir is the same for one directory.
	fewestInWatchedDir = 4
	// watchShare leaves most of the user's inotify watches to their editor, and to the watch on their own edits.
	watchShare = 16
)

// A Watch finds the directories in which a run has opened nothing and changed nothing. Their prints still hold.
//
// Each directory of the upper layer gets an inotify watch that the kernel removes at its first event. No event is ever
// read. The kernel lists the watches that are left in /proc, where any of the user's processes can see them. An open
// counts, because a write through a mapping has no event of its own.
type Watch struct {
	file *os.File
	link tree.Path
}

// watchMask is what the kernel shows for each of a Watch's directories.
const watchMask = unix.IN_ALL_EVENTS | unix.IN_ONESHOT

// StartWatch watches the largest of the directories, whose prints must hold now. inUpper gives a directory's place
// in the upper layer. It makes link point to the list of watches. It returns nil if watching is not worth it or not
// possible, which costs only time.
//
// The kernel has no event in a directory when one of its files is given a name elsewhere. So a walk that meets a new link
// must not trust the watch. For a link that is gone again by then, the sandbox opens a file before it is linked.
func StartWatch(prints Prints, inUpper func(tree.Path) string, link tree.Path) *Watch {
	dirs := worthWatching(prints)
	if len(dirs) == 0 {
		return nil
	}
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC)
	if err != nil {
		return nil
	}
	w := &Watch{os.NewFile(uintptr(fd), "inotify"), link}
	for _, dir := range dirs {
		// This fails for a directory that is in a sealed layer, whose files are then looked at.
		if _, err := unix.InotifyAddWatch(fd, inUpper(dir), watchMask|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW); errors.Is(err, unix.ENOSPC) {
			break
		}
	}
	_ = os.Remove(string(link)) // A run that was killed leaves its link. If that stays, making the new one fails.
	if os.Symlink(w.listPath(), string(link)) != nil {
		w.Close()
		return nil
	}
	return w
}

// Close ends the watch, which may be nil. It returns at once, although the kernel waits for a grace period.
func (w *Watch) Close() {
	if w == nil {
		return
	}
	// The next run may have made its own link by now, which must stay.
	if target, _ := os.Readlink(string(w.link)); target == w.listPath() {
		_ = os.Remove(string(w.link))
	}
	go w.file.Close()
}

func (w *Watch) listPath() string {
	return fmt.Sprintf("/proc/%d/fdinfo/%d", os.Getpid(), w.file.Fd())
}

func worthWatching(prints Prints) []tree.Path {
	files := 0
	dirs := slices.DeleteFunc(slices.Collect(maps.Keys(prints)), func(dir tree.Path) bool {
		return !prints[dir].NoLinks || prints[dir].Files < fewestInWatchedDir
	})
	for _, dir := range dirs {
		files += prints[dir].Files
	}
	if files < fewestWatchedFiles {
		return nil
	}
	limit, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_watches") // Without the limit, nothing is watched.
	allowed, _ := strconv.Atoi(strings.TrimSpace(string(limit)))
	slices.SortFunc(dirs, func(a, b tree.Path) int { return cmp.Compare(prints[b].Files, prints[a].Files) })
	return dirs[:min(len(dirs), allowed/watchShare)]
}

// Unopened returns the inode numbers of the directories that the Watch behind a link is still watching. There are
// none once its process has ended.
func Unopened(link tree.Path) map[uint64]bool {
	list, _ := os.ReadFile(string(link))
	ours := fmt.Sprintf("mask:%x", watchMask)
	inodes := map[uint64]bool{}
	for line := range strings.Lines(string(list)) {
		// The line is "inotify wd:1 ino:9e7e sdev:800013 mask:80000fff ...".
		fields := strings.Fields(line)
		if isOurs := len(fields) > 4 && fields[0] == "inotify" && fields[4] == ours; !isOurs {
			continue
		}
		if ino, err := strconv.ParseUint(strings.TrimPrefix(fields[2], "ino:"), 16, 64); err == nil {
			inodes[ino] = true
		}
	}
	return inodes
}
