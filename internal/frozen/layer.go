package frozen

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/fault"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// whiteout is how a layer says that a name is absent.
var whiteout = tree.Node{Entry: tree.Entry{Kind: tree.CharDevice}}

// overlayPrefix begins the names of overlayfs's own extended attributes.
const overlayPrefix = "user.overlay."

// A layerWriter makes one frozen layer.
type layerWriter struct {
	Options
	real, layer *tree.Root
	found       *listing
	progress    snapshot.Progress
	// done counts the bytes that have been copied, of about total.
	done  atomic.Int64
	total int64
	// gid is the user's own group, or -1 for root.
	gid int
	// isBottom means that the layer has no others below it.
	isBottom bool
	// maxPlain is the size up to which copyPlain is tried, or -1.
	maxPlain int64
}

// write puts a difference in a new layer on the shelf. After an error, the shelf's next tidying removes the layer.
func (w *layerWriter) write(ctx context.Context, s shelf, d *difference) (layerInfo, error) {
	id := store.NewID()
	w.layer = &tree.Root{Real: s.treeOf(id), At: w.real.At}
	if w.gid = os.Getegid(); os.Geteuid() == 0 {
		w.gid = -1
	}
	if err := os.MkdirAll(string(w.layer.Real), 0o700); err != nil {
		return layerInfo{}, err
	}
	w.isBottom, w.maxPlain = len(d.below) == 0, w.plainLimit()
	var files []*entry
	var index *entry
	for _, i := range d.changed {
		e := &w.found.entries[i]
		if w.total += e.Real.Size; e.IsDir {
			continue
		} else if len(w.GitDirs) > 0 && w.pathOf(e.Path) == w.GitDirs[0].Join("index") {
			index = e
		} else {
			files = append(files, e)
		}
	}
	if !disk.FitsCopy(s.dir, w.total) {
		return layerInfo{}, fmt.Errorf("freezing %s takes %s: %w", text.Quote(string(w.real.At)), text.Size(w.total), unix.ENOSPC)
	}
	dirs := w.dirsFor(d)
	steps := []func() error{
		func() error { return w.create(dirs[1:], tree.Node{Entry: tree.Entry{Kind: tree.Directory}}) },
		func() error { return w.create(d.removed, whiteout) },
		func() error { return w.copyFiles(ctx, files) },
		func() error { return w.copyIndex(index) },
		func() error { return w.finishDirs(dirs) },
		func() error {
			return manifestFormat.Write(string(s.manifestOf(id)), manifest{w.found.entries, d.blocked})
		},
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return layerInfo{}, err
		}
		fault.Point("freezing")
	}
	return layerInfo{id, w.total}, nil
}

func (w *layerWriter) pathOf(rel string) tree.Path { return w.real.At.Join(rel) }

// dirsFor lists the directories that the layer needs, parents first, beginning with the root.
func (w *layerWriter) dirsFor(d *difference) []string {
	needed := map[string]bool{".": true}
	need := func(p string) {
		for ; !needed[p]; p = path.Dir(p) {
			needed[p] = true
		}
	}
	for _, i := range d.changed {
		if e := w.found.entries[i]; e.IsDir {
			need(e.Path)
		} else {
			need(path.Dir(e.Path))
		}
	}
	for _, p := range d.removed {
		need(path.Dir(p))
	}
	var dirs []string
	for _, e := range w.found.entries {
		if e.IsDir && needed[e.Path] {
			dirs = append(dirs, e.Path)
		}
	}
	return dirs
}

func (w *layerWriter) create(paths []string, n tree.Node) error {
	cursor := w.layer.Cursor()
	defer cursor.Close()
	for _, rel := range paths {
		dir, name, err := cursor.Parent(w.pathOf(rel))
		if err == nil {
			err = dir.Create(name, n)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// finishDirs gives directories their attributes, children first, since a mode may forbid access.
func (w *layerWriter) finishDirs(dirs []string) error {
	cursor := w.layer.Cursor()
	defer cursor.Close()
	for _, rel := range slices.Backward(dirs) {
		dir, name, err := cursor.Parent(w.pathOf(rel))
		if err == nil {
			err = dir.SetAttrs(name, w.forLayer(w.found.dirs[rel]))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// forLayer returns a real entry as a layer must hold it. Overlayfs cannot copy up an entry whose group is
// not mapped in the session, and would take an unescaped user.overlay attribute for its own.
func (w *layerWriter) forLayer(e tree.Entry) tree.Entry {
	if w.gid >= 0 {
		e.GID = uint32(w.gid)
	}
	if !strings.Contains(string(e.Xattrs), overlayPrefix) {
		return e
	}
	attrs := map[string]string{}
	for name, value := range e.Xattrs.All {
		if rest, ok := strings.CutPrefix(name, overlayPrefix); ok {
			name = overlayPrefix + "overlay." + rest
		}
		attrs[name] = value
	}
	e.Xattrs = tree.MakeXattrs(attrs)
	return e
}

func (w *layerWriter) copyFiles(ctx context.Context, files []*entry) error {
	return tree.Spread(ctx, len(files), func(first, end int) error {
		sources, targets := w.real.Cursor(), w.layer.Cursor()
		defer sources.Close()
		defer targets.Close()
		var size int64
		buffer := plainBuffers.Get().(*plainBuffer)
		defer plainBuffers.Put(buffer)
		for _, e := range files[first:end] {
			size += e.Real.Size
			p := w.pathOf(e.Path)
			from, _, err := sources.Parent(p)
			if tree.Missing(err) {
				return errChanged(p)
			} else if err != nil {
				return err
			}
			to, name, err := targets.Parent(p)
			if err != nil {
				return err
			}
			// A link keeps the object when the user's git prunes it, and takes no room until then.
			linked := e.IsObject && unix.Linkat(from.FD(), name, to.FD(), name, 0) == nil
			if linked || w.copyPlain(from, to, name, e, buffer) {
				continue
			}
			if err := w.copyFile(from, to, e); err != nil {
				return err
			}
		}
		if w.progress != nil {
			w.progress(w.done.Add(size), w.total)
		}
		return nil
	})
}

func errChanged(p tree.Path) error {
	return fmt.Errorf("freeze %s: %w", text.Quote(string(p)), tree.ErrChanged)
}

// copyFile copies a file, again if it changes meanwhile. Of a file that never keeps still, such as a log,
// the last try is kept.
func (w *layerWriter) copyFile(from, to *tree.Dir, e *entry) error {
	const maxTries = 4
	p := w.pathOf(e.Path)
	name := p.Base()
	for try := 1; ; try++ {
		before, err := from.Stat(name)
		switch {
		case err != nil:
			return err
		case before.IsDir() || (!before.Exists() && e.IsObject):
			return errChanged(p)
		case !before.Exists():
			return w.noteVanished(to, e)
		}
		n := w.real.Node(p, before)
		n.Entry = w.forLayer(before)
		err = to.Create(name, n)
		if err != nil && !errors.Is(err, tree.ErrChanged) {
			return err
		}
		after, _ := from.Lstat(name)
		whole := err == nil && after.Stamp() == before.Stamp()
		if whole || try == maxTries {
			made, statErr := to.Lstat(name)
			// A second change in the tick of the first would leave the stamp as it is.
			if e.Real, e.Copy = before.Stamp(), made.Stamp(); !whole || e.Real.Time >= w.found.since {
				e.Real = tree.Stamp{}
			}
			return errors.Join(err, statErr)
		}
		if err := to.RemoveAll(name); err != nil {
			return err
		}
	}
}

// noteVanished hides any earlier copy of a file that was removed after the scan. A ref may have moved into
// packed-refs, so in a git directory the scan must be made again.
func (w *layerWriter) noteVanished(to *tree.Dir, e *entry) error {
	p := w.pathOf(e.Path)
	if disk.InAny(p, w.GitDirs) {
		return errChanged(p)
	}
	if e.Real = (tree.Stamp{}); w.isBottom {
		return nil
	}
	return to.Create(p.Base(), whiteout)
}

// noteCopies adds the work tree's frozen files to Copies, if an index may yet be copied.
func (w *layerWriter) noteCopies(copiesIndex bool) {
	if len(w.GitDirs) == 0 || slices.Contains(w.GitDirs, w.real.At) {
		return
	} else if indexIsHere := w.GitDirs[0].In(w.real.At); indexIsHere && !copiesIndex {
		return
	}
	prefix := w.real.At.Rel(w.Worktree)
	for _, e := range w.found.entries {
		if e.Real != (tree.Stamp{}) {
			w.Copies[path.Join(prefix, e.Path)] = gitrepo.CopiedFile{Real: e.Real, Copy: e.Copy}
		}
	}
}

// copyIndex copies the workspace's index, unless e is nil, so that it describes the copies of the files.
// Git in the session would otherwise read every file to learn that it is unchanged.
func (w *layerWriter) copyIndex(e *entry) error {
	w.noteCopies(e != nil)
	if e == nil {
		return nil
	}
	p := w.pathOf(e.Path)
	n, err := w.real.Stat(p)
	if err != nil {
		return err
	} else if !n.Exists() {
		return errChanged(p)
	}
	// An editor's git status rewrites the index at any time. Create tries again if it has done so since the scan.
	if e.Real = n.Stamp(); e.Real.Time >= w.found.since {
		e.Real = tree.Stamp{}
	}
	if n, err = gitrepo.IndexForCopies(n, w.GitDirs, w.Copies, w.gid); err != nil {
		return err
	}
	n.Entry = w.forLayer(n.Entry)
	return w.layer.Put(p, n)
}
