package transfer

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/internal/bundle"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// createFrom makes a session with the heads and bases that source gives, along with the outdated sources. The
// session counts as ended until it is whole, so an import that a crash cuts short can never be committed in part.
func createFrom(ctx context.Context, w *state.Workspace, opts head.CreateOptions, m head.Metadata, source func(*head.Head) (entrySet, []tree.Path, error)) (*head.Handle, error) {
	if opts.Frozen || opts.From != "" {
		return nil, hint.New("a session that is made from changes cannot be frozen", "leave out Frozen and From")
	}
	m.Home = w.Home
	made, err := head.Create(ctx, w, opts, m, func(h *head.Head) error {
		all, outdated, err := source(h)
		if err != nil {
			return err
		}
		if err := h.BeginImport(ctx, opts.Backend); err != nil {
			return err
		}
		outdate(h, all, outdated)
		im := &importer{session: h, all: all, first: map[inodeID]tree.Path{}, parents: map[tree.Path]bool{}}
		return errors.Join(im.fill(ctx), tree.RemoveAll(h.TempDir()))
	})
	if err == nil {
		made.StartJanitor()
	}
	return made, err
}

type inodeID struct{ dev, ino uint64 }

// An importer writes heads and bases into a new session.
type importer struct {
	session *head.Head
	all     entrySet
	records []base.Record
	// dirs get their attributes last, since filling a directory changes its mtime.
	dirs []*bundle.Item
	// first has the first name of each head that has several.
	first map[inodeID]tree.Path
	// parents has the directories that recordParents has looked at.
	parents map[tree.Path]bool
	// missingRepos is the result of missingRepoDirs.
	missingRepos map[tree.Path]bool
	// walked is the last real directory whose entries were all given a record.
	walked tree.Path
	// fresh is the last directory made where there is no real one.
	fresh tree.Path
}

func (im *importer) fill(ctx context.Context) (err error) {
	if im.missingRepos, err = im.all.missingRepoDirs(); err != nil {
		return err
	}
	entries, progress := im.all.sorted(), im.session.Workspace.Progress("importing")
	for _, e := range entries {
		if why := im.objection(e); why != "" {
			return refuseImport(e.Path, why)
		}
	}
	for i, e := range entries {
		if err := cmp.Or(context.Cause(ctx), im.add(e)); err != nil {
			return err
		}
		progress(int64(i+1), int64(len(entries)))
	}
	for _, e := range slices.Backward(im.dirs) {
		if err := im.session.AreaOf(e.Path).Put(e.Path, e.Head); err != nil {
			return err
		}
	}
	return im.session.FinishImport(im.records)
}

// objection says why an entry may not be put in the session, or is empty.
func (im *importer) objection(e *bundle.Item) string {
	w, parent := im.session.Workspace, im.all[e.Path.Dir()]
	holds := func(p tree.Path) bool { return p.In(e.Path) }
	holdsEssentials := holds(w.Root) || holds(w.Home) || slices.ContainsFunc(w.StateDir.Private(), holds)
	switch {
	case disk.InAny(e.Path, w.StateDir.Private()):
		return "it is in wouldbe's own state"
	case disk.InAny(e.Path, []tree.Path{"/proc", "/sys", "/dev"}):
		return "it is not an ordinary file"
	case !e.Head.IsDir() && holdsEssentials:
		return "the workspace, home or wouldbe's state would go with it"
	case e.Head.Exists() && parent != nil && !parent.Head.IsDir():
		return "it has no directory to be in"
	}
	return ""
}

func (im *importer) add(item *bundle.Item) (err error) {
	var live tree.Node
	inFresh := im.fresh != "" && item.Path.Below(im.fresh)
	if !inFresh {
		live, err = tree.Live().Stat(item.Path)
	}
	switch {
	case err != nil:
		return err
	case !item.Context:
	case item.Head.IsDir() && live.IsDir():
		return nil
	case !item.Head.IsDir() || live.Exists() || im.missingRepos[item.Path]:
		item.Base = item.Head // a directory that is only missing here is made instead
		item.Base.Ino = 0
	}
	kept := blob.Version{Entry: item.Base.Entry}
	if item.Base.Ino == 0 {
		kept, err = im.session.Blobs.Keep(item.Base)
	} else if item.Head.Kind == tree.File || !item.Base.Unmodified(live.Entry) {
		kept, err = base.Keep(im.session.Blobs, item.Base)
	}
	if err != nil {
		return err
	}
	record := base.Of(item.Path, kept)
	record.Unsure, record.Listed = item.Unknown, !item.Head.IsDir()
	im.records = append(im.records, record)
	alreadyWalked := im.walked != "" && item.Path.Below(im.walked)
	if live.IsDir() && !item.Head.IsDir() && !alreadyWalked {
		if err := im.protectUnlistedFiles(item.Path); err != nil {
			return err
		}
	}
	if !inFresh && !live.Exists() && item.Head.IsDir() {
		im.fresh = item.Path
	}
	if err := im.recordParents(item.Path); err != nil {
		return err
	}
	return im.put(item)
}

// recordParents records the bases of the unchanged real directories above p, which an overlay copies along with p.
// If the user removed one that had no base, its copy would pass for a directory that the session has added.
func (im *importer) recordParents(p tree.Path) error {
	if im.session.AreaOf(p).IsFrozen() {
		return nil
	}
	for dir := p.Dir(); !im.parents[dir] && !im.session.Workspace.Root.In(dir); dir = dir.Dir() {
		im.parents[dir] = true
		if im.all.changes(dir) {
			continue
		}
		live, err := tree.Live().Stat(dir)
		if err != nil {
			return err
		} else if live.IsDir() {
			im.records = append(im.records, base.Of(dir, blob.Version{Entry: live.Entry}))
		}
	}
	return nil
}

// protectUnlistedFiles records that the session never had the other real entries of a directory that it
// removes, so that each is a conflict and not a deletion.
func (im *importer) protectUnlistedFiles(dir tree.Path) error {
	im.walked = dir
	return tree.Walk(tree.Live(), dir, func(p tree.Path, _ tree.Node) error {
		if im.all[p] == nil {
			im.records = append(im.records, base.Record{Path: p})
		}
		return nil
	})
}

func (im *importer) put(e *bundle.Item) error {
	a, head := im.session.AreaOf(e.Path), e.Head
	if id := (inodeID{head.Dev, head.Ino}); head.IsDir() {
		im.dirs, head.Perm = append(im.dirs, e), head.Perm|0o700
	} else if head.Kind == tree.File && head.Links > 1 && head.Ino != 0 {
		// Between areas, or past the limit of links, a copy has to do.
		if first := im.first[id]; first != "" && im.session.AreaOf(first) == a && linkInHead(a, first, e.Path) == nil {
			return nil
		}
		im.first[id] = e.Path
	}
	return a.Put(e.Path, head)
}

// headOnDisk returns the directory that takes an area's writes.
func headOnDisk(a *head.Area) (*tree.Root, error) {
	m, err := a.Mount()
	if m.Layers != nil {
		m.Bind = tree.Path(m.Layers.Upper)
	}
	return &tree.Root{Real: m.Bind, At: a.Root}, err
}

// linkInHead gives a file that has been put in an area another name.
func linkInHead(a *head.Area, file, name tree.Path) error {
	upper, err := headOnDisk(a)
	if err != nil {
		return err
	}
	// Putting a file there makes the directories of an upper layer.
	if err := a.Put(name, disk.PlainDir().WithBytes(nil)); err != nil {
		return err
	}
	from, err := upper.OpenDir(file.Dir())
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := upper.OpenDir(name.Dir())
	if err != nil {
		return err
	}
	defer to.Close()
	if err := to.RemoveAll(name.Base()); err != nil {
		return err
	}
	return unix.Linkat(from.FD(), file.Base(), to.FD(), name.Base(), 0)
}
