package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// listRemovedDirs reads ahead, on all cores, what list will be asked for.
func (s *structure) listRemovedDirs(ctx context.Context) error {
	var dirs []tree.Path
	for i := range s.all {
		if c := &s.all[i]; s.verdicts[i] == pending && c.RemovesDir() {
			dirs = append(dirs, c.Path)
		}
	}
	names := make([][]string, len(dirs))
	err := tree.Spread(ctx, len(dirs), func(from, to int) error {
		for i := from; i < to; i++ {
			if found, err := tree.Live().List(dirs[i]); err == nil { // list meets an error again, and returns it.
				names[i] = found
			}
		}
		return nil
	})
	s.listed = make(map[tree.Path][]string, len(dirs))
	for i, dir := range dirs {
		s.listed[dir] = names[i]
	}
	return err
}

// list returns the names in a real directory.
func (s *structure) list(dir tree.Path) ([]string, error) {
	if names := s.listed[dir]; names != nil {
		return names, nil
	}
	return tree.Live().List(dir)
}

// checkRemovals makes sure that a directory goes only if everything in it does. It returns a
// conflict for each real entry there that the session knows nothing of.
func (s *structure) checkRemovals() (unlisted []*Change, err error) {
	spared := map[tree.Path]bool{}
	for i := range slices.Backward(s.all) {
		c := &s.all[i]
		if s.verdicts[i] != pending || !c.RemovesDir() {
			continue
		}
		names, err := s.list(c.Path)
		switch closed := errors.Is(err, fs.ErrPermission); {
		case closed && c.Scratch:
			s.verdicts[i] = nothingToDo
		case closed:
			c.markBlocked(s.opts.Other + " removed this directory, and you cannot read what is in it now")
		case err != nil:
			return nil, err
		}
		staying := s.stayingEntries(i, names)
		if len(staying) == 0 {
			continue
		}
		// Git removes a directory along with the last file that it sees there, which says nothing of the others.
		isUnseen := func(p tree.Path) bool { return spared[p] || s.isKeptOut(p) }
		isPlainRemoval := c.Conflict == "" && !c.Result.Exists()
		spared[c.Path] = isPlainRemoval && slices.ContainsFunc(staying, isUnseen)
		if spared[c.Path] || c.Scratch {
			s.verdicts[i] = nothingToDo
			continue
		}
		c.markBlocked(cmp.Or(c.Conflict, fmt.Sprintf("%s removed this directory, and you have changed %s in it", s.opts.Other, staying[0].Base())))
		for _, p := range staying {
			if j, known := s.find(p); !known || s.verdicts[j] != pending {
				if unlisted, err = s.addUnlistedEntries(unlisted, p); err != nil {
					return nil, err
				}
			}
		}
	}
	return unlisted, nil
}

// stayingEntries returns those of the real names in the directory at i that no change takes away.
func (s *structure) stayingEntries(i int, names []string) (staying []tree.Path) {
	j := i
	for _, name := range names {
		p := s.all[i].Path.Join(name)
		var known bool
		if j, known = s.findAfter(j, p); !known || !s.lands(j) {
			staying = append(staying, p)
		}
	}
	return staying
}

// isKeptOut reports whether wouldbe has kept the user's entry at p out of the session.
func (s *structure) isKeptOut(p tree.Path) bool {
	i, known := s.find(p)
	return known && s.verdicts[i] == unchanged && s.all[i].pair.KeptOut
}

// findAfter is find for a path that is likely to come right after the one at i.
func (s *structure) findAfter(i int, p tree.Path) (int, bool) {
	if next := i + 1; next < len(s.all) && s.all[next].Path == p {
		return next, true
	}
	return s.find(p)
}

// addUnlistedEntries makes a conflict of the real entry at top and of everything below it. Entries
// that have no pair are appended to unlisted.
func (s *structure) addUnlistedEntries(unlisted []*Change, top tree.Path) ([]*Change, error) {
	add := func(p tree.Path, n tree.Node) error {
		c := &Change{
			Path: p, Base: base.Nothing, Head: base.Nothing, Live: &n, Result: base.Nothing,
			Conflict: "you added it in a directory that " + s.opts.Other + " removed",
		}
		if j, known := s.find(p); !known {
			unlisted = append(unlisted, c)
		} else if s.verdicts[j] != pending {
			s.all[j], s.verdicts[j] = *c, pending
		}
		return nil
	}
	n, err := tree.Live().Stat(top)
	if err == nil && n.Exists() {
		if err = add(top, n); err == nil {
			err = tree.Walk(tree.Live(), top, add)
		}
	}
	if errors.Is(err, fs.ErrPermission) {
		err = nil // the directory above is a conflict already
	}
	return unlisted, err
}
