package head

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A ForkedLanding tells a session's forks which of the edits that they share one of its commits has landed. It is kept
// with the commit's log entry, so that an undo withdraws it. Its field names are stored.
type ForkedLanding struct {
	Time  int64
	Edits []landedEdit
}

// A landedEdit has the Name and Content of a forkedEdit.
type landedEdit struct{ Name, Content string }

var forkedLandingFormat = store.Format[ForkedLanding]{Name: "forked-landing", Version: 1}

// contentID identifies a small file by its bytes and mode, or an absent one. It is "" for anything else, and for a file
// that cannot be read.
func contentID(n tree.Node) string {
	if !n.Exists() {
		return "absent"
	} else if n.Kind != tree.File || n.Size > maxForkedFile {
		return ""
	}
	data, err := n.Bytes()
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%o %x", n.Perm, sha256.Sum256(data))
}

// FindForkedLanding returns what a commit lands of the session's forked edits. landed gives the version that it writes
// at a path, or nil.
func FindForkedLanding(h *Head, landed func(tree.Path) *tree.Node) (ForkedLanding, error) {
	edits, err := readForkedEdits(h)
	landing := ForkedLanding{Time: time.Now().UnixNano()}
	for _, e := range edits {
		if version := landed(h.Workspace.Root.Join(e.Name)); version != nil && e.isIn(h.Blobs, version) {
			landing.Edits = append(landing.Edits, landedEdit{e.Name, e.Content})
		}
	}
	return landing, err
}

// Write stores the landing with a log entry, unless it is empty.
func (l ForkedLanding) Write(entry state.LogEntryDir) error {
	if len(l.Edits) == 0 {
		return nil
	}
	return forkedLandingFormat.WriteDurably(string(entry.ForkedLandingFile()), l)
}

// standingLandings returns when each forked edit was last landed by a commit that has not been undone. What cannot be read
// leaves an edit with the base from before it.
func standingLandings(w *state.Workspace) map[landedEdit]int64 {
	times := map[landedEdit]int64{}
	names, _ := tree.Live().List(w.Dir.LogDir())
	for _, name := range names {
		entry := w.Dir.LogEntry(name)
		landing, err := forkedLandingFormat.Read(string(entry.ForkedLandingFile()))
		if err != nil || !disk.Exists(entry.ReceiptFile()) || disk.ReadNumber(entry.UndoneMark()) != 0 {
			continue
		}
		for _, e := range landing.Edits {
			times[e] = max(times[e], landing.Time)
		}
	}
	return times
}

// LandedForks says what follows from the forked edits that have landed.
type LandedForks struct {
	// Moved has the paths whose base has moved.
	Moved map[tree.Path]bool
	// Missing has a pair for each path whose base has moved, and that had none.
	Missing []base.Pair
	// TakenBack has the version with the edit, for each that the user has taken out of the real file again. Such an edit
	// stays the session's change, since the user may have cleared one fork's work away to land the other's.
	TakenBack map[tree.Path]tree.Node
}

// MoveBasesPastForks moves the base in pairs past each forked edit that another session has landed, and that the real file
// still has, if perhaps reworded. Nothing is stored, since the landing may be undone.
func MoveBasesPastForks(h *Head, pairs []base.Pair) (LandedForks, error) {
	edits, err := readForkedEdits(h)
	if len(edits) == 0 {
		return LandedForks{}, err
	}
	found := LandedForks{Moved: map[tree.Path]bool{}, TakenBack: map[tree.Path]tree.Node{}}
	landings := standingLandings(h.Workspace)
	for _, e := range slices.Backward(edits) {
		p := h.Workspace.Root.Join(e.Name)
		if hasLanded := landings[landedEdit{e.Name, e.Content}] >= e.ForkedAt; !hasLanded || found.Moved[p] {
			continue
		}
		pair := FindPair(pairs, p)
		isMissing := pair == nil
		if isMissing {
			pair = untouchedPair(h, p)
		}
		live, err := tree.Live().Stat(p)
		after := h.Blobs.Node(e.After)
		isReadable := err == nil && contentID(after) != ""
		if !isReadable || pair == nil || !e.startsFrom(h, pair) {
			continue
		}
		if !e.isIn(h.Blobs, &live) && !e.isCorrectedIn(h.Blobs, &live) {
			found.TakenBack[p] = after
			continue
		}
		pair.Base, pair.Same, pair.Observed, found.Moved[p] = &after, false, false, true
		if isMissing {
			found.Missing = append(found.Missing, *pair)
		}
	}
	return found, nil
}

// startsFrom reports whether a pair's base is still the one on which the edit was made.
func (e forkedEdit) startsFrom(h *Head, pair *base.Pair) bool {
	before := contentID(h.Blobs.Node(e.Before))
	return !pair.Unknown && before != "" && before == contentID(WithContent(pair.Path, *pair.Base))
}

// untouchedPair returns the pair of a path that a snapshot has added and removed again, or else nil. An overlay has a
// whiteout there, or follows the real file.
func untouchedPair(h *Head, p tree.Path) *base.Pair {
	if a := h.AreaOf(p); a == nil || !a.IsFrozen() || !h.Bases.Get(p).Drop {
		return nil
	}
	for _, side := range []tree.Reader{h.FrozenView(), h.View()} {
		if n, err := side.Stat(p); err != nil || n.Exists() {
			return nil
		}
	}
	return &base.Pair{Path: p, Base: base.Nothing, Head: base.Nothing}
}
