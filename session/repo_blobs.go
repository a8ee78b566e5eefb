package session

import (
	"context"
	"sync"

	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// gitBlobs lets the workspace's repository stand in for copies of the files that it holds.
type gitBlobs struct {
	root tree.Path

	mu     sync.Mutex
	clean  map[tree.Path]gitrepo.Clean
	reader *gitrepo.Blobs
}

// index notes which files are clean. Where that cannot be told, none is, and all are copied.
func (g *gitBlobs) index(ctx context.Context) {
	clean, _ := gitrepo.CleanBlobs(ctx, g.root)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.clean = clean
}

func (g *gitBlobs) Clean(p tree.Path, e tree.Entry) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	c := g.clean[p]
	delete(g.clean, p)
	if !c.Entry.Unmodified(e) || e.Size > 16<<20 {
		return ""
	}
	return c.Blob
}

func (g *gitBlobs) Blob(id string) (data []byte, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.reader == nil {
		if g.reader, err = gitrepo.OpenBlobs(context.Background(), g.root); err != nil {
			return nil, err
		}
	}
	return g.reader.Get(id)
}

func (g *gitBlobs) close() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.reader == nil {
		return nil
	}
	defer func() { g.reader = nil }()
	return g.reader.Close()
}
