package gitrepo

import (
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/revert"
)

// findStagedDrops reports the versions that the user has staged during the session, and whose edits neither the real
// file nor the planned index has. paths are where that index differs, and committed gives the files of the user's HEAD.
func (m *indexMerger) findStagedDrops(worktree string, planned index, paths []string, committed func() map[string]fileVersion) {
	checkout, isKnown := m.Checkouts.Find(m.gitDirOf(worktree))
	if m.Undo || !isKnown || checkout.Top == "" {
		return
	}
	users := m.live.index(worktree)
	paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		if !isStagedFile(users[path]) {
			return true
		}
		isNew := m.writtenSince(users[path][0].id, 0, m.Began)
		return !isNew || users.holds(path, committed()[path])
	})
	var versions []fileVersion
	for _, path := range paths {
		versions = append(versions, committed()[path], stagedVersion(users, path), stagedVersion(planned, path))
	}
	blobs := m.objects.readBlobs(versions)
	for _, path := range paths {
		real, err := m.Live.Stat(checkout.Top.Join(path))
		m.fail(err)
		before, staged := blobs[committed()[path].id], blobs[users[path][0].id]
		content, isReadable := asCommitted(real, staged)
		isInFile := !isReadable || users[path][0].stat.matches(real.Entry) || revert.Keeps(before, staged, content)
		if !isInFile && !revert.Keeps(before, staged, blobs[stagedVersion(planned, path).id]) {
			m.report.addDropped("the staged version of " + path)
		}
	}
}
