package base

import (
	"errors"
	"maps"
	"path/filepath"
	"sync"

	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// An observedVersion is one version of a real path that the watcher saw during a run. It is the entry
// of the history log, so its field names are stored. Entries with Use or ReadsLost set hold no
// version: they amend earlier entries.
type observedVersion struct {
	Path    tree.Path
	Version blob.Version
	// Git names a blob with the same content, which was not copied.
	Git string
	// Late means that the path changed after the run began but before the watcher first saw it, so an
	// earlier version may have been missed.
	Late bool
	// Listed means that every entry of this directory has been seen too.
	Listed bool
	// Untracked means that the path changes too often, and that its later versions are not noted.
	Untracked bool
	// Use, unless it is UseUnknown, makes this a note on the version that was seen last at the path.
	Use Use
	// Merged makes Use a note on what wouldbe last put in the session at a path that has no real file.
	Merged bool
	// ReadsLost, with no path, means that some of the session's reads so far went unreported.
	ReadsLost bool

	// superseded means that Use is Unread because the user's next save came, and not a write of the session's.
	superseded bool
}

// A Use says whether the session read a version of a real file while that version showed. Its values
// are stored.
type Use uint8

const (
	// UseUnknown means that nothing was watching the session's reads.
	UseUnknown Use = iota
	// Unread means that the session is known not to have read it.
	Unread
	// Read means that the session read it or moved it.
	Read
	// unreadSoFar means that no read has been logged yet. It becomes Unread once the session's write or the
	// user's next save is logged, because the log then has all the reads that came before.
	unreadSoFar
	// unreadOnceWatched means that the session wrote the file just after the user's first save in its directory. A
	// read in the moment before the watch began would have been missed.
	unreadOnceWatched
	// maybeRead is unreadOnceWatched for a write that was seen to change nothing, or that came before the watch too.
	maybeRead
)

// isUnread reports whether the session has written over a version, and was not seen to read it.
func (u Use) isUnread() bool { return u == Unread || u == unreadOnceWatched }

var historyFormat = store.Format[[]observedVersion]{Name: "history", Version: 1}

// A Repository supplies the content of files that git's index shows clean.
type Repository interface {
	// Clean returns the blob that equals the real file at p, or "".
	Clean(p tree.Path, e tree.Entry) string
	// Blob returns a blob's bytes.
	Blob(id string) ([]byte, error)
}

// These are the names in a run's directory.
const (
	historyFile = "history"
	glanceFile  = "glance"
	savesFile   = "saves"
	blobsDir    = "blobs"
)

// History reads what a run's glance and watcher have seen. The logs are read only when some real file has
// changed.
type History struct {
	dir   string
	blobs *blob.Store
	repo  Repository
	// first is what is kept of the session's earlier runs. It has no first of its own.
	first *History

	mu             sync.Mutex
	log, glanceLog *store.Log[[]observedVersion]
	read           bool
	seen           map[tree.Path][]observedVersion
	glanced        map[tree.Path]*observedVersion
	merged         map[tree.Path]Use
	// saves is nil until it is first needed, and again after Close.
	saves map[tree.Path][]observedVersion
}

// OpenHistory returns the history in a run's directory, which need not exist.
func OpenHistory(dir string, repo Repository) *History {
	h := openLogs(dir, repo)
	h.first = openLogs(filepath.Join(filepath.Dir(dir), firstScanDir), repo)
	return h
}

func openLogs(dir string, repo Repository) *History {
	return &History{
		dir: dir, blobs: blob.Open(filepath.Join(dir, blobsDir)), repo: repo,
		log: historyFormat.Log(filepath.Join(dir, historyFile)), seen: map[tree.Path][]observedVersion{},
		glanceLog: historyFormat.Log(filepath.Join(dir, glanceFile)), glanced: map[tree.Path]*observedVersion{},
		merged: map[tree.Path]Use{},
	}
}

// Close releases descriptors. A later use reads on from where the logs were left.
func (h *History) Close() {
	h.blobs.Close()
	h.read, h.saves = false, nil
	if h.first != nil {
		h.first.Close()
	}
}

// load reads what is new in the logs, once between two calls of Close. The caller must hold h.mu.
func (h *History) load() error {
	if h.read {
		return nil
	}
	h.read = true
	watcherErr := h.log.Read(func(batch []observedVersion) {
		for _, s := range batch {
			h.addEntry(s)
		}
	})
	glanceErr := h.glanceLog.Read(func(batch []observedVersion) {
		for i, s := range batch {
			h.glanced[s.Path] = &batch[i]
		}
	})
	for _, err := range []error{watcherErr, glanceErr} {
		// Without its history a run has conflicts where it could have merged, and nothing worse.
		if err != nil && !errors.Is(err, store.ErrDamaged) {
			return err
		}
	}
	return nil
}

// versionsAt returns the versions that the watcher has seen at p. If there are none, covered says whether
// p is known to have been absent.
func (h *History) versionsAt(p tree.Path) (seen []observedVersion, covered bool, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := h.load(); err != nil {
		return nil, false, err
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

// useOfMerged says whether the session has read what wouldbe last merged into its file at p. While the file
// is watched and the session has not written it, it counts as read, as in Record.After.
func (h *History) useOfMerged(p tree.Path) (Use, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	err := h.load()
	if h.merged[p] == unreadSoFar {
		return Read, err
	}
	return h.merged[p], err
}

// addEntry adds one entry of the log to what has been seen.
func (h *History) addEntry(s observedVersion) {
	earlier := h.seen[s.Path]
	switch {
	case s.Merged:
		h.merged[s.Path] = s.Use
	case s.ReadsLost:
		maps.DeleteFunc(h.merged, func(_ tree.Path, use Use) bool { return use != Read })
		for _, versions := range h.seen {
			for i := range versions {
				if versions[i].Use != Read {
					versions[i].Use = UseUnknown
				}
			}
		}
	case s.Use != UseUnknown:
		if last := len(earlier) - 1; last >= 0 {
			earlier[last].Use = s.Use
		}
	case s.Listed && earlier != nil:
		earlier[0].Listed = earlier[0].Version.Entry.SameInode(s.Version.Entry)
	default:
		if last := len(earlier) - 1; last >= 0 && earlier[last].Use == unreadSoFar {
			earlier[last].Use, earlier[last].superseded = Unread, true
		}
		h.seen[s.Path] = append(earlier, s)
	}
}

// use says whether the session read the version, as far as the log can tell yet.
func (s observedVersion) use() Use {
	if s.Use == unreadSoFar {
		return UseUnknown
	}
	return s.Use
}

func (s observedVersion) wasRead() bool { return s.Use == Read }

// node returns an observed version with its content. If the content has been lost, for example because
// git pruned the blob, the node is known only by its stamp.
func (h *History) node(s observedVersion) tree.Node {
	n := h.blobs.Node(s.Version)
	if s.Git != "" {
		if data, err := h.repo.Blob(s.Git); err == nil && int64(len(data)) == n.Size {
			n.Content = n.WithBytes(data).Content
		}
	}
	return n
}

// copyTo copies an observed version's content to blobs, a store that outlives the run.
func (h *History) copyTo(blobs *blob.Store, s observedVersion) (blob.Version, error) {
	n := h.node(s)
	if n.Kind == tree.File && n.Content == nil {
		n.Content = h.copyOf(s.Path, n.Entry)
	}
	v, err := blobs.Keep(n)
	if errors.Is(err, tree.ErrNoContent) {
		return blob.Version{Entry: n.Entry}, nil
	}
	return v, err
}
