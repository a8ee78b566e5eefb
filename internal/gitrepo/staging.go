package gitrepo

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// mergeIndex applies the session's changes to the user's index, entry by entry. HEAD leads to
// before now, and to after once the edits land.
func (r *review) mergeIndex(c checkout, before, after oid) {
	if before != after && !c.moved() && len(c.staged) == 0 {
		// The user has switched to a branch that the session moved and then left.
		r.followBranch(c.worktree, before, after)
	} else if len(c.staged) > 0 {
		r.restage(c, r.base.index(c.worktree), r.head.index(c.worktree), before, after)
	}
}

// followBranch updates the index as a fast-forward would, for a branch that moves under the user's
// HEAD while the session's own index is of another commit.
func (r *review) followBranch(worktree string, before, after oid) {
	indexAt := func(commit oid) index {
		x := index{}
		for p, v := range r.files(commit) {
			x[p] = []indexEntry{{path: p, version: v}}
		}
		return x
	}
	base, head := indexAt(before), indexAt(after)
	r.restage(checkout{worktree: worktree, from: before, staged: base.differences(head)}, base, head, before, after)
}

func (r *review) restage(c checkout, base, head index, before, after oid) {
	file, live := c.worktree+"index", r.live.index(c.worktree)
	var committed map[string]version
	unstaged := func(p string) bool {
		if committed == nil {
			committed = r.files(before)
		}
		return live.holds(p, committed[p])
	}
	// An entry that the user has committed since it landed is no longer the session's to take back.
	settled := r.Undo && before == after && r.committedSince(c.worktree)
	merged := maps.Clone(live)
	var taken, kept []string
	for _, p := range c.staged {
		entries := head[p]
		switch {
		case sameEntries(live[p], entries), settled && unstaged(p):
			continue
		case sameEntries(live[p], base[p]), before != after && before != c.from && unstaged(p):
		default:
			if entries = r.mergeEntry(base[p], live[p], entries); entries == nil {
				kept = append(kept, p)
				continue
			}
		}
		if merged[p], taken = entries, append(taken, p); entries == nil {
			delete(merged, p)
		}
	}
	kept = append(kept, dropClashes(merged, taken)...)
	if len(kept) > 0 {
		r.note("the index keeps your version of %s", some(kept))
	}
	if len(merged.differences(live)) == 0 {
		return
	}
	for _, p := range taken {
		merged[p] = slices.Clone(merged[p])
		for i, e := range merged[p] {
			merged[p][i].stat = statData{} // the file that lands is another inode
			if e.mode != modeGitlink && e.extended&intentToAdd == 0 {
				r.need(e.id)
			}
		}
	}
	r.lock(file)
	r.write(file, encodeIndex(flatten(merged, r.live.stat(file).Mtime), r.format))
}

// revertsUser reports whether moving a branch from now to next would take back something that the
// user committed and the session never touched. On overlay a session can see the user's new commit
// while it still has its own, older, index.
func (r *review) revertsUser(c checkout, now, next oid) bool {
	if r.Undo || !r.changed[c.worktree+"index"] || !r.keeps(c.worktree) {
		return false
	}
	base, head, live := r.base.index(c.worktree), r.head.index(c.worktree), r.live.index(c.worktree)
	unseen := slices.DeleteFunc(base.differences(live), func(p string) bool { return !sameEntries(base[p], head[p]) })
	if len(unseen) == 0 || now == next || !r.contains(next, now) {
		return false
	}
	before, after := r.files(now), r.files(next)
	return slices.ContainsFunc(unseen, func(p string) bool {
		return before[p] != after[p] && live.holds(p, before[p]) && base.holds(p, after[p])
	})
}

// CatchUp plans the opposite of a commit, for a session that sees the user's commits and has an older
// index of its own, from which its next commit would undo them. New is the user's index with the
// session's staged changes, and Old is the user's, which becomes the base.
func CatchUp(ctx context.Context, sides Sides, index tree.Path) (edit tree.Edit, needed bool, err error) {
	r := newReview(ctx, sides.withInferredBase())
	file := index.Rel(r.Dir)
	worktree, _ := classify(file)
	r.worktrees = []string{worktree}
	c := r.checkouts(r.refMoves())[0]
	now := peel(r.live.loose(worktree+"HEAD"), r.live.ref)
	if c.moved() || !r.keeps(worktree) || r.head.stat(file+".lock").Exists() || r.operates(worktree) ||
		peel(r.head.loose(worktree+"HEAD"), r.head.ref) != now || !r.live.stat(file).Exists() ||
		len(r.base.index(worktree).differences(r.live.index(worktree))) == 0 {
		_, err := r.finish()
		return edit, false, err
	}
	edit = tree.Edit{Path: index, Old: r.live.stat(file)}
	edit.New = edit.Old
	r.mergeIndex(c, now, now)
	if merged, ok := r.edits[index]; ok {
		edit = merged
		delete(r.edits, index)
	}
	// Where both staged one file, the session keeps its index: the commit sorts that out.
	clean := r.err == nil && len(r.edits) == 0 && len(r.entry.Notes) == 0
	_, err = r.finish()
	return edit, clean && err == nil, err
}

const intentToAdd = 0x2000

func (r *review) committedSince(worktree string) bool {
	log := worktree + "logs/HEAD"
	if r.changed[log] {
		return !r.base.same(r.live, log)
	}
	return r.live.stat(log).Mtime > r.base.stat(worktree+"index").Ctime
}

// flatten sorts the entries. Git distrusts one that is as new as its index, and a newer index would
// lift that doubt, so like git it spoils their size.
func flatten(x index, indexTime int64) []indexEntry {
	entries := make([]indexEntry, 0, len(x))
	for _, p := range slices.Sorted(maps.Keys(x)) {
		for _, e := range x[p] {
			if int64(e.stat.mtime) >= indexTime/1e9 {
				e.stat.size = 0
			}
			entries = append(entries, e)
		}
	}
	return entries
}

// dropClashes removes those of taken that would make one name both a file and a directory.
func dropClashes(x index, taken []string) (dropped []string) {
	dirs := map[string]bool{}
	for p := range x {
		for dir := path.Dir(p); len(dir) < len(p) && !dirs[dir]; p, dir = dir, path.Dir(dir) {
			dirs[dir] = true
		}
	}
	for _, p := range taken {
		clash := dirs[p]
		for i := range len(p) {
			clash = clash || p[i] == '/' && x[p[:i]] != nil
		}
		if clash && x[p] != nil {
			delete(x, p)
			dropped = append(dropped, p)
		}
	}
	return dropped
}

// mergeEntry merges two staged versions of a text file, or returns nil. Keeping the user's alone
// would have their next commit revert the session's.
func (r *review) mergeEntry(base, live, head []indexEntry) []indexEntry {
	names := []string{"live", "base", "head"}
	versions := [][]indexEntry{live, base, head}
	for _, entries := range versions {
		if len(entries) != 1 || !entries[0].regular() || entries[0].flags&maskStage != 0 || entries[0].extended&intentToAdd != 0 {
			return nil
		}
	}
	if r.repo() == nil {
		return nil
	}
	for i, entries := range versions {
		content, err := r.git.run("", "cat-file", "blob", string(entries[0].id))
		if refused(err) {
			return nil // the earlier version was pruned
		}
		r.fail(err)
		r.fail(r.git.write("work/"+names[i], []byte(content)))
	}
	content, err := r.git.run("", append([]string{"merge-file", "-p"}, names...)...)
	if refused(err) {
		return nil
	}
	r.fail(err)
	e := live[0]
	if e.id = r.store("blob", []byte(content)); e.mode == base[0].mode {
		e.mode = head[0].mode
	}
	return []indexEntry{e}
}

// some lists names, folding a long list.
func some(names []string) string {
	const most = 8
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return strings.Join(names[:most], ", ") + " and " + count(len(names)-most, "other")
}
