package base

import (
	"slices"
	"unicode/utf8"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// After `mv README Readme` on a case-insensitive filesystem, both of the session's paths lead to one real
// file. Only one of them can stand for that file. If Readme had it as its base too, the rename would look like
// a deletion beside an unchanged file.

// An Alias is a pair whose path leads to the real entry that another pair, its owner, stands for.
type Alias struct {
	// Pairs are the alias itself and then all below it. They are part of the slice that was searched.
	Pairs []Pair
	Owner Pair
}

// Replaces reports whether the session has removed the owner, and has something at the alias instead.
func (a Alias) Replaces() bool {
	return a.Pairs[0].Head.Exists() && !a.Owner.Head.Exists() && a.Owner.mayHaveBase()
}

// EntersRemovedDir reports whether the session has removed a directory, and has then written in that very
// directory through the alias. An overlay allows that, because a whiteout hides only one spelling.
func (a Alias) EntersRemovedDir() bool {
	top := a.Pairs[0]
	showsRealDir := top.Base.IsDir() && top.Head.IsDir() && !top.Covers
	return showsRealDir && a.Replaces()
}

func (p Pair) mayHaveBase() bool { return p.Base.Exists() || p.Unknown }

// FindAliases returns the aliases among sorted pairs. It looks only at the spellings of paths that the session has
// removed, and reads no real file unless such a path has two.
func FindAliases(pairs []Pair, real disk.Spellings) (aliases []Alias) {
	for _, twins := range spellingsOfRemoved(pairs) {
		first := pairs[twins[0]].Path
		if !real.IgnoresCase(first) {
			continue
		}
		listed := real.Listed(first)
		owner := slices.IndexFunc(twins, func(i int) bool { return pairs[i].Path == listed })
		if owner < 0 {
			// The real entry has a third spelling, or is gone.
			owner = slices.IndexFunc(twins, func(i int) bool { return !pairs[i].Head.Exists() && pairs[i].mayHaveBase() })
		}
		for n, i := range twins {
			if owner >= 0 && n != owner {
				aliases = append(aliases, Alias{Pairs: subtreeAt(pairs, i), Owner: pairs[twins[owner]]})
			}
		}
	}
	return aliases
}

// spellingsOfRemoved returns the groups of pairs whose paths differ only by case, and of which one is removed.
// Each group holds indexes. The entries of a removed directory follow that directory, and make no groups.
func spellingsOfRemoved(pairs []Pair) (groups [][]int) {
	// Two spellings have equally many characters, which spares folding most paths.
	lengthOf := func(p Pair) int { return utf8.RuneCountInString(string(p.Path)) }
	removedLengths, removed := map[int]bool{}, map[string]int{}
	var last tree.Path
	for i, p := range pairs {
		inRemovedDir := last != "" && p.Path.Below(last)
		if !p.Head.Exists() && !inRemovedDir {
			last, removedLengths[lengthOf(p)] = p.Path, true
			removed[text.FoldCase(p.Path)] = i
		}
	}
	if len(removed) == 0 {
		return nil
	}
	groupOf := map[int]int{}
	for i, p := range pairs {
		if !removedLengths[lengthOf(p)] {
			continue
		}
		twin, found := removed[text.FoldCase(p.Path)]
		if !found || twin == i {
			continue
		}
		if _, begun := groupOf[twin]; !begun {
			groupOf[twin], groups = len(groups), append(groups, []int{twin})
		}
		groups[groupOf[twin]] = append(groups[groupOf[twin]], i)
	}
	return groups
}

// subtreeAt returns the pair at index top and those below it.
func subtreeAt(pairs []Pair, top int) []Pair {
	end := top + 1
	for end < len(pairs) && pairs[end].Path.Below(pairs[top].Path) {
		end++
	}
	return pairs[top:end]
}

// dropAliasBases gives an empty base to each pair that has its owner's real entry as a base too. That is stored, so
// that a checkpoint or a partial commit cannot take the owner's deletion and miss the file's new name.
func (l *Ledger) dropAliasBases(pairs []Pair) error {
	if len(pairs) == 0 {
		return nil
	}
	var records []Record
	for _, alias := range FindAliases(pairs, disk.NewSpellings(pairs[0].Path)) {
		if !alias.Owner.mayHaveBase() {
			continue // The user has renamed the entry, so the alias was its name when the session began.
		}
		wrong := alias.Pairs
		if alias.EntersRemovedDir() {
			wrong = wrong[1:] // The directory's base is the only evidence of that.
		}
		for i, p := range wrong {
			if p.mayHaveBase() {
				wrong[i] = Pair{Path: p.Path, Base: Nothing, Head: p.Head, Covers: p.Covers}
				records = append(records, Record{Path: p.Path})
			}
		}
	}
	if len(records) == 0 {
		return nil
	}
	return l.Set(records)
}
