package vm

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
)

// diskSize is the most that a guest's disk can hold. The image is sparse, so it takes only what is in use.
const diskSize = 64 << 30

// findMkfs also looks in the sbin directories, which a user's PATH often lacks.
func findMkfs() (string, error) {
	for _, name := range []string{"mkfs.ext4", "/usr/sbin/mkfs.ext4", "/sbin/mkfs.ext4"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", hint.New("a guest's disk needs mkfs.ext4, which is not installed", "install e2fsprogs")
}

// openDisk opens a session's disk, and makes it first if there is none. The host never mounts or reads it, since the
// guest can put anything there.
func openDisk(path string) (*os.File, error) {
	if disk, err := os.OpenFile(path, os.O_RDWR, 0); !errors.Is(err, fs.ErrNotExist) {
		return disk, err
	}
	mkfs, err := findMkfs()
	if err != nil {
		return nil, err
	}
	disk, err := os.OpenFile(path+".new", os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	if err = format(disk, mkfs); err == nil {
		err = os.Rename(disk.Name(), path)
	}
	if err != nil {
		err = hint.With(fmt.Errorf("making the guest's disk: %w", err), "it needs a few megabytes, on a filesystem that has sparse files")
		return nil, errors.Join(err, disk.Close(), os.Remove(disk.Name()))
	}
	return disk, nil
}

// format writes as little as it can, since the image is zero already. mkfs syncs the image.
func format(disk *os.File, mkfs string) error {
	if err := disk.Truncate(diskSize); err != nil {
		return err
	}
	cmd := exec.Command(mkfs, "-q", "-F", "-m", "0", "-O", "sparse_super2,^resize_inode", "-J", "size=64",
		"-E", "nodiscard,lazy_itable_init=1,lazy_journal_init=1", disk.Name())
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", mkfs, err, bytes.TrimSpace(out))
	}
	return nil
}
