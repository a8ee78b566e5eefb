package rootfs

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// MakeSharedView mounts wire.SharedView. It must be called in the finished view, before any command runs.
func MakeSharedView() error {
	if err := os.Mkdir(wire.SharedView, 0o755); err != nil {
		return err
	}
	if err := unix.Mount("/", wire.SharedView, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
		return &os.PathError{Op: "bind", Path: wire.SharedView, Err: err}
	}
	for _, dir := range []string{"/proc", "/sys", "/dev"} {
		if err := unix.Mount("tmpfs", wire.SharedView+dir, "tmpfs", unix.MS_RDONLY, "mode=755"); err != nil {
			return &os.PathError{Op: "cover", Path: wire.SharedView + dir, Err: err}
		}
	}
	return nil
}
