package gitrepo

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// isInHistory reports whether ancestor is in the history of tip.
func (o *objectStore) isInHistory(tip, ancestor oid) bool {
	if tip == "" || ancestor == "" {
		return false
	} else if o.graph.covers(tip, ancestor) {
		return len(o.graph.onlyIn(ancestor, tip)) == 0
	}
	return tip == ancestor || o.recall("rev-list", "-1", string(ancestor), "^"+string(tip)) == "" && o.err == nil
}

// mergeBase returns the latest commit that the histories of a and b have in common, or "".
func (o *objectStore) mergeBase(a, b oid) oid {
	if a == "" || b == "" {
		return ""
	}
	return cmp.Or(o.runMergeBase(string(a), string(b))...)
}

// runMergeBase returns the commits that `git merge-base` prints.
func (o *objectStore) runMergeBase(args ...string) []oid {
	if o.openRepo() == nil {
		return nil
	}
	out, err := o.runOnce(append([]string{"merge-base"}, args...)...)
	if !isGitError(err) { // Git exits with an error if there is no common commit.
		o.fail(err)
	}
	return o.format.namesIn(out)
}

// hasCommit reports whether a commit still exists, since the user may have pruned it. It is true for "".
func (o *objectStore) hasCommit(commit oid) bool {
	if commit == "" || o.present[commit] {
		return true
	}
	if o.present == nil {
		o.present = map[oid]bool{}
	}
	o.present[commit] = strings.Contains(o.runGit(string(commit)+"\n", "cat-file", "--batch-check"), " commit ")
	return o.present[commit]
}

// realTips lists the objects that the real repository's refs and HEAD point to. Their history is assumed
// to be complete.
func (o *objectStore) realTips() []oid {
	if o.live.hasReftable() && o.live.reftableHead == "" {
		o.live.loadReftable()
	}
	tips := map[string]bool{}
	for _, v := range o.live.refs() {
		tips[string(v.id())] = true
	}
	tips[string(o.live.looseRef("HEAD").id())] = true
	delete(tips, "")
	// One broken ref of the user's must not stop the commit.
	known := o.runGit(strings.Join(slices.Sorted(maps.Keys(tips)), "\n"), "cat-file", "--buffer", "--batch-check=%(objectname)")
	var ids []oid
	for line := range strings.SplitSeq(known, "\n") {
		if o.format.valid(line) {
			ids = append(ids, oid(line))
		}
	}
	return ids
}

// revisionInput returns the input for `git rev-list --stdin` that selects the history of tip, without the
// history of any commit in known.
func revisionInput(tip oid, known []oid) string {
	return string(tip) + "\n" + exclusionLines(known)
}

// exclusionLines returns the input for `git rev-list --stdin` that leaves out the history of each of ids.
func exclusionLines(ids []oid) string {
	var lines strings.Builder
	for _, id := range ids {
		lines.WriteString("^" + string(id) + "\n")
	}
	return lines.String()
}

// parentsOf returns the parents that each commit names. It leaves out the commits that are missing.
func (o *objectStore) parentsOf(commits []oid) map[oid][]oid {
	parents := map[oid][]oid{}
	for id, commit := range o.readObjects(idLines(commits)) {
		parents[id] = nil
		header, _, _ := strings.Cut(commit, "\n\n")
		for line := range strings.SplitSeq(header, "\n") {
			if parent, ok := strings.CutPrefix(line, "parent "); ok && o.format.valid(parent) {
				parents[id] = append(parents[id], oid(parent))
			}
		}
	}
	return parents
}

// commitsWithin lists the commits that revisions selects, as if the repository had the shallow boundaries
// b. complete is false if a commit is missing.
func (o *objectStore) commitsWithin(b boundaries, revisions string) (commits []oid, complete bool) {
	if o.openRepo() == nil {
		return nil, false
	}
	o.fail(o.git.write("git/shallow", b.encode()))
	out, err := o.git.run(revisions, "rev-list", "--stdin")
	o.fail(o.git.write("git/shallow", o.allBoundaries().encode()))
	if !isGitError(err) {
		o.fail(err)
	}
	for _, id := range strings.Fields(out) {
		commits = append(commits, oid(id))
	}
	return commits, err == nil
}

// parentOfNewCommits returns the parent of the first of tip's commits that neither the real refs nor the
// commits in known lead to, or "" if there is none.
func (o *objectStore) parentOfNewCommits(tip oid, known []oid) oid {
	known = slices.Concat(o.realTips(), known)
	out := o.runGit(revisionInput(tip, known), "rev-list", "--first-parent", "--reverse", "--parents", "--ignore-missing", "--stdin")
	oldest, _, _ := strings.Cut(out, "\n")
	if ids := strings.Fields(oldest); len(ids) > 1 {
		return oid(ids[1])
	}
	return ""
}

// pathsModifiedBetween returns the existing files that some commit after from, up to to, has changed.
func (o *objectStore) pathsModifiedBetween(from, to oid) map[string]bool {
	paths := map[string]bool{}
	out := o.recall("log", "--format=", "--name-only", "--no-renames", "--diff-filter=M", "-z", string(from)+".."+string(to))
	for path := range strings.SplitSeq(out, "\x00") {
		paths[path] = true
	}
	return paths
}
