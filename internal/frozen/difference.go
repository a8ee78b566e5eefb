package frozen

import (
	"errors"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// maxLayers bounds the cost of a lookup through the frozen layers.
const maxLayers = 6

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

// A candidate is a stack of layers that a new one could go on.
type candidate struct {
	layers []layerInfo
	read   func() (manifest, error)
}

// candidates returns the latest layers, whose manifest it starts to read, and then the whole copy at their bottom.
func (s shelf) candidates(boot string) (all []candidate) {
	last, err := s.readLatest()
	if err != nil || last.Boot != boot || len(last.Layers) == 0 {
		return nil // For a new session the shelf is only a cache.
	}
	for _, layers := range [][]layerInfo{last.Layers, last.Layers[len(last.Layers)-1:]} {
		all = append(all, candidate{layers, sync.OnceValues(func() (manifest, error) {
			m, err := manifestFormat.Read(string(s.manifestOf(layers[0].ID)))
			return m, errors.Join(err, s.checkLayers(layers))
		})})
	}
	go func() { _, _ = all[0].read() }()
	return all
}

// cheapestDifference builds on the first candidate that is not too deep and still has most of the files.
// Without one, it starts again.
func cheapestDifference(candidates []candidate, found *listing) *difference {
	for _, c := range candidates {
		m, err := c.read()
		if err != nil {
			continue
		}
		d, usable := differenceFrom(m, found)
		fits := len(c.layers) < maxLayers && len(d.changed)+d.lost <= len(found.entries)/2
		if usable && (fits || d.isEmpty()) {
			d.below = c.layers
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
