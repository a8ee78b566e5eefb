package gitrepo

import (
	"bytes"
	"cmp"

	"github.com/wouldbe-cli/wouldbe/internal/revert"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// behindWorkFiles finds the files in which tip, the session's latest commit, lacks an edit of the user's that the
// session's own work tree has. Git holds no lock for most of a commit, so the files can follow the user's
// while it commits the index that it read before. changes lead from the user's commit to tip.
func (f *staleFinder) behindWorkFiles(user, tip oid, changes map[string]fileChange) map[string]staleFile {
	stale := map[string]staleFile{}
	if f.checkout.Top == "" || f.startCommit() == "" || !f.isLatestInLog(tip) {
		return stale
	}
	edited := f.objects.changesBetween(f.startCommit(), user)
	workFiles := map[string]tree.Node{}
	var versions []fileVersion
	for path, c := range changes {
		edit, committed := edited[path]
		if !committed || !c.before.regular() || !c.after.regular() {
			continue
		}
		if n, err := f.Head.Stat(f.checkout.Top.Join(cmp.Or(c.movedTo, path))); err == nil && n.Kind == tree.File {
			workFiles[path], versions = n, append(versions, edit.before, c.before, c.after)
		}
	}
	blobs := f.objects.readBlobs(versions)
	for path, n := range workFiles {
		c := changes[path]
		users := blobs[c.before.id]
		own, known := asCommitted(n, users)
		if base := revert.UndoneOnlyIn(blobs[edited[path].before.id], users, blobs[c.after.id], own); known && !bytes.Equal(base, users) {
			stale[path] = staleFile{user: c.before, base: base, baseMode: c.before.mode}
		}
	}
	return stale
}

// isLatestInLog reports whether the session's work tree belongs to tip, because its HEAD last moved there.
func (f *staleFinder) isLatestInLog(tip oid) bool {
	log := f.head.lines(f.worktree + "logs/HEAD")
	if len(log) == 0 {
		return false
	}
	_, latest := f.format.parseLogEntry(log[len(log)-1])
	return f.rewriter.rewrittenID(latest) == tip
}
