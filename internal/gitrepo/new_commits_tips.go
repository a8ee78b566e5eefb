package gitrepo

import (
	"cmp"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A tipFinder collects the values that refs, HEADs and the stash will have. It passes over what is
// damaged, so that one bad file cannot hide the commits of the other refs.
type tipFinder struct {
	*comparison
	values  map[string]oid
	stashes []oid
}

// tolerate runs read, and forgets its error.
func (f *tipFinder) tolerate(read func()) {
	read()
	f.err = nil
}

// readSession takes the values that the session has given to refs, HEADs and the stash.
func (f *tipFinder) readSession() {
	f.tolerate(func() {
		if f.head.hasReftable() {
			f.head.loadReftable()
			f.changed["packed-refs"], f.values["HEAD"] = true, f.head.reftableHead.id()
			f.stashes = f.head.reftableStashes()
		}
	})
	f.tolerate(func() {
		if f.changed["packed-refs"] {
			for name, v := range f.head.packedRefs() {
				if !f.head.stat(name).Exists() {
					f.values[name] = v.id()
				}
			}
		}
	})
	for _, name := range slices.Concat(f.byClass[looseRef], f.byClass[headRef]) {
		f.tolerate(func() {
			if id := f.head.looseRef(name).id(); id != "" {
				f.values[name] = id
			}
		})
	}
	for _, worktree := range f.changedWorktrees[1:] {
		f.tolerate(func() {
			if id := f.head.linkedReftableHead(worktree); id != "" {
				f.values[worktree+"HEAD"] = id
			}
		})
	}
	if f.changed["logs/"+stashRef] {
		f.tolerate(func() { f.stashes = f.stashesIn(f.head.read("logs/" + stashRef)) })
	}
}

// readEdits takes the values that edits write.
func (f *tipFinder) readEdits(edits map[tree.Path]tree.Edit) {
	for p, e := range edits {
		rel := p.Rel(f.Dir)
		_, class := classify(rel)
		holdsTips := class == looseRef || class == headRef || rel == "logs/"+stashRef
		if !holdsTips || e.New.Kind != tree.File || e.New.Size > maxMetadata {
			continue
		}
		data, err := e.New.Bytes()
		if err != nil {
			continue
		}
		if class == reflog {
			f.stashes = f.stashesIn(data)
		} else if value := strings.TrimSpace(string(data)); f.format.valid(value) {
			f.values[rel] = oid(value)
		}
	}
}

func (f *tipFinder) stashesIn(log []byte) (stashes []oid) {
	for line := range strings.Lines(string(log)) {
		if _, id := f.format.parseLogEntry(line); id != "" {
			stashes = append(stashes, id)
		}
	}
	return stashes
}

func (f *tipFinder) tips() (tips []tip) {
	for _, id := range f.stashes {
		if id != f.values[stashRef] {
			tips = append(tips, tip{stashRef, id})
		}
	}
	for name, id := range f.values {
		if id != "" {
			tips = append(tips, tip{name, id})
		}
	}
	slices.SortStableFunc(tips, func(a, b tip) int { return cmp.Or(tipRank(a)-tipRank(b), strings.Compare(a.name, b.name)) })
	return tips
}

// realValues returns the objects that the real repository's refs, HEADs and stashes point to.
func (f *tipFinder) realValues() map[oid]bool {
	known := map[oid]bool{}
	var stashes []oid
	f.tolerate(func() {
		if stashes = f.stashesIn(f.live.read("logs/" + stashRef)); f.live.hasReftable() {
			f.live.loadReftable()
			stashes = f.live.reftableStashes()
		}
	})
	for _, id := range stashes {
		known[id] = true
	}
	f.tolerate(func() {
		for _, v := range f.live.refs() {
			known[v.id()] = true
		}
	})
	f.tolerate(func() {
		known[f.live.looseRef("HEAD").id()] = true
		for _, name := range f.live.list("worktrees") {
			known[f.live.looseRef("worktrees/"+name+"/HEAD").id()] = true
			known[f.live.linkedReftableHead("worktrees/"+name+"/")] = true
		}
	})
	delete(known, "")
	return known
}
