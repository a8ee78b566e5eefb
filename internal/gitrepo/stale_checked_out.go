package gitrepo

import (
	"maps"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/revert"
)

// spareCheckedOut takes out of stale the files into which git in the session has written the edits of the commit user.
// Their bases are from before that, but what they lack of that commit, the session has removed.
func (f *staleFinder) spareCheckedOut(user oid, stale map[string]staleFile) {
	if len(stale) == 0 {
		return
	}
	step, found := f.lastStepBringing(user)
	if !found || !f.movedFiles(step, f.checkout.Top) {
		return
	}
	written := f.objects.changesBetween(step.from, step.to)
	var versions []fileVersion
	for path, s := range stale {
		versions = append(versions, s.user, written[path].after)
	}
	blobs := f.objects.readBlobs(versions)
	maps.DeleteFunc(stale, func(path string, s staleFile) bool {
		file, _ := f.workFile(path)
		isEdit := s.user.regular() && written[path].after.regular()
		baseCameFirst := f.predatesSession(file) || step.replacedBase(file)
		return isEdit && baseCameFirst && revert.Keeps(s.base, blobs[s.user.id], blobs[written[path].after.id])
	})
}

// lastStepBringing returns the step that has added a commit to the session's history, if no later one has left it again.
func (f *staleFinder) lastStepBringing(commit oid) (step integration, found bool) {
	steps := f.integrations(f.worktree)
	for _, step := range slices.Backward(steps[max(0, len(steps)-maxCheckoutsSearched):]) {
		isKnown := f.objects.hasCommit(step.from) && f.objects.hasCommit(step.to)
		if !isKnown || !f.objects.isInHistory(step.to, commit) {
			break
		}
		if !f.objects.isInHistory(step.from, commit) {
			return step, true
		}
	}
	return integration{}, false
}
