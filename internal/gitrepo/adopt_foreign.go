package gitrepo

import (
	"maps"

	"github.com/wouldbe-cli/wouldbe/internal/revert"
)

// spareForeignFiles takes out of files those from which the session's commits drop the adopted edits by accident. Such a
// commit recorded the file as another branch of the user's has it, and a rebase has replayed that on the adopted commit.
// With the adopted version as its base, the accident would pass for a removal on purpose.
func spareForeignFiles(files map[string]AdoptedFile, foreign map[string]staleFile, objects *objectStore) {
	var parents []fileVersion
	for path := range files {
		parents = append(parents, foreign[path].user)
	}
	blobs := objects.readBlobs(parents)
	maps.DeleteFunc(files, func(path string, file AdoptedFile) bool {
		s, isForeign := foreign[path]
		if !isForeign {
			return false
		}
		// Both versions are in memory, and one that is absent has no bytes.
		earlier, _ := file.Earlier.Bytes()
		adopted, _ := file.Stored.Bytes()
		return revert.Keeps(earlier, adopted, blobs[s.user.id]) && !revert.Keeps(earlier, adopted, s.base)
	})
}
