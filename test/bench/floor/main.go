// Command floor does only what any Go program must do to run a command with its writes captured: it makes a layer for
// each place, starts itself again in new namespaces, mounts the overlays, makes the root read-only, mounts a /proc, a /dev and a
// /run, runs the command, and removes the layers. It has no seccomp filter, no session and no watcher, and reads no
// configuration, so wouldbe cannot start faster.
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

	"golang.org/x/sys/unix"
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
	var errs []error
	for i, place := range places {
		options := fmt.Sprintf("userxattr,volatile,lowerdir=%s,upperdir=%s/upper%d,workdir=%[2]s/work%[3]d", place, layers, i)
		errs = append(errs, mount("overlay", place, 0, options))
	}
	errs = append(errs,
		unix.MountSetattr(unix.AT_FDCWD, "/", 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}),
		mount("proc", "/proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""), makeDev(), mount("tmpfs", "/run", 0, ""))
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return exec.Command(command[0], command[1:]...).Run()
}

func mount(kind, at string, flags uintptr, options string) error {
	return os.NewSyscallError("mount "+at, unix.Mount(kind, at, kind, flags, options))
}

// makeDev builds the devices on /run, and then moves them into place.
func makeDev() error {
	errs := []error{mount("tmpfs", "/run", 0, "")}
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		errs = append(errs, unix.Mknod("/run/"+name, unix.S_IFREG, 0), unix.Mount("/dev/"+name, "/run/"+name, "", unix.MS_BIND, ""))
	}
	return errors.Join(append(errs,
		os.Mkdir("/run/pts", 0o755), mount("devpts", "/run/pts", 0, "newinstance"),
		unix.Mount("/run", "/dev", "", unix.MS_MOVE, ""))...)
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
