package gitrepo

import (
	"path"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// FileEdits returns the edits that leave a work tree with the revision's files, and otherwise only with
// the paths for which keep is true. view is a copy of the real work tree. Only the New of an edit is set.
// Every path below a removed directory has an edit of its own.
func (c *Switch) FileEdits(view tree.Reader, keep func(p tree.Path, isDir bool) bool) ([]tree.Edit, error) {
	s := &switcher{Switch: c, view: view, keep: keep, wanted: indexOf(c.entries), children: map[string][]string{}, present: map[string]tree.Node{}}
	staged, written, err := readIndexOf(c.ctx, view, c.gitDirs)
	if err != nil {
		return nil, err
	}
	s.staged, s.stagedAt = indexOf(staged), written
	for _, e := range c.entries {
		for p, known := e.path, false; p != "." && !known; p = path.Dir(p) {
			_, known = s.children[path.Dir(p)]
			s.children[path.Dir(p)] = append(s.children[path.Dir(p)], path.Base(p))
		}
	}
	if _, err := s.visitDir(".", true); err != nil {
		return nil, err
	}
	if err := s.checkOutDoubtful(); err != nil {
		return nil, c.explain(err)
	}
	return s.edits, nil
}

// A switcher holds the state of one call to FileEdits.
type switcher struct {
	*Switch
	view tree.Reader
	keep func(p tree.Path, isDir bool) bool
	// wanted is the revision's index. staged is the user's, which was written at stagedAt.
	wanted, staged index
	stagedAt       int64
	// children has the names in each of the revision's directories.
	children map[string][]string
	// doubtful lists the files that may differ from the revision's, and present has what view has for them.
	doubtful []string
	present  map[string]tree.Node
	edits    []tree.Edit
}

func (s *switcher) edit(rel string, n tree.Node) {
	s.edits = append(s.edits, tree.Edit{Path: s.worktree.Join(rel), New: n})
}

// visitDir plans the edits below a directory, and reports whether anything stays in it. mayKeep is false if the
// directory must go.
func (s *switcher) visitDir(rel string, mayKeep bool) (holdsAny bool, err error) {
	names, err := s.view.List(s.worktree.Join(rel))
	if err != nil {
		return false, err
	}
	names = append(names, s.children[rel]...)
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		stays, err := s.visit(path.Join(rel, name), mayKeep)
		if err != nil {
			return false, err
		}
		holdsAny = holdsAny || stays
	}
	return holdsAny, s.ctx.Err()
}

func (s *switcher) visit(rel string, mayKeep bool) (stays bool, err error) {
	p := s.worktree.Join(rel)
	if rel == ".git" || slices.Contains(s.gitDirs, p) {
		return true, nil
	}
	n, err := s.view.Stat(p)
	if err != nil {
		return false, err
	}
	if s.wanted[rel] != nil {
		return true, s.visitWanted(s.wanted[rel][0], n)
	}
	isWantedDir := s.children[rel] != nil
	if mayKeep && !isWantedDir && s.keep(p, n.IsDir()) {
		return true, nil
	}
	if n.IsDir() || isWantedDir {
		if stays, err = s.visitDir(rel, mayKeep); err != nil {
			return false, err
		}
	}
	switch {
	case !stays:
		s.edit(rel, tree.Node{})
	case !n.IsDir() && slices.ContainsFunc(s.children[rel], func(name string) bool { return !s.sparse[rel+"/"+name] }):
		s.edit(rel, s.newDir())
	case !n.IsDir():
		s.sparse[rel] = true
	}
	return stays, nil
}

// newDir returns a directory with the attributes of the work tree's top.
func (s *switcher) newDir() tree.Node {
	top, _ := s.view.Stat(s.worktree) // The top has just been listed.
	return tree.Node{Entry: tree.Entry{Kind: tree.Directory, Perm: top.Perm | 0o700, UID: top.UID, GID: top.GID}}
}

// visitWanted plans a file or a submodule of the revision. n is what view has at its path.
func (s *switcher) visitWanted(want indexEntry, n tree.Node) (err error) {
	var staged indexEntry
	if len(s.staged[want.path]) == 1 {
		staged = s.staged[want.path][0]
	}
	switch {
	case !n.Exists() && staged.extended&skipWorktree != 0:
		s.sparse[want.path] = true
	case want.mode == modeGitlink:
		// As after git switch, a submodule's files stay as they are.
		if !n.IsDir() {
			s.edit(want.path, s.newDir())
		}
	case staged.fileVersion == want.fileVersion && s.isAsStaged(staged, n):
		s.kept[want.path] = n.Entry
	default:
		s.doubtful, s.present[want.path] = append(s.doubtful, want.path), n
		if n.IsDir() {
			_, err = s.visitDir(want.path, false)
		}
	}
	return err
}

// isAsStaged reports whether the index proves that n has the content of its entry.
func (s *switcher) isAsStaged(e indexEntry, n tree.Node) bool {
	if n.Mtime >= s.stagedAt || e.extended&intentToAdd != 0 {
		return false
	} else if e.stat.matches(n.Entry) {
		return true
	}
	// A copy has another inode than the entry names, so the real file must vouch for it.
	real, err := tree.Live().Stat(s.worktree.Join(e.path))
	likeReal := n.Kind == tree.File && n.Mtime == real.Mtime && n.Size == real.Size
	return err == nil && likeReal && e.stat.matches(real.Entry)
}

// checkOutDoubtful has git write the doubtful files in the temporary work tree, and edits those that differ.
func (s *switcher) checkOutDoubtful() error {
	if len(s.doubtful) == 0 {
		return nil
	}
	config, err := readUserConfig(s.ctx, s.gitDirs[0])
	if err != nil {
		return err
	}
	if err := s.temp.copyUserAttributes(config, commonDir(s.gitDirs)); err != nil {
		return err
	}
	var args []string
	for _, key := range []string{"core.autocrlf", "core.eol", "core.symlinks"} {
		if value, set := config[key]; set {
			args = append(args, "-c", key+"="+value)
		}
	}
	if _, err := s.temp.run(strings.Join(s.doubtful, "\x00"), append(args, "checkout-index", "-z", "--stdin")...); err != nil {
		return err
	}
	work := s.temp.dir.Join("work")
	filters, err := s.temp.attributes(work, s.doubtful, "filter")
	if err != nil {
		return err
	}
	top := s.newDir()
	for _, rel := range s.doubtful {
		n, err := tree.Live().Stat(work.Join(rel))
		if err != nil {
			return err
		}
		n = s.smudge(rel, n, filters[rel], config)
		present := s.present[rel]
		if same, _ := tree.SameContent(n, present); same && n.Perm&0o100 == present.Perm&0o100 {
			s.kept[rel] = present.Entry
			continue
		}
		n.UID, n.GID, n.Xattrs = top.UID, top.GID, ""
		s.edit(rel, n)
	}
	return nil
}

// smudge does the work of Git LFS's filter, if the user has the object. It notes any other filter as not run.
func (s *switcher) smudge(rel string, n tree.Node, filter string, config userConfig) tree.Node {
	if n.Kind != tree.File || config["filter."+filter+".smudge"]+config["filter."+filter+".process"] == "" {
		return n
	}
	if filter == "lfs" && n.Size < maxPointer {
		pointer, _ := n.Bytes()
		id, isPointer := parsePointer(string(pointer))
		if !isPointer {
			return n
		}
		if object, _ := tree.Live().Stat(commonDir(s.gitDirs).Join(id.path())); object.Kind == tree.File {
			n.Size, n.Content = object.Size, object.Content
			return n
		}
	}
	s.Unfiltered = append(s.Unfiltered, rel)
	return n
}
