package frozen

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// maxLayers bounds the cost of a lookup through the frozen layers.
const maxLayers = 6

// A manifest lists what a layer shows, together with the layers below it. Its field names are stored.
type manifest struct {
	Entries []entry
	// Blocked holds the paths at which some layer has a whiteout, or a file under a later directory. Nothing
	// real can show at or below them.
	Blocked map[string]bool
}

var manifestFormat = store.Format[manifest]{Name: "frozen-layer", Version: 1}

// A difference is what a new layer must hold, on top of some that exist, to show a listing.
type difference struct {
	below []layerInfo
	// changed has indexes into the listing's entries.
	changed []int
	// removed has the topmost paths that need a whiteout, and lost counts all that are gone.
	removed []string
	lost    int
	blocked map[string]bool
}

func (d *difference) isEmpty() bool { return len(d.changed)+len(d.removed) == 0 }

// cheapestDifference builds on the latest layers if it can. Once those are too many, it builds on the
// whole copy at their bottom. Once that has little left to offer, it starts again.
func (s shelf) cheapestDifference(found *listing, boot string) *difference {
	var candidates [][]layerInfo
	if last, err := s.readLatest(); err == nil && last.Boot == boot && len(last.Layers) > 0 {
		candidates = [][]layerInfo{last.Layers, last.Layers[len(last.Layers)-1:]}
	}
	for _, layers := range candidates {
		m, err := manifestFormat.Read(string(s.manifestOf(layers[0].ID)))
		if err != nil || s.checkLayers(layers) != nil {
			continue // The shelf is only a cache for a new session.
		}
		d, usable := differenceFrom(m, found)
		fits := len(layers) < maxLayers && len(d.changed)+d.lost <= len(found.entries)/2
		if usable && (fits || d.isEmpty()) {
			d.below = layers
			return d
		}
	}
	d, _ := differenceFrom(manifest{}, found)
	return d
}

// differenceFrom also gives each unchanged entry of found its copy. It is false if the layers of m would
// hide a live path, or would keep a pack that the user has removed on the disk.
func differenceFrom(m manifest, found *listing) (d *difference, usable bool) {
	d = &difference{blocked: map[string]bool{}}
	maps.Copy(d.blocked, m.Blocked)
	left := make(map[string]*entry, len(m.Entries))
	for i := range m.Entries {
		left[m.Entries[i].Path] = &m.Entries[i]
	}
	for i := range found.entries {
		e := &found.entries[i]
		was := left[e.Path]
		delete(left, e.Path)
		if was != nil && was.standsFor(e) {
			e.Copy = was.Copy
			continue
		}
		if was != nil && !was.IsDir && e.IsDir {
			d.blocked[e.Path] = true
		}
		d.changed = append(d.changed, i)
	}
	usable, d.lost = true, len(left)
	for p, was := range left {
		if _, parentStays := found.dirs[path.Dir(p)]; parentStays {
			d.removed, d.blocked[p] = append(d.removed, p), true
		}
		if was.IsObject && strings.HasSuffix(p, ".pack") {
			usable = false
		}
	}
	return d, usable && !slices.ContainsFunc(found.live, d.blocks)
}

// standsFor reports whether the copy that was made for e is right for now too.
func (e *entry) standsFor(now *entry) bool {
	switch {
	case e.IsDir || now.IsDir:
		return e.Attrs == now.Attrs
	case e.IsObject && now.IsObject:
		return true
	}
	return e.Real == now.Real && e.Real != tree.Stamp{}
}

func (d *difference) blocks(p string) bool {
	for ; p != "."; p = path.Dir(p) {
		if d.blocked[p] {
			return true
		}
	}
	return false
}
