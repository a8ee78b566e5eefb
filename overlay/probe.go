package overlay

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/moby/sys/mount"
	"golang.org/x/sys/unix"
)

// Probe reports whether dir's filesystem can hold an upper layer. Some filesystems mount and then fail
// at the first deletion, so Probe tries real operations. It needs a mount namespace of its own, and
// leaves nothing in dir.
func Probe(dir string) (err error) {
	top, err := os.MkdirTemp(dir, "probe")
	if err != nil {
		return err
	}
	at := func(name string) string { return filepath.Join(top, name) }
	defer func() {
		for _, name := range []string{"merged", "scratch"} {
			if unmountErr := mount.Unmount(at(name)); !errors.Is(unmountErr, unix.ENOENT) {
				err = errors.Join(err, unmountErr)
			}
		}
		err = errors.Join(err, os.RemoveAll(top))
	}()
	for _, name := range []string{"lower/dir/sub", "upper", "work", "merged"} {
		if err := os.MkdirAll(at(name), 0o700); err != nil {
			return err
		}
	}
	for _, name := range []string{"lower/file", "lower/dir/sub/file"} {
		if err := os.WriteFile(at(name), []byte("old"), 0o600); err != nil {
			return err
		}
	}
	fd, err := Mount(MountDirs{Lowers: []string{at("lower")}, Upper: at("upper"), Work: at("work")}, at("scratch"))
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if err := unix.MoveMount(fd, "", unix.AT_FDCWD, at("merged"), unix.MOVE_MOUNT_F_EMPTY_PATH); err != nil {
		return os.NewSyscallError("move_mount", err)
	}
	return probeOperations(at("merged"), at("lower"))
}

func probeOperations(merged, lower string) error {
	for _, step := range []struct {
		what string
		do   func() error
	}{
		{"editing a file", func() error { return os.WriteFile(merged+"/file", []byte("new"), 0o600) }},
		{"renaming a file", func() error { return os.Rename(merged+"/file", merged+"/moved") }},
		{"deleting a directory", func() error { return os.RemoveAll(merged + "/dir") }},
		{"replacing a directory", func() error { return os.Mkdir(merged+"/dir", 0o700) }},
	} {
		if err := step.do(); err != nil {
			return fmt.Errorf("%s on it: %w", step.what, errors.Unwrap(err))
		}
	}
	if left, err := os.ReadDir(merged + "/dir"); err != nil || len(left) > 0 {
		return errors.Join(errors.New("deleted files come back on it"), err)
	}
	if old, err := os.ReadFile(lower + "/file"); err != nil || string(old) != "old" {
		return errors.Join(errors.New("a write reached its lower layer"), err)
	}
	return nil
}
