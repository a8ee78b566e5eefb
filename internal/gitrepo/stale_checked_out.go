package gitrepo

import (
	"maps"
	"slices"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/revert"
)

// spareCheckedOut takes out of stale the files into which git in the session has written the edits of the commit user.
// Their bases are from before that, but what they lack of that commit, the session has removed.
func (f *staleFinder) spareCheckedOut(user oid, stale map[string]staleFile) {
	if len(stale) == 0 {
		return
	}
	// Each file is judged by the latest step that has written it.
	unjudged := maps.Clone(stale)
	for _, step := range slices.Backward(f.stepsUntilBringing(user)) {
		if len(unjudged) == 0 || !f.movedFiles(step, f.checkout.Top) {
			return
		}
		written := f.objects.changesBetween(step.from, step.to)
		var versions []fileVersion
		for path, s := range unjudged {
			versions = append(versions, s.user, written[path].after)
		}
		blobs := f.objects.readBlobs(versions)
		for path, s := range unjudged {
			c, isWritten := written[path]
			if !isWritten {
				continue
			}
			delete(unjudged, path)
			file, _ := f.workFile(path)
			hasEdits := s.user.regular() && c.after.regular() && revert.Keeps(s.base, blobs[s.user.id], blobs[c.after.id])
			if hasEdits && (f.predatesSession(file) || f.baseCameBefore(step, path, s, c.before)) {
				delete(stale, path)
			}
		}
	}
}

// stepsUntilBringing returns the session's latest steps, up to the one that has added a commit to its history. It returns none
// if a later one has left that commit again.
func (f *staleFinder) stepsUntilBringing(commit oid) []integration {
	steps := f.latestReadableSteps()
	for i, step := range slices.Backward(steps) {
		if !f.objects.isInHistory(step.to, commit) {
			break
		}
		if !f.objects.isInHistory(step.from, commit) {
			return steps[:i+1]
		}
	}
	return nil
}

// latestReadableSteps returns the session's latest steps, back to the first one after any whose commits have been pruned.
func (f *staleFinder) latestReadableSteps() []integration {
	steps := f.integrations(f.worktree)
	steps = steps[max(0, len(steps)-maxCheckoutsSearched):]
	for i, step := range slices.Backward(steps) {
		if !f.objects.hasCommit(step.from) || !f.objects.hasCommit(step.to) {
			return steps[i+1:]
		}
	}
	return steps
}

// baseCameBefore reports whether the base of a stale file is older than a step, which took the version replaced out of the
// work tree. The reflog counts whole seconds, so within one second the contents decide: the base is older if the replaced
// version has every edit that the base makes to the user's commit.
func (u *usersWorktree) baseCameBefore(step integration, path string, s staleFile, replaced fileVersion) bool {
	file, _ := u.workFile(path)
	if step.replacedBase(file) {
		return true
	}
	isSameSecond := time.Unix(0, file.Base.Ctime).Unix() == time.Unix(0, step.earliest).Unix()
	if step.isTimedExactly || !isSameSecond || !replaced.regular() {
		return false
	}
	blobs := u.objects.readBlobs([]fileVersion{s.user, replaced})
	return revert.Keeps(blobs[s.user.id], s.base, blobs[replaced.id])
}
