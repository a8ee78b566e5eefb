package gitrepo

import (
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// create plans a repository that the session made or cloned.
func (r *review) create() {
	r.entry.Whole = true
	r.say("new repository")
	// What git cannot read still lands: it replaces nothing.
	probe := newReview(r.ctx, r.Sides)
	if r.head.hasReftable() {
		probe.head.loadTables()
		probe.changed["packed-refs"] = true
	}
	probe.describeRefs(probe.refMoves())
	probe.describeOperations("")
	probe.checkPointers()
	r.entry.Summary = append(r.entry.Summary, probe.entry.Summary...)
	r.entry.Flags = probe.entry.Flags
	if isRepo(r.Live, r.Dir) {
		r.refuse("you and the session both created this repository")
	}
	r.createAll("")
}

// createAll plans every changed path that begins with prefix as the session has it.
func (r *review) createAll(prefix string) {
	for _, p := range r.Changed {
		rel := p.Rel(r.Dir)
		if _, c := classify(rel); c != transient && strings.HasPrefix(rel+"/", prefix) {
			r.put(rel, r.head.stat(rel))
		}
	}
}

// delete plans the removal of a repository, which must hold nothing that the session did not see.
func (r *review) delete() {
	r.entry.Whole = true
	r.say("repository deleted")
	r.flag("deletes the repository and its history")
	r.deleteAll(".", "repository")
	r.vacateModules()
}

// vacateModules removes the directories that held only this submodule.
func (r *review) vacateModules() {
	outer, _ := NewFinder(nil, r.Head).Owner(r.Dir.Dir())
	for p := r.Dir; outer != "" && p.Dir().Below(outer) && r.edits[p].Old.Exists(); {
		p = p.Dir()
		names, err := r.Live.List(p)
		r.fail(err)
		kept, err := r.Head.Stat(p)
		r.fail(err)
		old, err := r.Live.Stat(p)
		if r.fail(err); len(names) == 1 && !kept.Exists() {
			r.edits[p] = tree.Edit{Path: p, Old: old}
		}
	}
}

func (r *review) deleteAll(dir, what string) {
	finder := NewFinder([]tree.Path{r.Dir}, r.Base, r.Live)
	nothingStaged := r.onlyRefreshed("index")
	visit := func(rel string, n tree.Node) {
		p := r.Dir.Join(rel)
		if owner, internal := finder.Owner(p); owner != r.Dir || !internal {
			return
		}
		_, c := classify(rel)
		if r.head.stat(rel).Exists() && !r.changed[rel] && r.head.stat(dir).IsDir() && !r.Undo {
			return // the session removed only a part, such as HEAD
		}
		// Looking rewrites the index. Where it cannot be compared, a new object tells of staging.
		harmless := n.IsDir() || c == stagingArea || c == leftover
		if c == object || c == lfsObject || c == annexObject {
			harmless = harmless || r.changed[rel] || c == object && nothingStaged
		}
		if !harmless && (!r.changed[rel] || !r.base.same(r.live, rel)) {
			r.refuse("this would delete the %s, and you have changed it since (%s)", what, rel)
		}
		r.edits[p] = tree.Edit{Path: p, Old: n}
	}
	if n := r.live.stat(dir); n.IsDir() {
		visit(dir, n)
		r.live.walk(dir, visit)
	}
}

// copyExactly plans a change that cannot be merged. Objects are still only added.
func (r *review) copyExactly(why string) {
	var paths []string
	for _, p := range r.Changed {
		rel := p.Rel(r.Dir)
		worktree, c := classify(rel)
		if slices.Contains([]class{transient, object, lfsObject, annexObject, shallowList}, c) || r.wronglyPruned(worktree) {
			continue
		}
		// Taking the removal of this directory would remove every worktree's record in it.
		if rel != "worktrees" || r.head.stat(rel).Exists() {
			paths = append(paths, rel)
		}
	}
	probe := newReview(r.ctx, r.Sides)
	if r.head.hasReftable() {
		probe.describeTables()
	}
	// A reftable lands as it is, so its commits cannot be mended.
	if len(probe.stale) > 0 {
		r.refuseStale(probe.stale)
	}
	if probe.err == nil && len(probe.entry.Summary) > 0 {
		r.entry, r.needs = probe.entry, probe.needs
	} else {
		r.say("changed, and cannot be shown in detail: %s", why)
		for _, worktree := range r.worktrees {
			r.describeOperations(worktree)
		}
		r.checkPointers()
		r.describeAnnex()
	}
	for _, rel := range slices.Concat(paths, []string{"HEAD", "packed-refs", tableList}) {
		if _, c := classify(rel); c == leftover || r.base.same(r.live, rel) || c == stagingArea && r.onlyRefreshed(rel) {
			continue
		}
		r.refuse("you and the session both changed the repository, which cannot be merged: %s", why)
	}
	for _, rel := range paths {
		r.take(rel)
		worktree, c := classify(rel)
		if rel == worktree+"gitdir" {
			r.checkNameNotReused(worktree)
		}
		if c == stagingArea || c == headRef || c == packedRefs || strings.HasSuffix(rel, tableList) {
			r.lock(rel)
		}
	}
	if r.changed["worktrees"] && !r.head.stat("worktrees").Exists() {
		r.removeIfEmptied("worktrees")
	}
	r.mergeShallow()
	r.dropAnnexObjects()
	r.addObjects()
	r.checkObjects()
}

// onlyRefreshed reports whether the user's index is known to stage what it did at the start.
func (r *review) onlyRefreshed(rel string) bool {
	probe := newReview(r.ctx, r.Sides)
	worktree, _ := classify(rel)
	return len(probe.base.index(worktree).differences(probe.live.index(worktree))) == 0 && probe.err == nil
}

// mergeFiles plans the paths that are compared as whole files.
func (r *review) mergeFiles() {
	var emptied []string
	repacked := !r.Undo && r.repacked()
	for _, c := range []class{structure, operation, leftover, setting} {
		for _, rel := range r.byClass[c] {
			worktree, _ := classify(rel)
			switch {
			case worktree != "" && !r.keeps(worktree):
			case repacked && strings.HasPrefix(rel, "rr-cache") && !r.head.stat(rel).Exists():
				// Like objects, recorded resolutions are not the session's gc's to expire.
			case r.base.stat(rel).IsDir() && !r.head.stat(rel).Exists():
				emptied = append(emptied, rel)
			case r.base.same(r.live, rel):
				r.take(rel)
			case rel == "info/exclude" && r.live.stat(rel).Kind == tree.File:
				r.mergeExclude()
			case c != leftover && c != structure && !r.head.same(r.live, rel):
				r.refuse("you and the session both changed %s", rel)
			}
		}
	}
	slices.Sort(emptied)
	for _, rel := range slices.Backward(emptied) {
		if _, c := classify(rel); c != structure || rel == "worktrees" {
			r.removeIfEmptied(rel)
		}
	}
	r.mergeShallow()
	r.dropAnnexObjects()
}
