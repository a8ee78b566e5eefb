// Package blame finds the version of a text that made each line of a change. It works on bytes alone.
package blame

import (
	"maps"
	"slices"

	"github.com/wouldbe-cli/wouldbe/diff"
)

// Lines has the index of a version for each line that a change adds, by its number in the new text, and for each that
// it deletes, by its number in the old.
type Lines struct{ Added, Deleted map[int]int }

// Of blames the change from before to the last of versions, which are in order and do not include before.
func Of(before []byte, versions [][]byte) Lines {
	last := len(versions) - 1
	added, deleted := changedLines(before, versions[last])
	blamed := Lines{Added: map[int]int{}, Deleted: map[int]int{}}
	// open maps the number that an unblamed line has in version i to its number in the last.
	open := map[int]int{}
	for n := range added {
		open[n] = n
	}
	for i := last; i >= 0 && len(open)+len(deleted) > 0; i-- {
		for _, n := range open {
			blamed.Added[n] = i
		}
		for n := range deleted {
			blamed.Deleted[n] = i
		}
		if i > 0 {
			open = carriedBack(open, versions[i-1], versions[i])
			_, goneEarlier := changedLines(before, versions[i-1])
			maps.DeleteFunc(deleted, func(n int, _ bool) bool { return !goneEarlier[n] })
		}
	}
	return blamed
}

func changedLines(old, new []byte) (added, deleted map[int]bool) {
	added, deleted = map[int]bool{}, map[int]bool{}
	for _, h := range diff.Compare(old, new).Hunks(0) {
		for line := range h.Lines() {
			if line.Kind == diff.Added {
				added[line.New] = true
			} else {
				deleted[line.Old] = true
			}
		}
	}
	return added, deleted
}

// carriedBack returns those of the lines of later that earlier has too, keyed by their numbers there.
func carriedBack(lines map[int]int, earlier, later []byte) map[int]int {
	added, deleted := changedLines(earlier, later)
	carried := map[int]int{}
	for old, n, left := 1, 1, len(lines); left > 0; n++ {
		value, wanted := lines[n]
		if wanted {
			left--
		}
		if added[n] {
			continue
		}
		for deleted[old] {
			old++
		}
		if wanted {
			carried[old] = value
		}
		old++
	}
	return carried
}

// InHunk reports whether a hunk has any of some added and deleted lines. Both lists of numbers must be sorted.
func InHunk(h diff.Hunk, added, deleted []int) bool {
	hasAnyOf := func(numbers []int, start, count int) bool {
		i, _ := slices.BinarySearch(numbers, start)
		return i < len(numbers) && numbers[i] < start+count
	}
	return hasAnyOf(added, h.NewStart, h.NewLines) || hasAnyOf(deleted, h.OldStart, h.OldLines)
}
