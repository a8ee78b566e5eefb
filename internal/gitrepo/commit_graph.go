package gitrepo

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// isInHistory reports whether ancestor is in the history of tip.
func (o *objectStore) isInHistory(tip, ancestor oid) bool {
	if tip == "" || ancestor == "" {
		return false
	}
	return tip == ancestor || o.runGit("", "rev-list", "-1", string(ancestor), "^"+string(tip)) == "" && o.err == nil
}

// mergeBase returns the latest commit that two have in common, or "".
func (o *objectStore) mergeBase(a, b oid) oid {
	if a == "" || b == "" || o.openRepo() == nil {
		return ""
	}
	out, err := o.git.run("", "merge-base", string(a), string(b))
	if !isGitError(err) { // which is how git says that there is none
		o.fail(err)
	}
	return oid(strings.TrimSpace(out))
}

// hasCommit reports whether a commit, which may be none, has escaped the user's pruning.
func (o *objectStore) hasCommit(commit oid) bool {
	return commit == "" || strings.Contains(o.runGit(string(commit)+"\n", "cat-file", "--batch-check"), " commit ")
}

// realTips lists the tips of the real repository, whose history is taken to be whole.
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

// revisionInput is the input for the commits of tip that none of known has.
func revisionInput(tip oid, known []oid) string {
	var b strings.Builder
	b.WriteString(string(tip) + "\n")
	for _, id := range known {
		b.WriteString("^" + string(id) + "\n")
	}
	return b.String()
}

func (o *objectStore) countCommits(tip oid, known []oid) int {
	if tip == "" {
		return 0
	}
	out := o.runGit(revisionInput(tip, known), "rev-list", "--count", "--ignore-missing", "--stdin")
	if o.err != nil {
		return 0
	}
	n, err := strconv.Atoi(strings.TrimSpace(out))
	o.fail(err)
	return n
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

// commitsWithin lists the commits of revisions in a repository with the given boundaries. whole is
// false if a commit is missing.
func (o *objectStore) commitsWithin(b boundaries, revisions string) (commits []oid, whole bool) {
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
