package frozen

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/clock"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

const (
	// A larger file than these stays live.
	maxUntrackedFile = 32 << 20
	maxTrackedFile   = 128 << 20
	// A workspace is refused if git neither tracks nor ignores more than this.
	maxUntrackedEntries = 200_000
	maxUntrackedBytes   = 2 << 30
)

// An entry is a path that is frozen.
type entry struct {
	// Path is relative to the area's root, which is ".".
	Path  string
	IsDir bool
	// IsObject marks one of git's objects, which is linked and not copied. Its name stands for its content.
	IsObject bool
	// Real is the real file's stamp, or zero if that cannot prove the file unchanged later.
	Real tree.Stamp
	// Attrs describes a directory's mode, owner and extended attributes.
	Attrs string
	// Copy is the stamp of the file in its layer.
	Copy tree.Stamp
}

// A listing is what a scan has found.
type listing struct {
	// entries are in the order of tree.Path.Compare.
	entries []entry
	live    []string
	// dirs has the directories among entries.
	dirs map[string]tree.Entry
	// since is later than every change before the scan.
	since int64
}

// A scanned is one name in a directory.
type scanned struct {
	entry
	// A name that is neither frozen nor live is left out of the session.
	frozen, live bool
	dir          *tree.Entry
	below        []scanned
}

// A scope says which rules hold in a directory: those of a git directory if gitDir is set, or else a work tree's.
type scope struct {
	tracked *gitrepo.Tracked
	gitDir  tree.Path
}

type scanner struct {
	Options
	root  tree.Path
	group *errgroup.Group
	// apart holds the mount points and state directories in the tree.
	apart map[tree.Path]bool
	// canLink means that objects can be hard-linked into the shelf, and canClone that they can be reflinked.
	canLink, canClone                       bool
	names, untrackedEntries, untrackedBytes atomic.Int64
}

// scan sorts the real tree into what is frozen and what stays live. It reads no file's content.
func scan(ctx context.Context, at snapshot.Place, opts Options) (*listing, error) {
	s, err := newScanner(at, opts)
	if err != nil {
		return nil, err
	}
	found := &listing{dirs: map[string]tree.Entry{}}
	if found.since, err = clock.Now(at.Root, at.Dir); err != nil {
		return nil, err
	}
	in := scope{tracked: opts.Tracked}
	if slices.Contains(opts.GitDirs, at.Root) {
		in = scope{gitDir: at.Root}
	}
	top := scanned{entry: entry{Path: "."}}
	s.group, ctx = errgroup.WithContext(ctx)
	s.group.SetLimit(min(2*runtime.GOMAXPROCS(0), 16))
	s.group.Go(func() error { return s.scanDir(ctx, &top, at.Root, in) })
	if err := s.group.Wait(); err != nil {
		return nil, err
	} else if !top.frozen {
		return nil, hint.New(fmt.Sprintf("%s cannot be listed, so it cannot be frozen", text.Quote(string(at.Root))), "run with --frozen=false")
	}
	found.entries = make([]entry, 0, s.names.Load()+1)
	found.add(&top)
	return found, nil
}

func newScanner(at snapshot.Place, opts Options) (*scanner, error) {
	s := &scanner{Options: opts, root: at.Root, apart: map[tree.Path]bool{}}
	mounts, err := mountinfo.GetMounts(mountinfo.PrefixFilter(string(at.Root)))
	if err != nil {
		return nil, err
	}
	for _, m := range mounts {
		s.apart[tree.Path(m.Mountpoint)] = true
	}
	for _, dir := range at.Skip {
		s.apart[dir] = true
	}
	from, err := tree.VolumeOf(at.Root)
	to, _ := tree.VolumeOf(at.Dir)
	s.canLink = from == to
	s.canClone = !s.canLink && disk.Reflinks(at.Root, at.Dir)
	return s, err
}

func (l *listing) add(s *scanned) {
	if s.live {
		l.live = append(l.live, s.Path)
	} else if s.frozen {
		l.entries = append(l.entries, s.entry)
		if s.IsDir {
			l.dirs[s.Path] = *s.dir
		}
		for i := range s.below {
			l.add(&s.below[i])
		}
	}
}

// scanDir fills in the directory at p, and has its subdirectories scanned.
func (s *scanner) scanDir(ctx context.Context, into *scanned, p tree.Path, in scope) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	var self tree.Entry
	var names []string
	dir, err := tree.OpenDir(p)
	if err == nil {
		defer dir.Close()
		if self, err = dir.Stat("."); err == nil {
			names, err = dir.Names()
		}
	}
	_, isWorktree := slices.BinarySearch(names, ".git")
	isWorktree = isWorktree && p != s.root
	switch {
	case errors.Is(err, fs.ErrPermission):
		into.live = true
		return nil
	case tree.Missing(err) || (err == nil && !self.IsDir()):
		return nil // The directory has just been removed.
	case err != nil:
		return err
	case isWorktree && in.gitDir != "":
		into.live = true // People keep the work trees of a bare repository inside it.
		return nil
	case isWorktree:
		in.tracked = gitrepo.NewTracked(ctx, p)
	}
	into.frozen, into.IsDir, into.dir = true, true, &self
	into.Attrs = fmt.Sprint(self.Perm, self.UID, self.GID, self.Xattrs)
	s.names.Add(int64(len(names)))
	into.below = make([]scanned, len(names))
	var objects func() error
	for i, name := range names {
		child, path := &into.below[i], p.Join(name)
		child.Path = path.Rel(s.root)
		inner, isDir, err := s.sort(dir, child, path, in)
		if err != nil {
			return err
		} else if !isDir {
			continue
		}
		visit := func() error { return s.scanDir(ctx, child, path, inner) }
		// The objects are listed after the refs have been looked at, so that every ref finds its objects.
		if p == in.gitDir && name == "objects" {
			objects = visit
		} else if inline := in.gitDir != "" || !s.group.TryGo(visit); inline {
			if err := visit(); err != nil {
				return err
			}
		}
	}
	if objects == nil {
		return nil
	}
	return objects()
}

// sort decides what becomes of one name. For a directory that is to be scanned, it returns the scope inside.
func (s *scanner) sort(dir *tree.Dir, into *scanned, p tree.Path, in scope) (inner scope, scanBelow bool, err error) {
	if into.live = s.apart[p] || s.LeaveLive(p); into.live {
		return in, false, nil
	}
	role := gitrepo.Metadata
	if in.gitDir != "" {
		role = gitrepo.RoleInGitDir(p.Rel(in.gitDir))
	}
	switch {
	case role == gitrepo.Transient:
		return in, false, nil
	case role == gitrepo.Annexed:
		into.live = true
		return in, false, nil
	case role == gitrepo.Object && (s.canLink || s.canClone):
		into.frozen, into.IsObject = true, true
		return in, false, nil
	}
	e, err := dir.Lstat(p.Base())
	if err != nil || !e.Exists() {
		return in, false, err
	}
	if e.IsDir() && (p.Base() == ".git" || slices.Contains(s.GitDirs, p)) {
		return scope{gitDir: p}, true, nil
	}
	isTracked := in.gitDir != "" || in.tracked.Has(p)
	if into.live = staysLive(in.tracked, p, e, isTracked) || isUnreadable(dir, p.Base(), e); into.live {
		return in, false, nil
	}
	if !isTracked {
		err = s.countUntracked(e.Size)
	}
	if !e.IsDir() {
		into.frozen, into.Real = true, e.Stamp()
	}
	return in, e.IsDir(), err
}

// StaysLive reports whether an area that was made now would leave a path of the work tree live.
func StaysLive(tracked *gitrepo.Tracked, p tree.Path, e tree.Entry) bool {
	return staysLive(tracked, p, e, tracked.Has(p))
}

func staysLive(tracked *gitrepo.Tracked, p tree.Path, e tree.Entry, isTracked bool) bool {
	switch {
	case e.Kind == tree.Socket || e.Kind == tree.CharDevice || e.Kind == tree.BlockDevice:
		return true
	case isTracked:
		return e.Size > maxTrackedFile
	}
	return e.Size > maxUntrackedFile || tracked.Ignores(p, e.IsDir())
}

func isUnreadable(dir *tree.Dir, name string, e tree.Entry) bool {
	mayBeDenied := e.Kind == tree.File && e.Perm&0o044 != 0o044 && int(e.UID) != os.Geteuid()
	return mayBeDenied && unix.Faccessat(dir.FD(), name, unix.R_OK, 0) != nil
}

func (s *scanner) countUntracked(size int64) error {
	var over string
	switch {
	case s.untrackedEntries.Add(1) > maxUntrackedEntries:
		over = fmt.Sprintf("%d entries", maxUntrackedEntries)
	case s.untrackedBytes.Add(size) > maxUntrackedBytes:
		over = fmt.Sprintf("%d GiB", maxUntrackedBytes>>30)
	default:
		return nil
	}
	return hint.New(fmt.Sprintf("%s is too large to freeze: it has over %s that git neither tracks nor ignores", text.Quote(string(s.root)), over),
		"name the large directories in a .gitignore, which works without a repository too, or run with --frozen=false")
}
