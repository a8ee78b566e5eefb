package guest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/vm/protocol"
)

// Where the parts are mounted in the initramfs. None of them can be reached once newRoot has become the root.
const (
	systemDir   = "/system"
	liveDir     = "/live"
	diskDir     = "/disk"
	standInsDir = "/stand-ins"
	runDir      = "/run-layer"
	newRoot     = "/new"
)

// A step is one mount.
type step struct {
	source, target, kind string
	flags                uintptr
	options              string
}

// mount makes the mount point if it is missing.
func mount(source, target, kind string, flags uintptr, options string) error {
	if _, err := os.Stat(target); errors.Is(err, fs.ErrNotExist) {
		if err := os.MkdirAll(target, 0o755); err != nil {
			return err
		}
	}
	if err := unix.Mount(source, target, kind, flags, options); err != nil {
		return fmt.Errorf("mounting %s on %s: %w", source, target, err)
	}
	return nil
}

func mountAll(steps ...step) error {
	for _, s := range steps {
		if err := mount(s.source, s.target, s.kind, s.flags, s.options); err != nil {
			return err
		}
	}
	return nil
}

// buildRoot makes the guest's filesystem, and moves into it. The root is an overlay of the disk on the host's system, and
// the places where the user's work is are bound straight from the live share.
func (g *guest) buildRoot() error {
	disk, err := awaitDevice("/dev/vda")
	if err != nil {
		return err
	}
	err = mountAll(
		shareStep(protocol.SystemTag, g.System, systemDir),
		shareStep(protocol.LiveTag, g.Live, liveDir),
		// The image is sparse, so its inode tables are zero already.
		step{disk, diskDir, "ext4", unix.MS_NOATIME, "discard,noinit_itable"},
		step{"tmpfs", standInsDir, "tmpfs", 0, "mode=755"},
		step{"tmpfs", runDir, "tmpfs", 0, "mode=755"},
	)
	if err != nil {
		return err
	}
	if g.liveShare, err = unix.Open(liveDir, unix.O_PATH|unix.O_CLOEXEC, 0); err != nil {
		return err
	}
	for _, s := range g.StandIns {
		if err := makeStandIn(s); err != nil {
			return fmt.Errorf("standing in for %s: %w", s.Path, err)
		}
	}
	// The host's root seems to be nobody, so a set-user-ID program such as mount would turn the guest's root into nobody.
	if err := mountOverlay(newRoot, standInsDir+":"+systemDir, diskDir, unix.MS_NOSUID); err != nil {
		return err
	}
	// The sandbox's /run has files that wouldbe provides, but what is written there must not outlast the run.
	if err := mountOverlay(newRoot+"/run", systemDir+"/run", runDir, unix.MS_NOSUID); err != nil {
		return err
	}
	if err := errors.Join(mountSystemDirs(), mountContainerStorage(), g.bindShared()); err != nil {
		return err
	}
	if err := errors.Join(os.Chdir(newRoot), unix.Mount(".", "/", "", unix.MS_MOVE, ""), unix.Chroot("."), os.Chdir("/")); err != nil {
		return fmt.Errorf("moving into the new root: %w", err)
	}
	// This is how systemd leaves the mounts, and container engines count on it.
	return unix.Mount("", "/", "", unix.MS_SHARED|unix.MS_REC, "")
}

func shareStep(tag string, transport protocol.Transport, target string) step {
	s := step{source: tag, target: target, kind: string(transport), flags: unix.MS_NOSUID | unix.MS_NODEV}
	cache := "mmap" // This is the least with which a file can be mapped into memory and written, as SQLite does.
	if tag == protocol.SystemTag {
		s.flags, cache = s.flags|unix.MS_RDONLY, "loose"
	}
	if transport == protocol.NineP {
		s.options = "trans=virtio,version=9p2000.L,msize=512000,cache=" + cache
	}
	return s
}

// mountOverlay keeps its upper layer in dir. The options keep that layer free of references to the lower ones, which
// differ from one run to the next.
func mountOverlay(target, lower, dir string, flags uintptr) error {
	upper, work := dir+"/upper", dir+"/work"
	if err := errors.Join(os.MkdirAll(upper, 0o755), os.MkdirAll(work, 0o755)); err != nil {
		return err
	}
	return mount("overlay", target, "overlay", flags,
		fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s,redirect_dir=on,index=off,metacopy=off,xino=off", lower, upper, work))
}

func makeStandIn(s protocol.StandIn) (err error) {
	path := standInsDir + s.Path
	switch s.Mode & unix.S_IFMT {
	case unix.S_IFLNK:
		return os.Symlink(s.Data, path)
	case unix.S_IFDIR:
		if err = os.Mkdir(path, 0); err == nil && s.Opaque {
			err = unix.Setxattr(path, "trusted.overlay.opaque", []byte("y"), 0)
		}
	default:
		err = os.WriteFile(path, []byte(s.Data), 0)
	}
	if err != nil {
		return err
	}
	return errors.Join(os.Chown(path, s.UID, s.GID), unix.Chmod(path, s.Mode&^unix.S_IFMT))
}

func mountSystemDirs() error {
	const plain = unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC
	err := mountAll(
		step{"proc", newRoot + "/proc", "proc", plain, ""},
		step{"sysfs", newRoot + "/sys", "sysfs", plain, ""},
		step{"cgroup2", newRoot + cgroupRoot, "cgroup2", plain, ""},
		step{"devtmpfs", newRoot + "/dev", "devtmpfs", unix.MS_NOSUID, ""},
		step{"devpts", newRoot + "/dev/pts", "devpts", unix.MS_NOSUID | unix.MS_NOEXEC, "gid=5,mode=620,ptmxmode=666"},
		step{"tmpfs", newRoot + "/dev/shm", "tmpfs", unix.MS_NOSUID | unix.MS_NODEV, "mode=1777"},
		step{protocol.OwnDir, newRoot + protocol.OwnDir, "", unix.MS_BIND, ""},
	)
	for name, target := range map[string]string{"fd": "", "stdin": "/0", "stdout": "/1", "stderr": "/2"} {
		err = errors.Join(err, os.Symlink("/proc/self/fd"+target, "/dev/"+name))
	}
	return err
}

// mountContainerStorage gives each container engine a plain directory on the disk. Theirs cannot be on an overlay, and
// must not show the host's own containers.
func mountContainerStorage() error {
	for _, name := range []string{"docker", "containerd", "containers"} {
		if err := os.MkdirAll(filepath.Join(diskDir, name), 0o711); err != nil {
			return err
		}
		// Where the host has a symlink to another disk, the guest has a directory in its place.
		target := newRoot + "/var/lib/" + name
		if info, err := os.Lstat(target); err == nil && !info.IsDir() {
			if err := os.Remove(target); err != nil {
				return err
			}
		}
		if err := mount(filepath.Join(diskDir, name), target, "", unix.MS_BIND, ""); err != nil {
			return err
		}
	}
	return nil
}

func (g *guest) bindShared() error {
	for _, path := range g.Shared {
		if _, err := os.Lstat(liveDir + path); err != nil {
			continue // The session has deleted it, or hides it.
		}
		if err := mount(liveDir+path, newRoot+path, "", unix.MS_BIND, ""); err != nil {
			return err
		}
	}
	return nil
}

// dropCachedNames makes the kernel forget every entry of one filesystem that is not in use, with the file's content. It
// does so whenever a filesystem is reconfigured, even with no change.
func dropCachedNames(root int) error {
	context, err := unix.Fspick(root, "", unix.FSPICK_EMPTY_PATH|unix.FSPICK_CLOEXEC)
	if err != nil {
		return os.NewSyscallError("fspick", err)
	}
	defer unix.Close(context)
	return os.NewSyscallError("fsconfig", unix.FsconfigReconfigure(context))
}
