package gitrepo

import (
	"maps"
	"slices"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// withVisitUndone adds to a, which may be nil, the bases that reverse the adoption of a commit which the user has only
// visited. Once they are back on a branch without that commit, its changes are the session's to land again.
func (p *placer) withVisitUndone(a *Adoption, visited oid, top tree.Path) *Adoption {
	if visited == "" {
		return a
	}
	fork := p.objects.mergeBase(resolveRef(p.usersHead, p.live.ref), visited)
	changes := p.objects.changesBetween(fork, visited)
	kept := p.keptByUser(maps.Clone(changes), visited)
	reversed := map[string]fileChange{}
	for path, c := range changes {
		if _, userHasIt := kept[path]; !userHasIt {
			reversed[path] = fileChange{before: c.after, after: c.before}
		}
	}
	files, staged := p.adoptedFiles(reversed, visited, top), p.head.index(p.worktree)
	tip, discarded := p.moves[p.usersRef()].to.id(), p.Discarded()
	var sinceVisited map[string]fileChange
	if tip != "" {
		sinceVisited = p.objects.changesBetween(visited, tip)
	}
	for path, file := range files {
		file.IsStagedAsEarlier = staged.holds(path, reversed[path].before)
		file.IsDueToLand = tip != "" && sinceVisited[path] == fileChange{} && discarded[top.Join(path)] == nil
		files[path] = file
	}
	if a = a.with(NoLongerUsers, files); a != nil && len(a.Edits) == 0 && !p.followedUserAway() {
		a.Edits = slices.Concat(p.refBaseBeforeVisit(visited, fork), p.indexBaseBeforeVisit(reversed))
	}
	return a
}

// visitedCommit returns the latest commit that steps have brought into the session's files, and that the user has had only
// on another branch. It returns "" unless they are back where the session began.
func (p *placer) visitedCommit(steps []integration, top tree.Path) oid {
	checkout, _ := p.Checkouts.Find(p.Landing.GitDir)
	userIsBack := p.usersHead == refValue(checkout.Start.Head)
	if len(steps) == 0 || !userIsBack {
		return ""
	}
	left := p.usersTipsBefore(p.worktree, logsCheckout)
	if len(left) == 0 {
		return ""
	}
	start, user := oid(checkout.Start.Commit), resolveRef(p.usersHead, p.live.ref)
	before, after := p.ends(steps, top)
	if p.followedUserAway() {
		after = p.moves[p.usersRef()].to.id() // What the session has done on the other branch is for that branch.
	}
	var latest oid
	for _, tip := range left {
		shared := p.sharedSince(user, tip, after)
		hasShared := func(id oid) bool { return id != "" && p.objects.hasCommit(id) && p.objects.isInHistory(id, shared) }
		if shared != "" && !slices.ContainsFunc([]oid{user, start, before, latest}, hasShared) && p.stillHas(shared) {
			latest = shared
		}
	}
	return latest
}

// followedUserAway reports whether the session's HEAD and index went along with the user to a branch that they have since left.
func (p *placer) followedUserAway() bool {
	return p.rebaseTarget() != p.usersRef() && p.own.head.from == p.own.head.to
}

// refBaseBeforeVisit reverses countAsFoundAt for the ref that the user is back on, if its base is the visited commit.
func (p *placer) refBaseBeforeVisit(visited, fork oid) []HeadEdit {
	name := p.usersRef()
	if p.base.ref(name).id() != visited || fork == "" {
		return nil
	}
	value := p.edits.newFile().WithBytes([]byte(fork + "\n"))
	// The adoption may have put a branch that the session never moved at the visited commit too.
	wasOnlyShown := p.head.ref(name).id() == visited && !p.changed["logs/"+name] && p.own.head.to != symbolicRef(name)
	return []HeadEdit{{Path: p.Dir.Join(name), Base: value, Head: value, OnlyBase: !wasOnlyShown}}
}

// indexBaseBeforeVisit applies the reversed changes to the base of the session's index, where that has the visited versions.
func (p *placer) indexBaseBeforeVisit(reversed map[string]fileChange) []HeadEdit {
	index, isChanged := maps.Clone(p.base.index(p.worktree)), false
	for path, c := range reversed {
		if index.holds(path, c.before) {
			setEntries(index, path, entriesOf(path, c.after))
			isChanged = true
		}
	}
	if !isChanged {
		return nil
	}
	return []HeadEdit{{Path: p.Dir.Join(p.worktree + "index"), Base: p.edits.newFile().WithBytes(p.encodeUsersIndex(index)), OnlyBase: true}}
}
