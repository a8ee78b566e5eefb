package head

import (
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// maxNeighbours is the most names that are noted for one directory.
const maxNeighbours = 2000

// Neighbours holds the names in each real directory in which the session has edited a file, because an overlay
// keeps no record of what the directory held. If the edited file later vanishes and a similar one is there, these
// names tell whether the user renamed it or the similar file was there all along. Without them, that case is a
// conflict.
type Neighbours map[tree.Path]listing

type listing struct {
	// Mtime is the directory's mtime when the names were read.
	Mtime int64
	Names []string
}

var neighboursFormat = store.Format[Neighbours]{Name: "neighbours", Version: 1}

// ReadNeighbours returns what has been noted for a session, or nothing if that cannot be read.
func ReadNeighbours(dir state.SessionDir) Neighbours {
	if known, err := neighboursFormat.Read(string(dir.NeighboursFile())); err == nil && known != nil {
		return known
	}
	return Neighbours{}
}

// noteNeighbours brings a session's Neighbours up to date. touches are an overlay's, with their bases recorded.
func noteNeighbours(h *Head, touches []snapshot.Touch) {
	edited := map[tree.Path][]string{}
	for _, t := range touches {
		if t.Head.Kind != tree.File || !t.Path.Below(h.Workspace.Root) || disk.InAny(t.Path, h.Workspace.GitDirs) {
			continue
		}
		if len(h.Bases.Get(t.Path).Versions) > 0 {
			edited[t.Path.Dir()] = append(edited[t.Path.Dir()], t.Path.Base())
		}
	}
	if len(edited) == 0 {
		return
	}
	known, stale := ReadNeighbours(h.Dir), false
	for dir, files := range edited {
		was := known[dir]
		now, err := tree.Live().Stat(dir)
		if err != nil || !now.IsDir() || now.Mtime == was.Mtime {
			continue
		}
		names, err := tree.Live().List(dir)
		// Once an edited file has left, the names from before that are the ones that matter.
		left := func(name string) bool { return hasName(was.Names, name) && !hasName(names, name) }
		if err != nil || slices.ContainsFunc(files, left) {
			continue
		}
		if len(names) > maxNeighbours {
			names = nil
		}
		known[dir], stale = listing{now.Mtime, names}, true
	}
	if stale {
		_ = neighboursFormat.Write(string(h.Dir.NeighboursFile()), known) // a full disk must not stop a discard
	}
}

func hasName(sorted []string, name string) bool {
	_, found := slices.BinarySearch(sorted, name)
	return found
}
