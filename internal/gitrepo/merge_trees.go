package gitrepo

import (
	"maps"
	"path"
	"slices"

	"github.com/wouldbe-cli/wouldbe/diff"
)

// A treeMerge is one three-way merge of trees, by the rules of git's "ort" strategy. Git 2.39 cannot merge
// against a given base without a work tree or a process for each commit. Lines merge as they do in the work
// tree, so a file and its commit come out the same.
type treeMerge struct {
	*draftStore
	ours, theirs *mergeSide
	// merged holds the version of each path that is settled. It is applied to our tree.
	merged  map[string]fileVersion
	clashes []string
}

// A mergeSide is what one side has done to the base.
type mergeSide struct {
	root    oid
	changes map[string]fileChange
	// renames maps old paths to new ones.
	renames map[string]string
}

// mergeTrees drafts the tree that has the changes of both ours and theirs to base. If they do not merge, it
// returns the paths at which they clash, in order.
func (d *draftStore) mergeTrees(base, ours, theirs oid) (merged oid, clashes []string) {
	if ours == base {
		return theirs, nil
	} else if theirs == base || theirs == ours {
		return ours, nil
	}
	m := &treeMerge{
		draftStore: d, merged: map[string]fileVersion{},
		ours: &mergeSide{root: ours, changes: d.compare(base, ours)}, theirs: &mergeSide{root: theirs, changes: d.compare(base, theirs)},
	}
	m.detectRenames(m.ours, m.theirs)
	m.detectRenames(m.theirs, m.ours)
	m.mergeRenames(m.ours, m.theirs)
	m.mergeRenames(m.theirs, m.ours)
	for p, their := range m.theirs.changes {
		our, both := m.ours.changes[p]
		if _, settled := m.merged[p]; settled {
			continue
		} else if both {
			m.merged[p] = m.mergeFile(p, their.before, our.after, their.after)
		} else {
			m.merged[p] = their.after
		}
	}
	merged, clashes = d.edit(ours, m.merged)
	return merged, slices.Compact(slices.Sorted(slices.Values(append(clashes, m.clashes...))))
}

// detectRenames sets side.renames. As in git, a file that other has added to a directory which side has
// renamed is a clash, because either place may be the right one.
func (m *treeMerge) detectRenames(side, other *mergeSide) {
	// addedTo maps each directory that side has removed to a file that other has added to it.
	addedTo := map[string]string{}
	for _, p := range slices.Sorted(maps.Keys(other.changes)) {
		dir := path.Dir(p)
		if other.changes[p].before.id == "" && dir != "." && m.lookUp(side.root, dir).mode != modeTree {
			addedTo[dir] = p
		}
	}
	side.renames = m.findRenames(side.changes, func(source string) bool {
		_, matters := other.changes[source]
		for dir := path.Dir(source); dir != "." && !matters; dir = path.Dir(dir) {
			matters = addedTo[dir] != ""
		}
		return matters
	})
	for from, to := range side.renames {
		// The rename of a/x/f to b/x/f is evidence that a/x became b/x, and that a became b.
		for from, to = path.Dir(from), path.Dir(to); from != "."; from, to = path.Dir(from), path.Dir(to) {
			if added := addedTo[from]; added != "" {
				m.clashes = append(m.clashes, added)
			}
			if path.Base(from) != path.Base(to) {
				break
			}
		}
	}
}

// mergeRenames settles both ends of each rename by side whose source other has changed too.
func (m *treeMerge) mergeRenames(side, other *mergeSide) {
	for from, to := range side.renames {
		source, touched := other.changes[from]
		if !touched {
			continue
		}
		version, occupant := source.after, other.changes[to].after
		if other.renames[from] == to {
			version, occupant = occupant, fileVersion{}
		}
		merged := m.mergeFile(from, source.before, side.changes[to].after, version)
		if version.id == "" {
			m.clashes = append(m.clashes, from) // The other side deleted the file, or gave it a third name.
		} else if occupant.id != "" {
			merged = m.mergeFile(to, fileVersion{}, merged, occupant)
		}
		m.merged[from], m.merged[to] = fileVersion{}, merged
	}
}

// mergeFile merges two versions of one file. If they clash, it records p and returns a.
func (m *treeMerge) mergeFile(p string, base, a, b fileVersion) fileVersion {
	if v, ok := pickChanged(base, a, b); ok {
		return v
	}
	mode, modeMerges := pickChanged(base.mode, a.mode, b.mode)
	id, contentMerges := pickChanged(base.id, a.id, b.id)
	bothRegular := a.regular() && b.regular()
	if bothRegular && !contentMerges {
		id, contentMerges = m.mergeLines(base, a, b)
	}
	if !bothRegular || !modeMerges || !contentMerges {
		m.clashes = append(m.clashes, p)
		return a
	}
	return fileVersion{mode, id}
}

// pickChanged returns whichever of a and b differs from base. It returns false if both do, in different ways.
func pickChanged[T comparable](base, a, b T) (T, bool) {
	if a == base {
		return b, true
	}
	return a, b == base || b == a
}

func (m *treeMerge) mergeLines(base, a, b fileVersion) (merged oid, ok bool) {
	if !base.regular() {
		base = fileVersion{}
	}
	texts := [][]byte{m.read(base.id), m.read(a.id), m.read(b.id)}
	if slices.ContainsFunc(texts, func(text []byte) bool { return !diff.IsText(text) }) {
		return "", false
	}
	result := diff.Merge(texts[0], texts[1], texts[2])
	if !result.Clean() {
		return "", false
	}
	return m.add("blob", result.Bytes()), true
}
