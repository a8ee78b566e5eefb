package mtime

import (
	"path"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// Build tools go by the mtime of what a symlink leads to. When a link changes, that is what must be made newer.

const (
	// maxHops is the kernel's limit on the symlinks in one lookup.
	maxHops = 40
	// maxBehindLink bounds the entries that are looked at in a directory that a symlink leads to.
	maxBehindLink = 2000
)

// A StatFunc returns the version at a path, which is absent if it cannot be read.
type StatFunc func(tree.Path) tree.Node

// StatIn returns the StatFunc of a tree.
func StatIn(files tree.Reader) StatFunc {
	return func(p tree.Path) tree.Node {
		n, _ := files.Stat(p)
		return n
	}
}

// SourcesBehind returns the files of the workspace that a build may read through the symlink at p: the one that it
// leads to, or those with sources' names in the directory that it leads to.
func (r *Roles) SourcesBehind(p tree.Path, stat StatFunc) (sources []tree.Path) {
	if !r.MayHoldSources(p.Dir()) {
		return nil
	}
	target, found := resolve(p, stat)
	if !found || !target.Below(r.workspace) {
		return nil
	}
	for queue, i := []tree.Path{target}, 0; i < min(len(queue), maxBehindLink); i++ {
		at := queue[i]
		n := stat(at)
		if n.IsDir() && !r.holdsProducts(at) {
			names, _ := r.files.List(at) // What cannot be read is not built from either.
			for _, name := range names {
				queue = append(queue, at.Join(name))
			}
		}
		if wanted := at == target || IsSourceName(at.Base()); wanted && r.IsTouchable(at, &n) {
			sources = append(sources, at)
		}
	}
	return sources
}

// resolve follows every symlink in p. It is false if that leads nowhere.
func resolve(p tree.Path, stat StatFunc) (resolved tree.Path, found bool) {
	resolved = p.Dir()
	for rest, hops := []string{p.Base()}, 0; len(rest) > 0; {
		next := tree.Path(path.Join(string(resolved), rest[0]))
		rest = rest[1:]
		n := stat(next)
		if n.Kind != tree.Symlink {
			if resolved = next; !n.Exists() {
				return "", false
			}
			continue
		}
		if hops++; hops > maxHops {
			return "", false
		}
		if path.IsAbs(n.Target) {
			resolved = "/"
		}
		rest = append(strings.Split(n.Target, "/"), rest...)
	}
	return resolved, true
}

// behindChangedLinks returns the sources that the symlinks which land lead to, where those replace something else.
// Nothing shows that there is a build here, so the link or the file must have a source's name.
func (l Landing) behindChangedLinks() (sources []tree.Path) {
	for i := range l.Edits {
		e := &l.Edits[i]
		leadsElsewhere := e.Old.Exists() && e.Old.Target != e.New.Target
		if e.New.Kind != tree.Symlink || !leadsElsewhere {
			continue
		}
		for _, p := range l.sourcesBehind(e.Path) {
			if IsSourceName(p.Base()) || IsSourceName(e.Path.Base()) {
				sources = append(sources, p)
			}
		}
	}
	return sources
}

// sourcesBehind is Roles.SourcesBehind in the real files as they are once the edits have landed.
func (l Landing) sourcesBehind(link tree.Path) []tree.Path {
	return l.Roles.SourcesBehind(link, func(p tree.Path) (n tree.Node) {
		if e := l.find(p); e != nil {
			return e.New
		} else if !l.Excluded(p) {
			n, _ = tree.Live().Stat(p)
		}
		return n
	})
}
