package gitrepo

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// allowForOwnCheckouts corrects the base of each stale file in which git in the session has checked out parent's version.
// The user's edits reach such a file only by a merge, so it has kept parent's lines until the session removed them.
func (g *otherBranchGuard) allowForOwnCheckouts(parent oid, stale map[string]staleFile) {
	if len(stale) == 0 {
		return
	}
	checkouts := g.checkedOutOnlyBySession(parent)
	hasBase := func(path string, _, _ []byte) bool { return g.hasBase(path) }
	merged, clashes := g.addEditsToBases(stale, checkouts, hasBase)
	// Edits that clash with parent's can have reached the file only after the session had removed those.
	for _, path := range clashes {
		s := stale[path]
		s.user = checkouts[path].before
		stale[path] = s
	}
	for _, path := range merged {
		if g.format.nameOf("blob", stale[path].base) == checkouts[path].after.id {
			delete(stale, path)
		}
	}
}

// checkedOutOnlyBySession returns the changes by which the session has brought its files to parent, in the files where
// the user has never had any of them checked out.
func (g *otherBranchGuard) checkedOutOnlyBySession(parent oid) map[string]fileChange {
	log := g.sessionsLog(g.worktree)
	users, known := g.checkedOutSinceStart()
	if len(log) == 0 || !known {
		return nil
	}
	origin, _ := g.format.parseLogEntry(log[0])
	if !g.objects.hasCommit(origin) {
		return nil
	}
	changes, fork := g.objects.changesBetween(origin, parent), g.objects.mergeBase(origin, parent)
	for _, commit := range append(users, g.startCommit()) {
		for path := range g.objects.changesBetween(fork, g.objects.mergeBase(commit, parent)) {
			delete(changes, path)
		}
	}
	return changes
}

// spareOwnSwitches takes out of stale the files that a switch in the session has replaced with their parent's version, before
// the session made the commit tip. A file whose base has come later may have shown the other branch again.
func (g *otherBranchGuard) spareOwnSwitches(tip oid, stale map[string]staleFile) {
	steps := g.integrations(g.worktree)
	for _, step := range steps[max(0, len(steps)-maxCheckoutsSearched):] {
		isKnown := g.objects.hasCommit(step.from) && g.objects.hasCommit(step.to)
		if !isKnown || g.objects.isInHistory(step.from, tip) {
			return
		} else if !step.isOwnSwitch() {
			continue
		}
		written := g.objects.changesBetween(step.from, step.to)
		added := sync.OnceValue(func() map[string]fileChange { return g.addedOnlyBySession(step) })
		userLacks := func(path string) bool {
			return !g.hasBase(path) && g.isGoneFromRealFiles(path) && added()[path] != fileChange{}
		}
		maps.DeleteFunc(stale, func(path string, s staleFile) bool {
			wroteParents := s.user.regular() && written[path].after == s.user
			return wroteParents && (g.baseCameBefore(step, path, s, written[path].before) || userLacks(path))
		})
	}
}

// addedOnlyBySession returns the files that a step has checked out, and that no commit of the user's has had since. A
// missing base has no time to show that it came before the step, but nothing can have replaced what the step wrote there.
func (g *otherBranchGuard) addedOnlyBySession(step integration) map[string]fileChange {
	checkedOut := g.checkedOutSince(time.Unix(0, step.earliest).Unix())
	isPruned := func(commit oid) bool { return !g.objects.hasCommit(commit) }
	if g.userCommit == "" || len(checkedOut) > maxCheckoutsSearched || slices.ContainsFunc(checkedOut, isPruned) {
		return nil
	}
	added := g.objects.changesBetween(step.from, step.to)
	for _, commit := range checkedOut {
		changes := g.objects.changesBetween(commit, step.to)
		maps.DeleteFunc(added, func(path string, _ fileChange) bool {
			c, differs := changes[path]
			return !differs || c.before != fileVersion{}
		})
	}
	return added
}
