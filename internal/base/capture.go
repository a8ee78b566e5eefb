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
	// Owns reports the paths that belong to the overlay whose touches are captured.
	Owns func(tree.Path) bool
	// Scratch reports the paths that never merge, whose content need not be kept.
	Scratch func(tree.Path) bool
	// ProjectFile reports the files that git may rewrite or merge. It may be nil.
	ProjectFile func(tree.Path) bool
}

// A capture holds the state of one call to Capture or Pin.
type capture struct {
	*Ledger
	run     Run
	touches []snapshot.Touch
	spent   Allowance
	// whiteouts means that the session has removed something real, or moved it.
	whiteouts bool
	// carried is nil until carriedAway needs it.
	carried    *carriedSearch
	mu         sync.Mutex
	identities map[tree.Path]dirIdentity
	// ownFiles is nil until ownFilesLike needs it.
	ownFiles map[moveKey][]*tree.Node
}

// A dirIdentity is what a real directory's path holds now.
type dirIdentity struct {
	entry tree.Entry
	// same means that this directory, and each one above it, was at its path when the run began.
	same bool
}

// Capture records the base of each path of an overlay that has been touched since the last call.
func (l *Ledger) Capture(ctx context.Context, touches []snapshot.Touch, run Run) error {
	if err := l.load(); err != nil {
		return err
	}
	c := &capture{Ledger: l, run: run, touches: touches, identities: map[tree.Path]dirIdentity{}}
	var fresh []*snapshot.Touch
	var unseen []Record
	// replaced is the outermost path at which the session hides the real tree. cover is a hidden path
	// whose real entries have all been recorded before.
	var cover, replaced tree.Path
	for i, t := range touches {
		inReplaced := replaced != "" && t.Path.Below(replaced)
		if t.Covers && !inReplaced {
			replaced = t.Path
		}
		c.whiteouts = c.whiteouts || !t.Head.Exists()
		switch r := l.find(t.Path); {
		case cover != "" && t.Path.Below(cover):
			// Whatever the user has put here since, the session cannot have seen it.
			if r == nil {
				unseen = append(unseen, Record{Path: t.Path})
			}
		case r == nil:
			fresh = append(fresh, &touches[i])
		case (t.Covers || inReplaced) && r.allBelowRecorded():
			cover = t.Path
		}
	}
	if err := c.Set(unseen); err != nil {
		return err
	}
	if err := c.record(ctx, fresh, false); err != nil {
		return err
	}
	if err := c.listCovered(ctx, touches); err != nil {
		return err
	}
	if err := c.updateUses(); err != nil {
		return err
	}
	if err := c.noteRemovals(); err != nil {
		return err
	}
	if err := c.forgetRemovedAdditions(); err != nil {
		return err
	}
	return c.noteUnchanged(touches)
}

// Pin records the base of paths that the session has not touched, so that the base is still known
// after the user changes those paths.
func (l *Ledger) Pin(ctx context.Context, paths []tree.Path, run Run) error {
	if err := l.load(); err != nil {
		return err
	}
	var fresh []*snapshot.Touch
	for _, p := range paths {
		if l.find(p) == nil {
			fresh = append(fresh, &snapshot.Touch{Path: p, Head: tree.Node{Entry: tree.Entry{Kind: tree.File}}})
		}
	}
	return (&capture{Ledger: l, run: run, identities: map[tree.Path]dirIdentity{}}).record(ctx, fresh, false)
}

// record stores a base for each touch. covered means that the paths lie below a directory that the
// session has deleted or replaced.
func (c *capture) record(ctx context.Context, touches []*snapshot.Touch, covered bool) error {
	records := make([]Record, len(touches))
	err := tree.Spread(ctx, len(touches), func(from, to int) (err error) {
		live := tree.Live().Cursor()
		defer live.Close()
		for i := from; i < to && err == nil; i++ {
			records[i], err = c.observe(live, touches[i])
			// The user may have made this directory after the session deleted the one above. There is no
			// evidence that the session ever saw it.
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
		r := c.find(t.Path)
		if !t.Covers || last != "" && t.Path.In(last) {
			continue
		}
		if last = t.Path; r.allBelowRecorded() && !c.vanishedUnwatched(t, r) {
			continue
		}
		// hidden is a directory that the session had removed or replaced earlier. The session cannot
		// have seen what the user has put below it since.
		var hidden tree.Path
		top, err := tree.Live().Stat(t.Path)
		if err != nil {
			return err
		}
		present, userWasHere := map[renameKey]bool{}, !top.Exists() || top.Ctime >= c.run.Start
		err = tree.Walk(unreadableAsEmpty{tree.Live()}, t.Path, func(p tree.Path, n tree.Node) error {
			present[renameKeyOf(p, n.Entry)] = true
			userWasHere = userWasHere || n.IsDir() && n.Ctime >= c.run.Start
			switch r := c.find(p); {
			case hidden != "" && p.Below(hidden):
			case r == nil:
				below = append(below, hiddenBy(t, p))
			case r.allBelowRecorded():
				hidden = p
			}
			return context.Cause(ctx)
		})
		if err != nil {
			return err
		}
		if userWasHere {
			carried, err := c.carriedAway(t.Path, present)
			if err != nil {
				return err
			}
			below = append(below, carried...)
		}
		listed = append(listed, *r)
		listed[len(listed)-1].Listed = true
	}
	if err := c.record(ctx, below, true); err != nil {
		return err
	}
	return c.Set(listed)
}

// hiddenBy returns the touch for a real path that a covering one hides. If that is a directory, the absence counts as born
// with its last change, since no save of the user's after that can have shown in the session.
func hiddenBy(cover snapshot.Touch, p tree.Path) *snapshot.Touch {
	hidden := &snapshot.Touch{Path: p}
	if cover.Head.IsDir() {
		hidden.Head.Btime = cover.Head.Ctime
	}
	return hidden
}

// unreadableAsEmpty lists a directory as empty if permission to read it is denied. A commit will
// then refuse to remove that directory.
type unreadableAsEmpty struct{ tree.Reader }

func (r unreadableAsEmpty) List(p tree.Path) ([]string, error) {
	names, err := r.Reader.List(p)
	if errors.Is(err, fs.ErrPermission) {
		return nil, nil
	}
	return names, err
}

// observe decides what a path's base may be, from the real file and the run's history.
func (c *capture) observe(live *tree.Cursor, t *snapshot.Touch) (Record, error) {
	parent, err := c.identityOf(t.Path.Dir())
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
	if !now.Exists() && parent.entry.IsDir() && c.isMountPlaceholder(t) {
		// The placeholder was made as a copy of the real directory, so it shows what the base was.
		v.Entry = t.Head.Entry
		v.Entry.Ino = 0
		return Of(t.Path, v), nil
	} else if !now.Exists() {
		// A missing file has no ctime, but deleting a file updates the ctime of its directory.
		if parent, err = c.nearestDir(t.Path); err != nil {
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
		// If an edited copy-up has no real file, either the session moved it here or the user has deleted
		// the real file since. A move would have left a whiteout.
		editedInRun := !t.Head.IsDir() && t.Head.Mtime >= c.run.Start
		r.Unsure = t.CopiedUp && editedInRun && !c.whiteouts
	case now.IsDir() && now.Btime >= c.run.Start:
		r.Unsure = true
	case now.IsDir():
		// Adding or removing an entry sets a directory's ctime and mtime together. Only if the ctime is
		// ahead of the mtime was the last change one to the directory's own attributes.
		userChangedAttrs := now.Ctime != now.Mtime
		headDiffers := now.Perm != t.Head.Perm || now.Xattrs != t.Head.Xattrs
		r.Unsure = userChangedAttrs && t.Head.IsDir() && headDiffers
	default:
		r.Unsure = true
	}
	return r, nil
}

// isMountPlaceholder reports whether a touch is a directory that the command neither made nor moved.
// wouldbe puts such directories in the layer before the run, for the sake of a mount.
func (c *capture) isMountPlaceholder(t *snapshot.Touch) bool {
	olderThanRun := t.Head.IsDir() && t.Head.Ctime < c.run.Start
	return olderThanRun && !Covered(c.touches, t.Path)
}

// looksUnchanged reports whether b, a later look at a path, is the same version as a. A directory
// counts as unchanged even if entries have been added to it or removed from it.
func looksUnchanged(a, b tree.Entry) bool {
	if a.IsDir() {
		sameMode := a.Perm == b.Perm && a.Xattrs == b.Xattrs
		sameOwner := a.UID == b.UID && a.GID == b.GID
		return a.SameInode(b) && sameMode && sameOwner
	}
	return a.Stamp() == b.Stamp()
}

// nearestDir returns the closest real directory above p.
func (c *capture) nearestDir(p tree.Path) (dirIdentity, error) {
	for {
		p = p.Dir()
		if s, err := c.identityOf(p); err != nil || s.entry.IsDir() {
			return s, err
		}
	}
}

// identityOf is identify with a cache.
func (c *capture) identityOf(p tree.Path) (dirIdentity, error) {
	c.mu.Lock()
	s, ok := c.identities[p]
	c.mu.Unlock()
	if ok {
		return s, nil
	}
	s, err := c.identify(p)
	c.mu.Lock()
	c.identities[p] = s
	c.mu.Unlock()
	return s, err
}

// identify finds out whether the user has swapped the directory at p for another during the run. The
// ctimes of the files inside would not show that, but a rename updates the ctime of both the
// directory and its parent.
func (c *capture) identify(p tree.Path) (dirIdentity, error) {
	parent := dirIdentity{same: true}
	if p != "/" {
		var err error
		if parent, err = c.identityOf(p.Dir()); err != nil || !parent.entry.IsDir() {
			return dirIdentity{}, err
		}
	}
	n, err := tree.Live().Stat(p)
	s := dirIdentity{n.Entry, parent.same && n.IsDir()}
	mayBeRenamed := n.Ctime >= c.run.Start && parent.entry.Ctime >= c.run.Start
	if err != nil || !s.same || !mayBeRenamed {
		return s, err
	}
	seen, _, err := c.run.History.versionsAt(p)
	if len(seen) > 0 {
		s.same = !slices.ContainsFunc(seen, func(at observedVersion) bool { return at.Late || !at.Version.Entry.SameInode(n.Entry) })
	} else {
		s.same = !mayBeNewDir(n.Entry, c.run.Start)
	}
	return s, err
}

// mayBeNewDir reports whether a directory may have been made or moved to its path since start. The
// caller knows, or assumes, that the parent has changed too.
func mayBeNewDir(dir tree.Entry, start int64) bool {
	return dir.Btime >= start || dir.Ctime >= start && dir.Ctime != dir.Mtime
}
