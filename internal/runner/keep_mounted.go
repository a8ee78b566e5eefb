package runner

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/snapshot"
)

// keptMounted has the open directories that stop ZFS from unmounting a session's snapshots during a run.
type keptMounted []*os.File

func keepMounted(h *head.Head) (kept keptMounted, err error) {
	defer func() {
		if err != nil {
			kept.close()
		}
	}()
	for _, a := range h.Areas {
		if a.Backend != snapshot.ZFS {
			continue
		}
		m, err := a.Mount()
		if err != nil {
			return kept, err
		} else if m.KeepOpen == "" {
			continue
		}
		dir, err := os.OpenFile(string(m.KeepOpen), unix.O_PATH|unix.O_DIRECTORY, 0)
		if err != nil {
			return kept, err
		}
		kept = append(kept, dir)
	}
	return kept, nil
}

func (k keptMounted) close() {
	for _, dir := range k {
		dir.Close()
	}
}
