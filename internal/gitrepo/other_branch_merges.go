package gitrepo

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/revert"
)

// maxMergesSearched bounds how many of a session's latest merges are compared with the user's other branches.
const maxMergesSearched = 20

// A mergeCommit is a merge that the session has made, the commit that it was on, and the one that it merged.
type mergeCommit struct{ id, firstParent, merged oid }

// mergesBetween lists the merges on the way from parent to tip, the latest first.
func (o *objectStore) mergesBetween(parent, tip oid) (merges []mergeCommit) {
	out := o.recall("rev-list", "--first-parent", "--merges", "--parents", "-n", strconv.Itoa(maxMergesSearched), string(parent)+".."+string(tip))
	for line := range strings.Lines(out) {
		if ids := strings.Fields(line); len(ids) > 2 {
			merges = append(merges, mergeCommit{oid(ids[0]), oid(ids[1]), oid(ids[2])})
		}
	}
	return merges
}

// pathsMergedBy returns the files that the merged commit has changed, also by the new names that the first parent has for them.
func (o *objectStore) pathsMergedBy(merge mergeCommit) map[string]bool {
	fork, paths := o.mergeBase(merge.firstParent, merge.merged), map[string]bool{}
	renames := o.changesBetween(fork, merge.firstParent, "-M")
	for path := range o.changesBetween(fork, merge.merged) {
		paths[path] = true
		if newName := renames[path].movedTo; newName != "" {
			paths[newName] = true
		}
	}
	return paths
}

// spareMergedEdits takes out of stale, which is from the commit other, the edits that one of the merges has brought
// in. They came from the merged commit, and not from the work tree.
func (g *otherBranchGuard) spareMergedEdits(parent, other oid, merges []mergeCommit, stale map[string]staleFile) {
	for _, merge := range merges {
		if len(stale) == 0 {
			return
		}
		before := g.filesFromOtherBranch(parent, other, merge.firstParent)
		// A merge that was concluded with `git commit -a` may hold the work tree's files too.
		merged := g.objects.pathsMergedBy(merge)
		for path := range g.filesFromOtherBranch(parent, other, merge.id) {
			_, wasStale := before[path]
			if merged[path] && !wasStale {
				delete(stale, path)
			}
		}
	}
}

// allowForUsersMerges corrects the base of each stale file that the session has built on a merge of parent and the commit
// other, and from which it has then removed some of parent's edits. Those are not missing because of the other branch.
func (g *otherBranchGuard) allowForUsersMerges(parent, other oid, stale map[string]staleFile) {
	if len(stale) == 0 {
		return
	}
	edits := g.objects.changesBetween(g.objects.mergeBase(parent, other), parent)
	g.addEditsToBases(stale, edits, g.hasTakenOut)
}

// addEditsToBases merges an edit into the base of each stale text file for which wasShown says that the session's file has
// had it. It returns the paths at which that succeeded, and those at which the edit clashed with the base.
func (g *otherBranchGuard) addEditsToBases(stale map[string]staleFile, edits map[string]fileChange, wasShown func(path string, before, after []byte) bool) (merged, clashes []string) {
	var versions []fileVersion
	for path := range stale {
		versions = append(versions, edits[path].before, edits[path].after)
	}
	blobs := g.objects.readBlobs(versions)
	for path, s := range stale {
		edit := edits[path]
		before, after := blobs[edit.before.id], blobs[edit.after.id]
		allText := diff.IsText(before) && diff.IsText(after) && diff.IsText(s.base)
		isEdit := edit.before.regular() && edit.after.regular() && s.baseMode == edit.after.mode
		if !isEdit || !allText || !wasShown(path, before, after) {
			continue
		}
		if withEdit := diff.Merge(before, after, s.base); withEdit.Clean() {
			s.base = withEdit.Bytes()
			stale[path], merged = s, append(merged, path)
		} else {
			clashes = append(clashes, path)
		}
	}
	return merged, clashes
}

// hasTakenOut reports whether the base of a file has the edits from before to after, and the session's version lacks some.
func (g *otherBranchGuard) hasTakenOut(path string, before, after []byte) bool {
	if !g.baseHasEdits(path, before, after) {
		return false
	}
	own, err := g.Head.Stat(g.checkout.Top.Join(path))
	g.fail(err)
	content, known := asCommitted(own, after)
	return known && own.Exists() && !revert.Keeps(before, after, content)
}

// mendAfterMerge is for the files that the session's last merge has changed. A version of another branch can be the
// same as in parent, so that only a comparison with that merge shows it. A file that the session has written is left,
// since it may have taken back the merged edit on purpose, unless the other branch's version reached it between the merge and tip.
func (g *otherBranchGuard) mendAfterMerge(merge, tip oid, switchedTo []oid) (mended oid, stalePaths, clashes []string) {
	if g.mender.rewriter.rewrittenID(merge) == g.mender.rewriter.rewrittenID(tip) || g.userOnlyMovedOn() {
		return g.mender.rewriter.rewrittenID(tip), nil, nil
	}
	mergedAt, _ := g.whenMade(merge)
	_, committedAt := g.whenMade(tip)
	merge, tip = g.mender.rewriter.rewrittenID(merge), g.mender.rewriter.rewrittenID(tip)
	stale := map[string]staleFile{}
	for _, other := range switchedTo {
		if g.isOtherBranch(merge, other, tip) {
			addNearest(stale, g.filesFromOtherBranch(merge, other, tip))
		}
	}
	maps.DeleteFunc(stale, func(path string, s staleFile) bool {
		file, written := g.workFile(path)
		cameBetween := mergedAt < file.Base.Ctime && file.Base.Ctime <= committedAt
		isEdit := s.baseMode != 0 && s.user.regular() && s.usersName == ""
		return written && !cameBetween || !isEdit
	})
	mended, clashes = g.mender.mendCommits(merge, tip, stale)
	return mended, slices.Sorted(maps.Keys(stale)), clashes
}
