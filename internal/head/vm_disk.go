package head

import (
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// VMDiskSize returns the space that the disk of a session's virtual machine takes, and how large its sparse image
// seems. Both are 0 if there is none.
func VMDiskSize(h *Handle) (used, apparent int64) {
	var st unix.Stat_t
	if unix.Stat(string(h.Dir.VMDisk()), &st) != nil {
		return 0, 0
	}
	return st.Blocks * 512, st.Size
}

// copyVMDisk gives a new session a copy of another's disk, so that it has the same packages and images. A guest that is
// running is paused, and so writes out its disk.
func copyVMDisk(ctx context.Context, from, to *Head) error {
	if !disk.Exists(from.Dir.VMDisk()) {
		return nil
	}
	if err := from.Pause(ctx); err != nil {
		return err
	}
	image, err := tree.Live().Stat(from.Dir.VMDisk())
	if err != nil {
		return err
	}
	copied, err := os.OpenFile(string(to.Dir.VMDisk()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(tree.CopyContent(copied, image), copied.Sync(), copied.Close()); err != nil {
		return fmt.Errorf("copying the virtual machine's disk: %w", err)
	}
	return nil
}
