// Package blob keeps file contents for a session. Small ones are appended to packs, so that
// keeping ten thousand files creates one; a large one gets a file of its own, by reflink where
// the filesystem can. Nothing is ever rewritten, so forks share blobs by hard link.
package blob

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

const packLimit = 1 << 20

// A Ref says where content is kept. The zero Ref means that the content is not kept.
type Ref struct {
	File   string
	Offset int64
	CRC    uint32
}

// A Version is a tree.Node in a form that can be stored.
type Version struct {
	Entry tree.Entry
	Ref   Ref
	// Digest is tree.Node.Digest. It identifies a file whose content is not kept. It may be empty.
	Digest string
}

// A Store is a directory of blobs. It is safe for concurrent use, also by several processes.
type Store struct {
	dir string

	mu       sync.Mutex
	pack     *os.File
	packSize int64
	unsynced []string
	readers  map[string]*os.File
}

// Open returns the store in dir, which is made when first needed.
func Open(dir string) *Store { return &Store{dir: dir, readers: map[string]*os.File{}} }

// Keep returns n as a Version whose content, if n has any, is in the store.
func (s *Store) Keep(n tree.Node) (Version, error) {
	v := Version{Entry: n.Entry}
	if n.Content == nil || n.Size == 0 {
		v.Digest = n.Digest
		return v, nil
	}
	if c, ok := n.Content.(*content); ok && c.store == s {
		return Version{Entry: n.Entry, Ref: c.ref}, nil
	}
	var err error
	if n.Size > packLimit {
		v.Ref, err = s.keepAlone(n, func(f *os.File) error { return tree.CopyContent(f, n) })
		return v, err
	}
	data, err := n.Bytes()
	if err != nil {
		return v, err
	} else if int64(len(data)) != n.Size {
		return v, tree.ErrChanged
	}
	v.Ref, err = s.append(data)
	return v, err
}

// Clone keeps n's content by reflink, which costs no space. If no reflink can be made, the returned
// Version has only n's entry.
func (s *Store) Clone(n tree.Node) Version {
	if n.Size <= packLimit {
		return Version{Entry: n.Entry}
	}
	ref, err := s.keepAlone(n, func(f *os.File) error {
		src, err := n.Open()
		if err != nil {
			return err
		}
		defer src.Close()
		if file, ok := src.(*os.File); ok {
			return unix.IoctlFileClone(int(f.Fd()), int(file.Fd()))
		}
		return errors.ErrUnsupported
	})
	if err != nil {
		return Version{Entry: n.Entry}
	}
	return Version{Entry: n.Entry, Ref: ref}
}

// create makes a new file in the store. The caller must hold s.mu.
func (s *Store) create() (*os.File, error) {
	if err := os.Mkdir(s.dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return os.OpenFile(filepath.Join(s.dir, store.NewID()), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
}

func (s *Store) keepAlone(n tree.Node, fill func(*os.File) error) (Ref, error) {
	s.mu.Lock()
	f, err := s.create()
	s.mu.Unlock()
	if err != nil {
		return Ref{}, err
	}
	if err = fill(f); err == nil {
		err = f.Truncate(n.Size)
	}
	if err := errors.Join(err, f.Close()); err != nil {
		return Ref{}, errors.Join(err, os.Remove(f.Name()))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unsynced = append(s.unsynced, f.Name())
	return Ref{File: filepath.Base(f.Name())}, nil
}

func (s *Store) append(data []byte) (Ref, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pack == nil {
		f, err := s.create()
		if err != nil {
			return Ref{}, err
		}
		s.pack, s.packSize = f, 0
		s.unsynced = append(s.unsynced, f.Name())
	}
	ref := Ref{filepath.Base(s.pack.Name()), s.packSize, crc32.ChecksumIEEE(data)}
	if _, err := s.pack.WriteAt(data, s.packSize); err != nil {
		return Ref{}, err
	}
	s.packSize += int64(len(data))
	return ref, nil
}

// Node returns the node that v stands for.
func (s *Store) Node(v Version) tree.Node {
	if v.Ref.File == "" {
		return tree.Node{Entry: v.Entry, Digest: v.Digest}
	}
	return tree.Node{Entry: v.Entry, Content: &content{s, v.Ref, v.Entry.Size}}
}

type content struct {
	store *Store
	ref   Ref
	size  int64
}

// Open opens the blob. If the blob is lost or corrupt, the error wraps tree.ErrNoContent, so that a
// merge that needs the blob becomes a conflict.
func (c *content) Open() (tree.Stream, error) {
	path := filepath.Join(c.store.dir, c.ref.File)
	lost := func(how string) error { return fmt.Errorf("%w: %w", tree.ErrNoContent, store.Damaged(path, how)) }
	if c.size > packLimit {
		if info, err := os.Stat(path); err != nil || info.Size() != c.size {
			return nil, lost("is missing or cut short")
		}
		return os.Open(path)
	}
	data := make([]byte, c.size)
	err := c.store.readAt(path, data, c.ref.Offset)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, lost("is missing")
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case err != nil || crc32.ChecksumIEEE(data) != c.ref.CRC:
		return nil, lost("is cut short or corrupt")
	}
	return tree.Node{}.WithBytes(data).Open()
}

func (s *Store) readAt(path string, data []byte, offset int64) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f := s.readers[path]
	if f == nil {
		if len(s.readers) >= 64 {
			s.closeReaders()
		}
		if f, err = os.Open(path); err != nil {
			return err
		}
		s.readers[path] = f
	}
	_, err = f.ReadAt(data, offset)
	return err
}

func (s *Store) closeReaders() {
	for _, f := range s.readers {
		f.Close()
	}
	clear(s.readers)
}

// Close releases descriptors and ends the current pack. The store stays usable.
func (s *Store) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closeReaders()
	if s.pack != nil {
		s.pack.Close()
		s.pack = nil
	}
}

// Sync makes what this Store has kept durable.
func (s *Store) Sync() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.unsynced) == 0 {
		return nil
	}
	for _, path := range append(s.unsynced, s.dir, filepath.Dir(s.dir)) {
		if err := store.Sync(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	s.unsynced = nil
	if s.pack != nil {
		s.unsynced = []string{s.pack.Name()}
	}
	return nil
}

// Files returns the size of each file in the store, by the name that a Ref has for it.
func (s *Store) Files() (map[string]int64, error) {
	entries, err := os.ReadDir(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	sizes := map[string]int64{}
	for _, e := range entries {
		if info, err := e.Info(); err == nil {
			sizes[e.Name()] = info.Size()
		}
	}
	return sizes, err
}

// Remove deletes one of Files.
func (s *Store) Remove(file string) error { return os.Remove(filepath.Join(s.dir, file)) }

// Share makes every Ref of s valid in a new store in dir, on the same filesystem.
func (s *Store) Share(dir string) error {
	files, err := s.Files()
	if err == nil {
		err = os.Mkdir(dir, 0o700)
	}
	for name := range files {
		if err == nil {
			err = os.Link(filepath.Join(s.dir, name), filepath.Join(dir, name))
		}
	}
	return err
}
