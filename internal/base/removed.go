package base

import (
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Overlayfs leaves a whiteout only over a real file. This file keeps track of the session's removals that have none.

// NeedsWhiteout is for the record of a path at which the session has no file of its own. It reports whether that means a
// removal, so that a real file there must be hidden from the session.
func (r Record) NeedsWhiteout() bool { return r.Landed || r.Removed }

// goneOnBothSides is for the record of a path that no touch names. It reports whether the session has
// removed its copy of a file that the user had removed first. Overlayfs then leaves no whiteout, and without
// a pair the session's rename of that file would pass for an addition.
func (r Record) goneOnBothSides() bool {
	wasFile := slices.ContainsFunc(r.Versions, func(v blob.Version) bool { return v.Entry.Kind == tree.File })
	// Pin makes records in git directories for files that the session has never touched.
	if !wasFile || strings.Contains(string(r.Path), ".git/") {
		return false
	}
	live, err := tree.Live().Stat(r.Path)
	return err == nil && !live.Exists()
}

// noteRemovals marks the project files that are gone on both sides once a run has stopped. The session's removal would
// otherwise be forgotten when the real file comes back, as it does with a switch of branches.
func (c *capture) noteRemovals() error {
	if !c.run.Stopped || c.run.ProjectFile == nil {
		return nil
	}
	var removed []Record
	withoutAdditions := func(tree.Path) bool { return false }
	for p, r := range c.all(withoutAdditions) {
		if r.NeedsWhiteout() || findTouch(c.touches, p) != nil {
			continue
		}
		if c.run.Owns(p) && r.goneOnBothSides() && c.run.ProjectFile(p) {
			removed = append(removed, *r)
			removed[len(removed)-1].Removed = true
		}
	}
	return c.Set(removed)
}

// forgetRemovedAdditions drops the records of the project files that the session has made and removed again. A file that
// the user then makes at such a path shows in the session, and is the base of an edit there.
func (c *capture) forgetRemovedAdditions() error {
	if c.run.ProjectFile == nil {
		return nil
	}
	removed, isCovered := map[tree.Path]bool{}, coverTest(c.touches)
	for p, r := range c.records {
		if !r.isAddition() || findTouch(c.touches, p) != nil {
			continue
		}
		// The touches may leave out the files of a new directory, so those are dropped only along with it.
		inNewDir := c.IsAddition(p.Dir())
		if !inNewDir && !isCovered(p.Dir()) && c.run.Owns(p) && c.run.ProjectFile(p) {
			removed[p] = true
		}
	}
	if len(removed) == 0 {
		return nil
	}
	isInRemoved := func(p tree.Path) bool {
		for p != "/" && !removed[p] {
			p = p.Dir()
		}
		return removed[p]
	}
	var drops []Record
	for p := range removed {
		drops = append(drops, Record{Path: p, Drop: true})
	}
	for below, r := range c.all(isInRemoved) {
		if r.isAddition() {
			drops = append(drops, Record{Path: below, Drop: true})
		}
	}
	return c.Set(drops)
}
