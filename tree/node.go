package tree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

// ErrNoContent means that a file is known by its entry alone.
var ErrNoContent = errors.New("its content was not kept")

// A Stream is open content. An *os.File stands for that whole file, and can be reflinked.
type Stream interface {
	io.ReaderAt
	io.Closer
}

// Content is where a file's bytes can be had.
type Content interface {
	Open() (Stream, error)
}

// A Node is one version of a path.
type Node struct {
	Entry
	// Content is nil for anything but a file, and for a file whose bytes were not kept.
	Content Content
	// Digest, unless it is empty, is the Sum of a file whose bytes were not kept. SameContent goes by it.
	Digest string
}

// Open opens a file's content.
func (n Node) Open() (Stream, error) {
	switch {
	case n.Kind == File && n.Size == 0:
		return memory(nil).Open()
	case n.Content == nil:
		return nil, ErrNoContent
	}
	return n.Content.Open()
}

// Bytes reads a whole file. The caller bounds Size.
func (n Node) Bytes() ([]byte, error) {
	if m, ok := n.Content.(memory); ok {
		return m, nil
	}
	s, err := n.Open()
	if err != nil {
		return nil, err
	}
	defer s.Close()
	data := make([]byte, n.Size)
	got, err := s.ReadAt(data, 0)
	if errors.Is(err, io.EOF) {
		err = nil // it shrank; whoever needs it whole compares stamps
	}
	return data[:got], err
}

// WithBytes returns a file with n's attributes and other content. It stands for no inode.
func (n Node) WithBytes(data []byte) Node {
	return Node{
		Entry:   Entry{Kind: File, Perm: n.Perm, UID: n.UID, GID: n.GID, Xattrs: n.Xattrs, Size: int64(len(data))},
		Content: memory(data),
	}
}

type memory []byte

type memoryStream struct{ *bytes.Reader }

func (m memory) Open() (Stream, error) { return memoryStream{bytes.NewReader(m)}, nil }
func (memoryStream) Close() error      { return nil }

// A Reader is a tree that can be read. It is safe for concurrent use.
type Reader interface {
	// Stat returns an absent node, not an error, if p or a directory above it is not there.
	Stat(p Path) (Node, error)
	// List returns the sorted names in a directory, and none for anything else.
	List(p Path) ([]string, error)
}

// Walk visits everything below dir, in the order of Path.Compare.
func Walk(r Reader, dir Path, visit func(Path, Node) error) error {
	names, err := r.List(dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		p := dir.Join(name)
		n, err := r.Stat(p)
		if err == nil && n.Exists() {
			err = visit(p, n)
		}
		if err == nil && n.IsDir() {
			err = Walk(r, p, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// An Edit turns one version of a path into another.
type Edit struct {
	Path     Path
	Old, New Node
}

// ErrChanged means that a file is no longer the version that was looked at.
var ErrChanged = errors.New("it changed while it was being read")

func pathError(op string, p Path, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %s: %w", op, p, err)
}
