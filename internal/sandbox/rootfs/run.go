package rootfs

import (
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// A RunDir is the filesystem that replaces /run in a view. The zero RunDir is that of a view which has none.
type RunDir struct{ device uint64 }

// FindRunDir returns the RunDir of the view that plan describes. It must be called in that view, before any command runs.
func FindRunDir(plan []wire.Mount) RunDir {
	for _, m := range slices.Backward(plan) {
		if m.Path != "/run" {
			continue
		}
		var st unix.Stat_t
		if m.Kind == wire.Tmpfs && unix.Lstat(m.Path, &st) == nil {
			return RunDir{st.Dev}
		}
		break
	}
	return RunDir{}
}

// Add makes links and directories, which must be listed parents first. It skips an entry that exists.
// It also skips one whose parent is a link or is on another filesystem, because that parent may be a
// passed directory, where the entry would be made for real.
func (r RunDir) Add(entries []wire.Mount) error {
	if r.device == 0 || len(entries) == 0 {
		return nil
	}
	root, err := openPath("/")
	if err != nil {
		return err
	}
	defer unix.Close(root)
	for _, entry := range entries {
		if err := r.add(root, &entry); err != nil {
			return &os.PathError{Op: "create", Path: entry.Path, Err: err}
		}
	}
	return nil
}

func (r RunDir) add(root int, entry *wire.Mount) error {
	parent, st, err := openBelow(root, filepath.Dir(entry.Path))
	if isGone(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer unix.Close(parent)
	if !isDir(st) || st.Dev != r.device {
		return nil
	}
	return createIn(parent, entry)
}
