package gitrepo

import (
	"github.com/wouldbe-cli/wouldbe/internal/revert"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// filesFromDiscards finds the discarded files in which tip has the version of the commit user in place of parent's.
// A discard gives the session the user's file, whatever branch the session is on.
func (g *otherBranchGuard) filesFromDiscards(parent, user, tip oid, discarded map[tree.Path]*Rejection) map[string]staleFile {
	if len(discarded) == 0 || user == "" {
		return nil
	} else if g.onlyRewroteUsersBranch(user) || !g.isOtherBranch(parent, user, tip) {
		return nil
	}
	users, committed := g.objects.changesBetween(parent, user), g.objects.changesBetween(parent, tip)
	wasCheckedOutSince := g.checkedOutSinceDiscard(parent)
	var versions []fileVersion
	for path, c := range users {
		own, both := committed[path]
		discard := discarded[g.checkout.Top.Join(path)]
		if both && discard != nil && c.after.regular() && !wasCheckedOutSince(discard, path) {
			versions = append(versions, c.before, c.after, own.after)
		} else {
			delete(users, path)
		}
	}
	blobs, stale := g.objects.readBlobs(versions), map[string]staleFile{}
	for path, c := range users {
		parents, left := blobs[c.before.id], blobs[c.after.id]
		isAsLeft := c.before.regular() && revert.Keeps(parents, left, blobs[committed[path].after.id])
		// A refresh may have given the file parent's edits since the discard.
		if isAsLeft && !g.baseHasEdits(path, left, parents) {
			stale[path] = staleFile{user: c.before, base: blobs[c.after.id], baseMode: c.after.mode}
		}
	}
	return stale
}

// checkedOutSinceDiscard returns a test for a file that git has written again since a discard, on the session's way to the commit
// parent. It remembers its answers.
func (g *otherBranchGuard) checkedOutSinceDiscard(parent oid) func(discard *Rejection, path string) bool {
	writtenSince := map[oid]map[string]fileChange{}
	return func(discard *Rejection, path string) bool {
		if discard.Held == nil {
			return false
		}
		headThen := g.headAtDiscard(discard.Held)
		written, known := writtenSince[headThen]
		// If the session's HEAD had parent in its history by then, it has only made commits of its own since.
		if !known && g.objects.hasCommit(headThen) && !g.objects.isInHistory(headThen, parent) {
			written = g.objects.changesBetween(headThen, parent)
		}
		writtenSince[headThen] = written
		return written[path] != fileChange{}
	}
}

// headAtDiscard returns the commit that the session had checked out at a discard, or the one that has taken its place.
func (g *otherBranchGuard) headAtDiscard(held *Holdings) oid {
	commit := oid(held.Heads[g.checkout.Top])
	if replacement := g.Cleaned[string(commit)]; replacement != "" {
		return oid(replacement)
	}
	// Either the repository had no change then, or that change has landed since. All of the pending log is later.
	if log := g.sessionsLog(g.worktree); !g.objects.hasCommit(commit) && len(log) > 0 {
		commit, _ = g.format.parseLogEntry(log[0])
	}
	return commit
}
