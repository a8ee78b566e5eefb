// Package inuse finds out which real files running processes depend on. It reads /proc, so it sees
// only the processes that this user may inspect. Processes come and go during a scan, so errors
// in reading /proc are ignored.
package inuse

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Process is a process ID. The zero Process is one that could not be identified.
type Process int

// String names the process for a message.
func (p Process) String() string {
	if p <= 0 {
		return "a process"
	}
	return fmt.Sprintf("%s (process %d)", bytes.TrimSpace(p.read("comm")), int(p))
}

func (p Process) path(name string) string { return "/proc/" + strconv.Itoa(int(p)) + "/" + name }

func (p Process) read(name string) []byte {
	data, _ := os.ReadFile(p.path(name))
	return data
}

// realPath returns the path that a link in the process's /proc directory leads to. It reports false
// unless the link leads to the real file at that path: a process in a session or a container has a
// different file under the same path.
func (p Process) realPath(link string) (tree.Path, bool) {
	target, _ := os.Readlink(p.path(link))
	if !strings.HasPrefix(target, "/") {
		return "", false
	}
	theirs, ok := identify(p.path(link))
	ours, _ := identify(target)
	return tree.Path(target), ok && theirs == ours
}

// mayHaveWritten reports whether a file that holds the process's ID may be about this process, and
// not about an earlier one or one in a session. The process must be alive, and must not have started
// after the file was written. It must also belong to the file's owner, unless root owns the file.
func (p Process) mayHaveWritten(file tree.Entry) bool {
	const (
		stateField, flagsField, startField = 0, 6, 19 // after the command's name
		kernelThread                       = 0x00200000
		tick                               = 10 * time.Millisecond
		// slack allows for a wall clock that was set forward since.
		slack = time.Minute
	)
	stat := p.read("stat")
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= startField || fields[stateField] == "Z" {
		return false
	}
	if flags, _ := strconv.ParseUint(fields[flagsField], 10, 64); flags&kernelThread != 0 {
		return false
	}
	if file.UID != 0 && !bytes.Contains(p.read("status"), fmt.Appendf(nil, "\nUid:\t%d\t", file.UID)) {
		return false
	}
	ticks, _ := strconv.ParseInt(fields[startField], 10, 64)
	var uptime unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime)
	age := time.Duration(uptime.Nano()) - time.Duration(ticks)*tick
	return time.Now().Add(-age-slack).UnixNano() <= file.Ctime
}

func processes() (all []Process) {
	names, _ := tree.Live().List("/proc")
	for _, name := range names {
		if id, err := strconv.Atoi(name); err == nil {
			all = append(all, Process(id))
		}
	}
	return all
}

// An Inode identifies a file.
type Inode struct{ Dev, Ino uint64 }

// identify follows links, and does not wait for a network filesystem.
func identify(path string) (Inode, bool) {
	var st unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_STATX_DONT_SYNC, unix.STATX_INO, &st)
	return Inode{unix.Mkdev(st.Dev_major, st.Dev_minor), st.Ino}, err == nil
}
