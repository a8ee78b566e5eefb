package head

import (
	"slices"

	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// An Area is the part of a session that one back end serves: the workspace, or the rest of the machine.
type Area struct {
	snapshot.Area
	AreaMeta
	// livePart is the index of the area that serves this one's live paths, or 0.
	livePart int
}

// AreaOf returns the area that holds p, or nil.
func (h *Head) AreaOf(p tree.Path) *Area {
	if i := indexOfArea(h.Areas, p); i >= 0 {
		return &h.Areas[i]
	}
	return nil
}

func indexOfArea(areas []Area, p tree.Path) int {
	i := slices.IndexFunc(areas, func(a Area) bool { return p.In(a.Root) })
	if i >= 0 && areas[i].livePart != 0 && areas[i].FrozenOverlay().IsLive(p) {
		return areas[i].livePart
	}
	return i
}

// A router reads each path from the tree that the function returns for that path.
type router func(p tree.Path) tree.Reader

func (r router) Stat(p tree.Path) (tree.Node, error) { return r(p).Stat(p) }

func (r router) List(p tree.Path) ([]string, error) { return r(p).List(p) }

// across returns a tree of the whole machine. It reads a path from the tree that of returns for the path's area,
// or from the real files if there is no such area or tree.
func across(h *Head, of func(Area) tree.Reader) tree.Reader {
	areas := h.Areas
	readers := make([]tree.Reader, len(areas))
	for i, a := range areas {
		readers[i] = of(a)
	}
	live := tree.Live()
	return router(func(p tree.Path) tree.Reader {
		if i := indexOfArea(areas, p); i >= 0 && readers[i] != nil {
			return readers[i]
		}
		return live
	})
}

// View is the machine as the session sees it.
func (h *Head) View() tree.Reader { return across(h, Area.Head) }

// FrozenView is the machine as the session found it, as far as its back ends keep that.
func (h *Head) FrozenView() tree.Reader { return across(h, Area.Base) }

// HasOwnVersion reports whether the head has its own version of p.
func (h *Head) HasOwnVersion(p tree.Path) bool {
	head, err := h.View().Stat(p)
	live, _ := tree.Live().Stat(p)
	showsRealFile := head.SameInode(live.Entry) && head.Dev == live.Dev
	return err != nil || !showsRealFile || h.AreaOf(p).IsFrozen()
}

// IsFrozen reports whether the area keeps the files as they were when it was made. Otherwise it shows the
// real files as they change.
func (a *Area) IsFrozen() bool { return a.Base() != nil }
