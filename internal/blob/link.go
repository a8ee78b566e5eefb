package blob

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// Link keeps the file at path under the given name without copying it. e is the entry that the caller
// saw there. Nothing may write to the file while the Ref is in use. Link refuses a file that is small
// enough for a pack.
func (s *Store) Link(path tree.Path, e tree.Entry, name string) (Ref, error) {
	if e.Size <= packLimit {
		return Ref{}, errors.ErrUnsupported
	}
	dir, err := tree.OpenDir(path.Dir())
	if err != nil {
		return Ref{}, err
	}
	defer dir.Close()
	if now, err := dir.Lstat(path.Base()); err != nil || !e.Unmodified(now) {
		return Ref{}, errors.Join(err, tree.ErrChanged)
	}
	if err := os.Mkdir(s.dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return Ref{}, err
	}
	if err := unix.Linkat(dir.FD(), path.Base(), unix.AT_FDCWD, filepath.Join(s.dir, name), 0); err != nil {
		return Ref{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unsynced = append(s.unsynced, filepath.Join(s.dir, name))
	return Ref{File: name}, nil
}

// MoveBack renames the file that Link kept as v over the file at path. Afterwards the store no longer
// has v's content.
func (s *Store) MoveBack(v Version, path tree.Path) error {
	content, err := s.Node(v).Open()
	if err != nil {
		return err
	}
	content.Close()
	dir, err := tree.OpenDir(path.Dir())
	if err != nil {
		return err
	}
	defer dir.Close()
	return unix.Renameat(unix.AT_FDCWD, filepath.Join(s.dir, v.Ref.File), dir.FD(), path.Base())
}
