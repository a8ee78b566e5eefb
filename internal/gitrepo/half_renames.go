package gitrepo

import (
	"maps"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A halfRenameGuard keeps the session's commits from deleting a file that the user has only renamed. `git commit -a` records
// that the old name is gone and leaves out the new one, and so does `git add -A` in the moment before the new name shows.
type halfRenameGuard struct {
	*usersWorktree
	report *report
	mender *commitMender
}

// restoreOldNames returns tip with each such file kept under its old name. The rename stays the user's uncommitted work.
func (g *halfRenameGuard) restoreOldNames(tip oid) oid {
	if g.checkout.Top == "" || g.Frozen {
		return tip
	}
	parent := g.objects.parentOfNewCommits(tip, nil)
	oldNames := g.halfRenamed(parent, tip)
	if len(oldNames) == 0 {
		return tip
	}
	fromFiles := map[oid]bool{}
	for commit := range g.committedFromFiles() {
		fromFiles[g.mender.rewriter.rewrittenID(commit)] = true
	}
	var restored []string
	for line := range strings.Lines(g.objects.recall("rev-list", "--first-parent", "--parents", string(parent)+".."+string(tip))) {
		ids := strings.Fields(line)
		if len(ids) != 2 || !fromFiles[oid(ids[0])] {
			continue
		}
		deleted := map[string]staleFile{}
		for path, c := range g.objects.changesBetween(oid(ids[1]), oid(ids[0])) {
			if oldNames[path] && c.after == (fileVersion{}) {
				deleted[path] = staleFile{user: c.before}
				delete(oldNames, path) // The latest commit comes first, and only its deletion still stands.
			}
		}
		if mended, _ := g.mender.mendCommits(oid(ids[1]), tip, deleted); mended != tip {
			tip, restored = mended, slices.AppendSeq(restored, maps.Keys(deleted))
		}
	}
	if slices.Sort(restored); len(restored) > 0 {
		g.report.note("the session's commits had deleted %s, which you have only renamed, so they land without that, as %s", joinNames(restored), tip.short())
	}
	return tip
}

// halfRenamed returns the files that the commits from parent to tip delete, although the session has left them alone and
// the user has them under names that tip lacks.
func (g *halfRenameGuard) halfRenamed(parent, tip oid) map[string]bool {
	if parent == "" {
		return nil
	}
	changes := g.ownChanges(parent, tip)
	var versions []fileVersion
	for path, c := range changes {
		_, isWritten := g.workFile(path)
		isDeletion := c.before.regular() && c.after == fileVersion{}
		if isDeletion && !isWritten && g.isGoneFromRealFiles(path) {
			versions = append(versions, c.before)
		} else {
			delete(changes, path)
		}
	}
	if len(changes) == 0 {
		return nil
	}
	blobs, gone := g.objects.readBlobs(versions), map[tree.Path]*tree.Node{}
	for path, c := range changes {
		gone[g.checkout.Top.Join(path)] = new(tree.Node{}.WithBytes(blobs[c.before.id]))
	}
	committed, oldNames := g.objects.filesOf(tip), map[string]bool{}
	for from, to := range g.UsersNewNames(gone) {
		if gone[from] != nil && !committed[to.Rel(g.checkout.Top)].regular() {
			oldNames[from.Rel(g.checkout.Top)] = true
		}
	}
	return oldNames
}
