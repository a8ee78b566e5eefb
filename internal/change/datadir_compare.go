package change

import (
	"cmp"
	"errors"
	"io/fs"
	"math"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// checkDataDirs treats each data directory that the session has changed as one file. It may add changes, so it
// must run before anything keeps a pointer to one.
func (s *structure) checkDataDirs() error {
	finder := DataDirFinder{Versions: func(p tree.Path) []*tree.Node {
		if i, known := s.find(p); known {
			return []*tree.Node{s.all[i].Base, s.all[i].Head}
		}
		return nil
	}}
	for i := range s.all {
		finder.visitEntry(s.all[i].Path) // The directories above a path are listed too.
	}
	s.dataDirs = finder.Found
	for _, d := range s.dataDirs {
		comparison := dataDirComparison{structure: s, dir: d, untouched: map[tree.Path]*Change{}}
		if err := comparison.decide(); err != nil {
			return err
		}
	}
	return nil
}

func (s *structure) inDataDir(p tree.Path) bool {
	return slices.ContainsFunc(s.dataDirs, func(d DataDir) bool { return d.Holds(p) })
}

// A dataDirComparison finds out what each side has done to one data directory.
type dataDirComparison struct {
	*structure
	dir DataDir
	// bySession has the indexes of the session's changes, and byUser those of the other paths that it has touched
	// and the user has changed.
	bySession, byUser []int
	// untouched has the paths that the session has not touched, and at which it has another version than the user.
	untouched map[tree.Path]*Change

	userWrote, userWroteData, sessionWroteData bool
	// serverRested means that the real control file is as the session found it, so the user's server has not run.
	serverRested bool
	// showsRealData means that the session has no copy of some of the data, and sees the user's files there.
	showsRealData bool
}

func (d *dataDirComparison) decide() error {
	if err := d.compareTouched(); err != nil || len(d.bySession) == 0 {
		return err
	}
	if err := d.compareUntouched(); err != nil || !d.userWrote {
		return err
	}
	if d.all[d.bySession[0]].Scratch {
		for _, i := range d.bySession {
			d.verdicts[i] = nothingToDo
		}
		return nil
	}
	// The files that the session did not copy have moved on with the user's server, and their earlier versions
	// are gone. What the session has written fits neither.
	hasOwnCopy := d.hidesReal(d.dir.control) && !d.showsRealData
	incomplete := d.sessionWroteData && d.userWroteData && !hasOwnCopy
	why := "you and " + d.opts.Other + " both changed the database in " + d.dir.Path().Base()
	if incomplete {
		why += ", and only yours is whole"
	}
	for _, i := range slices.Concat(d.bySession, d.byUser) {
		d.verdicts[i], d.all[i].Incomplete = pending, incomplete
		d.all[i].markBlocked(why)
	}
	for _, c := range d.untouched {
		c.Incomplete = incomplete
		c.markBlocked(why)
	}
	d.insert(d.untouched)
	return nil
}

// isData reports whether a change is to a file that the server keeps consistent with the others.
func isData(c *Change) bool {
	isSetting := strings.HasSuffix(string(c.Path), ".conf") || c.Path.Base() == "postmaster.opts"
	return !isSetting && (c.Head.Kind == tree.File || c.Live.Kind == tree.File)
}

func (d *dataDirComparison) noteUsersWrite(c *Change) {
	d.userWrote, d.userWroteData = true, d.userWroteData || isData(c)
}

// compareTouched looks at the paths that the session has touched.
func (d *dataDirComparison) compareTouched() error {
	for _, part := range d.dir.parts {
		for i, _ := d.find(part); i < len(d.all) && d.all[i].Path.In(part); i++ {
			c := &d.all[i]
			if d.verdicts[i] == repoInternal || c.Live.Kind == tree.Socket {
				continue
			}
			changed, err := changedByUser(c)
			if err != nil {
				return err
			} else if changed {
				d.noteUsersWrite(c)
			}
			if c.Path == d.dir.control {
				d.serverRested = c.Live.Exists() && !changed
			}
			if d.verdicts[i] == pending {
				d.bySession, d.sessionWroteData = append(d.bySession, i), d.sessionWroteData || isData(c)
			} else if changed {
				d.byUser = append(d.byUser, i)
			}
		}
	}
	return nil
}

// changedByUser reports whether the real version differs from both the base and the session's version.
func changedByUser(c *Change) (bool, error) {
	if !c.pair.Unknown {
		unmodified := !c.Base.IsDir() && c.Base.Unmodified(c.Live.Entry)
		if unmodified {
			return false, nil
		} else if same, err := Equal(c.Base, c.Live); same || err != nil {
			return false, err
		}
	}
	same, err := Equal(c.Head, c.Live)
	return !same, err
}

// compareUntouched looks at the rest of the directory: all that the user has, and all that a frozen session has.
func (d *dataDirComparison) compareUntouched() error {
	began := d.firstWrite()
	visitReal := func(p tree.Path, live tree.Node) error { return d.compareUntouchedPath(p, &live, began) }
	visitFrozen := func(p tree.Path, _ tree.Node) error {
		if live, err := tree.Live().Stat(p); err != nil || live.Exists() {
			return err
		}
		return d.compareUntouchedPath(p, base.Nothing, began)
	}
	for _, part := range d.dir.parts {
		err := tree.Walk(tree.Live(), part, visitReal)
		if err == nil && d.isFrozen(part) {
			err = tree.Walk(d.opts.Head, part, visitFrozen)
		}
		if errors.Is(err, fs.ErrPermission) {
			d.showsRealData = true // Nothing is known of what cannot be read.
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (d *dataDirComparison) compareUntouchedPath(p tree.Path, live *tree.Node, began int64) error {
	if _, touched := d.find(p); touched || live.Kind == tree.Socket || d.isPlannedElsewhere(p) {
		return nil
	}
	c := &Change{Path: p, Base: base.Nothing, Head: base.Nothing, Live: live}
	if !d.hidesReal(p) {
		d.noteSharedFile(c, began)
		return nil
	}
	if d.isFrozen(p) {
		own, err := d.opts.Head.Stat(p)
		if err != nil {
			return err
		}
		// A server's write moves the mtime, so tables that may be very large need not be read.
		sameByTime := own.Kind == tree.File && own.Size == live.Size && own.Mtime == live.Mtime
		if same, err := sameContent(&own, live, sameByTime); err != nil || same && sameAttrs(&own, live) {
			return err
		}
		c.Base, c.Head = &own, &own
	}
	c.pair = &base.Pair{Path: p, Base: c.Base, Head: c.Head}
	d.untouched[p] = c
	d.noteUsersWrite(c)
	return nil
}

// noteSharedFile is for a real file that shows in the session. With no earlier version, only its times can tell
// whether the user has written it.
func (d *dataDirComparison) noteSharedFile(c *Change, began int64) {
	d.showsRealData = d.showsRealData || isData(c)
	switch isNewer := c.Live.Kind == tree.File && min(c.Live.Mtime, c.Live.Ctime) >= began; {
	case !isNewer:
	case !d.serverRested:
		d.noteUsersWrite(c)
	case d.opts.Undo && isData(c):
		// A later commit that was undone has left the same bytes with newer times.
	default:
		d.userWrote = true
	}
}

func (d *dataDirComparison) isFrozen(p tree.Path) bool {
	return d.opts.IsFrozen != nil && d.opts.IsFrozen(p)
}

// isPlannedElsewhere reports the paths that are never a change to a file.
func (d *dataDirComparison) isPlannedElsewhere(p tree.Path) bool {
	excluded := d.opts.Excluded != nil && d.opts.Excluded(p)
	return excluded || d.opts.IsRepoInternal != nil && d.opts.IsRepoInternal(p)
}

// hidesReal reports whether the session's version of p stays as it is whatever the user does. That is so if the
// session is frozen, or has made, replaced or removed a directory above p.
func (d *dataDirComparison) hidesReal(p tree.Path) bool {
	for dir := p.Dir(); dir != "/"; dir = dir.Dir() {
		if i, known := d.find(dir); known {
			c := &d.all[i]
			made := !c.Base.IsDir() && !c.pair.Unknown
			if made || c.pair.Covers || !c.Head.IsDir() {
				return true
			}
		}
	}
	return d.isFrozen(p)
}

// firstWrite returns when the session began to change the directory or, in an undo, when the commit changed it.
// The session has built on the real files that are older.
func (d *dataDirComparison) firstWrite() int64 {
	first, landed := int64(math.MaxInt64), d.opts.Since
	for _, i := range d.bySession {
		c := &d.all[i]
		landed = max(landed, c.Base.Ctime)
		if c.Head.Kind == tree.File {
			// An overlay's copy is born at the first write. One that is older than the session tells nothing.
			first = min(first, max(cmp.Or(c.Head.Btime, c.Head.Ctime), d.opts.Since))
		}
	}
	switch {
	case d.opts.Undo:
		return landed
	case first == math.MaxInt64:
		return d.opts.Since
	}
	return first
}
