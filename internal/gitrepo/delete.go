package gitrepo

import "github.com/wouldbe-cli/wouldbe/tree"

// A deleter plans the removal of a repository, or of git's record of a linked worktree.
type deleter struct {
	*comparison
	edits *editPlan
}

// deleteAll plans the removal of git's own files in dir, and refuses if the user has changed any. what
// names the directory in that refusal.
func (d *deleter) deleteAll(dir, what string) {
	finder := NewFinder([]tree.Path{d.Dir}, d.Base, d.Live)
	nothingStaged := indexOnlyRefreshed(d.comparison, "index")
	visit := func(rel string, n tree.Node) {
		p := d.Dir.Join(rel)
		if owner, internal := finder.Owner(p); owner != d.Dir || !internal {
			return
		}
		sessionLeftIt := d.head.stat(rel).Exists() && !d.changed[rel]
		if sessionLeftIt && d.head.stat(dir).IsDir() && !d.Undo {
			return // The session removed only a part of the directory, such as HEAD.
		}
		if !n.IsDir() && d.holdsUsersWork(rel, nothingStaged) {
			d.refuse("this would delete the %s, and you have changed it since (%s)", what, rel)
		}
		d.edits.removeExactly(p, n)
	}
	if n := d.live.stat(dir); n.IsDir() {
		visit(dir, n)
		d.live.walk(dir, visit)
	}
}

// holdsUsersWork reports whether deleting a real file would lose something that the session never saw.
// nothingStaged says that the user's index is known to stage what it did at the start.
func (d *deleter) holdsUsersWork(rel string, nothingStaged bool) bool {
	switch worktree, class := classify(rel); class {
	case disposableFile:
		return false
	case indexFile:
		// Even `git status` rewrites the index. If the user has staged something, a new object shows it, but
		// the objects are not among a linked worktree's files.
		return rel == worktree+"index" && worktree != "" && d.userStagedIn(worktree)
	case gitObject:
		return !d.changed[rel] && !nothingStaged
	case lfsObject, annexObject:
		return !d.changed[rel]
	}
	return !d.changed[rel] || !d.base.sameAs(d.live, rel)
}

// userStagedIn reports whether a worktree's index has anything uncommitted that the user staged while the session existed.
// On an overlay, the base has what they staged before the session touched the index.
func (d *deleter) userStagedIn(worktree string) bool {
	isAsFound := indexOnlyRefreshed(d.comparison, worktree+"index")
	mayBeNewer := !d.Undo && d.base.stat(worktree+"index").Mtime >= d.Began.UnixNano()
	if isAsFound && !mayBeNewer {
		return false
	}
	committed, staged := d.objects.filesOf(resolveRef(d.live.looseRef(worktree+"HEAD"), d.live.ref)), d.live.index(worktree)
	for path, entries := range staged {
		if !staged.holds(path, committed[path]) && (!isAsFound || d.writtenSince(entries[0].id, 0, d.Began)) {
			return true
		}
	}
	return false
}

// removeEmptyModuleDirs plans the removal of the directories above a deleted submodule that held nothing
// else.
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
			d.edits.removeExactly(p, old)
		}
	}
}

// indexOnlyRefreshed reports whether the user's index at rel is known to stage what it did at the start.
// It reads the indexes in a comparison of its own, so that an unreadable index does not stop the plan.
func indexOnlyRefreshed(repo *comparison, rel string) bool {
	trial := newComparison(repo.ctx, repo.Sides)
	worktree, _ := classify(rel)
	return !trial.userChangedIndex(worktree) && trial.err == nil
}
