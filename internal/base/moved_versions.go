package base

import (
	"slices"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// maxMoveCandidates bounds the reading where an archive has given many files one size and mtime.
const maxMoveCandidates = 16

// A moveKey holds what a rename keeps of a file, and an edit does not.
type moveKey struct{ size, mtime int64 }

// noteMovedVersion is for the new record of a path that the session has removed. If the session has one of the user's
// saves intact under another name, it has moved that one, although no watch may have been there to see it. That must be
// noted now, since the session's next edit hides it.
func (c *capture) noteMovedVersion(r *Record) {
	for i := len(r.Versions) - 1; i > 0 && r.Uses[i] != Read; i-- {
		save := c.blobs.Node(r.Versions[i])
		// A file that the user has moved here has the same bytes and mtime as the session's copy of its old name.
		isEdit := r.Versions[0].Entry.Kind == tree.File && save.Mtime >= c.run.Start
		isCopy := func(own *tree.Node) bool { return own.Btime >= save.Ctime && sameContent(save, *own) }
		if save.Kind != tree.File || !isEdit || !slices.ContainsFunc(c.ownFilesLike(save.Entry), isCopy) {
			continue
		}
		r.Uses[i] = Read
		for later := i + 1; later < len(r.Uses); later++ {
			r.Uses[later] = Unread
		}
		r.Watched = 0 // The watcher has nothing to add.
		return
	}
}

// ownFilesLike returns some of the session's files that have the size and the mtime of an entry.
func (c *capture) ownFilesLike(e tree.Entry) []*tree.Node {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ownFiles == nil {
		c.ownFiles = map[moveKey][]*tree.Node{}
		for i := range c.touches {
			own := &c.touches[i].Head
			if key := (moveKey{own.Size, own.Mtime}); own.Kind == tree.File && len(c.ownFiles[key]) < maxMoveCandidates {
				c.ownFiles[key] = append(c.ownFiles[key], own)
			}
		}
	}
	return c.ownFiles[moveKey{e.Size, e.Mtime}]
}
