package inuse

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// ownerInContainer returns the process that the pid file at p names, if that process is in a pid namespace below
// ours. Every such namespace has its own processes with the same small numbers, so the process must also work in
// the file's directory. That is compared by inode, since a container may have the directory at any path.
func (u *Uses) ownerInContainer(p tree.Path, file tree.Entry, named Process) (Process, bool) {
	dir, ok := identify(string(p.Dir()))
	if !ok || named <= 0 {
		return 0, false
	}
	if u.byWorkDir == nil {
		u.byWorkDir = processesByWorkDir()
	}
	for _, process := range u.byWorkDir[dir] {
		if slices.Contains(process.innerIDs(), named) && process.mayHaveWritten(file) {
			return process, true
		}
	}
	return 0, false
}

func processesByWorkDir() map[Inode][]Process {
	found := map[Inode][]Process{}
	for _, p := range processes() {
		if dir, ok := identify(p.path("cwd")); ok {
			found[dir] = append(found[dir], p)
		}
	}
	return found
}

// innerIDs returns the numbers that the process has in the pid namespaces below ours.
func (p Process) innerIDs() (ids []Process) {
	_, rest, _ := bytes.Cut(p.read("status"), []byte("\nNSpid:"))
	line, _, _ := strings.Cut(string(rest), "\n")
	for i, field := range strings.Fields(line) {
		if id, err := strconv.Atoi(field); err == nil && i > 0 {
			ids = append(ids, Process(id))
		}
	}
	return ids
}
