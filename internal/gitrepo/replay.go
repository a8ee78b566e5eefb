package gitrepo

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A pick is one commit that a rebase replays.
type pick struct {
	id      oid
	parents []oid
	// alreadyThere means that the branch has a commit with the same patch.
	alreadyThere bool
}

func (p pick) isMerge() bool { return len(p.parents) > 1 }

// listPicks lists the commits that lead to tip and that neither onto nor any of known has, in the order in
// which `git rebase` takes them.
func (o *objectStore) listPicks(tip, onto oid, known []oid) (picks []pick) {
	args := []string{"rev-list", "--reverse", "--topo-order", "--parents", "--right-only", "--cherry-mark", "--stdin"}
	revisions := string(onto) + "..." + string(tip) + "\n"
	if onto == "" {
		revisions = string(tip) + "\n"
	}
	for _, id := range known {
		if id != "" && o.hasCommit(id) {
			revisions += "^" + string(id) + "\n"
		}
	}
	for line := range strings.Lines(o.runGit(revisions, args...)) {
		p := pick{alreadyThere: line[0] == '='}
		for _, id := range strings.Fields(strings.TrimLeft(line, "=+>")) {
			p.parents = append(p.parents, oid(id))
		}
		p.id, p.parents = p.parents[0], p.parents[1:]
		picks = append(picks, p)
	}
	return picks
}

// A replay is the outcome of replaying commits. Its commits are drafts.
type replay struct {
	tip oid
	// made counts the new commits.
	made int
	// emptied holds the commits that were left out because the branch had their changes, and unsigned those
	// that lost a signature.
	emptied, unsigned []oid
	// merges counts the merge commits that were left out.
	merges int
	// clash says why the commits cannot be replayed, or is "".
	clash string
}

// replay drafts copies of picks on top of onto, as `git rebase` makes them. A commit that becomes empty is
// left out, and one that was made empty stays. Merge commits are left out too, and the commits that they
// joined follow one another.
func (d *draftStore) replay(picks []pick, onto oid) replay {
	r := replay{tip: onto}
	for _, p := range picks {
		if p.isMerge() {
			r.merges++
			d.noteReplayed(p.id, r)
			continue
		}
		var parent oid
		if len(p.parents) > 0 {
			parent = p.parents[0]
		}
		before, after, current := d.treeOf(parent), d.treeOf(p.id), d.treeOf(r.tip)
		merged, clashes := current, []string(nil)
		if !p.alreadyThere {
			merged, clashes = d.mergeTrees(before, current, after)
		}
		switch {
		case len(clashes) > 0:
			return replay{clash: fmt.Sprintf("the session's commit %s clashes with yours in %s", d.describeCommit(p.id), joinNames(clashes))}
		case merged == current && before != after:
			r.emptied = append(r.emptied, p.id)
		case parent == r.tip:
			r.tip, r.made = p.id, r.made+1
		default:
			copied, wasSigned := d.copyCommit(p.id, merged, r.tip)
			r.tip, r.made = copied, r.made+1
			if wasSigned {
				r.unsigned = append(r.unsigned, p.id)
			}
		}
		d.noteReplayed(p.id, r)
	}
	if r.merges > 0 && !d.keepsMerges(picks[len(picks)-1].id, onto, r.tip) {
		return replay{clash: "the session's merge commits make changes of their own, which a rebase would lose"}
	}
	if paths := d.sideEffects(picks, onto, r.tip); len(paths) > 0 {
		return replay{clash: "replayed one by one, the session's commits do something else to " + joinNames(paths) + " than they do as a whole"}
	}
	return r
}

func (d *draftStore) noteReplayed(commit oid, soFar replay) {
	d.replayedAs[commit] = ""
	if soFar.made > 0 {
		d.replayedAs[commit] = soFar.tip
	}
}

// sideEffects lists the files in which replayed differs from a clean merge of all the picks at once, as the
// work tree gets them. For example, a commit and its revert take back the same change of the user's.
func (d *draftStore) sideEffects(picks []pick, onto, replayed oid) []string {
	if len(picks) == 0 || len(picks[0].parents) == 0 || slices.ContainsFunc(picks, pick.isMerge) {
		return nil
	}
	whole, clashes := d.mergeTrees(d.treeOf(picks[0].parents[0]), d.treeOf(onto), d.treeOf(picks[len(picks)-1].id))
	if len(clashes) > 0 {
		return nil
	}
	return slices.Sorted(maps.Keys(d.compare(whole, d.treeOf(replayed))))
}

// keepsMerges reports whether replayed has all that tip has. It does not if a merge commit did more than
// join its parents, and `git rebase` would drop that work without a word.
func (d *draftStore) keepsMerges(tip, onto, replayed oid) bool {
	whole, clashes := d.mergeTrees(d.treeOf(d.objects.mergeBase(onto, tip)), d.treeOf(onto), d.treeOf(tip))
	return len(clashes) == 0 && whole == d.treeOf(replayed)
}

// copyCommit drafts a commit with another tree and parent. The author, the committer and the message stay,
// so the same rebase always gives the same commits. The commit date is raised to the parent's if it is
// earlier, because git's walks of history expect dates not to fall.
func (d *draftStore) copyCommit(commit, root, parent oid) (copied oid, wasSigned bool) {
	if root == "" {
		root = d.add("tree", nil)
	}
	lines := []string{"tree " + string(root)}
	if parent != "" {
		lines = append(lines, "parent "+string(parent))
	}
	header, message, _ := strings.Cut(string(d.read(commit)), "\n\n")
	var key string
	for line := range strings.SplitSeq(strings.TrimSuffix(header, "\n"), "\n") {
		// A header continues in the following lines that begin with a space.
		if first, _, _ := strings.Cut(line, " "); first != "" {
			key = first
		}
		switch {
		case strings.HasPrefix(key, "gpgsig"):
			wasSigned = true
		case key == "committer":
			lines = append(lines, noEarlierThan(line, d.commitDate(parent)))
		case key != "tree" && key != "parent":
			lines = append(lines, line)
		}
	}
	return d.add("commit", []byte(strings.Join(lines, "\n")+"\n\n"+message), root, parent), wasSigned
}

// commitDate returns when a commit was made, in seconds, or 0.
func (d *draftStore) commitDate(commit oid) int64 {
	_, rest, _ := strings.Cut(string(d.read(commit)), "\ncommitter ")
	line, _, _ := strings.Cut(rest, "\n")
	return logTime("committer " + line)
}

// noEarlierThan returns a header such as "committer NAME <EMAIL> SECONDS ZONE" with its time raised.
func noEarlierThan(line string, seconds int64) string {
	fields := strings.Split(line, " ")
	if len(fields) < 4 || logTime(line) >= seconds {
		return line
	}
	fields[len(fields)-2] = strconv.FormatInt(seconds, 10)
	return strings.Join(fields, " ")
}

// describeCommit returns a commit's short name and the start of its subject.
func (d *draftStore) describeCommit(commit oid) string {
	const most = 50
	_, message, _ := strings.Cut(string(d.read(commit)), "\n\n")
	subject := subjectOf(message)
	if runes := []rune(subject); len(runes) > most {
		subject = string(runes[:most]) + "..."
	}
	return commit.short() + " (" + subject + ")"
}

// noteLosses says what a replay has left out.
func (r replay) noteLosses(d *draftStore, report *report) {
	describe := func(commits []oid) string {
		names := make([]string, len(commits))
		for i, id := range commits {
			names[i] = d.describeCommit(id)
		}
		return joinNames(names)
	}
	if len(r.emptied) > 0 {
		report.note("left out, because the branch has the same changes: %s", describe(r.emptied))
	}
	if r.merges > 0 {
		report.note("left out, to keep the history straight: %s", count(r.merges, "merge commit"))
	}
	if len(r.unsigned) > 0 {
		report.note("the rebase removes the signature of %s", describe(r.unsigned))
	}
}

// hasPick reports whether commit is among picks.
func hasPick(picks []pick, commit oid) bool {
	return slices.ContainsFunc(picks, func(p pick) bool { return p.id == commit })
}
