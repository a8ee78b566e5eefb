package gitrepo

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"maps"
	"path"
	"slices"

	"github.com/wouldbe-cli/wouldbe/diff"
)

// These are git's thresholds for a merge. A similarity is the share of the larger file that both files have.
const (
	renameSimilarity = 0.5
	// sameNameSimilarity settles a pair that alone has its base name, without looking for a better one.
	sameNameSimilarity = 0.75
	// maxRenamePairs is the square of merge.renameLimit.
	maxRenamePairs = 7000 * 7000
)

// A renameFinder pairs the files that one side of a merge has deleted with those that it has added.
type renameFinder struct {
	*draftStore
	// sources and targets hold the files that are not paired yet.
	sources, targets map[string]fileVersion
	renames          map[string]string
	profiles         map[oid]contentProfile
	seed             maphash.Seed
}

// findRenames maps old paths to new ones, as git does: first by equal content, then by base name, and then
// by similarity. A file that was edited too is looked for only if matters reports its old path.
func (d *draftStore) findRenames(changes map[string]fileChange, matters func(source string) bool) map[string]string {
	f := &renameFinder{
		draftStore: d, sources: map[string]fileVersion{}, targets: map[string]fileVersion{},
		renames: map[string]string{}, profiles: map[oid]contentProfile{}, seed: maphash.MakeSeed(),
	}
	empty := d.format.nameOf("blob", nil)
	for p, c := range changes {
		if c.after.id == "" && c.before.id != empty {
			f.sources[p] = c.before
		} else if c.before.id == "" && c.after.id != empty {
			f.targets[p] = c.after
		}
	}
	if !slices.ContainsFunc(slices.Collect(maps.Keys(f.sources)), matters) {
		return nil
	}
	f.pairEqual()
	f.pairByName(matters)
	maps.DeleteFunc(f.sources, func(p string, _ fileVersion) bool { return !matters(p) })
	if len(f.sources)*len(f.targets) <= maxRenamePairs {
		f.pairSimilar()
	}
	return f.renames
}

func (f *renameFinder) pair(from, to string) {
	f.renames[from] = to
	delete(f.sources, from)
	delete(f.targets, to)
}

func (f *renameFinder) pairEqual() {
	type content struct {
		id      oid
		regular bool
	}
	byContent := map[content][]string{}
	for _, p := range slices.Sorted(maps.Keys(f.sources)) {
		key := content{f.sources[p].id, f.sources[p].regular()}
		byContent[key] = append(byContent[key], p)
	}
	for _, to := range slices.Sorted(maps.Keys(f.targets)) {
		key := content{f.targets[to].id, f.targets[to].regular()}
		if equal := byContent[key]; len(equal) > 0 {
			i := max(0, slices.IndexFunc(equal, func(from string) bool { return path.Base(from) == path.Base(to) }))
			f.pair(equal[i], to)
			byContent[key] = slices.Delete(equal, i, i+1)
		}
	}
}

func (f *renameFinder) pairByName(matters func(source string) bool) {
	byName := func(files map[string]fileVersion) map[string][]string {
		names := map[string][]string{}
		for p := range files {
			names[path.Base(p)] = append(names[path.Base(p)], p)
		}
		return names
	}
	targets := byName(f.targets)
	for name, from := range byName(f.sources) {
		to := targets[name]
		isUnique := len(from) == 1 && len(to) == 1
		if isUnique && matters(from[0]) && f.similarity(from[0], to[0]) >= sameNameSimilarity {
			f.pair(from[0], to[0])
		}
	}
}

func (f *renameFinder) pairSimilar() {
	type candidate struct {
		from, to   string
		similarity float64
		// otherName is 1 if the base names differ, which loses a tie.
		otherName int
	}
	var candidates []candidate
	for from := range f.sources {
		for to := range f.targets {
			c := candidate{from: from, to: to, similarity: f.similarity(from, to)}
			if path.Base(from) != path.Base(to) {
				c.otherName = 1
			}
			if c.similarity >= renameSimilarity {
				candidates = append(candidates, c)
			}
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(b.similarity, a.similarity), a.otherName-b.otherName, cmp.Compare(a.to, b.to), cmp.Compare(a.from, b.from))
	})
	for _, c := range candidates {
		if f.sources[c.from].id != "" && f.targets[c.to].id != "" {
			f.pair(c.from, c.to)
		}
	}
}

// A contentProfile counts a file's bytes by the piece that they are in. As in git, a piece is a line, or
// 64 bytes of a longer one.
type contentProfile struct {
	size   int
	pieces map[uint64]int
}

func (f *renameFinder) profile(id oid) contentProfile {
	if p, known := f.profiles[id]; known {
		return p
	}
	content := f.read(id)
	p := contentProfile{len(content), map[uint64]int{}}
	if diff.IsText(content) {
		content = bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))
	}
	for line := range bytes.Lines(content) {
		for piece := range slices.Chunk(line, 64) {
			p.pieces[maphash.Bytes(f.seed, piece)] += len(piece)
		}
	}
	f.profiles[id] = p
	return p
}

func (f *renameFinder) similarity(from, to string) float64 {
	if !f.sources[from].regular() || !f.targets[to].regular() {
		return 0
	}
	a, b := f.profile(f.sources[from].id), f.profile(f.targets[to].id)
	larger := max(a.size, b.size, 1)
	if float64(min(a.size, b.size)) < renameSimilarity*float64(larger) {
		return 0
	}
	shared := 0
	for piece, n := range a.pieces {
		shared += min(n, b.pieces[piece])
	}
	return float64(shared) / float64(larger)
}
