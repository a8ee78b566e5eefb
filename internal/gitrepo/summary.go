package gitrepo

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// maxSubjects is how many of a ref's new commits are named; the rest are counted.
const maxSubjects = 50

func count(n int, noun string) string { return text.Count(n, noun) }

// describe fills in the summary and the flags.
func (r *review) describe(moves map[string]move, checkouts []checkout) {
	r.describeRefs(moves)
	for _, c := range checkouts {
		r.describeCheckout(c, moves)
	}
	pushed, dropped := r.stashes()
	for _, line := range pushed {
		r.say("stash added: %s", logMessage(line))
	}
	for _, line := range dropped {
		r.say("stash dropped: %s", logMessage(line))
	}
	if _, moved := moves[stashRef]; moved && len(pushed)+len(dropped) == 0 {
		r.say("stash changed")
	}
	if len(dropped) > 0 {
		r.flag("drops stashed work")
	}
	var settings []string
	for _, rel := range slices.Concat(r.byClass[setting], r.byClass[shallowList]) {
		if worktree, _ := classify(rel); worktree == "" || r.keeps(worktree) {
			settings = append(settings, rel)
		}
	}
	if len(settings) > 0 {
		r.say("changed %s", some(settings))
	}
	r.checkPointers()
	r.describeLFSLinks()
	r.describeAnnex()
	r.describeResolutions()
	if len(r.entry.Summary) == 0 {
		r.describeLFS()
	}
	if len(r.entry.Summary) == 0 {
		r.describeLogs()
	}
}

func logMessage(line string) string {
	_, message, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
	return message
}

func (r *review) describeRefs(moves map[string]move) {
	others := map[string][]string{}
	verbs := []string{"created", "moved", "deleted"}
	for _, name := range sortedNames(moves) {
		m, verb := moves[name], "moved"
		if m.from == "" {
			verb = "created"
		} else if m.to == "" {
			verb = "deleted"
		}
		switch {
		case strings.HasPrefix(name, branchPrefix):
			r.describeBranch(name, verb, m, moves)
		case name != stashRef:
			others[verb] = append(others[verb], label(name))
		}
		if strings.HasPrefix(name, tagPrefix) && m.from != "" {
			r.flag("%s is %s", label(name), verb)
		} else if strings.HasPrefix(name, "refs/replace/") {
			r.flag("rewrites history: %s replaces an object", name)
		}
	}
	for _, verb := range verbs {
		if names := others[verb]; len(names) > maxSubjects {
			r.say("%s %s: %s", count(len(names), "ref"), verb, some(names))
		} else {
			for _, name := range names {
				r.say("%s %s", name, verb)
			}
		}
	}
}

func (r *review) describeBranch(name, verb string, m move, moves map[string]move) {
	from, to := m.from.id(), m.to.id()
	switch {
	case m.to == "":
		r.say("%s deleted (was %s)", label(name), from.short())
		if lost := r.countCommits(from, r.tips(moves, false)); lost > 0 {
			r.flag("deletes %s, with %s on no other branch", label(name), count(lost, "commit"))
		}
	case to == "":
		r.say("%s now stands for %s", label(name), strings.TrimPrefix(string(m.to), "ref: "))
	case from == "":
		r.listCommits(label(name)+" created at "+to.short(), to, r.tips(moves, true))
	default:
		r.listCommits(label(name)+" "+verb+" from "+from.short()+" to "+to.short(), to, []oid{from})
		if lost := r.countCommits(from, []oid{to}); lost > 0 {
			r.flag("rewrites history: %s loses %s", label(name), count(lost, "commit"))
		}
	}
}

// tips returns the commits of the branches and remote branches, before or after the moves.
func (r *review) tips(moves map[string]move, before bool) []oid {
	refs := r.live.refs()
	for name, m := range moves {
		if refs[name] = m.to; before && !strings.HasPrefix(name, remotePrefix) {
			refs[name] = m.from
		}
	}
	var ids []oid
	for name, v := range refs {
		if v.id() != "" && (strings.HasPrefix(name, branchPrefix) || strings.HasPrefix(name, remotePrefix)) {
			ids = append(ids, v.id())
		}
	}
	return ids
}

// revisions is the input for the commits of tip that none of known has.
func revisions(tip oid, known []oid) string {
	var b strings.Builder
	b.WriteString(string(tip) + "\n")
	for _, id := range known {
		b.WriteString("^" + string(id) + "\n")
	}
	return b.String()
}

func (r *review) countCommits(tip oid, known []oid) int {
	if tip == "" {
		return 0
	}
	out := r.ask(revisions(tip, known), "rev-list", "--count", "--ignore-missing", "--stdin")
	if r.err != nil {
		return 0
	}
	n, err := strconv.Atoi(strings.TrimSpace(out))
	r.fail(err)
	return n
}

func (r *review) listCommits(title string, tip oid, known []oid) {
	out := r.ask(revisions(tip, known), "log", "-z", "--format=%H %s", "--max-count="+strconv.Itoa(maxSubjects), "--ignore-missing", "--stdin")
	commits := records(out)
	total := len(commits)
	if total == maxSubjects {
		total = r.countCommits(tip, known)
	}
	if total > 0 {
		title += ": " + count(total, "new commit")
	}
	r.say("%s", title)
	for _, commit := range commits {
		id, subject, _ := strings.Cut(commit, " ")
		r.say("  %s %s", oid(id).short(), subject)
	}
	if total > len(commits) {
		r.say("  and %s", count(total-len(commits), "earlier commit"))
	}
}

func (c checkout) prefix() string {
	if c.worktree == "" {
		return ""
	}
	return "worktree " + c.name() + ": "
}

func (r *review) describeCheckout(c checkout, moves map[string]move) {
	switch {
	case c.head.from == c.head.to:
	case c.head.from == "":
		r.say("worktree %s added, %s", c.name(), position(c.head.to))
	case r.wronglyPruned(c.worktree):
		return
	case c.head.to == "":
		r.say("worktree %s removed", c.name())
		return
	case c.head.to.id() != "":
		r.listCommits(c.prefix()+"HEAD "+position(c.head.to), c.to, r.tips(moves, false))
	default:
		r.say("%sHEAD now %s", c.prefix(), position(c.head.to))
	}
	r.describeOperations(c.worktree)
	if len(c.staged) == 0 {
		return
	}
	committed, index := r.files(c.to), r.head.index(c.worktree)
	var staged, reset []string
	for _, p := range c.staged {
		if !index.holds(p, committed[p]) {
			staged = append(staged, p)
		} else if !c.moved() {
			reset = append(reset, p)
		}
	}
	if len(staged) > 0 {
		r.say("%sstaged: %s", c.prefix(), some(staged))
	}
	if len(reset) > 0 {
		r.say("%sunstaged or marked: %s", c.prefix(), some(reset))
	}
}

func (r *review) describeOperations(worktree string) {
	if !r.operates(worktree) {
		return
	}
	prefix := checkout{worktree: worktree}.prefix()
	if name := r.head.unfinished(worktree); name != "" {
		r.say("%sunfinished %s", prefix, name)
		r.flag("%sleaves an unfinished %s", prefix, name)
	} else if name := r.base.unfinished(worktree); name != "" {
		r.say("%s%s ended", prefix, name)
	}
	for _, line := range r.head.lines(worktree + "rebase-merge/git-rebase-todo") {
		if words := strings.Fields(line); len(words) > 1 && (words[0] == "exec" || words[0] == "x") {
			r.flag("%scontinuing the rebase runs: %s", prefix, strings.Join(words[1:], " "))
		}
	}
	if strategy := strings.TrimSpace(string(r.head.read(worktree + "rebase-merge/strategy"))); strategy != "" && strategy != "ort" {
		r.flag("%scontinuing the rebase runs the merge strategy %s", prefix, strategy)
	}
}

// checkPointers flags files that send git to another repository.
func (r *review) checkPointers() {
	for _, rel := range r.byClass[setting] {
		worktree, _ := classify(rel)
		if rel != worktree+"commondir" && rel != "objects/info/alternates" {
			continue
		}
		switch target := strings.TrimSpace(string(r.head.read(rel))); {
		case worktree == "":
			r.flag("changes which other repositories it borrows objects from")
		case target != "" && target != "../..":
			r.flag("%s takes configuration and hooks from %s", rel, target)
		}
	}
}

// describeResolutions flags the removal of conflict resolutions that `git rerere` recorded.
func (r *review) describeResolutions() {
	forgotten := 0
	for _, rel := range r.byClass[leftover] {
		isResolution := strings.HasPrefix(rel, "rr-cache/") && strings.HasPrefix(path.Base(rel), "postimage")
		if isResolution && !r.head.stat(rel).Exists() && r.live.stat(rel).Exists() {
			forgotten++
		}
	}
	if forgotten > 0 && !r.Undo && !r.repacked() {
		r.say("%s forgotten", count(forgotten, "recorded conflict resolution"))
		r.flag("forgets how you resolved conflicts")
	}
}

// describeLogs speaks up for commits that only a reflog remembers.
func (r *review) describeLogs() {
	for _, rel := range r.byClass[reflog] {
		for _, line := range without(r.head.lines(rel), r.base.lines(rel), itself) {
			if from, to := r.logIDs(line); from != to {
				r.say("refs moved and came back; only the reflog changes")
				return
			}
		}
	}
}
