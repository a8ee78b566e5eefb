package gitrepo

import (
	"bytes"
	"slices"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/revert"
)

// A keepTest reports whether result has the edit that led from before to after.
type keepTest func(before, after, result []byte) bool

// keepsOrCorrects is a keepTest that allows further edits to the same lines of a text.
func keepsOrCorrects(before, after, result []byte) bool {
	if !diff.IsText(after) {
		return bytes.Equal(result, after)
	}
	return !revert.Any(before, after, result)
}

// commitKeeps reports whether there are edits, and a commit has all of them.
func (d *dropFinder) commitKeeps(commit oid, edits map[string]fileChange, keeps keepTest) bool {
	files := d.objects.filesOf(commit)
	var versions []fileVersion
	for path, c := range edits {
		versions = append(versions, c.before, c.after, files[path])
	}
	blobs := d.objects.readBlobs(versions)
	for path, c := range edits {
		v := files[path]
		if v != c.after && (v == c.before || !keeps(blobs[c.before.id], blobs[c.after.id], blobs[v.id])) {
			return false
		}
	}
	return len(edits) > 0
}

// filesKeep reports whether there are edits, and the session's files in one of the repository's work trees
// have all of them.
func (d *dropFinder) filesKeep(edits map[string]fileChange) bool {
	var versions []fileVersion
	for _, c := range edits {
		versions = append(versions, c.before, c.after)
	}
	blobs := d.objects.readBlobs(versions)
	return len(edits) > 0 && slices.ContainsFunc(d.Checkouts, func(checkout Checkout) bool {
		if checkout.Common != d.Dir {
			return false
		}
		for path, c := range edits {
			before, after := blobs[c.before.id], blobs[c.after.id]
			n, err := d.Head.Stat(checkout.Top.Join(path))
			result, readable := asCommitted(n, after)
			asBefore := modeOf(n) == c.before.mode && bytes.Equal(result, before)
			if err != nil || !readable {
				return false
			} else if asBefore || !keepsOrCorrects(before, after, result) {
				return false
			}
		}
		return true
	})
}
