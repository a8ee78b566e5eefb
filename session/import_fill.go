package session

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/internal/bundle"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// createFrom makes a session with the heads and bases that source gives. Its state file is written
// last, so one that a crash cuts short is damaged, and can never be committed in part.
func (w *Workspace) createFrom(ctx context.Context, opts CreateOptions, m meta, source func(*Session) (cargo, error)) (*Session, error) {
	m.Home = w.home
	s, err := w.create(ctx, opts, m, func(s *Session) error {
		all, err := source(s)
		if err != nil {
			return err
		}
		if err := s.chooseAreas(ctx, opts.Backend); err != nil {
			return err
		}
		if err := errors.Join(s.markStart(), s.openAreas()); err != nil {
			return err
		}
		s.meta.Unnamed = false
		s.meta.Due = &Checkpoint{Time: time.Now(), Label: "as imported", Automatic: true}
		return errors.Join((&filler{s: s, all: all, first: map[inodeID]tree.Path{}}).fill(ctx), tree.RemoveAll(s.scratchDir()))
	})
	if err == nil {
		w.startJanitor(s)
	}
	return s, err
}

type inodeID struct{ dev, ino uint64 }

// A filler writes heads and bases into a new session.
type filler struct {
	s       *Session
	all     cargo
	records []base.Record
	// dirs get their attributes last, since filling a directory changes its mtime.
	dirs []*bundle.Entry
	// first has the first name of each head that has several.
	first map[inodeID]tree.Path
	// walked is the last real directory whose entries were all given a record.
	walked tree.Path
	// fresh is the last directory made where there is no real one.
	fresh tree.Path
}

func (f *filler) fill(ctx context.Context) error {
	entries, progress := f.all.sorted(), f.s.w.progress("importing")
	for _, e := range entries {
		if why := f.objection(e); why != "" {
			return refuseImport(e.Path, why)
		}
	}
	for i, e := range entries {
		if err := cmp.Or(context.Cause(ctx), f.add(e)); err != nil {
			return err
		}
		progress(int64(i+1), int64(len(entries)))
	}
	for _, e := range slices.Backward(f.dirs) {
		if err := f.s.areaOf(e.Path).Put(e.Path, e.Head); err != nil {
			return err
		}
	}
	if err := errors.Join(f.s.ledger.Set(f.records), f.s.ledger.Sync()); err != nil {
		return err
	}
	f.s.meta.LedgerSize = f.s.ledger.Size()
	return nil
}

// objection says why an entry may not be put in the session, or is empty.
func (f *filler) objection(e *bundle.Entry) string {
	w, parent := f.s.w, f.all[e.Path.Dir()]
	holds := func(p tree.Path) bool { return p.In(e.Path) }
	switch {
	case inAny(e.Path, w.state.private()):
		return "it is in wouldbe's own state"
	case inAny(e.Path, []tree.Path{"/proc", "/sys", "/dev"}):
		return "it is not an ordinary file"
	case !e.Head.IsDir() && (holds(w.root) || holds(w.home) || slices.ContainsFunc(w.state.private(), holds)):
		return "the workspace, home or wouldbe's state would go with it"
	case e.Head.Exists() && parent != nil && !parent.Head.IsDir():
		return "it has no directory to be in"
	}
	return ""
}

func (f *filler) add(e *bundle.Entry) (err error) {
	var live tree.Node
	inFresh := f.fresh != "" && e.Path.Below(f.fresh)
	if !inFresh {
		live, err = tree.Live().Stat(e.Path)
	}
	switch {
	case err != nil:
		return err
	case !e.Context:
	case e.Head.IsDir() && live.IsDir():
		return nil
	case !e.Head.IsDir() || live.Exists():
		e.Base = e.Head // a directory that is only missing here is made instead
		e.Base.Ino = 0
	}
	v := blob.Version{Entry: e.Base.Entry}
	if e.Base.Ino == 0 {
		v, err = f.s.blobs.Keep(e.Base)
	} else if e.Head.Kind == tree.File || !e.Base.Unmodified(live.Entry) {
		v, err = base.Keep(f.s.blobs, e.Base)
	}
	if err != nil {
		return err
	}
	record := base.Of(e.Path, v)
	record.Unsure, record.Listed = e.Unknown, !e.Head.IsDir()
	f.records = append(f.records, record)
	if live.IsDir() && !e.Head.IsDir() && (f.walked == "" || !e.Path.Below(f.walked)) {
		if err := f.spareStrangers(e.Path); err != nil {
			return err
		}
	}
	if !inFresh && !live.Exists() && e.Head.IsDir() {
		f.fresh = e.Path
	}
	return f.put(e)
}

// spareStrangers records that the session never had the other real entries of a directory that it
// removes, so that each is a conflict and not a deletion.
func (f *filler) spareStrangers(dir tree.Path) error {
	f.walked = dir
	return tree.Walk(tree.Live(), dir, func(p tree.Path, _ tree.Node) error {
		if f.all[p] == nil {
			f.records = append(f.records, base.Record{Path: p})
		}
		return nil
	})
}

func (f *filler) put(e *bundle.Entry) error {
	a, head := f.s.areaOf(e.Path), e.Head
	if id := (inodeID{head.Dev, head.Ino}); head.IsDir() {
		f.dirs, head.Perm = append(f.dirs, e), head.Perm|0o700
	} else if head.Kind == tree.File && head.Links > 1 && head.Ino != 0 {
		// Between areas, or past the limit of links, a copy has to do.
		if first := f.first[id]; first != "" && f.s.areaOf(first) == a && linkInHead(a, first, e.Path) == nil {
			return nil
		}
		f.first[id] = e.Path
	}
	return a.Put(e.Path, head)
}

// headOnDisk returns the directory that takes an area's writes.
func headOnDisk(a *area) (*tree.Root, error) {
	m, err := a.Mount()
	if m.Layers != nil {
		m.Bind = tree.Path(m.Layers.Upper)
	}
	return &tree.Root{Real: m.Bind, At: a.Root}, err
}

// linkInHead gives a file that has been put in an area another name.
func linkInHead(a *area, file, name tree.Path) error {
	disk, err := headOnDisk(a)
	if err != nil {
		return err
	}
	// Putting a file there makes the directories of an upper layer.
	if err := a.Put(name, plainDir().WithBytes(nil)); err != nil {
		return err
	}
	from, err := disk.OpenDir(file.Dir())
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := disk.OpenDir(name.Dir())
	if err != nil {
		return err
	}
	defer to.Close()
	if err := to.RemoveAll(name.Base()); err != nil {
		return err
	}
	return unix.Linkat(from.FD(), file.Base(), to.FD(), name.Base(), 0)
}
