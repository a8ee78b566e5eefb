package change

import (
	"context"
	"fmt"
	"slices"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// structure finds the conflicts that lie between a path and the directories above or below it.
type structure struct {
	// listed has the real names in directories that the session has removed.
	listed     map[tree.Path][]string
	opts       Options
	all        []Change
	verdicts   []verdict
	dataDirs   []DataDir
	letterCase letterCase
}

func (s *structure) plan(ctx context.Context) (*Plan, error) {
	if err := s.listRemovedDirs(ctx); err != nil {
		return nil, err
	}
	if err := s.checkDataDirs(); err != nil {
		return nil, err
	}
	if err := s.mergeMoves(ctx); err != nil {
		return nil, err
	}
	if err := s.checkParents(); err != nil {
		return nil, err
	}
	s.checkDatabases()
	s.keepUsersJujutsuState()
	s.checkCase()
	s.checkLastCopies()
	unlisted, err := s.checkRemovals()
	if err != nil {
		return nil, err
	}
	p := &Plan{Changes: unlisted, dataDirs: s.dataDirs, respellings: s.letterCase.respellings, undo: s.opts.Undo}
	for i, v := range s.verdicts {
		list := [...]*[]*Change{unchanged: &p.Unchanged, nothingToDo: &p.NothingToDo, pending: &p.Changes, repoInternal: &p.RepoInternals}[v]
		*list = append(*list, &s.all[i])
	}
	if len(unlisted) > 0 {
		slices.SortFunc(p.Changes, func(a, b *Change) int { return a.Path.Compare(b.Path) })
	}
	p.spreadConflicts()
	p.markImplied()
	return p, nil
}

// insert puts pending changes, at paths that have none yet, among the others. That moves all of them in memory.
func (s *structure) insert(added map[tree.Path]*Change) {
	if len(added) == 0 {
		return
	}
	all := make([]Change, 0, len(s.all)+len(added))
	all = append(all, s.all...)
	for _, c := range added {
		all = append(all, *c)
	}
	slices.SortFunc(all, func(a, b Change) int { return a.Path.Compare(b.Path) })
	verdicts, next := make([]verdict, len(all)), 0
	for i, c := range all {
		if verdicts[i] = pending; added[c.Path] == nil {
			verdicts[i] = s.verdicts[next]
			next++
		}
	}
	s.all, s.verdicts = all, verdicts
}

func (p *Plan) markImplied() {
	for i, c := range p.Changes {
		comes, goes := c.AddsDir() && !c.Live.Exists(), c.RemovesDir() && !c.Result.Exists()
		holdsChanges := i+1 < len(p.Changes) && p.Changes[i+1].Path.Below(c.Path)
		followsContents := (comes || goes) && holdsChanges
		isClashOfMove := c.Move != nil && c.Conflict != "" && comes
		c.Implied = followsContents && !isClashOfMove || c.Vacated()
	}
}

// markBlocked makes a conflict of a change that cannot land for a reason outside its own content.
func (c *Change) markBlocked(why string) {
	c.Conflict, c.Markable = why, false
	if c.Move == nil { // for a Move, only Result says what the session wants at this path, so it stays
		c.Result = c.Head
	}
}

func (s *structure) find(p tree.Path) (int, bool) {
	return slices.BinarySearchFunc(s.all, p, func(c Change, p tree.Path) int { return c.Path.Compare(p) })
}

// lands reports whether nothing so far stands in the way of a change.
func (s *structure) lands(i int) bool {
	return s.verdicts[i] == repoInternal || s.verdicts[i] == pending && s.all[i].Conflict == ""
}

// An ancestor is a directory above the path that is being checked.
type ancestor struct {
	// index is the directory's place in structure.all.
	index int
	// blocked, unless empty, says why nothing can be put below the directory.
	blocked string
	// replaced, unless empty, says that the user swapped the directory, or one above it, for another.
	replaced string
}

// checkParents makes sure that whatever a change puts in place has its directory to go in.
func (s *structure) checkParents() error {
	var above []ancestor
	for i := range s.all {
		c := &s.all[i]
		for len(above) > 0 && !c.Path.Below(s.all[above[len(above)-1].index].Path) {
			above = above[:len(above)-1]
		}
		var f ancestor
		if len(above) > 0 {
			f = above[len(above)-1]
		}
		if s.verdicts[i] == pending && c.Result.Exists() {
			if err := s.checkParent(i, f, above); err != nil {
				return err
			}
		}
		if !c.Head.IsDir() {
			continue
		}
		f.index = i
		switch lands := s.lands(i); {
		case f.blocked != "":
		case !c.Live.IsDir() && !lands && c.Live.Exists():
			f.blocked = fmt.Sprintf("your %s is now a %s", c.Path.Base(), c.Live.Kind)
		case !c.Live.IsDir() && !lands:
			f.blocked = fmt.Sprintf("you deleted the directory %s", c.Path.Base())
		case s.swapped(c):
			f.replaced = fmt.Sprintf("you replaced the directory %s with another", c.Path.Base())
		}
		above = append(above, f)
	}
	return nil
}

// swapped reports whether the user has put another directory in the place of the session's: an empty
// one, or one that was elsewhere before. One that was made and filled again, as git does at a switch
// away and back, is the same directory to its user.
func (s *structure) swapped(c *Change) bool {
	if !c.Live.IsDir() || !c.Base.IsDir() {
		return false
	}
	if c.Base.Ino == 0 || c.Base.SameInode(c.Live.Entry) {
		return false
	}
	if c.Live.Btime != 0 && c.Live.Btime < s.opts.Since {
		// If the workspace moves while a base is being recorded, that may be of what has taken its place.
		workspaceMoved := c.Path == s.opts.Root && c.Base.Btime > s.opts.Since
		return !workspaceMoved
	}
	names, _ := tree.Live().List(c.Path) // a directory that cannot be read counts as empty
	return len(names) == 0
}

func (s *structure) checkParent(i int, f ancestor, above []ancestor) error {
	c := &s.all[i]
	why := f.blocked
	if why == "" && f.replaced != "" {
		// A file that is just as it was, as after a checkout there and back, has nothing to lose.
		if same, err := Equal(c.Base, c.Live); err != nil {
			return err
		} else if !same || !c.Live.Exists() {
			why = f.replaced
		}
	}
	switch {
	case why == "":
		return nil
	case c.YieldsToReal() && f.blocked != "":
		s.verdicts[i] = nothingToDo
		return nil
	case c.YieldsToReal():
		return nil
	}
	if c.Move == nil || c.Conflict == "" { // a clash of renames says more than its consequence does
		c.markBlocked(why)
	}
	// To take the session's version, its directories must be made again.
	for _, dir := range slices.Backward(above) {
		d := &s.all[dir.index]
		alreadyConflict := s.verdicts[dir.index] == pending && d.Conflict != ""
		if d.Live.IsDir() || alreadyConflict {
			break
		}
		s.verdicts[dir.index], d.Conflict, d.Result = pending, why, d.Head
	}
	return nil
}
