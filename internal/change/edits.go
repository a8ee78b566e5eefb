package change

import (
	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// Edits turns complete picks into edits, in order. The new versions have the session's mtimes.
func (p *Plan) Edits(picks Picks) ([]tree.Edit, error) {
	edits := make([]tree.Edit, 0, len(picks))
	groups := groups{}
	for _, c := range p.Changes {
		if picks[c] == nil {
			continue
		}
		e := tree.Edit{Path: c.Path, Old: *c.Live, New: *picks[c]}
		if e.New.Exists() && !tracksOwners() {
			if err := groups.assign(&e); err != nil {
				return nil, err
			}
		}
		edits = append(append(edits, e), p.staleLogs(c)...)
	}
	return edits, nil
}

// groups remembers the group that each directory gives to new entries, or -1 if it is not setgid.
type groups map[tree.Path]int64

// assign gives a new version the group that it would have got if written outside a session. The
// session's own file cannot tell, because a session maps only the user's primary group.
func (g groups) assign(e *tree.Edit) error {
	if e.Old.Exists() {
		e.New.GID = e.Old.GID
		return nil
	}
	gid, err := g.of(e.Path.Dir())
	if gid >= 0 {
		e.New.GID = uint32(gid)
	}
	return err
}

func (g groups) of(dir tree.Path) (int64, error) {
	if gid, ok := g[dir]; ok {
		return gid, nil
	}
	n, err := tree.Live().Stat(dir)
	gid := int64(-1)
	if err == nil && !n.IsDir() {
		gid, err = g.of(dir.Dir())
	} else if n.Perm&unix.S_ISGID != 0 {
		gid = int64(n.GID)
	}
	g[dir] = gid
	return gid, err
}
