package inuse

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Use is one process's hold on a file.
type Use struct {
	Process Process
	// Path is the name by which the process has the file, or "" if that is not known.
	Path                   tree.Path
	Writes, Mapped, Locked bool
}

// String says who holds the file, and how.
func (u Use) String() string {
	switch {
	case u.Writes:
		return fmt.Sprintf("%s has it open for writing", u.Process)
	case u.Mapped:
		return fmt.Sprintf("%s has it mapped for writing", u.Process)
	}
	return fmt.Sprintf("%s holds a lock on it", u.Process)
}

// Uses are what processes were doing with files at one moment.
type Uses struct {
	// Files are those that are open for writing, mapped shared and writable, or locked.
	Files map[Inode][]Use
	// WorkDirs are the real directories that processes are in.
	WorkDirs map[Process]tree.Path

	// byWorkDir has the processes in each directory, in containers too. It is nil until it is needed.
	byWorkDir map[Inode][]Process
}

// Scan looks at every process. Reading their mappings is the slow part, so it is optional.
func Scan(mappings bool) *Uses {
	u := &Uses{Files: map[Inode][]Use{}, WorkDirs: map[Process]tree.Path{}}
	locks := readLocks()
	lockedNumbers := map[uint64]bool{}
	for id := range locks {
		lockedNumbers[id.Ino] = true
	}
	for _, p := range processes() {
		if dir, ok := p.realPath("cwd"); ok {
			u.WorkDirs[p] = dir
		}
		u.addDescriptors(p, lockedNumbers)
		if mappings {
			u.addMappings(p)
		}
	}
	// The kernel lists the locks of processes that cannot be inspected too.
	for id, p := range locks {
		u.Files[id] = append(u.Files[id], Use{Process: p, Locked: true})
	}
	return u
}

// readLocks returns a holder of each locked file. On btrfs the device is not the one that stat gives.
func readLocks() map[Inode]Process {
	locks := map[Inode]Process{}
	data, _ := os.ReadFile("/proc/locks")
	for line := range strings.Lines(string(data)) {
		var number, kind, mode, access string
		var holder Process
		var major, minor uint32
		var ino uint64
		_, err := fmt.Sscanf(line, "%s %s %s %s %d %x:%x:%d", &number, &kind, &mode, &access, &holder, &major, &minor, &ino)
		if isLease := kind == "LEASE" || kind == "DELEG"; err == nil && !isLease {
			locks[Inode{unix.Mkdev(major, minor), ino}] = holder
		}
	}
	return locks
}

func (u *Uses) addDescriptors(p Process, lockedNumbers map[uint64]bool) {
	dir, err := os.Open(p.path("fd"))
	if err != nil {
		return
	}
	defer dir.Close()
	fds, _ := dir.Readdirnames(-1)
	for _, fd := range fds {
		// The link's own mode tells how the file was opened.
		var link, file unix.Statx_t
		if unix.Statx(int(dir.Fd()), fd, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_MODE, &link) != nil {
			continue
		}
		use := Use{Process: p, Writes: link.Mode&unix.S_IWUSR != 0}
		if !use.Writes && len(lockedNumbers) == 0 {
			continue
		}
		err := unix.Statx(int(dir.Fd()), fd, unix.AT_STATX_DONT_SYNC, unix.STATX_TYPE|unix.STATX_INO, &file)
		if err != nil || file.Mode&unix.S_IFMT != unix.S_IFREG {
			continue
		}
		use.Locked = lockedNumbers[file.Ino] && bytes.Contains(p.read("fdinfo/"+fd), []byte("\nlock:"))
		if use.Writes || use.Locked {
			target, _ := os.Readlink(p.path("fd/" + fd))
			u.add(Inode{unix.Mkdev(file.Dev_major, file.Dev_minor), file.Ino}, use, target)
		}
	}
}

// addMappings finds the files that stay writable after their descriptors are closed.
func (u *Uses) addMappings(p Process) {
	for line := range bytes.Lines(p.read("maps")) {
		_, rest, _ := bytes.Cut(line, []byte(" "))
		if !bytes.HasPrefix(rest, []byte("rw-s")) && !bytes.HasPrefix(rest, []byte("rwxs")) {
			continue
		}
		fields := strings.SplitN(string(rest), " ", 5) // access, offset, device, inode, path
		path := strings.TrimSuffix(strings.TrimLeft(fields[len(fields)-1], " "), "\n")
		path = strings.ReplaceAll(path, `\012`, "\n")
		// The device in the line is not the one that stat gives on btrfs, so look the file up.
		if id, ok := identify(p.path("root") + path); ok && strconv.FormatUint(id.Ino, 10) == fields[3] {
			u.add(id, Use{Process: p, Mapped: true}, path)
		}
	}
}

func (u *Uses) add(id Inode, use Use, path string) {
	if strings.HasPrefix(path, "/") {
		use.Path = tree.Path(path)
	}
	u.Files[id] = append(u.Files[id], use)
}
