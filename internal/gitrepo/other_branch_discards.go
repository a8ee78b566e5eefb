package gitrepo

import (
	"bytes"

	"github.com/wouldbe-cli/wouldbe/diff"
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
	writtenSince := g.checkedOutSinceDiscard(parent)
	var versions []fileVersion
	checkedOut := map[string]fileChange{}
	for path, c := range users {
		own, both := committed[path]
		discard := discarded[g.checkout.Top.Join(path)]
		if both && discard != nil && c.before.regular() && c.after.regular() {
			checkedOut[path] = writtenSince(discard)[path]
			versions = append(versions, c.before, c.after, own.after, checkedOut[path].before)
		} else {
			delete(users, path)
		}
	}
	blobs, stale := g.objects.readBlobs(versions), map[string]staleFile{}
	for path, c := range users {
		parents, left := blobs[c.before.id], blobs[c.after.id]
		if written := checkedOut[path]; written != (fileChange{}) {
			left = carriedAcross(written, left, parents, blobs)
		}
		isAsLeft := revert.Keeps(parents, left, blobs[committed[path].after.id])
		// A refresh may have given the file parent's edits since the discard.
		if isAsLeft && !bytes.Equal(left, parents) && !g.baseHasEdits(path, left, parents) {
			stale[path] = staleFile{user: c.before, base: left, baseMode: c.after.mode}
		}
	}
	return stale
}

// carriedAcross returns the text that a discard left, after a checkout has replaced the file and a stash has put its uncommitted
// edits back. It returns parentText if there are no such edits, or if they do not merge.
func carriedAcross(written fileChange, left, parentText []byte, blobs blobContents) []byte {
	atDiscard := blobs[written.before.id]
	allText := diff.IsText(atDiscard) && diff.IsText(left) && diff.IsText(parentText)
	if !written.before.regular() || !allText {
		return parentText
	}
	if merged := diff.Merge(atDiscard, parentText, left); merged.Clean() {
		return merged.Bytes()
	}
	return parentText
}

// checkedOutSinceDiscard returns a function that lists what git has written since a discard, on the session's way to the commit
// parent. It remembers its answers.
func (g *otherBranchGuard) checkedOutSinceDiscard(parent oid) func(discard *Rejection) map[string]fileChange {
	writtenSince := map[*Holdings]map[string]fileChange{}
	return func(discard *Rejection) map[string]fileChange {
		written, known := writtenSince[discard.Held]
		if known || discard.Held == nil {
			return written
		}
		headThen := g.headAtDiscard(discard.Held)
		// If the session's HEAD had parent in its history by then, it has only made commits of its own since.
		if headThen != "" && g.objects.hasCommit(headThen) && !g.objects.isInHistory(headThen, parent) {
			written = g.objects.changesBetween(headThen, parent)
		}
		writtenSince[discard.Held] = written
		return written
	}
}

// headAtDiscard returns the commit that the session had checked out at a discard, or the one that has taken its place.
func (g *otherBranchGuard) headAtDiscard(held *Holdings) oid {
	commit := oid(held.Heads[g.checkout.Top])
	if replacement := g.Cleaned[string(commit)]; replacement != "" {
		return oid(replacement)
	}
	if commit != "" && g.objects.hasCommit(commit) {
		return commit
	}
	// The repository had no change at the discard, or that change has landed since. So the session's reflog begins after
	// the discard, and its first entry says where HEAD was.
	if log := g.sessionsLog(g.worktree); len(log) > 0 {
		commit, _ = g.format.parseLogEntry(log[0])
	}
	return commit
}
