package gitrepo

import (
	"slices"
	"strings"
	"sync"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Finder tells which repository a path belongs to. It is safe for concurrent use.
type Finder struct {
	known []tree.Path
	sides []tree.Reader
	// repos and pruned remember the answers of isRepo and wronglyPruned, by tree.Path.
	repos, pruned sync.Map
}

// NewFinder returns a Finder for which a directory is a repository if it is one in any of sides, or was one until the
// user moved it away.
// It looks at directories whose names end in ".git", and at known: the gitDirs from Discover.
// Three sides must be a session's head, its base and the real files, in that order.
func NewFinder(known []tree.Path, sides ...tree.Reader) *Finder {
	return &Finder{known: known, sides: sides}
}

// Owner returns the repository that p is in, or "". That is a common directory: linked worktrees
// belong to it, while each submodule is its own. internal is true if p is for Plan to handle, and
// false if it is an ordinary change: hooks, configuration, and files that git does not know.
func (f *Finder) Owner(p tree.Path) (gitDir tree.Path, internal bool) {
	gitDir, c := f.locate(p)
	return gitDir, c != otherFile && c != programSource
}

// locate returns the repository that p is in, and the class of p within it.
func (f *Finder) locate(p tree.Path) (tree.Path, pathClass) {
	gitDir := f.outermost(p)
	if gitDir == "" {
		return "", otherFile
	}
	for {
		rel := p.Rel(gitDir)
		worktree, c := classify(rel)
		// A pruned worktree's configuration and submodules stay with the rest of its record.
		if (c == otherFile || c == programSource) && f.wronglyPruned(gitDir, worktree) {
			return gitDir, disposableFile
		}
		if name, ok := strings.CutPrefix(rel, worktree+"modules/"); ok {
			if sub := f.submodule(gitDir.Join(worktree+"modules"), name); sub != "" {
				gitDir = sub
				continue
			}
			if f.onlyDirectory(p) {
				return gitDir, containerDir
			}
		}
		// A symlink in place of the hooks directory, say, brings in hooks from elsewhere.
		if c == containerDir && !f.onlyDirectory(p) {
			c = programSource
		}
		return gitDir, c
	}
}

func (f *Finder) wronglyPruned(gitDir tree.Path, worktree string) bool {
	if worktree == "" || len(f.sides) != 3 {
		return false
	}
	record := gitDir.Join(worktree + "HEAD")
	pruned, ok := f.pruned.Load(record)
	if !ok {
		pruned = Sides{Dir: gitDir, Head: f.sides[0], Base: f.sides[1], Live: f.sides[2]}.wronglyPruned(worktree)
		f.pruned.Store(record, pruned)
	}
	return pruned == true
}

// outermost returns the outermost git directory that contains p, or "".
func (f *Finder) outermost(p tree.Path) tree.Path {
	for at := 0; ; {
		i := strings.Index(string(p[at:]), ".git")
		if i < 0 {
			break
		}
		at += i + len(".git")
		if (at == len(p) || p[at] == '/') && f.isRepo(p[:at]) {
			return p[:at]
		}
	}
	for _, dir := range slices.Backward(f.known) {
		if p.In(dir) && f.isRepo(dir) {
			return dir
		}
	}
	return ""
}

// submodule finds the repository that rel is in. A submodule's name may have slashes in it.
func (f *Finder) submodule(modules tree.Path, rel string) tree.Path {
	for name := range strings.SplitSeq(rel, "/") {
		if modules = modules.Join(name); f.isRepo(modules) {
			return modules
		}
	}
	return ""
}

func (f *Finder) isRepo(dir tree.Path) bool {
	if is, ok := f.repos.Load(dir); ok {
		return is == true
	}
	is := slices.ContainsFunc(f.sides, func(r tree.Reader) bool { return isRepo(r, dir) })
	if !is && len(f.sides) == 3 {
		is = Sides{Dir: dir, Head: f.sides[0], Base: f.sides[1], Live: f.sides[2]}.movedAway()
	}
	f.repos.Store(dir, is)
	return is
}

// isRepo reports whether dir is a git directory. A directory that cannot be read does not count, so its
// paths are treated as ordinary changes, and the error is reported there.
func isRepo(r tree.Reader, dir tree.Path) bool {
	if !hasHead(r, dir) {
		return false
	}
	objects, err := r.Stat(dir.Join("objects"))
	return err == nil && objects.Exists()
}

func (f *Finder) onlyDirectory(p tree.Path) bool {
	return !slices.ContainsFunc(f.sides, func(r tree.Reader) bool {
		n, err := r.Stat(p)
		return err != nil || n.Exists() && !n.IsDir()
	})
}
