package change

import (
	"cmp"
	"slices"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// Picks are the changes to land, each with the version to put in place.
type Picks map[*Change]*tree.Node

// Complete adds to picks what they cannot land without: the directories that they go in, the
// rest of a database, the other end of a Move and the rest of a respelling. The implied removal of a
// directory is added once everything in the directory is picked. The removal of a directory is taken
// out of picks while anything in the directory stays.
func (p *Plan) Complete(picks Picks) {
	p.completeRespellings(picks)
	p.complete(picks, func(c *Change) *tree.Node { return c.Result }, (*Change).AddsDir, (*Change).RemovesDir)
}

// CompleteDiscard is Complete for picks that take the session back to the real files.
func (p *Plan) CompleteDiscard(picks Picks) {
	p.complete(picks, func(c *Change) *tree.Node { return c.Live }, (*Change).RemovesDir, (*Change).AddsDir)
}

func (p *Plan) complete(picks Picks, target func(*Change) *tree.Node, adds, removes func(*Change) bool) {
	if len(picks) == len(p.Changes) {
		return
	}
	p.pickPartners(picks, target)
	p.pickDataDirs(picks, target)
	// The loops below pick directories, which may have partners too.
	defer p.pickPartners(picks, target)
	for _, c := range p.Changes {
		if picks[c] == nil {
			continue
		}
		for _, o := range p.companions(c) {
			picks[o] = cmp.Or(picks[o], target(o))
		}
		for at := c; picks[c].Exists(); {
			if at = p.Find(at.Path.Dir()); at == nil || !adds(at) || picks[at] != nil {
				break
			}
			picks[at] = target(at)
		}
	}
	stays := map[tree.Path]bool{}
	for _, c := range slices.Backward(p.Changes) {
		switch {
		case removes(c) && stays[c.Path]:
			delete(picks, c)
		case removes(c) && c.Implied:
			picks[c] = target(c)
		}
		if picks[c] == nil || picks[c].Exists() {
			stays[c.Path.Dir()] = true
		}
	}
}

// pickPartners picks the other end of each Move. Picking some lines of a file that the session renamed
// leaves the rename alone, and a real directory goes only with what is in it.
func (p *Plan) pickPartners(picks Picks, target func(*Change) *tree.Node) {
	for _, c := range p.Changes {
		other := c.Partner()
		if other == nil || picks[c] == nil || picks[other] != nil {
			continue
		}
		pickedWhole := picks[c] == target(c)
		if other.Vacated() || pickedWhole && !other.Implied {
			picks[other] = target(other)
		}
	}
}

// Prune takes out of picks what cannot land now that others have been taken out: the removal of a
// directory that is not emptied, what goes in a directory that is not made, and the rest of a DataDir or a respelling.
func (p *Plan) Prune(picks Picks) {
	p.pruneDataDirs(picks)
	defer p.pruneRespellings(picks)
	for _, c := range p.Changes {
		if c.Vacated() {
			continue // The file lands under another name, so it does not need this directory.
		}
		if parent := p.Find(c.Path.Dir()); parent != nil && parent.AddsDir() && picks[parent] == nil {
			delete(picks, c)
			delete(picks, c.Partner())
		}
	}
	stays := map[tree.Path]bool{}
	for _, c := range slices.Backward(p.Changes) {
		if c.RemovesDir() && stays[c.Path] {
			delete(picks, c)
		}
		if picks[c] == nil {
			stays[c.Path.Dir()] = true
		}
	}
}

// completeGroup picks all of a group of changes that land as one, if any of them is picked.
func (picks Picks) completeGroup(group []*Change, target func(*Change) *tree.Node) {
	if !slices.ContainsFunc(group, func(c *Change) bool { return picks[c] != nil }) {
		return
	}
	for _, c := range group {
		if picks[c] == nil {
			picks[c] = target(c)
		}
	}
}

// pruneGroup takes out all of a group of changes that land as one, unless all of them are picked. The other end of
// a Move goes with it.
func (picks Picks) pruneGroup(group []*Change) {
	if !slices.ContainsFunc(group, func(c *Change) bool { return picks[c] == nil }) {
		return
	}
	for _, c := range group {
		delete(picks, c)
		delete(picks, c.Partner())
	}
}
