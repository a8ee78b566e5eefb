package outline

import (
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/overlay"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// fewestListed is the number of entries below which looking at them is as quick as reading a Listing.
const fewestListed = 1000

// A Listing has the entries of the directories in which a stopped session has edited real files. It spares a review
// the work of looking at each of them. Its field names are stored.
type Listing struct {
	// Writes is the session's count of writes. The listing holds only for as long as that stays the same.
	Writes int
	Dirs   map[tree.Path]listedDir
}

type listedDir struct {
	Stamp   tree.Stamp
	Entries []listedEntry
}

// A listedEntry has only a name if it is a directory.
type listedEntry struct {
	Name             string
	Entry            tree.Entry
	Covers, CopiedUp bool
}

var listingFormat = store.Format[Listing]{Name: "listing", Version: 1}

// ReadListing returns the listing in a file, or an empty one if that cannot be read or is of another count of writes.
func ReadListing(file tree.Path, writes int) Listing {
	l, err := listingFormat.Read(string(file))
	if err != nil || l.Writes != writes {
		return Listing{}
	}
	return l
}

// WriteListing stores what the walks of a session's areas have found, if that is much. A failure costs only time.
func WriteListing(file tree.Path, writes int, walks [][]overlay.Item) {
	l, entries := Listing{Writes: writes, Dirs: map[tree.Path]listedDir{}}, 0
	for _, items := range walks {
		entries += l.add(items)
	}
	if entries >= fewestListed {
		_ = listingFormat.Write(string(file), l)
	}
}

func (l Listing) add(items []overlay.Item) (count int) {
	hasEdits := map[tree.Path]bool{}
	for _, item := range items {
		if item.CopiedUp && !item.Head.IsDir() {
			hasEdits[item.Path.Dir()] = true
		}
	}
	for _, item := range items {
		if at := item.Path.Dir(); hasEdits[at] && at != item.Path {
			e := listedEntry{Name: item.Path.Base()}
			if !item.Head.IsDir() {
				e.Entry, e.Covers, e.CopiedUp = item.Head.Entry, true, item.CopiedUp
			}
			dir := l.Dirs[at]
			l.Dirs[at] = listedDir{dir.Stamp, append(dir.Entries, e)}
			count++
		}
		if hasEdits[item.Path] {
			l.Dirs[item.Path] = listedDir{Stamp: item.Head.Stamp()}
		}
	}
	return count
}

// Shortcut is an overlay.Shortcut. It does not trust the listing of a directory in which a name has come or gone.
func (l Listing) Shortcut(at tree.Path, dir *tree.Dir) (items []overlay.Item, ok bool) {
	known, isKnown := l.Dirs[at]
	if !isKnown {
		return nil, false
	}
	self, err := dir.Lstat(".")
	if err != nil || self.Stamp() != known.Stamp {
		return nil, false
	}
	items = slices.Grow(items, len(known.Entries))
	for _, e := range known.Entries {
		if e.Entry.Exists() {
			e.Entry.Dev = self.Dev // A reboot may renumber the device.
		}
		items = append(items, overlay.Item{Path: at.Join(e.Name), Head: tree.Node{Entry: e.Entry}, Covers: e.Covers, CopiedUp: e.CopiedUp})
	}
	return items, true
}
