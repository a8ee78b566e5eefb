package mtime

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/wouldbe-cli/wouldbe/tree"
)

const (
	// step separates two times that must stay in order. It is the resolution of NTFS.
	step = 100
	// gap is a difference that tools which round to milliseconds, such as tsc, still see.
	gap = int64(2 * time.Millisecond)
)

// A Landing is a commit or an undo, as far as times are concerned.
type Landing struct {
	Roles *Roles
	// Edits are in order. Their new versions have the times from the session, or 0 for content that
	// a merge has made.
	Edits []tree.Edit
	// Withheld are the files of which the session has had a version that does not land. Old is the
	// real file, which stays, and New is what the session has.
	Withheld []tree.Edit
	// Since is when the session began. An earlier mtime is one that the command set itself.
	Since int64
	// Began is when the session began, for an undo too. Original returns a real file as it was then, which
	// is absent if that is not known.
	Began    int64
	Original func(tree.Path) tree.Entry
	// Undo means that the edits put back what a commit has replaced.
	Undo bool
	// Frozen means that the session has not seen the user's edits since then.
	Frozen bool
	// Excluded reports the real paths that are never the user's sources.
	Excluded func(tree.Path) bool
	// Scratch reports the paths in caches and temporary directories.
	Scratch func(tree.Path) bool
}

// A Touch gives a real file a later mtime, and changes nothing else about the file.
type Touch struct {
	Path tree.Path
	// Stamp is the version to touch. If the file has changed since, it needs no touch.
	Stamp tree.Stamp
	Mtime int64
}

// Retime sets the mtimes of the new versions in Edits, and returns the real files that must be
// touched once those have landed.
func (l Landing) Retime() []Touch {
	g := l.sort()
	outdated := append(l.outdated(&g.builds), l.behindChangedLinks()...)
	slices.Sort(outdated)
	outdated = slices.Compact(outdated)
	chain := l.chain(g)
	refreshed := g.sources
	var unbuilt []*tree.Node
	if edit := l.userEdit(g); edit == 0 {
		refreshed, unbuilt = splitAtLast(g.products, g.sources)
	} else if l.Frozen {
		moveBefore(slices.Concat(g.products, g.newProducts), edit-gap)
	}
	newest := moveAfter(refreshed, time.Now().UnixNano()) + gap
	touches, newest := retimeChain(chain, moveAfter(unbuilt, newest))
	newest += step
	for _, n := range g.merged {
		n.Mtime = newest
	}
	inChain := len(touches)
	for _, p := range outdated {
		if e := l.find(p); e != nil {
			e.New.Mtime = newest
		} else if i := slices.IndexFunc(touches[:inChain], func(t Touch) bool { return t.Path == p }); i >= 0 {
			touches[i].Mtime = newest
		} else if real, _ := tree.Live().Stat(p); real.Kind == tree.File {
			touches = append(touches, Touch{p, real.Stamp(), newest})
		}
	}
	return touches
}

// groups sorts the new versions by how their mtimes are chosen. A version that is in no group keeps
// the mtime that it has.
type groups struct {
	// sources get fresh times, since the user may have built from their earlier versions.
	sources []*tree.Node
	// sourceEdits are the edits that write those.
	sourceEdits []*tree.Edit
	// products get fresh times only if the user has edited no source. An added file of unknown role is
	// among them, since nothing was built from an earlier version of it. So is one in a cache.
	products []*tree.Node
	// newProducts are those in a wholly new directory.
	newProducts []*tree.Node
	// merged are the newest of all: nothing has been built from their content.
	merged []*tree.Node
	builds Builds
}

func (l Landing) sort() (g groups) {
	var newDir tree.Path
	removals := l.Roles.RemovalsIn(l.Edits, l.Withheld)
	for i := range l.Edits {
		e := &l.Edits[i]
		n := &e.New
		inNewDir := newDir != "" && e.Path.Below(newDir)
		if !inNewDir && n.IsDir() && !e.Old.IsDir() {
			newDir = e.Path
		}
		if !n.Exists() {
			continue
		} else if n.Mtime == 0 {
			g.merged = append(g.merged, n)
			continue
		}
		setByCommand := n.Mtime < l.Since || n.Ino != 0 && n.Mtime > n.Ctime
		// A new directory may be huge, so roles in it are looked up only where they can matter.
		seekingProduct := len(l.Withheld) > 0 && !g.builds.hasProduct
		isNew := !l.hadEarlierVersion(e, removals)
		whollyNew := inNewDir && isNew
		roleMatters := !whollyNew || l.Frozen || seekingProduct
		if setByCommand || !roleMatters {
			continue
		}
		role := Source
		if n.Kind == tree.File {
			role = l.Roles.Of(e.Path, n)
			g.builds.Add(e.Path, role, n.Mtime)
		}
		switch {
		case inNewDir && role == Product:
			g.newProducts = append(g.newProducts, n)
		case whollyNew:
		case role == Product, role == Unknown && (isNew || l.Scratch(e.Path)):
			g.products = append(g.products, n)
		default:
			g.sources, g.sourceEdits = append(g.sources, n), append(g.sourceEdits, e)
		}
	}
	return g
}

// userEdit returns the time of the user's first edit that a landing product may have missed, or 0.
func (l Landing) userEdit(g groups) int64 {
	since := l.Since
	switch {
	case l.Frozen && len(g.products)+len(g.newProducts) > 0:
	case len(g.products) == 0:
		return 0
	default:
		since = slices.MinFunc(g.products, byMtime).Mtime
	}
	return l.Roles.firstEdit(since, l.skipsEdit)
}

// skipsEdit reports the real paths at which an edit of the user's does not matter, or is about to be replaced.
func (l Landing) skipsEdit(p tree.Path) bool {
	e := l.find(p)
	return e != nil && !e.New.IsDir() || l.Excluded(p)
}

// outdated returns the files that must be newer than the products which land.
func (l Landing) outdated(builds *Builds) (paths []tree.Path) {
	var added []tree.Path
	for _, e := range l.Withheld {
		switch {
		case !builds.MayHaveUsed(l.Roles, e):
		case e.Old.Kind == tree.Symlink:
			paths = append(paths, l.sourcesBehind(e.Path)...)
		case e.Old.Exists():
			paths = append(paths, e.Path)
		default:
			added = append(added, e.Path)
		}
	}
	return append(paths, l.Roles.Neighbours(added, func(p tree.Path) bool {
		real, _ := tree.Live().Stat(p)
		return !l.Excluded(p) && (real.Kind == tree.File || l.find(p) != nil)
	})...)
}

// OutdatedElsewhere returns the files that must be newer than the products if the edits land from another session,
// which knows nothing of this one. It changes no time.
func (l Landing) OutdatedElsewhere() []tree.Path {
	g := l.sort()
	paths := l.outdated(&g.builds)
	if l.Frozen && g.builds.hasProduct {
		// An edit that the session has not seen may well be older than the products. The importer cannot find
		// such an edit, so this search has no limit.
		l.Roles.eachEdit(l.Since, math.MaxInt, l.skipsEdit, func(p tree.Path, _ *tree.Node) { paths = append(paths, p) })
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// find returns the edit of a path, or nil.
func (l Landing) find(p tree.Path) *tree.Edit {
	if i, ok := slices.BinarySearchFunc(l.Edits, p, func(e tree.Edit, p tree.Path) int { return e.Path.Compare(p) }); ok {
		return &l.Edits[i]
	}
	return nil
}

// splitAtLast returns the products together with the sources written up to the last of them, and the
// sources written later, which are yet to be built.
func splitAtLast(products, sources []*tree.Node) (built, unbuilt []*tree.Node) {
	if len(products) == 0 {
		return sources, nil
	}
	last := slices.MaxFunc(products, byMtime).Mtime
	built = slices.Clone(products)
	for _, n := range sources {
		if n.Mtime > last {
			unbuilt = append(unbuilt, n)
		} else {
			built = append(built, n)
		}
	}
	return built, unbuilt
}

func byMtime(a, b *tree.Node) int { return cmp.Compare(a.Mtime, b.Mtime) }

// moveAfter gives nodes times just after start, in their order, and returns the last.
func moveAfter(nodes []*tree.Node, start int64) int64 {
	slices.SortStableFunc(nodes, byMtime)
	var previous int64
	for _, n := range nodes {
		if n.Mtime != previous {
			start += step
		}
		previous, n.Mtime = n.Mtime, start
	}
	return start
}

// moveBefore gives the nodes that are later than limit times just before it, in their order.
func moveBefore(nodes []*tree.Node, limit int64) {
	nodes = slices.DeleteFunc(nodes, func(n *tree.Node) bool { return n.Mtime < limit })
	moveAfter(nodes, limit-int64(len(nodes))*step)
}

// Apply touches the file, unless it has changed or gone.
func (t Touch) Apply() error {
	dir, err := tree.OpenDir(t.Path.Dir())
	if tree.Missing(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer dir.Close()
	if now, err := dir.Lstat(t.Path.Base()); err != nil || now.Stamp() != t.Stamp {
		return err
	}
	return dir.SetMtime(t.Path.Base(), t.Mtime)
}
