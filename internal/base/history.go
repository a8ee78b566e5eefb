package base

import (
	"errors"
	"path/filepath"
	"sync"

	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A sighting is one version of a real path that the watcher saw during a run.
type sighting struct {
	Path    tree.Path
	Version blob.Version
	// Git names a blob with the same content, which was not copied.
	Git string
	// Late means that the path had changed since the run began before it was first seen.
	Late bool
	// Listed means that every entry of this directory has been seen too.
	Listed bool
}

var historyFormat = store.Format[[]sighting]{Name: "history", Version: 1}

// A Repository supplies the content of files that git's index shows clean.
type Repository interface {
	// Clean returns the blob that equals the real file at p, or "".
	Clean(p tree.Path, e tree.Entry) string
	// Blob returns a blob's bytes.
	Blob(id string) ([]byte, error)
}

// History reads what a run's watcher has seen. It is read only when some real file has changed.
type History struct {
	blobs *blob.Store
	repo  Repository

	mu   sync.Mutex
	log  *store.Log[[]sighting]
	read bool
	seen map[tree.Path][]sighting
}

// OpenHistory returns the history in a run's directory, which need not exist.
func OpenHistory(dir string, repo Repository) *History {
	return &History{
		blobs: blob.Open(filepath.Join(dir, "blobs")), repo: repo,
		log: historyFormat.Log(filepath.Join(dir, "history")), seen: map[tree.Path][]sighting{},
	}
}

// Close releases descriptors. A later use reads on from where the log was left.
func (h *History) Close() {
	h.blobs.Close()
	h.read = false
}

// sightings returns the versions seen at p. If there are none, covered says whether p is known to
// have been absent.
func (h *History) sightings(p tree.Path) (seen []sighting, covered bool, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.read {
		h.read = true
		err := h.log.Read(func(batch []sighting) {
			for _, s := range batch {
				if earlier := h.seen[s.Path]; s.Listed && earlier != nil {
					earlier[0].Listed = earlier[0].Version.Entry.SameInode(s.Version.Entry)
				} else {
					h.seen[s.Path] = append(earlier, s)
				}
			}
		})
		// Without its history a run has conflicts where it could have merged, and nothing worse.
		if err != nil && !errors.Is(err, store.ErrDamaged) {
			return nil, false, err
		}
	}
	if seen = h.seen[p]; seen != nil {
		return seen, true, nil
	}
	for p != "/" {
		if p = p.Dir(); h.seen[p] != nil {
			first := h.seen[p][0]
			return nil, !first.Late && (first.Listed || !first.Version.Entry.IsDir()), nil
		}
	}
	return nil, false, nil
}

// copyTo moves a sighting's content to where it outlives the run. Content that has been lost, as
// to git's pruning, leaves a version that is known by its stamp.
func (h *History) copyTo(blobs *blob.Store, s sighting) (blob.Version, error) {
	n := h.blobs.Node(s.Version)
	if s.Git != "" {
		if data, err := h.repo.Blob(s.Git); err == nil && int64(len(data)) == n.Size {
			n.Content = n.WithBytes(data).Content
		}
	}
	v, err := blobs.Keep(n)
	if errors.Is(err, tree.ErrNoContent) {
		return blob.Version{Entry: n.Entry}, nil
	}
	return v, err
}
