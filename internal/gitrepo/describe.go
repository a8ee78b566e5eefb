package gitrepo

import (
	"path"
	"slices"
	"strings"
)

// maxSubjects is how many of a ref's new commits the summary names. It only counts the rest.
const maxSubjects = 50

// A describer writes the summary of what the session did, and the flags that go with it.
type describer struct {
	*comparison
	report *report
	lfs    *lfsStore
	finder *changeFinder
}

// describe fills in the summary and the flags.
func (d *describer) describe(moves map[string]refMove, changes []worktreeChange) {
	d.describeRefs(moves)
	for _, c := range changes {
		d.describeWorktreeChange(c, moves)
	}
	pushed, dropped := d.finder.stashChanges()
	for _, line := range pushed {
		d.report.summarize("stash added: %s", logMessage(line))
	}
	for _, line := range dropped {
		d.report.summarize("stash dropped: %s", logMessage(line))
	}
	if _, moved := moves[stashRef]; moved && len(pushed)+len(dropped) == 0 {
		d.report.summarize("stash changed")
	}
	if len(dropped) > 0 {
		d.report.flag("drops stashed work")
	}
	var settings []string
	for _, rel := range slices.Concat(d.byClass[settingsFile], d.byClass[shallowList]) {
		if worktree, _ := classify(rel); worktree == "" || d.existsEverywhere(worktree) {
			settings = append(settings, rel)
		}
	}
	if len(settings) > 0 {
		d.report.summarize("changed %s", joinNames(settings))
	}
	d.flagPointers()
	d.describeLFSLinks()
	d.describeAnnex()
	d.describeResolutions()
	if len(d.report.summary) == 0 {
		d.describeLFS()
	}
	if len(d.report.summary) == 0 {
		d.describeLogs()
	}
}

func (d *describer) describeRefs(moves map[string]refMove) {
	others := map[string][]string{}
	verbs := []string{"created", "moved", "deleted"}
	d.describeBranches(moves)
	for _, name := range sortedNames(moves) {
		move, verb := moves[name], "moved"
		if move.from == "" {
			verb = "created"
		} else if move.to == "" {
			verb = "deleted"
		}
		if !strings.HasPrefix(name, branchPrefix) && name != stashRef {
			others[verb] = append(others[verb], refLabel(name))
		}
		if strings.HasPrefix(name, tagPrefix) && move.from != "" {
			d.report.flag("%s is %s", refLabel(name), verb)
		} else if strings.HasPrefix(name, "refs/replace/") {
			d.report.flag("rewrites history: %s replaces an object", name)
		}
	}
	for _, verb := range verbs {
		if names := others[verb]; len(names) > maxSubjects {
			d.report.summarize("%s %s: %s", count(len(names), "ref"), verb, joinNames(names))
		} else {
			for _, name := range names {
				d.report.summarize("%s %s", name, verb)
			}
		}
	}
}

func (d *describer) describeWorktreeChange(c worktreeChange, moves map[string]refMove) {
	switch {
	case c.head.from == c.head.to:
	case c.head.from == "":
		d.report.summarize("worktree %s added, %s", worktreeName(c.worktree), describeHead(c.head.to))
	case d.wronglyPruned(c.worktree):
		return
	case c.head.to == "":
		d.report.summarize("worktree %s removed", worktreeName(c.worktree))
		return
	case c.head.to.id() != "":
		d.listCommits(linePrefix(c.worktree)+"HEAD "+describeHead(c.head.to), c.to, d.branchTips(moves, false))
	default:
		d.report.summarize("%sHEAD now %s", linePrefix(c.worktree), describeHead(c.head.to))
	}
	d.describeOperations(c.worktree)
	if len(c.staged) == 0 {
		return
	}
	committed, index := d.objects.filesOf(c.to), d.head.index(c.worktree)
	var staged, reset []string
	for _, p := range c.staged {
		if !index.holds(p, committed[p]) {
			staged = append(staged, p)
		} else if !c.headMoved() {
			reset = append(reset, p)
		}
	}
	if len(staged) > 0 {
		d.report.summarize("%sstaged: %s", linePrefix(c.worktree), joinNames(staged))
	}
	if len(reset) > 0 {
		d.report.summarize("%sunstaged or marked: %s", linePrefix(c.worktree), joinNames(reset))
	}
}

func (d *describer) describeOperations(worktree string) {
	if !d.operationChanged(worktree) {
		return
	}
	prefix := linePrefix(worktree)
	if name := d.head.unfinishedOperation(worktree); name != "" {
		d.report.summarize("%sunfinished %s", prefix, name)
		d.report.flag("%sleaves an unfinished %s", prefix, name)
	} else if name := d.base.unfinishedOperation(worktree); name != "" {
		d.report.summarize("%s%s ended", prefix, name)
	}
	for _, line := range d.head.lines(worktree + "rebase-merge/git-rebase-todo") {
		if words := strings.Fields(line); len(words) > 1 && (words[0] == "exec" || words[0] == "x") {
			d.report.flag("%scontinuing the rebase runs: %s", prefix, strings.Join(words[1:], " "))
		}
	}
	if strategy := strings.TrimSpace(string(d.head.read(worktree + "rebase-merge/strategy"))); strategy != "" && strategy != "ort" {
		d.report.flag("%scontinuing the rebase runs the merge strategy %s", prefix, strategy)
	}
}

// flagPointers flags files that send git to another repository.
func (d *describer) flagPointers() {
	for _, rel := range d.byClass[settingsFile] {
		worktree, _ := classify(rel)
		if rel != worktree+"commondir" && rel != "objects/info/alternates" {
			continue
		}
		switch target := strings.TrimSpace(string(d.head.read(rel))); {
		case worktree == "":
			d.report.flag("changes which other repositories it borrows objects from")
		case target != "" && target != "../..":
			d.report.flag("%s takes configuration and hooks from %s", rel, target)
		}
	}
}

// describeResolutions flags the removal of conflict resolutions that `git rerere` recorded.
func (d *describer) describeResolutions() {
	forgotten := 0
	for _, rel := range d.byClass[disposableFile] {
		isResolution := strings.HasPrefix(rel, "rr-cache/") && strings.HasPrefix(path.Base(rel), "postimage")
		if isResolution && !d.head.stat(rel).Exists() && d.live.stat(rel).Exists() {
			forgotten++
		}
	}
	if forgotten > 0 && !d.Undo && !d.sessionRepacked() {
		d.report.summarize("%s forgotten", count(forgotten, "recorded conflict resolution"))
		d.report.flag("forgets how you resolved conflicts")
	}
}

// describeLogs adds a line to the summary if the session made commits that only a reflog remembers.
func (d *describer) describeLogs() {
	for _, rel := range d.byClass[reflog] {
		if slices.Contains(d.HeldRefs, strings.TrimPrefix(rel, "logs/")) {
			continue
		}
		for _, line := range without(d.head.lines(rel), d.base.lines(rel), itself) {
			if from, to := d.format.parseLogEntry(line); from != to {
				d.report.summarize("refs moved and came back; only the reflog changes")
				return
			}
		}
	}
}

func (d *describer) describeAnnex() {
	added, dropped := d.finder.annexChanges()
	if len(added) > 0 {
		d.report.summarize("%s added", count(len(added), "git-annex object"))
	}
	if len(dropped) > 0 {
		d.report.summarize("%s dropped", count(len(dropped), "git-annex object"))
		d.report.flag("drops the content of %s from git-annex", count(len(dropped), "file"))
	}
}

// describeLFS adds a line to the summary for LFS objects that were fetched for existing commits. It leaves
// out an object with no pointer in the repository, since even `git status` makes one for each edited file.
func (d *describer) describeLFS() {
	var pointers strings.Builder
	for id, n := range d.lfs.newObjects {
		pointers.WriteString(string(d.format.nameOf("blob", id.pointer(n.Size))) + "\n")
	}
	if pointers.Len() == 0 {
		return
	}
	types := d.objects.runGit(pointers.String(), "cat-file", "--buffer", "--batch-check=%(objecttype)")
	if n := strings.Count(types, "blob\n"); n > 0 {
		d.report.summarize("%s added", count(n, "LFS object"))
	}
}

// describeLFSLinks adds a line to the summary if the session put a symlink or a file in place of the
// directory of LFS objects.
func (d *describer) describeLFSLinks() {
	for _, rel := range d.lfs.replacedDirs() {
		d.report.summarize("changed %s", rel)
	}
}

// linePrefix begins a line of the summary that is about a linked worktree. The main worktree has no prefix.
func linePrefix(worktree string) string {
	if worktree == "" {
		return ""
	}
	return describeWorktree(worktree) + ": "
}
