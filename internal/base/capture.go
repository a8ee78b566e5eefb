package base

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"

	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Run is the run during which unrecorded paths were touched.
type Run struct {
	// Start is from clock.Now, before the command began.
	Start int64
	// Stopped means that no command is writing.
	Stopped bool
	// History is what was seen of the real workspace meanwhile.
	History *History
	// Scratch reports the paths that never merge, whose content need not be kept.
	Scratch func(tree.Path) bool
	// ProjectFile reports the files that git may rewrite or merge. It may be nil.
	ProjectFile func(tree.Path) bool
}

type capture struct {
	*Ledger
	run     Run
	touches []snapshot.Touch
	spent   Allowance
	// whiteouts means that the session has removed something real, or moved it.
	whiteouts bool
	mu        sync.Mutex
	steady    map[tree.Path]steadiness
}

// steadiness says whether a real directory is the one that was at its path when the run began.
type steadiness struct {
	entry tree.Entry
	same  bool
}

// Capture records the base of each path of an overlay that has been touched since the last call.
func (l *Ledger) Capture(ctx context.Context, touches []snapshot.Touch, run Run) error {
	if err := l.load(); err != nil {
		return err
	}
	c := &capture{Ledger: l, run: run, touches: touches, steady: map[tree.Path]steadiness{}}
	var fresh []*snapshot.Touch
	var blind []Record
	var cover, replaced tree.Path
	for i, t := range touches {
		inReplaced := replaced != "" && t.Path.Below(replaced)
		if t.Covers && !inReplaced {
			replaced = t.Path
		}
		c.whiteouts = c.whiteouts || !t.Head.Exists()
		switch r := l.records[t.Path]; {
		case cover != "" && t.Path.Below(cover):
			// Whatever the user has put here since, the session cannot have seen it.
			if r == nil {
				blind = append(blind, Record{Path: t.Path})
			}
		case r == nil:
			fresh = append(fresh, &touches[i])
		case (t.Covers || inReplaced) && (r.Listed || !r.hasDir()):
			cover = t.Path
		}
	}
	if err := errors.Join(c.Set(blind), c.record(ctx, fresh, false)); err != nil {
		return err
	}
	if err := c.listCovered(ctx, touches); err != nil {
		return err
	}
	if err := c.updateUses(); err != nil {
		return err
	}
	return c.noteUnchanged(touches)
}

// Pin records the base of paths that the session has not touched, so that it stays known.
func (l *Ledger) Pin(ctx context.Context, paths []tree.Path, run Run) error {
	if err := l.load(); err != nil {
		return err
	}
	var fresh []*snapshot.Touch
	for _, p := range paths {
		if l.records[p] == nil {
			fresh = append(fresh, &snapshot.Touch{Path: p, Head: tree.Node{Entry: tree.Entry{Kind: tree.File}}})
		}
	}
	return (&capture{Ledger: l, run: run, steady: map[tree.Path]steadiness{}}).record(ctx, fresh, false)
}

func (c *capture) record(ctx context.Context, touches []*snapshot.Touch, covered bool) error {
	records := make([]Record, len(touches))
	err := tree.Spread(ctx, len(touches), func(from, to int) (err error) {
		live := tree.Live().Cursor()
		defer live.Close()
		for i := from; i < to && err == nil; i++ {
			records[i], err = c.observe(live, touches[i])
			// Nothing shows that the session ever saw a directory that the user made under a deleted one.
			if r := &records[i]; covered && len(r.Versions) > 1 && r.hasDir() {
				r.Unsure = true
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	return c.Set(records)
}

// listCovered records everything below each directory that the session deleted or replaced.
func (c *capture) listCovered(ctx context.Context, touches []snapshot.Touch) error {
	var below []*snapshot.Touch
	var listed []Record
	var last tree.Path
	for _, t := range touches {
		r := c.records[t.Path]
		if !t.Covers || last != "" && t.Path.In(last) {
			continue
		}
		if last = t.Path; r.Listed || !r.hasDir() {
			continue
		}
		var hidden tree.Path // from the session, which had removed or replaced it before
		err := tree.Walk(readable{tree.Live()}, t.Path, func(p tree.Path, _ tree.Node) error {
			switch r := c.records[p]; {
			case hidden != "" && p.Below(hidden):
			case r == nil:
				below = append(below, &snapshot.Touch{Path: p})
			case r.Listed || !r.hasDir():
				hidden = p
			}
			return context.Cause(ctx)
		})
		if err != nil {
			return err
		}
		listed = append(listed, *r)
		listed[len(listed)-1].Listed = true
	}
	if err := c.record(ctx, below, true); err != nil {
		return err
	}
	return c.Set(listed)
}

// readable shows a directory that may not be read as empty. Removing it will then be refused.
type readable struct{ tree.Reader }

func (r readable) List(p tree.Path) ([]string, error) {
	names, err := r.Reader.List(p)
	if errors.Is(err, fs.ErrPermission) {
		return nil, nil
	}
	return names, err
}

// observe decides what a path's base may be, from the real file and the run's history.
func (c *capture) observe(live *tree.Cursor, t *snapshot.Touch) (Record, error) {
	parent, err := c.dir(t.Path.Dir())
	if err != nil {
		return Record{}, err
	}
	var now tree.Node
	if parent.entry.IsDir() {
		if now, err = live.Stat(t.Path); err != nil {
			return Record{}, err
		}
	}
	v, whole, err := c.keep(live, t, now)
	if err != nil {
		return Record{}, err
	}
	r := Of(t.Path, v)
	if !now.Exists() && t.Head.IsDir() && t.Head.Ctime < c.run.Start && parent.entry.IsDir() && !Covered(c.touches, t.Path) {
		// The command neither made nor moved it: it was put in the layer, for a mount, as the real
		// one's likeness.
		v.Entry = t.Head.Entry
		v.Entry.Ino = 0
		return Of(t.Path, v), nil
	} else if !now.Exists() {
		// An absence has no ctime of its own, but a deletion moves the parent's.
		if parent, err = c.nearest(t.Path); err != nil {
			return r, err
		}
		now.Ctime = parent.entry.Ctime
	}
	if whole && parent.same && now.Ctime < c.run.Start {
		return r, nil
	}
	if seen, err := c.fromHistory(t, v); err != nil || seen != nil {
		if err == nil {
			r = *seen
		}
		return r, err
	}
	switch {
	case !now.Exists():
		// An edited copy-up with no real file was either moved here by the session, or deleted by the
		// user since. A move leaves a whiteout.
		r.Unsure = t.CopiedUp && !c.whiteouts && !t.Head.IsDir() && t.Head.Mtime >= c.run.Start
	case now.IsDir() && now.Btime >= c.run.Start:
		r.Unsure = true
	case now.IsDir():
		// A directory's ctime moves with every entry. Only when it is ahead of the mtime was the last
		// change one to the directory itself.
		r.Unsure = now.Ctime != now.Mtime && t.Head.IsDir() && (now.Perm != t.Head.Perm || now.Xattrs != t.Head.Xattrs)
	default:
		r.Unsure = true
	}
	return r, nil
}

// alike reports whether a later look found the same version. For a directory, its entries aside.
func alike(a, b tree.Entry) bool {
	if a.IsDir() {
		return a.SameInode(b) && a.Perm == b.Perm && a.Xattrs == b.Xattrs && a.UID == b.UID && a.GID == b.GID
	}
	return a.Stamp() == b.Stamp()
}

// nearest returns the closest real directory above p.
func (c *capture) nearest(p tree.Path) (steadiness, error) {
	for {
		p = p.Dir()
		if s, err := c.dir(p); err != nil || s.entry.IsDir() {
			return s, err
		}
	}
}

func (c *capture) dir(p tree.Path) (steadiness, error) {
	c.mu.Lock()
	s, ok := c.steady[p]
	c.mu.Unlock()
	if ok {
		return s, nil
	}
	s, err := c.look(p)
	c.mu.Lock()
	c.steady[p] = s
	c.mu.Unlock()
	return s, err
}

// look finds out whether a directory was swapped for another, which leaves the ctimes of the files
// inside alone. A rename moves the ctime of the directory and of its parent.
func (c *capture) look(p tree.Path) (steadiness, error) {
	parent := steadiness{same: true}
	if p != "/" {
		var err error
		if parent, err = c.dir(p.Dir()); err != nil || !parent.entry.IsDir() {
			return steadiness{}, err
		}
	}
	n, err := tree.Live().Stat(p)
	s := steadiness{n.Entry, parent.same && n.IsDir()}
	if err != nil || !s.same || n.Ctime < c.run.Start || parent.entry.Ctime < c.run.Start {
		return s, err
	}
	seen, _, err := c.run.History.sightings(p)
	if len(seen) > 0 {
		s.same = !slices.ContainsFunc(seen, func(at sighting) bool { return at.Late || !at.Version.Entry.SameInode(n.Entry) })
	} else {
		s.same = !replaced(n.Entry, c.run.Start)
	}
	return s, err
}

// replaced reports whether a directory, whose parent has changed too, may have come since start.
func replaced(dir tree.Entry, start int64) bool {
	return dir.Btime >= start || dir.Ctime >= start && dir.Ctime != dir.Mtime
}
