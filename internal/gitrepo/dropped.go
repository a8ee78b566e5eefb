package gitrepo

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/revert"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A dropFinder reports the commits, tags and stashes that the user made while the session existed, and
// that a plan would leave without a ref. It goes by what the plan does to the real repository, so it does
// not matter which git command the session used.
type dropFinder struct {
	*comparison
	report *report
	// before and after hold the real refs and detached HEADs, as they are now and once the plan has landed.
	before, after map[string]refValue
	// isNew holds the commits and annotated tags that came to be while the session existed, among those
	// that the changed refs and the stash's log name.
	isNew map[oid]bool
	// unheld holds those of the new commits that no local ref has in its history afterwards.
	unheld map[oid]bool
}

// findDrops reports the user's new commits, tags and stashes that a planned merge would leave without a ref.
func (pl *planner) findDrops(refs *refPlan) {
	if len(refs.updates) == 0 && len(pl.byClass[headRef])+len(pl.byClass[reflog]) == 0 {
		return
	}
	d := pl.newDropFinder(refs.final)
	for _, worktree := range pl.live.worktrees() {
		if head := refValue(strings.TrimSpace(pl.edits.plannedText(worktree + "HEAD"))); head.id() != "" {
			d.after[worktree+"HEAD"] = head
		}
	}
	d.check(slices.Collect(strings.Lines(pl.edits.plannedText("logs/" + stashRef))))
}

// newDropFinder returns a dropFinder for a plan that leaves the repository with the refs in after.
func (pl *planner) newDropFinder(after map[string]refValue) *dropFinder {
	d := &dropFinder{comparison: pl.comparison, report: pl.report, before: pl.live.refs(), after: map[string]refValue{}}
	maps.Copy(d.after, after)
	for _, worktree := range pl.live.worktrees() {
		if head := pl.live.looseRef(worktree + "HEAD"); head.id() != "" {
			d.before[worktree+"HEAD"] = head
		}
	}
	return d
}

// check adds what is dropped to the report. stashes is the stash's log once the plan has landed.
func (d *dropFinder) check(stashes []string) {
	if d.Undo || d.Began.IsZero() {
		return
	}
	var changed []string
	ids := []oid{d.after[stashRef].id()}
	for _, name := range slices.Sorted(maps.Keys(d.before)) {
		onlyMirrorsRemote := strings.HasPrefix(name, remotePrefix) || strings.HasPrefix(name, "refs/prefetch/")
		if old := d.before[name].id(); old != "" && d.after[name].id() != old && !onlyMirrorsRemote {
			changed, ids = append(changed, name), append(ids, old)
		}
	}
	dropped := without(d.live.lines("logs/"+stashRef), stashes, stashKey)
	for _, line := range dropped {
		_, id := d.format.parseLogEntry(line)
		ids = append(ids, id)
	}
	if len(changed)+len(dropped) == 0 {
		return
	}
	d.isNew = d.newAmong(ids)
	d.unheld = d.unheldAmong(slices.Collect(maps.Keys(d.isNew)))
	for _, name := range changed {
		old := d.before[name].id()
		if name == stashRef {
			d.checkStashWithoutLog(old)
		} else if strings.HasPrefix(name, tagPrefix) && d.isNewTag(name, old) {
			d.report.addDropped(refLabel(name))
		} else if n := d.lostCommits(name, old); n > 0 {
			d.report.addDropped(count(n, "commit") + " of " + holderLabel(name))
		}
	}
	d.checkStashes(dropped)
}

// holderLabel names a ref, or the HEAD of a worktree.
func holderLabel(name string) string {
	if worktree, class := classify(name); class == headRef && worktree != "" {
		return "HEAD in " + describeWorktree(worktree)
	}
	return refLabel(name)
}

// isNewTag reports whether the user made or moved a tag while the session existed.
func (d *dropFinder) isNewTag(name string, id oid) bool {
	if loose := d.live.stat(name); loose.Kind == tree.File {
		return loose.Mtime >= d.Began.UnixNano()
	}
	return d.isNew[id]
}

// newAmong returns those of some commits and annotated tags that came to be while the session existed.
func (d *dropFinder) newAmong(ids []oid) map[oid]bool {
	isNew := map[oid]bool{}
	for id, object := range d.objects.readObjects(idLines(slices.DeleteFunc(ids, func(id oid) bool { return id == "" }))) {
		header, _, _ := strings.Cut(object, "\n\n")
		for line := range strings.Lines(header) {
			hasDate := strings.HasPrefix(line, "committer ") || strings.HasPrefix(line, "tagger ")
			if hasDate && d.writtenSince(id, logTime(line), d.Began) {
				isNew[id] = true
			}
		}
	}
	return isNew
}

// unheldAmong asks git once which of some commits are in the history of no local ref afterwards, so that
// only those need a closer look.
func (d *dropFinder) unheldAmong(commits []oid) map[oid]bool {
	if len(commits) == 0 {
		return nil
	}
	unheld := map[oid]bool{}
	input := idLines(commits) + exclusionLines(d.holders(false))
	for _, id := range strings.Fields(d.objects.runGit(input, "rev-list", "--ignore-missing", "--stdin")) {
		unheld[oid(id)] = true
	}
	return unheld
}

// holders lists what the refs and detached HEADs point to once the plan has landed.
func (d *dropFinder) holders(withRemotes bool) (ids []oid) {
	for name, v := range d.after {
		if v.id() != "" && (withRemotes || !strings.HasPrefix(name, remotePrefix)) {
			ids = append(ids, v.id())
		}
	}
	return ids
}

// lostCommits counts the user's new commits that a ref holds at old, and no ref holds afterwards. It
// returns 0 if their edits go on in other commits, as after a rebase or a squash.
func (d *dropFinder) lostCommits(name string, old oid) int {
	if !d.isNew[old] || !d.unheld[old] {
		return 0
	}
	// Like `git branch -d`, this takes a deleted branch's commits to be safe once they are pushed.
	remotesCount := d.after[name] == "" || !strings.HasPrefix(name, "refs/")
	unheld := d.objects.runGit(revisionInput(old, d.holders(remotesCount)), "rev-list", "--topo-order", "--timestamp", "--parents", "--ignore-missing", "--stdin")
	var lost []oid
	var parent oid
	for line := range strings.Lines(unheld) {
		fields := append(strings.Fields(line), "") // The fields are the date, the commit and its parents, if it has any.
		if date, _ := strconv.ParseInt(fields[0], 10, 64); d.writtenSince(oid(fields[1]), date, d.Began) {
			lost, parent = append(lost, oid(fields[1])), oid(fields[2])
		}
	}
	if len(lost) == 0 {
		return 0
	}
	edits := d.objects.changesBetween(parent, old)
	for _, tip := range d.movedTips() {
		// Once a commit is in the new history under another name, later commits may correct its lines.
		isRebased := d.hasCopies(tip, lost) && (len(edits) == 0 || d.commitKeeps(tip, edits, keepsOrCorrects))
		if isRebased || d.commitKeeps(tip, edits, revert.Keeps) {
			return 0
		}
	}
	return len(lost)
}

// hasCopies reports whether the history of tip has a copy of each of commits, with the same author, date
// and message, as a rebase makes.
func (d *dropFinder) hasCopies(tip oid, commits []oid) bool {
	describe := func(input string, args ...string) []string {
		return splitAtNUL(d.objects.runGit(input, append([]string{"log", "-z", "--format=%an %ae %at %B", "--stdin"}, args...)...))
	}
	return len(without(describe(idLines(commits), "--no-walk", "--no-merges"), describe(revisionInput(tip, commits)), itself)) == 0
}

// checkStashes reports the user's new stashes among the dropped entries of the log, unless the session has
// applied them.
func (d *dropFinder) checkStashes(dropped []string) {
	now := d.live.lines("logs/" + stashRef)
	for i, line := range slices.Backward(now) {
		if _, id := d.format.parseLogEntry(line); id != "" && slices.Contains(dropped, line) {
			d.checkStash(id, len(now)-1-i)
		}
	}
}

// checkStashWithoutLog checks the top entry of a stash whose log has expired or is in a reftable, so that no other
// entry is known. If the plan sets the stash to a commit from during the session, that commit may have been pushed
// on top, and nothing is reported.
func (d *dropFinder) checkStashWithoutLog(top oid) {
	next := d.after[stashRef].id()
	if len(d.live.lines("logs/"+stashRef)) == 0 && (next == "" || !d.isNew[next]) {
		d.checkStash(top, 0)
	}
}

// checkStash reports stash@{number} as dropped if the user made it during the session, and neither the session's
// files nor its commits have the stash's edits.
func (d *dropFinder) checkStash(id oid, number int) {
	if !d.isNew[id] {
		return
	}
	// A stash's parents are the commit that it was made on, the index and, if it has any, untracked files.
	var parents [3]oid
	copy(parents[:], d.objects.parentsOf([]oid{id})[id])
	edits := d.objects.changesBetween(parents[0], id)
	maps.Copy(edits, d.objects.changesBetween("", parents[2]))
	isCommitted := func(tip oid) bool { return d.commitKeeps(tip, edits, revert.Keeps) }
	if !d.filesKeep(edits) && !slices.ContainsFunc(d.movedTips(), isCommitted) {
		d.report.addDropped(fmt.Sprintf("stash@{%d}", number))
	}
}

// movedTips lists the commits that the plan moves a branch or a detached HEAD to.
func (d *dropFinder) movedTips() (tips []oid) {
	for name, v := range d.after {
		isBranchOrHead := strings.HasPrefix(name, branchPrefix) || !strings.HasPrefix(name, "refs/")
		if isBranchOrHead && v.id() != "" && v != d.before[name] {
			tips = append(tips, v.id())
		}
	}
	return tips
}
