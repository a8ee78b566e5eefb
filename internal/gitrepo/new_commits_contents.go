package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"sync"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// Contents reads the files of NewCommits through one git process, which starts at the first read. It is safe
// for concurrent use.
type Contents struct {
	repo *tempRepo

	mu     sync.Mutex
	blobs  *Blobs
	closed bool
}

// Contents returns a reader, which lasts until it is closed.
func (n *NewCommits) Contents() *Contents { return &Contents{repo: n.git(context.Background())} }

func (c *Contents) read(id oid) (data []byte, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, fs.ErrClosed
	}
	if c.blobs == nil {
		if c.blobs, err = startBlobs(c.repo); err != nil {
			return nil, err
		}
	}
	// The blob was there when the commits were listed, so a running session must have repacked since.
	if data, err = c.blobs.read(string(id), math.MaxInt); errors.Is(err, tree.ErrNoContent) {
		err = fmt.Errorf("the repository's object %s: %w", id.short(), tree.ErrChanged)
	}
	return data, err
}

// Close ends the git process.
func (c *Contents) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	blobs := c.blobs
	c.blobs, c.closed = nil, true
	if blobs == nil {
		return nil
	}
	return blobs.stop()
}

type blobContent struct {
	from *Contents
	id   oid
}

func (b blobContent) Open() (tree.Stream, error) {
	data, err := b.from.read(b.id)
	if err != nil {
		return nil, err
	}
	return tree.Node{}.WithBytes(data).Open()
}
