package trap

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// link prepares the source of a hard link before the kernel makes the link.
func (l *Listener) link(c caller, from operand, to, flags uint64) unix.Errno {
	// Linking copies the source up, which changes its inode number. A local `git clone` takes that for
	// an attack and dies. If the link fails with EXDEV instead, git copies the file.
	if isGitClone(c, from.address, to) {
		return unix.EXDEV
	}
	if mustRefresh := l.prepareSource(c, from, flags); mustRefresh {
		l.refreshes.use()
		_ = l.Refresh() // The link is made even if the refresh fails.
	}
	return 0
}

// prepareSource reports whether the overlays must be refreshed. It has closed the source by then, since a refresh
// passes over open files.
func (l *Listener) prepareSource(c caller, from operand, linkFlags uint64) (mustRefresh bool) {
	fd, found := openSource(c, from, linkFlags)
	if !found {
		return false
	}
	defer unix.Close(fd)
	// A file that has several names takes a copy's inode number at once, and nobody relies on events for it.
	var file unix.Stat_t
	if unix.Fstat(fd, &file) != nil || file.Mode&unix.S_IFMT != unix.S_IFREG || file.Nlink != 1 {
		return false
	}
	causeEvent(fd)
	return l.Refresh != nil && l.refreshes.available() && l.copyUpSource(fd, &file)
}

// openSource returns an O_PATH descriptor of a link's source.
func openSource(c caller, from operand, linkFlags uint64) (fd int, found bool) {
	flags := unix.O_PATH | unix.O_CLOEXEC
	if linkFlags&unix.AT_SYMLINK_FOLLOW == 0 {
		flags |= unix.O_NOFOLLOW
	}
	path, ok := c.path(from)
	if !ok {
		return -1, false
	}
	fd, err := c.open(path, flags)
	return fd, err == nil
}

// causeEvent opens a regular file, so that a watch on its directory learns of it. A link has no event there, and
// neither has a write through the new name.
func causeEvent(fd int) {
	if opened, err := unix.Open(wire.FDPath(fd), unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0); err == nil {
		unix.Close(opened)
	}
}

// copyUpSource copies up the source of a link, and reports whether the overlay must now forget its
// name. Until then that name would show the lower file's inode number, and the new name the copy's,
// so that cp would take them for two files and empty both.
func (l *Listener) copyUpSource(fd int, file *unix.Stat_t) bool {
	var dir unix.Stat_t
	path, err := os.Readlink(wire.FDPath(fd))
	if err != nil || unix.Stat(filepath.Dir(path), &dir) != nil || !l.InLower(path, dir.Dev) {
		return false
	}
	return unix.UtimesNano(wire.FDPath(fd), []unix.Timespec{file.Atim, {Nsec: unix.UTIME_OMIT}}) == nil
}

// A refresh can take milliseconds, and a package manager links files by the thousand. So links may
// cause refreshBurst refreshes at once, and then one every refreshInterval.
const (
	refreshBurst    = 100
	refreshInterval = 200 * time.Millisecond
)

// A refreshLimiter limits the rate of refreshes.
type refreshLimiter struct {
	// fullAt is when the whole burst will be available again.
	fullAt time.Time
}

func (a *refreshLimiter) available() bool { return time.Until(a.fullAt) < refreshBurst*refreshInterval }

func (a *refreshLimiter) use() {
	a.fullAt = time.Now().Add(max(time.Until(a.fullAt), 0) + refreshInterval)
}

// isGitClone reports whether git is linking an object from one repository into another.
func isGitClone(c caller, from, to uint64) bool {
	source, _ := c.text(from)
	end := strings.LastIndex(source, "objects/")
	if end < 0 {
		return false
	}
	// Within one repository, git links each new object into place.
	if target, _ := c.text(to); strings.HasPrefix(target, source[:end+len("objects/")]) {
		return false
	}
	name, err := os.ReadFile(c.proc("comm"))
	return err == nil && string(name) == "git\n"
}
