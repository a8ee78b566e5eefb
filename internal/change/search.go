package change

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// maxSearched bounds the entries that are looked at in search of the user's renames.
const maxSearched = 250_000

// Search says where and how to look for a file that the user has renamed. Likeness alone does not
// make a rename: the user may have deleted one file and edited a similar one. So a match also needs
// evidence that the file is the same inode, or that its name is new.
type Search struct {
	// Root is the workspace. If it is empty, no rename is merged.
	Root tree.Path
	// Head is the machine as the session sees it.
	Head tree.Reader
	// Skip reports the paths that git ignores, and those that the session may not change.
	Skip func(p tree.Path, isDir bool) bool
	// Frozen is the base of the whole workspace, or nil if the back end keeps none.
	Frozen tree.Reader
	// Tracked finds the last git commit that had the gone paths, and returns that commit's files, or nil. Only
	// those that are gone, and exact copies of those, have content.
	Tracked func(gone []tree.Path) map[tree.Path]*tree.Node
	// Versions returns the real versions that a path has had while the session ran, oldest first.
	Versions func(tree.Path) []tree.Node
	// BuiltOn returns the one of a path's Versions that the file head was built on, unless that is ambiguous.
	BuiltOn func(p tree.Path, head *tree.Node) (version *tree.Node, ambiguous bool)
	// Neighbours returns the sorted names that a directory had beside the files that the session changed.
	Neighbours func(dir tree.Path) []string
	// WasAbsent reports the paths that are known to have had nothing at them when the session first ran.
	WasAbsent func(tree.Path) bool
	// Originals returns the wanted files that the workspace is known to have had then. Some have no content.
	Originals func(wanted func(tree.Path) bool) map[tree.Path]*tree.Node
}

// A search finds what became of files and directories that are no longer at their real paths.
type search struct {
	Options
	// gone holds the base of each missing path. now lists the real workspace, and complete is false if
	// that listing was cut short.
	gone, now files
	complete  bool
	// settled reports the paths whose new name is known without a search.
	settled func(tree.Path) bool

	// lost holds the other files that have left the workspace since the session first ran, and that neither
	// git nor a snapshot has.
	lost files

	files, dirs renamings
	taken       map[tree.Path]bool
}

// UsersNewNames returns the real paths of the files that the user has renamed, among some that are gone. gone maps
// each old path to a version that the file has had.
func UsersNewNames(ctx context.Context, gone map[tree.Path]*tree.Node, opts Options) map[tree.Path]tree.Path {
	opts.Frozen = nil // After a refresh, a snapshot's bases have the new names too, so only git knows the old ones.
	found, _ := findUserRenames(ctx, gone, func(tree.Path) bool { return false }, opts)
	return found
}

// findUserRenames walks the workspace. It leaves out any rename that it cannot read or is unsure of.
func findUserRenames(ctx context.Context, gone files, settled func(tree.Path) bool, opts Options) (movedFiles, movedDirs renamings) {
	live := tree.Live().Cursor()
	defer live.Close()
	s := &search{Options: opts, gone: gone, settled: settled, files: renamings{}, dirs: renamings{}, taken: map[tree.Path]bool{}}
	s.now, s.complete = s.list(ctx, live.Stat, tree.Live().List)
	s.byInode()
	if s.complete && len(s.missing()) > 0 {
		s.byContent(ctx)
	}
	return s.files, s.dirs
}

// list returns the files and directories of a workspace, those nearest to its top first.
func (s *search) list(ctx context.Context, stat func(tree.Path) (tree.Node, error), list func(tree.Path) ([]string, error)) (all files, whole bool) {
	all = files{}
	for queue := []tree.Path{s.Root}; len(queue) > 0; queue = queue[1:] {
		names, _ := list(queue[0])
		if len(all)+len(names) > maxSearched || ctx.Err() != nil {
			return all, false
		}
		for _, name := range names {
			p := queue[0].Join(name)
			n, err := stat(p)
			plain := n.IsDir() || n.Kind == tree.File
			wanted := err == nil && plain && name != ".git"
			if !wanted || s.Skip(p, n.IsDir()) {
				continue
			}
			if all[p] = &n; n.IsDir() {
				queue = append(queue, p)
			}
		}
	}
	return all, true
}

// missing returns, in order, what is gone and has not been found.
func (s *search) missing() []tree.Path {
	return slices.DeleteFunc(slices.SortedFunc(maps.Keys(s.gone), tree.Path.Compare), func(p tree.Path) bool {
		if s.gone[p].IsDir() {
			return s.dirs.follow(p) != ""
		}
		return s.files[p] != "" || s.now[s.dirs.follow(p)] != nil
	})
}

func (s *search) byInode() {
	byNumber := map[uint64][]tree.Path{}
	for p, n := range s.now {
		if n.IsDir() || !isBackupOfAny(p, s.gone) {
			byNumber[n.Ino] = append(byNumber[n.Ino], p)
		}
	}
	for from, base := range s.gone {
		// Another name of a hard link may have been there all along.
		hardLinked := !base.IsDir() && base.Links > 1
		if base.Ino == 0 || hardLinked {
			continue
		}
		same := slices.DeleteFunc(slices.Clone(byNumber[base.Ino]), func(p tree.Path) bool { return !sameInode(base, s.now[p]) })
		switch {
		case len(same) != 1:
		case base.IsDir():
			s.dirs[from] = same[0]
		default:
			s.files[from], s.taken[same[0]] = same[0], true
		}
	}
	for from, to := range s.files {
		// A rename of the file itself would have moved its ctime, so its directory was renamed.
		withDir := s.gone[from].Unmodified(s.now[to].Entry) && from.Base() == to.Base()
		if withDir && s.gone[from.Dir()] != nil && s.dirs[from.Dir()] == "" {
			s.dirs[from.Dir()] = to.Dir()
		}
	}
}

// sameInode reports whether two entries with the same inode number really are one inode. The next new
// file often gets the number of a deleted one.
func sameInode(base, now *tree.Node) bool {
	switch {
	case base.Kind != now.Kind:
		return false
	case now.Btime == 0:
		return base.Kind == tree.File && base.Size > 0 && related(base, now)
	case base.Btime == 0:
		return now.Btime <= base.Ctime
	}
	return now.Btime == base.Btime
}

func (s *search) byContent(ctx context.Context) {
	earlier := s.earlier(ctx)
	// Every file that is gone competes for a new name, also one that the session has left alone.
	gone, added, hadFiles := files{}, files{}, map[tree.Path]bool{}
	for p, n := range earlier {
		if n.Kind == tree.File && s.now[p] == nil && s.mayHaveNewName(p) {
			gone[p] = n
		}
		for dir := p.Dir(); !hadFiles[dir]; dir = dir.Dir() {
			hadFiles[dir] = true
		}
	}
	for p, n := range s.gone {
		if n.Kind == tree.File {
			gone[p] = n
		}
	}
	for p, n := range s.now {
		if n.Kind != tree.File || s.taken[p] || !s.mayHaveMoved(p) {
			continue
		}
		// The user may have committed a new name and not yet the removal of the old one.
		isCopyOfGone := s.Frozen == nil && earlier[p] != nil && earlier[p].Content != nil
		if earlier[p] == nil || isCopyOfGone && s.WasAbsent(p) {
			added[p] = n
		}
	}
	unmatched := maps.Clone(gone)
	if s.Frozen == nil {
		s.lost = s.Originals(func(p tree.Path) bool { return gone[p] == nil && s.isLost(p) })
		maps.DeleteFunc(s.lost, func(_ tree.Path, n *tree.Node) bool { return s.isOldNameOfGone(n) })
		maps.Copy(unmatched, s.lost)
	}
	maps.DeleteFunc(unmatched, func(p tree.Path, _ *tree.Node) bool { return s.files[p] != "" })
	matches := matchFiles(unmatched, added)
	maps.DeleteFunc(s.lost, func(p tree.Path, _ *tree.Node) bool { return matches[p] != "" })
	for from, to := range matches {
		if earlier[from] != nil || s.isNewName(from, to) {
			s.files[from] = to
		}
	}
	isGone := func(dir tree.Path) bool { return dir.Below(s.Root) && s.now[dir] == nil }
	isNew := func(dir tree.Path) bool { return dir.Below(s.Root) && !hadFiles[dir] }
	for from, to := range matchDirs(gone, s.files, isGone, isNew) {
		if hadFiles[from] && s.dirs[from] == "" {
			s.dirs[from] = to
		}
	}
}

// mayHaveNewName reports whether an earlier file that is gone is still to be found. That is not so if a refresh has
// taken it out of a frozen session too.
func (s *search) mayHaveNewName(p tree.Path) bool {
	if s.Skip(p, false) {
		return false
	} else if s.Frozen == nil || s.settled(p) {
		return true
	}
	own, err := s.Head.Stat(p)
	return err != nil || own.Exists()
}

// isOldNameOfGone reports whether a lost file is a gone one under an earlier name, since one file must not compete with itself
// for a new name. It is then the same inode or, if the session has renamed and committed it, has the same bytes.
func (s *search) isOldNameOfGone(lost *tree.Node) bool {
	for _, base := range s.gone {
		if base.Ino != 0 && base.SameInode(lost.Entry) {
			return true
		}
		if base.Kind != tree.File || base.Ino != 0 || base.Size != lost.Size {
			continue
		}
		if same, _ := sameContent(base, lost, false); same {
			return true
		}
	}
	return false
}

// isLost reports whether a path that had a file has nothing now, for no reason that is known so far.
func (s *search) isLost(p tree.Path) bool {
	inWorktree := p.Below(s.Root) && !strings.Contains(string(p), "/.git/")
	if !inWorktree || s.now[p] != nil {
		return false
	}
	return !s.Skip(p, false) && !s.settled(p)
}

// earlier returns the workspace's files as they were before the renames, or nil if nothing knows.
func (s *search) earlier(ctx context.Context) files {
	if s.Frozen == nil {
		return s.Tracked(s.missing())
	}
	if all, whole := s.list(ctx, s.Frozen.Stat, s.Frozen.List); whole {
		maps.Copy(all, s.gone) // A refresh may have given the session these names since it was frozen.
		return all
	}
	return nil
}

// mayHaveMoved reports whether a file or a directory above it has changed since the session was made.
func (s *search) mayHaveMoved(p tree.Path) bool {
	for ; p != s.Root; p = p.Dir() {
		if s.now[p].Ctime >= s.Since {
			return true
		}
	}
	return false
}

// isNewName reports whether a file is known to have come in place of one that is gone, where there is
// no list of the workspace's earlier files.
func (s *search) isNewName(from, to tree.Path) bool {
	base, now := s.gone[from], s.now[to]
	if base == nil {
		return false
	}
	since := max(s.Since, base.Ctime)
	// An old inode that is not the base's belongs to another file.
	oldInode := base.Ino != 0 && now.Btime < since
	if now.Ctime < since || oldInode {
		return false
	}
	if names := s.Neighbours(from.Dir()); to.Dir() == from.Dir() && slices.Contains(names, from.Base()) {
		return !slices.Contains(names, to.Base()) && (s.identical(from, to) || !s.lostOthers(from.Dir(), names))
	}
	if s.WasAbsent(to) && !s.mayBeAnotherFile(now) {
		return true
	}
	inNewDir := to.Dir() != s.Root && s.now[to.Dir()].Btime >= since
	return s.identical(from, to) || inNewDir && from.Base() == to.Base()
}

// mayBeAnotherFile reports whether a file could be the new name of a lost one whose content is not known.
func (s *search) mayBeAnotherFile(n *tree.Node) bool {
	for _, lost := range s.lost {
		if sizesAllowMatch(lost, n) && !hasContent(lost) {
			return true
		}
	}
	return false
}

func (s *search) identical(from, to tree.Path) bool {
	same, _ := sameContent(s.gone[from], s.now[to], false)
	return same
}

// lostOthers reports whether a file whose content is not known has left a directory. A new name there
// may be that file's.
func (s *search) lostOthers(dir tree.Path, names []string) bool {
	now, _ := tree.Live().List(dir)
	return slices.ContainsFunc(names, func(name string) bool {
		p := dir.Join(name)
		if _, there := slices.BinarySearch(now, name); there {
			return false
		}
		return s.gone[p] == nil && !s.settled(p) && !s.Skip(p, false)
	})
}
