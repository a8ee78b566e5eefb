package testenv

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// A Disk is a filesystem on a loop device that belongs to one test.
type Disk struct {
	// Path is where it is mounted. Anyone may write there.
	Path    string
	image   string
	options string
}

// Loop makes and mounts a filesystem ("ext4", "xfs" or "btrfs") in a sparse image of size bytes.
func Loop(tb testing.TB, fstype string, size int64, options ...string) *Disk {
	tb.Helper()
	NeedRoot(tb)
	NeedTool(tb, "mkfs."+fstype, "mount", "umount")
	dir := Dir(tb)
	d := &Disk{
		Path:    filepath.Join(dir, "mnt"),
		image:   filepath.Join(dir, "image"),
		options: strings.Join(append([]string{"loop"}, options...), ","),
	}
	Run(tb, "chmod", "755", dir)
	Run(tb, "mkdir", d.Path)
	must(tb, os.WriteFile(d.image, nil, 0o600))
	must(tb, os.Truncate(d.image, size))
	Run(tb, "mkfs."+fstype, "-q", d.image)
	Run(tb, "mount", "-o", d.options, d.image, d.Path)
	tb.Cleanup(func() { Run(tb, "umount", "--lazy", d.Path) })
	Run(tb, "chmod", "1777", d.Path)
	return d
}

// CutPower drops everything that was not synced, as a power loss does, and mounts the disk again.
func (d *Disk) CutPower(tb testing.TB) {
	tb.Helper()
	const shutdown, noLogFlush = 0x8004587d, 2
	f, err := os.Open(d.Path)
	must(tb, err)
	// The ioctl stops whichever filesystem the descriptor is on, so be sure that it is ours.
	var st, parent unix.Stat_t
	must(tb, unix.Fstat(int(f.Fd()), &st))
	must(tb, unix.Stat(filepath.Dir(d.Path), &parent))
	source, _, _ := strings.Cut(strings.TrimSpace(Run(tb, "findmnt", "-no", "SOURCE", "--mountpoint", d.Path)), "[")
	backing, err := os.ReadFile("/sys/block/" + filepath.Base(source) + "/loop/backing_file")
	if err != nil || st.Dev == parent.Dev || strings.TrimSpace(string(backing)) != d.image {
		tb.Fatalf("%s is not this test's loop mount", d.Path)
	}
	err = unix.IoctlSetPointerInt(int(f.Fd()), shutdown, noLogFlush)
	must(tb, f.Close())
	if errors.Is(err, unix.ENOTTY) {
		d.unmountUnsynced(tb)
	} else {
		must(tb, err)
		must(tb, unmountWhenFree(d.Path))
	}
	Run(tb, "mount", "-o", d.options, d.image, d.Path)
}

// unmountUnsynced leaves the image with only what had reached it before the unmount. It is for a kernel whose btrfs has
// no shutdown ioctl. A copy of the image is consistent there, because btrfs writes over nothing that its superblock uses.
func (d *Disk) unmountUnsynced(tb testing.TB) {
	tb.Helper()
	unsynced := d.image + ".unsynced"
	Run(tb, "cp", "--sparse=always", d.image, unsynced)
	must(tb, unmountWhenFree(d.Path))
	must(tb, os.Rename(unsynced, d.image))
}

// unmountWhenFree waits for a busy mount, since a process that is just starting or ending may still have a file open there.
func unmountWhenFree(path string) error {
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		if err := unix.Unmount(path, 0); !errors.Is(err, unix.EBUSY) || time.Now().After(deadline) {
			return os.NewSyscallError("umount "+path, err)
		}
	}
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
