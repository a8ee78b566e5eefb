package gitrepo

import "strings"

// A branchSummary is one line about a branch, and the commits that it has gained.
type branchSummary struct {
	title  string
	gained []oid
}

// describeBranches says what became of each branch. The number of git processes does not depend on how
// many branches there are.
func (d *describer) describeBranches(moves map[string]refMove) {
	var names []string
	var created, deleted []oid
	for _, name := range sortedNames(moves) {
		if !strings.HasPrefix(name, branchPrefix) {
			continue
		}
		names = append(names, name)
		if from, to := moves[name].from.id(), moves[name].to.id(); from == "" && to != "" {
			created = append(created, to)
		} else if from != "" && moves[name].to == "" {
			deleted = append(deleted, from)
		}
	}
	if len(names) == 0 {
		return
	}
	onNoEarlierBranch := d.objects.loadSlice(created, d.branchTips(moves, true))
	onNoLaterBranch := d.objects.loadSlice(deleted, d.branchTips(moves, false))
	var summaries []branchSummary
	for _, name := range names {
		move, label := moves[name], refLabel(name)
		var s branchSummary
		switch from, to := move.from.id(), move.to.id(); {
		case move.to == "":
			s.title = label + " deleted (was " + from.short() + ")"
			if lost := len(onNoLaterBranch.onlyIn(from, "")); lost > 0 {
				d.report.flag("deletes %s, with %s on no other branch", label, count(lost, "commit"))
			}
		case to == "":
			s.title = label + " now stands for " + strings.TrimPrefix(string(move.to), "ref: ")
		case from == "":
			s = branchSummary{label + " created at " + to.short(), onNoEarlierBranch.onlyIn(to, "")}
		default:
			s = branchSummary{label + " moved from " + from.short() + " to " + to.short(), d.objects.commitsOnlyIn(to, from)}
			if lost := len(d.objects.commitsOnlyIn(from, to)); lost > 0 {
				d.report.flag("rewrites history: %s loses %s", label, count(lost, "commit"))
			}
		}
		summaries = append(summaries, s)
	}
	d.summarizeBranches(summaries...)
}

// branchTips returns the commits of the branches and remote branches after the moves. If before is set,
// the local branches count as they were before the moves.
func (d *describer) branchTips(moves map[string]refMove, before bool) []oid {
	refs := d.live.refs()
	for name, move := range moves {
		refs[name] = move.to
		if before && !strings.HasPrefix(name, remotePrefix) {
			refs[name] = move.from
		}
	}
	var ids []oid
	for name, v := range refs {
		if v.id() != "" && isBranchOrRemote(name) {
			ids = append(ids, v.id())
		}
	}
	return ids
}

// listCommits adds title to the summary, followed by the commits in the history of tip that none of known
// has.
func (d *describer) listCommits(title string, tip oid, known []oid) {
	d.summarizeBranches(branchSummary{title, d.objects.loadSlice([]oid{tip}, known).commits})
}

func (d *describer) summarizeBranches(summaries ...branchSummary) {
	named := func(s branchSummary) []oid { return s.gained[:min(len(s.gained), maxSubjects)] }
	var all []oid
	for _, s := range summaries {
		all = append(all, named(s)...)
	}
	subjects := d.objects.subjectsOf(all)
	for _, s := range summaries {
		if len(s.gained) > 0 {
			s.title += ": " + count(len(s.gained), "new commit")
		}
		d.report.summarize("%s", s.title)
		for _, id := range named(s) {
			d.report.summarize("  %s %s", id.short(), subjects[id])
		}
		if earlier := len(s.gained) - maxSubjects; earlier > 0 {
			d.report.summarize("  and %s", count(earlier, "earlier commit"))
		}
	}
}
