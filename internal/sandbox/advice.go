package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// explain gives a supervisor's error its sentinel and its next step.
func (s *Sandbox) explain(err error) error {
	upper := ""
	for _, c := range s.spec.Captures {
		if c.Layers != nil && (upper == "" || wire.Within(s.spec.Dir, c.Path)) {
			upper = c.Layers.Upper
		}
	}
	return explain(err, upper)
}

func explain(err error, upper string) error {
	if outOfFiles(err) {
		return errOutOfFiles(err)
	}
	if e, ok := errors.AsType[*wire.Error](err); ok {
		switch e.Failure {
		case wire.NoNamespaces:
			return noNamespaces(err)
		case wire.NoOverlay:
			return hint.With(fmt.Errorf("%w: %w", ErrNoOverlay, err), overlayAdvice(upper))
		case wire.NoDir:
			return hint.With(err, "run from a directory that the session has not deleted or hidden")
		}
	}
	return err
}

func noNamespaces(cause error) error {
	if outOfFiles(cause) {
		return errOutOfFiles(cause)
	}
	if errors.Is(cause, unix.ENOSPC) { // Here ENOSPC has nothing to do with a disk.
		cause = errors.New("the system allows no more of them")
	}
	return hint.With(fmt.Errorf("%w: %w", ErrNoNamespaces, cause), namespaceAdvice("/"))
}

// namespaceAdvice looks for what forbids namespaces on the system whose root directory is root.
func namespaceAdvice(root string) string {
	is := func(setting, value string) bool {
		data, err := os.ReadFile(filepath.Join(root, "proc/sys", setting))
		return err == nil && strings.TrimSpace(string(data)) == value
	}
	exists := func(path string) bool {
		_, err := os.Stat(filepath.Join(root, path))
		return err == nil
	}
	switch {
	case !exists("proc/self"):
		return "mount /proc"
	case !exists("proc/self/ns/user"):
		return "use a kernel built with CONFIG_USER_NS"
	case is("user/max_user_namespaces", "0"):
		return "run `sudo sysctl -w user.max_user_namespaces=16384`, and put that setting in /etc/sysctl.d to keep it"
	case is("kernel/unprivileged_userns_clone", "0"):
		return "run `sudo sysctl -w kernel.unprivileged_userns_clone=1`, and put that setting in /etc/sysctl.d to keep it"
	case exists(".dockerenv") || exists("run/.containerenv"):
		return "start the container with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`"
	case is("kernel/apparmor_restrict_unprivileged_userns", "1"):
		exe, err := os.Executable()
		if err != nil {
			exe = "/usr/local/bin/wouldbe"
		}
		profile := fmt.Sprintf(`abi <abi/4.0>, profile wouldbe "%s" flags=(unconfined) { userns, }`, exe)
		return "AppArmor restricts them; allow this program with `echo '" + strings.ReplaceAll(profile, "'", `'\''`) +
			"' | sudo tee /etc/apparmor.d/wouldbe && sudo apparmor_parser -r /etc/apparmor.d/wouldbe`"
	}
	return "run outside any chroot, or sandbox that forbids them, and check that `unshare -Urmpf --mount-proc true` works"
}

func overlayAdvice(upper string) string {
	if release, ok := kernelRelease(); !ok {
		return "Linux " + release + " has no overlayfs for users; use 5.11 or later, or --backend copy"
	}
	var fs unix.Statfs_t
	if unix.Statfs(upper, &fs) == nil {
		const zfsMagic = 0x2fc12fc1
		name, unfit := map[int64]string{
			unix.OVERLAYFS_SUPER_MAGIC: "overlayfs", unix.NFS_SUPER_MAGIC: "NFS", unix.FUSE_SUPER_MAGIC: "FUSE",
			unix.TMPFS_MAGIC: "tmpfs, which needs Linux 6.6", zfsMagic: "ZFS, which needs OpenZFS 2.2",
			unix.ECRYPTFS_SUPER_MAGIC: "eCryptfs", unix.V9FS_MAGIC: "9p", unix.SMB2_SUPER_MAGIC: "SMB",
		}[fs.Type]
		if unfit {
			return "the session's state is on " + name + "; set WOULDBE_HOME to a directory on ext4, XFS or btrfs (in a container, a volume), or use --backend copy"
		}
	}
	if known, err := os.ReadFile("/proc/filesystems"); err == nil && !strings.Contains(string(known), "\toverlay\n") {
		return "run `sudo modprobe overlay`, or use --backend copy"
	}
	return "use --backend copy; `sudo dmesg | grep overlayfs` gives the kernel's reason"
}
