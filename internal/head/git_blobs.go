package head

import (
	"cmp"
	"context"
	"sync"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// GitBlobs lets the workspace's repository stand in for copies of the files that it holds.
type GitBlobs struct {
	root tree.Path
	// sessionDir takes git's scratch files if the workspace is encrypted.
	sessionDir tree.Path

	mu     sync.Mutex
	clean  map[tree.Path]gitrepo.Clean
	reader *gitrepo.Blobs
	// worktree is the one that holds root, once the reader is open.
	worktree tree.Path
}

// tempDir returns where git's scratch files go, or "" for the system's temporary directory. They include
// the repository's attributes, which name files.
func (g *GitBlobs) tempDir() string {
	if v, _ := tree.VolumeOf(g.root); v.Encryption() != "" {
		return string(g.sessionDir)
	}
	return ""
}

// Index notes which files are the same as their blobs in git's index. If git cannot tell, no file counts as clean,
// and the watcher copies them all.
func (g *GitBlobs) Index(ctx context.Context) {
	clean, _ := gitrepo.CleanBlobs(ctx, g.root, g.tempDir())
	g.mu.Lock()
	defer g.mu.Unlock()
	g.clean = clean
}

// Clean returns the ID of the blob that holds the version e of p, or "". It answers once for each path.
func (g *GitBlobs) Clean(p tree.Path, e tree.Entry) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	c := g.clean[p]
	delete(g.clean, p)
	if !c.Entry.Unmodified(e) || e.Size > 16<<20 {
		return ""
	}
	return c.Blob
}

// Blob returns the content of a blob that Clean has named.
func (g *GitBlobs) Blob(id string) ([]byte, error) {
	reader, err := g.open()
	if err != nil {
		return nil, err
	}
	return reader.Get(id)
}

// Committed returns the version of a real path in the commit at a position. It returns false if the commit has no
// such file. The real file may then have been absent or untracked.
func (g *GitBlobs) Committed(at gitrepo.Position, p tree.Path) (tree.Node, bool) {
	if at.Commit == "" {
		return tree.Node{}, false
	}
	reader, err := g.open()
	if err != nil {
		return tree.Node{}, false
	}
	data, err := reader.At(at, p.Rel(g.worktree), diff.MaxText)
	return tree.Node{}.WithBytes(data), err == nil
}

func (g *GitBlobs) open() (_ *gitrepo.Blobs, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.reader == nil {
		g.worktree, _, _ = gitrepo.Discover(string(g.root))
		g.reader, err = gitrepo.OpenBlobs(context.Background(), cmp.Or(g.worktree, g.root), g.tempDir())
	}
	return g.reader, err
}

func (g *GitBlobs) close() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.reader == nil {
		return nil
	}
	defer func() { g.reader = nil }()
	return g.reader.Close()
}
