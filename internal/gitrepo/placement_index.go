package gitrepo

import (
	"maps"
	"slices"
)

// indexAfter returns the user's index once their HEAD has moved from one commit to the tree next. What
// they have staged stays staged. superseded reports the paths whose staged version next has built on.
// If the user's staged changes do not merge with next, indexAfter returns the paths concerned.
func (p *placer) indexAfter(from, next oid, superseded func(path string) bool) (after index, clashes []string) {
	live, committed, root := p.live.index(p.worktree), p.objects.filesOf(from), p.drafts.treeOf(from)
	arriving := p.drafts.compare(root, next)
	staged := map[string]fileVersion{}
	for path := range committed {
		if live[path] == nil {
			staged[path] = fileVersion{}
		}
	}
	for path, entries := range live {
		_, arrives := arriving[path]
		if entries[0].flags&maskStage != 0 && arrives {
			clashes = append(clashes, path)
		} else if hasContent(entries) && entries[0].fileVersion != committed[path] {
			staged[path] = entries[0].fileVersion
		}
	}
	before, _ := p.drafts.edit(root, staged)
	maps.DeleteFunc(staged, func(path string, _ fileVersion) bool {
		_, arrives := arriving[path]
		return arrives && superseded(path)
	})
	users, _ := p.drafts.edit(root, staged)
	merged, more := p.drafts.mergeTrees(root, users, next)
	if clashes = append(clashes, more...); len(clashes) > 0 {
		return nil, slices.Sorted(slices.Values(clashes))
	}
	after = maps.Clone(live)
	for path, c := range p.drafts.compare(before, merged) {
		entries := entriesOf(path, c.after)
		if old := live[path]; len(old) == 1 && entries != nil {
			entries[0].flags, entries[0].extended = old[0].flags&assumeUnchanged, old[0].extended&skipWorktree
		}
		setEntries(after, path, entries)
		if c.after.mode != modeGitlink {
			p.drafts.keep(c.after.id)
			p.edits.requireObject(c.after.id)
		}
	}
	return after, nil
}

// rebasedIndex returns the user's index once their branch has moved from onto to tip. What either side has
// staged and not committed stays staged.
func (p *placer) rebasedIndex(onto, tip oid) index {
	own := p.indexMerger.withoutStandIns(*p.own)
	session, committed := p.head.index(p.worktree), p.drafts.treeOf(own.to)
	staged, intended := map[string]fileVersion{}, []string(nil)
	for _, path := range slices.Concat(own.staged, p.stagedReverts(own)) {
		if entries := session[path]; entries == nil {
			staged[path] = fileVersion{}
		} else if hasContent(entries) {
			staged[path] = entries[0].fileVersion
		} else if entries[0].extended&intentToAdd != 0 {
			intended = append(intended, path)
		}
	}
	withStaged, _ := p.drafts.edit(committed, staged)
	// The session may have gone on from what the user had staged when it began.
	live, base := p.live.index(p.worktree), p.base.index(p.worktree)
	superseded := func(path string) bool {
		_, restaged := staged[path]
		return restaged && sameEntries(live[path], base[path])
	}
	next, clashes := p.drafts.mergeTrees(committed, p.drafts.treeOf(tip), withStaged)
	if len(clashes) > 0 {
		p.refuse("what the session has staged clashes with your commits in %s", joinNames(clashes))
		return nil
	}
	after, clashes := p.indexAfter(onto, next, superseded)
	if len(clashes) > 0 {
		p.refuse("what you have staged clashes with the session's work in %s; commit or unstage it first", joinNames(clashes))
		return nil
	}
	for _, path := range intended {
		if after[path] == nil {
			after[path] = session[path]
		}
	}
	removeDirFileClashes(after, intended)
	return after
}

// stagedReverts returns the files that the session has committed, and then staged again as its base has them.
func (p *placer) stagedReverts(own worktreeChange) (paths []string) {
	if !p.changed[p.worktree+"index"] || own.from == "" {
		return nil
	}
	session, base := p.head.index(p.worktree), p.base.index(p.worktree)
	for path, c := range p.objects.changesBetween(own.from, own.to) {
		if sameEntries(session[path], base[path]) && !session.holds(path, c.after) {
			paths = append(paths, path)
		}
	}
	return paths
}

// withSessionsSparseBits returns the user's new index with the skip-worktree bits that the session has set or cleared,
// since the files that those bits go with land too. A nil index stands for the user's as it is.
func (p *placer) withSessionsSparseBits(next index) index {
	base, head, live := p.base.index(p.worktree), p.head.index(p.worktree), p.live.index(p.worktree)
	bitIn := func(x index, path string) uint16 {
		if !hasContent(x[path]) {
			return 0
		}
		return x[path][0].extended & skipWorktree
	}
	for _, path := range p.own.staged {
		if bitIn(base, path) == bitIn(head, path) {
			continue
		}
		if next == nil {
			next = maps.Clone(live)
		}
		if hasContent(next[path]) {
			e := next[path][0]
			e.extended = e.extended&^skipWorktree | bitIn(head, path)
			next[path] = []indexEntry{e}
		}
	}
	return next
}

func (p *placer) encodeUsersIndex(x index) []byte {
	return encodeIndex(sortedEntries(x, p.live.stat(p.worktree+"index").Mtime), p.format)
}
