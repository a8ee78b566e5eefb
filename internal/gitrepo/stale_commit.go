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
func (g *revertGuard) behindWorkFiles(user, tip oid, changes map[string]fileChange) map[string]staleFile {
	stale := map[string]staleFile{}
	if g.checkout.Top == "" || g.startCommit() == "" || !g.isLatestInLog(tip) {
		return stale
	}
	edited := g.objects.changesBetween(g.startCommit(), user)
	workFiles := map[string]tree.Node{}
	var versions []fileVersion
	for path, c := range changes {
		edit, committed := edited[path]
		if !committed || !c.before.regular() || !c.after.regular() {
			continue
		}
		if n, err := g.Head.Stat(g.checkout.Top.Join(cmp.Or(c.movedTo, path))); err == nil && n.Kind == tree.File {
			workFiles[path], versions = n, append(versions, edit.before, c.before, c.after)
		}
	}
	blobs := g.objects.readBlobs(versions)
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
func (g *revertGuard) isLatestInLog(tip oid) bool {
	log := g.head.lines(g.worktree + "logs/HEAD")
	if len(log) == 0 {
		return false
	}
	_, latest := g.format.parseLogEntry(log[len(log)-1])
	return g.rewriter.rewrittenID(latest) == tip
}
