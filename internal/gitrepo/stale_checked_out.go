package gitrepo

import (
	"maps"

	"github.com/wouldbe-cli/wouldbe/internal/revert"
)

// spareCheckedOut takes out of stale the files into which git in the session has written the edits of the commit user.
// Their bases are from before that, but what they lack of that commit, the session has removed.
func (f *staleFinder) spareCheckedOut(user oid, stale map[string]staleFile) {
	if len(stale) == 0 {
		return
	}
	for _, step := range f.integrations(f.worktree) {
		if !f.broughtFilesOf(step, user) {
			continue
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
}

// broughtFilesOf reports whether a step has added a commit to the session's history, and its edits to the session's files.
func (f *staleFinder) broughtFilesOf(step integration, commit oid) bool {
	if !f.objects.hasCommit(step.from) || !f.objects.hasCommit(step.to) {
		return false
	}
	bringsCommit := f.objects.isInHistory(step.to, commit) && !f.objects.isInHistory(step.from, commit)
	return bringsCommit && f.movedFiles(step, f.checkout.Top)
}
