package change

import (
	"cmp"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// Edits turns complete picks into edits, in order.
//
// Build tools go by mtime, and the user may have built since the session's edit, so a file written
// after since lands with a fresh mtime, in its original order. An mtime that the command set itself
// lies before since or after the file's ctime, and is kept, as are all in a wholly new directory.
func (p *Plan) Edits(picks Picks, since int64) ([]tree.Edit, error) {
	edits := make([]tree.Edit, 0, len(picks))
	var refresh []int
	var newDir tree.Path
	groups := groups{}
	for _, c := range p.Changes {
		if picks[c] == nil {
			continue
		}
		e := tree.Edit{Path: c.Path, Old: *c.Live, New: *picks[c]}
		inNew := newDir != "" && c.Path.Below(newDir)
		if !inNew && e.New.IsDir() && !e.Old.IsDir() {
			newDir = c.Path
		}
		if e.New.Exists() && !tracksOwners() {
			if err := groups.assign(&e); err != nil {
				return nil, err
			}
		}
		if e.New.Exists() && (e.New.Mtime == 0 || !inNew && e.New.Mtime >= since && (e.New.Ino == 0 || e.New.Mtime <= e.New.Ctime)) {
			refresh = append(refresh, len(edits))
		}
		edits = append(append(edits, e), p.staleLogs(c)...)
	}
	// Merged content has no mtime, and is the newest of all.
	order := func(i int) uint64 { return uint64(edits[i].New.Mtime - 1) }
	slices.SortStableFunc(refresh, func(a, b int) int { return cmp.Compare(order(a), order(b)) })
	fresh, last := time.Now().UnixNano(), int64(-1)
	for _, i := range refresh {
		if edits[i].New.Mtime != last {
			fresh += 100
		}
		last, edits[i].New.Mtime = edits[i].New.Mtime, fresh
	}
	return edits, nil
}

// groups remembers the group that each directory hands down, or -1 if it is not setgid.
type groups map[tree.Path]int64

// assign gives a new version the group that writing it directly would have. A session cannot show
// that: it maps only the user's primary group.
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
