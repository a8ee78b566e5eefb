// Package rootfs carries out a layout's plan in the supervisor's mount namespace.
//
// The plan is mounted over the inherited tree, which is made read-only first. What the new mounts cover
// is out of reach: the command has no right to unmount them, and in a nested namespace they are locked.
package rootfs

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/moby/sys/mount"
	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// stageDir is where the stage is mounted: a tmpfs for scratch files and temporary mounts. The new /dev
// covers it in the end. This path is safe to use because no layer can lie below it.
const stageDir = "/dev/pts"

type builder struct {
	View
	warn func(string)
	// sources holds, for each mount that shows existing files, a detached mount of them.
	sources map[*wire.Mount]int
	stage   int
	staged  int
	root    int
}

// Build makes the view that plan describes, and moves the process into it. detached holds a
// descriptor for each Detached mount.
func Build(plan []wire.Mount, detached []int, warn func(string)) (*View, error) {
	defer unix.Umask(unix.Umask(0))
	b := &builder{warn: warn, sources: map[*wire.Mount]int{}}
	if err := b.openBinds(plan); err != nil {
		return nil, err
	}
	if err := b.openStage(); err != nil {
		return nil, &wire.Error{Failure: wire.NoNamespaces, Text: err.Error()}
	}
	defer unix.Close(b.stage)
	// Mount the deepest overlay first: the kernel logs a complaint if an upper directory is inside one that is in use.
	for i := range slices.Backward(plan) {
		if m := &plan[i]; m.Kind == wire.Overlay {
			if m.Detached {
				b.sources[m], detached = detached[len(detached)-1], detached[:len(detached)-1]
			}
			if err := b.openOverlay(m); err != nil {
				return nil, err
			}
		}
	}
	replacesRoot := plan[0].Path == "/"
	if err := b.openRoot(&plan[0], replacesRoot); err != nil {
		return nil, err
	}
	defer unix.Close(b.root)
	for i := range plan {
		if m := &plan[i]; i > 0 || !replacesRoot {
			if err := b.apply(m); err != nil {
				return nil, fmt.Errorf("mounting %s: %w", m.Path, err)
			}
		}
	}
	if replacesRoot {
		if err := b.pivot(); err != nil {
			return nil, err
		}
	}
	return &b.View, os.Chdir("/")
}

// openBinds clones the mounts that the plan shows at other paths, before they are covered or made read-only.
func (b *builder) openBinds(plan []wire.Mount) error {
	for i := range plan {
		m := &plan[i]
		if m.Kind != wire.Bind && m.Kind != wire.ReadOnly && m.Kind != wire.Device {
			continue
		}
		fd, err := cloneMounts(unix.AT_FDCWD, m.Source)
		if err == nil {
			b.sources[m] = fd
		} else if m.Kind == wire.Bind {
			return &os.PathError{Op: "bind", Path: m.Source, Err: err}
		}
	}
	return nil
}

func (b *builder) openStage() (err error) {
	if err := mount.Mount("tmpfs", stageDir, "tmpfs", "nosuid,nodev,mode=700"); err != nil {
		return err
	}
	b.stage, err = openPath(stageDir)
	return err
}

// newStagePath returns a new path on the stage.
func (b *builder) newStagePath() string {
	b.staged++
	return wire.FDPath(b.stage) + "/" + strconv.Itoa(b.staged)
}

// attachToStage attaches a detached mount to the stage, and returns its path there.
func (b *builder) attachToStage(fd int) (string, error) {
	path := b.newStagePath()
	if err := os.Mkdir(path, 0o700); err != nil {
		return "", err
	}
	return path, os.NewSyscallError("move_mount", unix.MoveMount(fd, "", unix.AT_FDCWD, path, unix.MOVE_MOUNT_F_EMPTY_PATH))
}

// openRoot sets the directory in which the plan's paths are resolved.
func (b *builder) openRoot(first *wire.Mount, replacesRoot bool) (err error) {
	if replacesRoot {
		path, err := b.attachToStage(b.sources[first])
		if err == nil {
			b.root, err = openPath(path)
		}
		return err
	}
	if b.root, err = openPath("/"); err != nil {
		return err
	}
	if err := restrict(b.root, readOnly); err != nil {
		return fmt.Errorf("making / read-only: %w", err)
	}
	// Make the stage writable again. mount.Mount would skip a remount that has only flags.
	return os.NewSyscallError("remount", unix.Mount("", wire.FDPath(b.stage), "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_NOSUID|unix.MS_NODEV, ""))
}

func (b *builder) pivot() error {
	if err := unix.Fchdir(b.root); err != nil {
		return os.NewSyscallError("fchdir", err)
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return os.NewSyscallError("pivot_root", err)
	}
	return mount.Unmount(".")
}

func (b *builder) apply(m *wire.Mount) error {
	switch m.Kind {
	case wire.Dir, wire.Symlink, wire.File:
		return b.create(m)
	case wire.Tmpfs:
		return b.mountNew(m, "tmpfs", "nosuid,nodev,mode="+strconv.FormatInt(int64(m.Mode), 8))
	case wire.Devpts:
		return b.mountNew(m, "devpts", "nosuid,noexec,newinstance,ptmxmode=666,mode=620")
	case wire.Proc:
		return b.mountProc(m)
	case wire.Replace, wire.Hide:
		return b.cover(m)
	}
	source, ok := b.sources[m]
	if !ok {
		return nil
	}
	if m.Kind != wire.Overlay {
		defer unix.Close(source)
	}
	err := b.attach(source, m)
	switch {
	case isGone(err) && m.Kind == wire.Bind && !m.Required:
		b.warn(m.Path + " is not connected to the real one: the session has deleted or replaced it")
		return nil
	case isGone(err) && !m.Required:
		return nil
	case err != nil:
		return err
	case m.Kind == wire.ReadOnly:
		return restrict(source, readOnly)
	case m.Kind == wire.Device && os.Geteuid() == 0:
		return restrict(source, unix.MOUNT_ATTR_RDONLY) // Root could chmod the host's node.
	}
	return nil
}

// isGone reports whether err means that the view has no such path. Symlinks are never followed:
// the command may have made them in an earlier run.
func isGone(err error) bool {
	missing := errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR)
	behindSymlink := errors.Is(err, unix.ELOOP)
	return missing || behindSymlink || errors.Is(err, unix.EACCES)
}

func (b *builder) mountProc(m *wire.Mount) error {
	if err := b.mountNew(m, "proc", "nosuid,nodev,noexec"); err != nil {
		return &wire.Error{Failure: wire.NoNamespaces, Text: err.Error()}
	}
	if os.Geteuid() != 0 {
		return nil
	}
	// Writing to these parts of /proc needs only root's uid, not a capability, and acts on the host. So
	// they are made read-only.
	for _, name := range []string{
		"sys", "sysrq-trigger", "irq", "bus", "fs", "acpi", "scsi", "driver", "asound", "dynamic_debug", "latency_stats",
	} {
		fd, err := cloneMounts(b.root, "proc/"+name)
		if errors.Is(err, unix.ENOENT) {
			continue
		} else if err != nil {
			return err
		}
		if err = b.attach(fd, &wire.Mount{Path: "/proc/" + name}); err == nil {
			err = restrict(fd, readOnly)
		}
		unix.Close(fd)
		if err != nil {
			return err
		}
	}
	return nil
}

// Probe makes the kinds of mount that every sandbox needs.
func Probe() error {
	if err := mount.Mount("proc", "/proc", "proc", "nosuid,nodev,noexec"); err != nil {
		return err
	}
	return mount.Mount("tmpfs", stageDir, "tmpfs", "")
}
