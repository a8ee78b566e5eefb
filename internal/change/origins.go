package change

import (
	"maps"
	"slices"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// origins maps each change that a rename has filled to the change at the old name. Unlike Renames it takes in
// directories, a rename over another file, and an old name that has been used again.
func (p *Plan) origins() map[*Change]*Change {
	origins := Renames(p.Changes)
	maps.Copy(origins, p.movedIntact())
	for _, c := range p.Changes {
		if from := origins[c]; from != nil && c.Path.Base() == from.Path.Base() {
			p.addDirOrigins(origins, c, from)
		}
	}
	// Empty directories and rewritten files are known only by their place in a renamed directory.
	for _, c := range p.Changes {
		dir := origins[p.Find(c.Path.Dir())]
		if dir == nil || origins[c] != nil {
			continue
		}
		if from := p.Find(dir.Path.Join(c.Path.Base())); from != nil && from.Live.Kind == c.Result.Kind {
			origins[c] = from
		}
	}
	return origins
}

// movedIntact pairs each file with a replaced or removed real file that has its content and, since a rename keeps
// that, its mtime. A file whose mode alone has changed is paired with itself.
func (p *Plan) movedIntact() map[*Change]*Change {
	// maxCompared bounds the reading where an archive has given many files one mtime.
	const maxCompared = 16
	type key struct {
		size, mtime int64
		name        string
	}
	sources := map[key][]*Change{}
	for _, c := range p.Changes {
		if c.Live.Kind != tree.File {
			continue
		}
		for _, name := range []string{string(c.Path), c.Path.Base(), ""} {
			if k := (key{c.Live.Size, c.Live.Mtime, name}); len(sources[k]) < maxCompared {
				sources[k] = append(sources[k], c)
			}
		}
	}
	origins := map[*Change]*Change{}
	for _, c := range p.Changes {
		if c.Result.Kind != tree.File {
			continue
		}
		hasSameContent := func(from *Change) bool {
			same, _ := sameContent(from.Live, c.Result, false) // A file that cannot be read is no match.
			return same
		}
		for _, name := range []string{string(c.Path), c.Path.Base(), ""} {
			candidates := sources[key{c.Result.Size, c.Result.Mtime, name}]
			if i := slices.IndexFunc(candidates, hasSameContent); i >= 0 {
				origins[c] = candidates[i]
				break
			}
		}
	}
	return origins
}

// addDirOrigins pairs the new directories above a moved file with the removed ones above its old path.
func (p *Plan) addDirOrigins(origins map[*Change]*Change, to, from *Change) {
	for to.Path.Base() == from.Path.Base() {
		to, from = p.Find(to.Path.Dir()), p.Find(from.Path.Dir())
		if to == nil || from == nil || origins[to] != nil {
			return
		}
		if !to.AddsDir() || !from.RemovesDir() {
			return
		}
		origins[to] = from
	}
}
