package change

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// notSetgid stands for the group of a directory that gives none to its new entries.
const notSetgid = -1

// A groupChooser gives each new version the group that it would have got if written outside a session. The
// session's own file cannot tell, because a session maps only the user's primary group.
type groupChooser struct {
	undo bool
	// origins maps each change that a rename has filled to the change at the old name.
	origins map[*Change]*Change
	// inherited remembers the group that each directory gives to new entries, or notSetgid.
	inherited map[tree.Path]int64
}

func newGroupChooser(p *Plan, picks Picks) *groupChooser {
	g := &groupChooser{undo: p.undo, inherited: map[tree.Path]int64{}}
	if g.renamesMatter(p, picks) {
		g.origins = p.origins()
		clear(g.inherited) // A renamed directory may give another group than a new one would.
	}
	return g
}

// renamesMatter reports whether more than one group is involved. Mostly that is not so, and no file need be read.
func (g *groupChooser) renamesMatter(p *Plan, picks Picks) bool {
	if g.undo {
		return slices.ContainsFunc(p.Changes, userChangedGroup)
	}
	if !slices.ContainsFunc(p.Changes, func(c *Change) bool { return c.Live.Exists() }) {
		return false
	}
	groups := map[uint32]bool{}
	for _, c := range p.Changes {
		if c.Live.Exists() {
			groups[c.Live.GID] = true
		} else if version := picks[c]; version != nil && version.Exists() {
			gid, _ := g.ofNewEntry(c.Path, version) // choose meets an error again, and returns it.
			groups[gid] = true
		}
	}
	return len(groups) > 1
}

// choose returns the group for the version that lands at a change. It must be called in the order of paths.
func (g *groupChooser) choose(c *Change, version *tree.Node) (uint32, error) {
	origin := g.origins[c]
	switch {
	case c.Move != nil && c == c.Move.To && c.Move.Live.Exists():
		return c.Move.Live.GID, nil
	case g.undo && origin != nil && userChangedGroup(origin):
		return origin.Live.GID, nil
	case g.undo && userChangedGroup(c):
		return c.Live.GID, nil
	case g.undo:
		return version.GID, nil // This was a real file, so its group is the true one.
	case origin != nil:
		if version.IsDir() {
			g.inherited[c.Path] = groupGivenBy(origin.Live)
		}
		return origin.Live.GID, nil
	case c.Live.Exists():
		return c.Live.GID, nil
	}
	return g.ofNewEntry(c.Path, version)
}

// userChangedGroup is for an undo. It reports whether the user has changed the group since the commit.
func userChangedGroup(c *Change) bool {
	if !c.Live.Exists() || c.Base.Exists() && c.Base.GID == c.Live.GID {
		return false
	} else if !c.Base.Exists() || int(c.Live.GID) != os.Getegid() {
		return true
	}
	// The commit left the primary group if it could not give the one that it meant to.
	groups, _ := os.Getgroups()
	return slices.Contains(groups, int(c.Base.GID))
}

func (g *groupChooser) ofNewEntry(p tree.Path, version *tree.Node) (uint32, error) {
	gid, err := g.inheritedIn(p.Dir())
	if gid == notSetgid {
		return version.GID, err
	}
	return uint32(gid), err
}

func (g *groupChooser) inheritedIn(dir tree.Path) (int64, error) {
	if gid, ok := g.inherited[dir]; ok {
		return gid, nil
	}
	n, err := tree.Live().Stat(dir)
	gid := groupGivenBy(&n)
	if err == nil && !n.IsDir() {
		gid, err = g.inheritedIn(dir.Dir())
	}
	g.inherited[dir] = gid
	return gid, err
}

func groupGivenBy(dir *tree.Node) int64 {
	if dir.Perm&unix.S_ISGID == 0 {
		return notSetgid
	}
	return int64(dir.GID)
}
