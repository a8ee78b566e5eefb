package base

import (
	"iter"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Most records of a large session say only that a path in a new directory is new too. The log holds those as one
// list of names for each directory, and the ledger keeps them so. A full record of the same path comes first.

// addition is the record of every path in such a list. Do not change it.
var addition = &Record{}

// isAddition reports whether the record says only that there was nothing at its path.
func (r *Record) isAddition() bool {
	hasHistory := len(r.Versions) > 0 || r.Watched != 0 || r.Unsure
	hasNotes := r.Listed || r.Landed || r.Drop
	hasStamps := r.Same != (tree.Stamp{}) || r.From != (tree.Stamp{})
	return !hasHistory && !hasNotes && !hasStamps
}

// find returns a path's record, or nil. The record of an addition may lack its Path.
func (l *Ledger) find(p tree.Path) *Record {
	if r := l.records[p]; r != nil && r.Drop {
		return nil
	} else if r != nil {
		return r
	}
	if _, added := slices.BinarySearch(l.added[p.Dir()], p.Base()); added {
		return addition
	}
	return nil
}

// IsAddition reports whether a path has a record, and that says only that there was nothing at the path.
func (l *Ledger) IsAddition(p tree.Path) bool {
	_ = l.load()
	r := l.find(p)
	return r != nil && r.isAddition()
}

// compact returns records as the log holds them, with the first records of additions gathered in lists.
func (l *Ledger) compact(records []Record) (compacted []Record) {
	names, newDirs := map[tree.Path][]string{}, map[tree.Path]bool{}
	inFull := map[tree.Path]bool{}
	for i := range records {
		r, dir := &records[i], records[i].Path.Dir()
		if _, decided := newDirs[dir]; !decided {
			parent := l.find(dir)
			newDirs[dir] = parent != nil && parent.isAddition()
		}
		if i+1 < len(records) && records[i+1].Path.Dir() == r.Path {
			newDirs[r.Path] = r.isAddition()
		}
		isFirst := l.records[r.Path] == nil && l.find(r.Path) == nil && !inFull[r.Path]
		if isFirst && newDirs[dir] && r.isAddition() {
			names[dir] = append(names[dir], r.Path.Base())
		} else {
			compacted, inFull[r.Path] = append(compacted, *r), true
		}
	}
	// The lists come first, since a full record of the same path is then a later one.
	lists := make([]Record, 0, len(names)+len(compacted))
	for dir, added := range names {
		lists = append(lists, Record{Path: dir, Added: strings.Join(added, "/")})
	}
	return append(lists, compacted...)
}

// sortAdded makes the lists searchable again, once batches have been applied.
func (l *Ledger) sortAdded() {
	for dir := range l.unsorted {
		slices.Sort(l.added[dir])
		l.added[dir] = slices.Compact(l.added[dir])
	}
	clear(l.unsorted)
}

// all yields the path of each record, and the record. It leaves out the additions in directories that are not wanted.
func (l *Ledger) all(wanted func(dir tree.Path) bool) iter.Seq2[tree.Path, *Record] {
	return func(yield func(tree.Path, *Record) bool) {
		for p, r := range l.records {
			isWanted := !r.Drop && (!r.isAddition() || wanted(p.Dir()))
			if isWanted && !yield(p, r) {
				return
			}
		}
		for dir, names := range l.added {
			if !wanted(dir) {
				continue
			}
			for _, name := range names {
				if p := dir.Join(name); l.records[p] == nil && !yield(p, addition) {
					return
				}
			}
		}
	}
}

// DirsWithBases returns the directories that hold a path whose record is more than an addition's.
func (l *Ledger) DirsWithBases() map[tree.Path]bool {
	_ = l.load()
	dirs := map[tree.Path]bool{}
	for p := range l.all(func(tree.Path) bool { return false }) {
		dirs[p.Dir()] = true
	}
	return dirs
}

// HasNewRemoval reports whether touches delete a path, or replace a directory, that has no record yet.
func (l *Ledger) HasNewRemoval(touches []snapshot.Touch) bool {
	_ = l.load()
	return slices.ContainsFunc(touches, func(t snapshot.Touch) bool {
		removes := !t.Head.Exists() || t.Head.IsDir() && t.Covers
		return removes && l.find(t.Path) == nil
	})
}
