package base

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// firstScanDir lies beside the runs' directories, and holds what Retire has kept of them.
const firstScanDir = "first-scan"

// Retire removes the directory of a run that has ended. The session keeps the first glance and the first
// watcher's log, for Original, and the user's saves.
func (h *History) Retire() error {
	h.Close()
	dir, kept := h.dir, h.first.dir
	defer func() {
		h.Close()
		h.first = openLogs(kept, h.repo)
	}()
	if !exists(dir) {
		return nil
	} else if !exists(kept) {
		return os.Rename(dir, kept)
	}
	err := h.keepSaves()
	hasFirstScan := exists(filepath.Join(dir, historyFile)) && !exists(filepath.Join(kept, historyFile))
	if err == nil && hasFirstScan {
		err = moveWatcherLog(dir, kept)
	}
	// The session can do without these logs, and must stay usable on a full disk.
	if err != nil && !store.IsFull(err) && !errors.Is(err, store.ErrDamaged) {
		return err
	}
	return tree.RemoveAll(tree.Path(dir))
}

// moveWatcherLog moves the log last, so that it never names contents that are missing.
func moveWatcherLog(from, to string) error {
	files, err := blob.Open(filepath.Join(from, blobsDir)).Files()
	if err != nil {
		return err
	}
	if err := os.Mkdir(filepath.Join(to, blobsDir), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	for name := range files {
		if err := os.Rename(filepath.Join(from, blobsDir, name), filepath.Join(to, blobsDir, name)); err != nil {
			return err
		}
	}
	return os.Rename(filepath.Join(from, historyFile), filepath.Join(to, historyFile))
}

// ShareWith gives a fork, whose directory is sessionDir, what this session knows of the workspace's
// earlier files. Hard links do for all but the log of saves, to which each session goes on adding.
func (h *History) ShareWith(sessionDir string) error {
	from, to := h.first, filepath.Join(sessionDir, firstScanDir)
	if !exists(from.dir) {
		from = h // the first run has not ended yet
	}
	if !exists(from.dir) {
		return nil
	}
	if err := os.Mkdir(to, 0o700); err != nil {
		return err
	}
	for _, log := range []string{glanceFile, historyFile} {
		if err := os.Link(filepath.Join(from.dir, log), filepath.Join(to, log)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if saves := slices.Concat(slices.Collect(maps.Values(from.allSaves()))...); len(saves) > 0 {
		if err := savesLog(to).Append(saves); err != nil {
			return err
		}
	}
	return from.blobs.Share(filepath.Join(to, blobsDir))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
