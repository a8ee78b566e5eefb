package plan

import (
	"github.com/wouldbe-cli/wouldbe/internal/revert"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// An OwnEdit is what one of a session's own commits or undos did to a real path.
type OwnEdit struct {
	// Before is the version that it replaced, whose content is at Kept for as long as it Stands.
	Before tree.Entry
	Kept   tree.Path
	// After is what it wrote, and Landed is the stamp that the real file then had.
	After  tree.Node
	Landed tree.Stamp
	// Stands is true for a commit that has not been undone.
	Stands bool
	// RemovedAlong lists the files that the same entry removed, one of which may have been renamed to this.
	RemovedAlong []tree.Path
}

// replaced returns the version that a standing edit replaced. It is false if that can no longer be read.
func (e OwnEdit) replaced() (n tree.Node, ok bool) {
	if e.Before.Kind != tree.File {
		return tree.Node{Entry: e.Before}, true
	}
	kept, err := tree.Live().Stat(e.Kept)
	kept.Ctime = e.Before.Ctime // keeping the file renamed it
	return kept, err == nil && kept.Kind == tree.File
}

// left reports whether a later look at the path finds it just as the edit left it.
func (e OwnEdit) left(later tree.Entry) bool {
	if !e.After.Exists() {
		return !later.Exists()
	}
	return later.Stamp() == e.Landed
}

// onlyOwnEdits reports whether edits account for all that has happened to a real path between the time since
// and its present version, live.
func onlyOwnEdits(edits []OwnEdit, since int64, live tree.Entry) bool {
	if len(edits) == 0 || edits[0].Before.Ctime >= since {
		return false
	}
	// An absence has no time, so the user may have caused the one that an undo has brought back.
	if !edits[0].Before.Exists() && !live.Exists() {
		return false
	}
	for i, e := range edits[1:] {
		if !edits[i].left(e.Before) {
			return false
		}
	}
	return edits[len(edits)-1].left(live)
}

// wasUndone reports whether a file is a version that one of edits wrote and the next one took back. A watcher
// sees such a version as a save, but it holds nothing of the user's.
func wasUndone(edits []OwnEdit, version tree.Node) bool {
	for i := 1; i < len(edits) && version.Exists(); i++ {
		e := edits[i-1]
		// A file that landed inside a new directory has no stamp, so only its content can tell.
		seemsLeft := e.Landed == (tree.Stamp{}) && edits[i].Before.Kind == tree.File && edits[i].Before.Size == e.After.Size
		if e.Stands || !e.left(edits[i].Before) && !seemsLeft {
			continue
		}
		// A base that was taken from that version has a stamp of its own.
		if isCopy, _ := tree.SameContent(e.After, version); e.left(version.Entry) || isCopy && e.After.Kind == tree.File {
			return true
		}
	}
	return false
}

// standingEdits returns the versions before and after each edit that stands, and the lines that those edits
// added and removed.
func standingEdits(edits []OwnEdit) (versions []tree.Node, lines revert.Landed) {
	for _, e := range edits {
		if !e.Stands {
			continue
		}
		replaced, ok := e.replaced()
		before, okBefore := contentOf(replaced)
		after, okAfter := contentOf(e.After)
		if ok && okBefore && okAfter {
			versions = append(versions, replaced, e.After)
			lines.Add(before, after)
		}
	}
	return versions, lines
}
