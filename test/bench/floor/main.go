// Command floor does only what any Go program must do to run a command with its writes captured: it makes a layer for
// each place, starts itself again in new namespaces, mounts the overlays and /proc, runs the command, and removes the layers.
// It has no /dev or /run of its own, no seccomp filter, no session and no watcher, so wouldbe cannot start faster.
//
//	floor LAYERS PLACE... -- COMMAND...
package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
)

func main() {
	end := slices.Index(os.Args, "--")
	layers, places, command := os.Args[1], os.Args[2:end], os.Args[end+1:]
	var err error
	if os.Getpid() == 1 {
		err = runInside(layers, places, command)
	} else {
		err = errors.Join(enter(layers, len(places)), remove(layers))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "floor:", err)
		os.Exit(1)
	}
}

func enter(layers string, count int) error {
	for i := range count {
		for _, name := range []string{"upper", "work"} {
			if err := os.MkdirAll(filepath.Join(layers, name+strconv.Itoa(i)), 0o700); err != nil {
				return err
			}
		}
	}
	self := exec.Command("/proc/self/exe", os.Args[1:]...)
	self.Stderr = os.Stderr
	self.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	return self.Run()
}

func runInside(layers string, places, command []string) error {
	for i, place := range places {
		options := fmt.Sprintf("userxattr,volatile,lowerdir=%s,upperdir=%s/upper%d,workdir=%[2]s/work%[3]d", place, layers, i)
		if err := syscall.Mount("overlay", place, "overlay", 0, options); err != nil {
			return &os.PathError{Op: "mount", Path: place, Err: err}
		}
	}
	if err := syscall.Mount("proc", "/proc", "proc", syscall.MS_NOSUID|syscall.MS_NODEV|syscall.MS_NOEXEC, ""); err != nil {
		return &os.PathError{Op: "mount", Path: "/proc", Err: err}
	}
	return exec.Command(command[0], command[1:]...).Run()
}

// remove is os.RemoveAll for overlayfs's directories, which have mode 0.
func remove(layers string) error {
	err := filepath.WalkDir(layers, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			err = os.Chmod(path, 0o700)
		}
		return err
	})
	return errors.Join(err, os.RemoveAll(layers))
}
