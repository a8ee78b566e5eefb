package change

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/wouldbe-cli/wouldbe/internal/inuse"
	"github.com/wouldbe-cli/wouldbe/internal/mtime"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// MarkInUse keeps a commit away from what running processes depend on.
//
//   - A bound socket, and a pid or lock file whose process is alive, are left as they are. The session's
//     change to one is left over from a second copy of the server, and is dropped.
//   - Every other change in a running server's data directory is a conflict that cannot be forced.
//   - So is the removal of a directory that holds such a socket or file.
//   - A file that a process writes, maps or locks is a conflict: the process would be left with a
//     file that is no longer there.
func (p *Plan) MarkInUse() {
	if len(p.Changes) == 0 {
		return
	}
	m := &useMarker{plan: p, uses: &inuse.Uses{}, dropped: map[*Change]bool{}, claimed: map[tree.Path][]inuse.Process{}}
	var scanning sync.WaitGroup
	if slices.ContainsFunc(p.Changes, func(c *Change) bool { return c.Live.Kind == tree.File || c.RemovesDir() }) {
		scanning.Go(func() { m.uses = inuse.Scan(slices.ContainsFunc(p.Changes, mayBeMapped)) })
	}
	dirs := p.realDirsAbove()
	withDataLock := inuse.WithDataLock(dirs)
	scanning.Wait()
	m.markSocketsAndLocks()
	m.markDataDirs(dirs, withDataLock)
	m.markHeldFiles()
	p.spreadConflicts()
	m.noteOccupiedDirs()
	p.Changes = slices.DeleteFunc(p.Changes, func(c *Change) bool {
		if m.dropped[c] {
			p.NothingToDo = append(p.NothingToDo, c)
		}
		return m.dropped[c]
	})
	if len(m.dropped) > 0 {
		p.markImplied()
	}
}

func mayBeMapped(c *Change) bool { return c.Live.Size > 0 && !mtime.IsSourceName(c.Path.Base()) }

type useMarker struct {
	plan *Plan
	uses *inuse.Uses
	// dropped are the changes that will not be made.
	dropped map[*Change]bool
	// claimed has the directories in which the session has changed a live process's pid or lock file.
	claimed map[tree.Path][]inuse.Process
}

func (m *useMarker) markSocketsAndLocks() {
	var sockets, locks []*Change
	owners := map[*Change]inuse.Process{}
	for _, c := range m.plan.Changes {
		switch {
		case c.Live.Kind == tree.Socket && inuse.IsBound(c.Path):
			sockets = append(sockets, c)
			m.dropped[c] = !c.Result.Exists() || c.Result.Kind == tree.Socket
		case c.Live.Exists() && inuse.IsLockName(c.Path.Base()):
			if owner, alive := m.uses.Owner(c.Path); alive {
				locks, owners[c], m.dropped[c] = append(locks, c), owner, inuse.HoldsNoData(c.Result)
				m.claimed[c.Path.Dir()] = append(m.claimed[c.Path.Dir()], owner)
			}
		}
	}
	for _, c := range sockets {
		if m.removedAbove(c) != nil || !m.dropped[c] {
			m.protect(c, fmt.Sprintf("%s is bound to the socket %s", inuse.Listener(c.Path), c.Path.Base()))
		}
	}
	for _, c := range locks {
		m.protect(c, fmt.Sprintf("%s is running, and owns %s", owners[c], c.Path.Base()))
	}
}

// removedAbove returns the change that removes the directory of c, or nil.
func (m *useMarker) removedAbove(c *Change) *Change {
	if parent := m.plan.Find(c.Path.Dir()); parent != nil && parent.RemovesDir() {
		return parent
	}
	return nil
}

// protect keeps a socket or a lock file in place, with the directories above it. If the session has
// removed real data along with those directories, the socket or lock file becomes a conflict, so that
// the user sees it listed.
func (m *useMarker) protect(c *Change, why string) {
	top := c
	for dir := m.removedAbove(c); dir != nil; dir = m.removedAbove(dir) {
		top = dir
	}
	isData := func(o *Change) bool { return !m.dropped[o] && (!o.Live.IsDir() || o.Result.Exists()) }
	if slices.ContainsFunc(m.plan.Under(top.Path), isData) {
		m.dropped[c] = false
		m.block(c, why, true)
		return
	}
	for ; c != nil; c = m.removedAbove(c) {
		m.dropped[c] = true
	}
}

// An OccupiedDir is a directory that a change removes, and a process that works in it.
type OccupiedDir struct {
	Dir     *Change
	Process inuse.Process
}

func (m *useMarker) noteOccupiedDirs() {
	for _, process := range slices.Sorted(maps.Keys(m.uses.WorkDirs)) {
		c := m.plan.Find(m.uses.WorkDirs[process])
		isNoted := func(o OccupiedDir) bool { return o.Dir == c }
		if c != nil && c.RemovesDir() && !slices.ContainsFunc(m.plan.Occupied, isNoted) {
			m.plan.Occupied = append(m.plan.Occupied, OccupiedDir{c, process})
		}
	}
}

// realDirsAbove lists the directories that hold changes, without those that the plan adds.
func (p *Plan) realDirsAbove() (dirs []tree.Path) {
	seen := map[tree.Path]bool{"/": true}
	for _, c := range p.Changes {
		for dir := c.Path.Dir(); !seen[dir]; dir = dir.Dir() {
			seen[dir] = true
			if own := p.Find(dir); own == nil || !own.AddsDir() {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

// markDataDirs blocks the changes below each directory that a running server keeps its data in. An
// idle server has few of those files open, and one half of a database is worse than none.
func (m *useMarker) markDataDirs(dirs, withDataLock []tree.Path) {
	occupants := m.uses.Occupants()
	home, _ := os.UserHomeDir()
	for _, dir := range dirs {
		if slices.Contains(withDataLock, dir) {
			if server, ok := m.uses.KnownServer(dir); ok {
				m.blockDataDir(dir, server, func(*Change) bool { return true })
				continue
			}
		}
		candidates := slices.Concat(occupants[dir], m.claimed[dir])
		holdsEverything := m.plan.Workspace.In(dir) || tree.Path(home).In(dir)
		if len(candidates) == 0 || holdsEverything {
			continue
		}
		if server, ok := m.uses.Server(dir, candidates); ok {
			m.blockDataDir(dir, server, func(c *Change) bool { return !mtime.IsSourceName(c.Path.Base()) })
		}
	}
}

func (m *useMarker) blockDataDir(dir tree.Path, server inuse.Process, isData func(*Change) bool) {
	why := fmt.Sprintf("%s is running, and keeps its data in %s", server, dir.Base())
	changes := m.plan.Under(dir)
	if d, ok := m.plan.DataDirOf(dir); ok && d.Path() == dir {
		changes = m.plan.changesIn(d)
	}
	for _, c := range changes {
		if !m.dropped[c] && isData(c) {
			m.block(c, why, true)
		}
	}
}

func (m *useMarker) markHeldFiles() {
	for _, c := range m.plan.Changes {
		uses := m.uses.Files[inuse.Inode{Dev: c.Live.Dev, Ino: c.Live.Ino}]
		if len(uses) == 0 || c.Live.Kind != tree.File || m.dropped[c] {
			continue
		}
		together := append(m.plan.companions(c), c)
		if d, ok := m.plan.DataDirOf(c.Path); ok && c.YieldsToReal() {
			together = m.plan.changesIn(d) // These are dropped, which leaves no conflict to spread.
		}
		for _, c := range together {
			m.block(c, uses[0].String(), false)
		}
	}
}

// block stops a change, and the removal of the directories above it. An unforceable conflict cannot
// be settled in favour of the session, and replaces any other conflict that the change has.
func (m *useMarker) block(c *Change, why string, unforceable bool) {
	for ; c != nil; c = m.removedAbove(c) {
		switch {
		case c.YieldsToReal():
			m.dropped[c] = true
		case unforceable && !c.InUse:
			c.Conflict, c.InUse, c.Markable, m.dropped[c] = why+"; stop it first", true, false, false
		case c.Conflict == "":
			c.Conflict = why
		}
	}
}
