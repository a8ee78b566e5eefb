package transfer

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/bundle"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A patcher applies a patch in memory, to the real files as they are now.
type patcher struct {
	root  tree.Path
	all   entrySet
	umask uint32
	// room is how many more bytes of patched files may be held in memory.
	room int64
}

func importPatch(ctx context.Context, w *state.Workspace, r io.Reader, opts head.CreateOptions) (*head.Handle, error) {
	files, err := diff.ParsePatch(r)
	if err != nil {
		return nil, err
	} else if len(files) == 0 {
		return nil, hint.New("the input is empty, so there is nothing to import", "check the command that made it")
	}
	p := &patcher{root: w.Root, all: entrySet{}, umask: umask(), room: 2 * diff.MaxPatch}
	for _, file := range files {
		if err := cmp.Or(context.Cause(ctx), p.apply(file)); err != nil {
			return nil, err
		}
	}
	if err := p.removeEmptied(); err != nil {
		return nil, err
	}
	return createFrom(ctx, w, opts, head.Metadata{Imported: true}, func(*head.Head) (entrySet, []tree.Path, error) { return p.all, nil, nil })
}

// umask is read from /proc, since the system call would change it under other goroutines.
func umask() uint32 {
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "Umask:\t")
	if mask, err := strconv.ParseUint(rest[:min(len(rest), 4)], 8, 32); err == nil {
		return uint32(mask)
	}
	return 0o022
}

func mismatch(path, how string) error {
	return hint.New(fmt.Sprintf("%s: %s", text.Quote(path), how), "start from the version that the patch was made against")
}

// entry returns a path's entry, which starts with the real version for both base and head.
func (p *patcher) entry(path tree.Path) (*bundle.Item, error) {
	if p.all[path] == nil {
		live, err := tree.Live().Stat(path)
		if err != nil {
			return nil, err
		}
		p.all[path] = &bundle.Item{Path: path, Base: live, Head: live}
	}
	return p.all[path], nil
}

func (p *patcher) apply(file diff.FilePatch) error {
	if len(file.NewPath) > unix.PathMax || len(file.OldPath) > unix.PathMax {
		return hint.New("the patch has a path of over 4,096 bytes", "check that it is the right file")
	}
	old, data, err := p.take(file)
	if err != nil {
		return err
	}
	if data, err = file.Apply(data); err != nil || file.NewPath == "" {
		return err
	}
	if p.room -= int64(len(data) + len(file.NewPath)*strings.Count(file.NewPath, "/")); p.room < 0 {
		return hint.New("the patched files come to over 2 GiB", "split it into smaller patches")
	}
	to, err := p.entry(p.root.Join(file.NewPath))
	if err != nil {
		return err
	}
	// A directory may give way, if the rest of the patch empties it.
	if to.Head.Exists() && !to.Head.IsDir() {
		return mismatch(file.NewPath, "the patch adds it, but it exists")
	}
	if to.Head = p.version(old, file.NewMode, data); to.Head.Kind == tree.Symlink && (len(data) == 0 || slices.Contains(data, 0)) {
		return mismatch(file.NewPath, "the patch makes it a symlink to nothing")
	}
	return p.makeParents(to.Path)
}

// take returns the version that a file's patch starts from, and removes it unless it is only copied.
func (p *patcher) take(file diff.FilePatch) (old tree.Node, data []byte, err error) {
	if file.OldPath == "" {
		return old, nil, nil
	}
	from, err := p.entry(p.root.Join(file.OldPath))
	if err != nil {
		return old, nil, err
	}
	// git states a copy against the source as it was, even after the patch to that source.
	if old = from.Head; !file.Copy {
		from.Head = tree.Node{}
	} else if from.Base.Exists() {
		old = from.Base
	}
	switch {
	case old.Kind == tree.Symlink:
		return old, []byte(old.Target), nil
	case old.Kind != tree.File:
		return old, nil, mismatch(file.OldPath, "the patch changes it, and there is no such file")
	case old.Size > diff.MaxPatch:
		return old, nil, mismatch(file.OldPath, "it is over the 1 GiB that a patch can change")
	}
	data, err = old.Bytes()
	return old, data, err
}

// version returns old with new content and a git mode, which is 0 if it does not change.
func (p *patcher) version(old tree.Node, mode uint32, data []byte) tree.Node {
	n := disk.PlainDir()
	if mode&unix.S_IFMT == unix.S_IFLNK || mode == 0 && old.Kind == tree.Symlink {
		n.Kind, n.Perm, n.Target = tree.Symlink, 0o777, string(data)
		return n
	}
	if n.Perm = 0o666 &^ p.umask; old.Kind == tree.File {
		n = old
	}
	switch {
	case mode&0o100 != 0 && n.Perm&0o100 == 0:
		n.Perm |= n.Perm & 0o444 >> 2
	case mode != 0 && mode&0o100 == 0:
		n.Perm &^= 0o111
	}
	return n.WithBytes(data)
}

func (p *patcher) makeParents(path tree.Path) error {
	for dir := path.Dir(); dir.Below(p.root); dir = dir.Dir() {
		e, err := p.entry(dir)
		if err != nil {
			return err
		}
		// What is in the way may yet be deleted by the patch. If not, the import is refused.
		if !e.Head.Exists() {
			e.Head = disk.PlainDir()
			e.Head.Perm = 0o777 &^ p.umask
		}
	}
	return nil
}

// removeEmptied removes the directories whose last file the patch takes away, as git does, and
// makes those that a deletion later in the patch has made room for.
func (p *patcher) removeEmptied() error {
	for _, e := range p.all.sorted() {
		for dir := e.Path.Dir(); !e.Head.Exists() && dir.Below(p.root) && p.all[dir] == nil; dir = dir.Dir() {
			if _, err := p.entry(dir); err != nil {
				return err
			}
		}
	}
	filled := map[tree.Path]bool{}
	for _, e := range slices.Backward(p.all.sorted()) {
		names, err := tree.Live().List(e.Path)
		if err != nil {
			return err
		}
		kept := filled[e.Path] || slices.ContainsFunc(names, func(name string) bool { return p.all[e.Path.Join(name)] == nil })
		switch {
		case kept && !e.Head.Exists():
			e.Head = disk.PlainDir()
		case kept && !e.Head.IsDir():
			return mismatch(e.Path.Rel(p.root), "the patch needs it to be both a directory and a "+e.Head.Kind.String())
		case kept:
			e.Context = e.Base.IsDir()
		case e.Head.IsDir():
			e.Head = tree.Node{}
		}
		filled[e.Path.Dir()] = filled[e.Path.Dir()] || e.Head.Exists()
	}
	return nil
}
