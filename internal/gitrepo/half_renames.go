package gitrepo

import (
	"maps"
	"path"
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
	if g.checkout.Top == "" || g.Frozen || len(g.committedFromFiles()) == 0 {
		return tip
	}
	parent := g.objects.parentOfNewCommits(tip, nil)
	renamedAt := g.halfRenamed(parent, tip)
	if len(renamedAt) == 0 {
		return tip
	}
	fromFiles := map[oid]bool{}
	for commit := range g.committedFromFiles() {
		fromFiles[g.mender.rewriter.rewrittenID(commit)] = true
	}
	var restored []string
	renamed := slices.Sorted(maps.Keys(renamedAt))
	for line := range strings.Lines(g.objects.recall("rev-list", "--first-parent", "--no-merges", "--parents", string(parent)+".."+string(tip))) {
		commit, previous, _ := strings.Cut(strings.TrimSpace(line), " ")
		if !fromFiles[oid(commit)] {
			continue
		}
		deleted := g.takeDeletions(oid(previous), oid(commit), renamedAt)
		if mended, clashes := g.mender.mendCommits(oid(previous), tip, deleted); len(clashes) == 0 {
			tip, restored = mended, slices.AppendSeq(restored, maps.Keys(deleted))
		}
	}
	if slices.Sort(restored); len(restored) > 0 {
		g.report.note("the session's commits had deleted %s, which you have only renamed, so they land without that, as %s", joinNames(restored), tip.short())
	}
	if stillDeleted := without(renamed, restored, itself); len(stillDeleted) > 0 {
		g.report.noteOnce("the session's commits delete " + joinNames(stillDeleted) + ", which you have renamed; `git add` the new name to keep it in git")
	}
	return tip
}

// takeDeletions takes out of renamedAt the files that commit deletes, and returns those that were renamed by then. A deletion
// from before the rename is the session's own, as by `git rm --cached`. Only a file's latest deletion still stands, so later
// commits must come first.
func (g *halfRenameGuard) takeDeletions(previous, commit oid, renamedAt map[string]int64) map[string]staleFile {
	deleted := map[string]staleFile{}
	_, committedAt := g.whenMade(commit)
	for name, c := range g.objects.changesBetween(previous, commit) {
		at, isRenamed := renamedAt[name]
		if !isRenamed || c.after != (fileVersion{}) {
			continue
		}
		delete(renamedAt, name)
		if at <= committedAt {
			deleted[name] = staleFile{user: c.before}
		}
	}
	return deleted
}

// halfRenamed returns the files that the commits from parent to tip delete, although the session has left them alone and
// the user has them under names that tip lacks. With each comes the latest time at which it can have been renamed.
func (g *halfRenameGuard) halfRenamed(parent, tip oid) map[string]int64 {
	if parent == "" {
		return nil
	}
	changes := g.ownChanges(parent, tip)
	var versions []fileVersion
	for name, c := range changes {
		_, isWritten := g.workFile(name)
		isDeletion := c.before.regular() && c.after == fileVersion{}
		if isDeletion && !isWritten && g.isGoneFromRealFiles(name) {
			versions = append(versions, c.before)
		} else {
			delete(changes, name)
		}
	}
	if len(changes) == 0 {
		return nil
	}
	blobs, gone := g.objects.readBlobs(versions), map[tree.Path]*tree.Node{}
	for name, c := range changes {
		gone[g.checkout.Top.Join(name)] = new(tree.Node{}.WithBytes(blobs[c.before.id]))
	}
	committed, renamedAt := g.objects.filesOf(tip), map[string]int64{}
	isFree := freeNamesIn(committed)
	for from, to := range g.UsersNewNames(gone) {
		oldName := from.Rel(g.checkout.Top)
		if gone[from] != nil && isFree(oldName) && !committed[to.Rel(g.checkout.Top)].regular() {
			renamedAt[oldName] = g.latestRenameTime(from, to)
		}
	}
	return renamedAt
}

// latestRenameTime returns the last change to the real file at to, or to a directory above it that from was not in.
func (g *halfRenameGuard) latestRenameTime(from, to tree.Path) (latest int64) {
	for p := to; !from.In(p); p = p.Dir() {
		n, err := g.Live.Stat(p)
		g.fail(err)
		latest = max(latest, n.Ctime)
	}
	return latest
}

// freeNamesIn returns a test for the names at which a file can be added to a commit's files without displacing any.
func freeNamesIn(files map[string]fileVersion) func(name string) bool {
	dirs := map[string]bool{}
	for name := range files {
		for dir := path.Dir(name); !dirs[dir]; dir = path.Dir(dir) {
			dirs[dir] = true
		}
	}
	return func(name string) bool {
		for above := name; above != "."; above = path.Dir(above) {
			if files[above] != (fileVersion{}) {
				return false
			}
		}
		return !dirs[name]
	}
}
