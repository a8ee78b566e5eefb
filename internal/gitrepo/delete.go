package gitrepo

import "github.com/wouldbe-cli/wouldbe/tree"

// A deleter plans the removal of a repository, or of git's record of a linked worktree.
type deleter struct {
	*comparison
	edits *editPlan
}

func (d *deleter) deleteAll(dir, what string) {
	finder := NewFinder([]tree.Path{d.Dir}, d.Base, d.Live)
	nothingStaged := d.indexOnlyRefreshed("index")
	visit := func(rel string, n tree.Node) {
		p := d.Dir.Join(rel)
		if owner, internal := finder.Owner(p); owner != d.Dir || !internal {
			return
		}
		_, c := classify(rel)
		if d.head.stat(rel).Exists() && !d.changed[rel] && d.head.stat(dir).IsDir() && !d.Undo {
			return // the session removed only a part, such as HEAD
		}
		// Looking rewrites the index. Where it cannot be compared, a new object tells of staging.
		harmless := n.IsDir() || c == indexFile || c == disposableFile
		if c == gitObject || c == lfsObject || c == annexObject {
			harmless = harmless || d.changed[rel] || c == gitObject && nothingStaged
		}
		if !harmless && (!d.changed[rel] || !d.base.sameAs(d.live, rel)) {
			d.refuse("this would delete the %s, and you have changed it since (%s)", what, rel)
		}
		d.edits.byPath[p] = tree.Edit{Path: p, Old: n}
	}
	if n := d.live.stat(dir); n.IsDir() {
		visit(dir, n)
		d.live.walk(dir, visit)
	}
}

// removeEmptyModuleDirs removes the directories that held only this submodule.
func (d *deleter) removeEmptyModuleDirs() {
	outer, _ := NewFinder(nil, d.Head).Owner(d.Dir.Dir())
	for p := d.Dir; outer != "" && p.Dir().Below(outer) && d.edits.byPath[p].Old.Exists(); {
		p = p.Dir()
		names, err := d.Live.List(p)
		d.fail(err)
		kept, err := d.Head.Stat(p)
		d.fail(err)
		old, err := d.Live.Stat(p)
		if d.fail(err); len(names) == 1 && !kept.Exists() {
			d.edits.byPath[p] = tree.Edit{Path: p, Old: old}
		}
	}
}

// indexOnlyRefreshed reports whether the user's index is known to stage what it did at the start.
func (d *deleter) indexOnlyRefreshed(rel string) bool {
	probe := newComparison(d.ctx, d.Sides)
	worktree, _ := classify(rel)
	return len(probe.base.index(worktree).differences(probe.live.index(worktree))) == 0 && probe.err == nil
}
