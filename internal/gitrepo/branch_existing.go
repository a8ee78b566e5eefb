package gitrepo

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A branchMove takes a branch from the user's commit, which is "" for a new branch, to the session's.
type branchMove struct {
	ref      string
	from, to oid
}

// checkBranchIsFree returns an error unless Branch may make ref or, with mayExist, move it.
func (pl *planner) checkBranchIsFree(refs *refPlan, ref string, mayExist bool) error {
	name, now := text.Escape(strings.TrimPrefix(ref, branchPrefix)), refs.get(ref)
	switch isCheckedOut := pl.worktrees.isCheckedOut(ref); {
	case refs.nameClashes(ref), now != "" && now.id() == "":
		return hint.New(fmt.Sprintf("the branch name %s is taken", name), "choose another name")
	case now != "" && !mayExist:
		return hint.New(fmt.Sprintf("the branch name %s is taken", name), "choose another name; only a session from `wouldbe run --from` adds to a branch")
	case now != "" && isCheckedOut:
		return hint.New(fmt.Sprintf("branch %s is checked out, and its files would not move with it", name),
			"where it is checked out, commit with --squash -m or --rebase in place of --branch; or switch to another branch")
	case isCheckedOut:
		return hint.New(fmt.Sprintf("branch %s is checked out", name), "choose another name")
	}
	return nil
}

// shapeBranch returns the commit that a branch ends at, after any rebase and squash that work asks for. It
// refuses a move that is no fast-forward.
func (pl *planner) shapeBranch(builder *branchBuilder, c worktreeChange, move branchMove, work Work) oid {
	drafts := newDraftStore(pl.writer)
	defer drafts.close()
	tip := move.to
	isBehind := move.from != "" && !pl.objects.isInHistory(tip, move.from)
	if isBehind || pl.userRewound(c, move) {
		if obstacle := pl.obstacleToRebase(c, move.ref); obstacle != "" {
			pl.refuse("this is no fast-forward of %s, and %s; name a new branch", refLabel(move.ref), obstacle)
		} else if !work.Rebase && isBehind {
			pl.report.diverged = true
			pl.refuse("%s has commits that the session lacks, so this is no fast-forward", refLabel(move.ref))
		} else if !work.Rebase {
			pl.report.diverged = true
			pl.refuse("you have dropped commit %s from %s, and this would bring it back", drafts.describeCommit(c.from), refLabel(move.ref))
		}
		replayed := drafts.replay(pl.objects.listPicks(tip, move.from, []oid{c.from}), move.from)
		if replayed.clash != "" {
			pl.refuse("%s", replayed.clash)
		}
		replayed.noteLosses(drafts, pl.report)
		tip = replayed.tip
	}
	if !work.Squash || tip == move.from || pl.err != nil {
		drafts.keep(tip)
		return tip
	}
	// The tip is the user's own commit if the session has nothing to add to it.
	if pl.objects.runGit(revisionInput(move.to, pl.objects.realTips()), "rev-list", "-1", "--stdin") == "" {
		return tip
	}
	parent := cmp.Or(move.from, pl.objects.parentOfNewCommits(move.to, nil))
	gitDir := pl.realPath(strings.TrimSuffix(c.worktree, "/"))
	return builder.storeCommit(gitDir, drafts.keepRoot(drafts.treeOf(tip)), parent, work.Message)
}

// carryOnFrom returns the edits that put the session at move.to, with the objects planned so far. It returns
// nil unless the session is on that branch, and the branch exists.
func (pl *planner) carryOnFrom(c worktreeChange, move branchMove) (edits []HeadEdit) {
	if move.from == "" || c.head.to != symbolicRef(move.ref) || pl.head.hasReftable() {
		return nil
	}
	set := func(rel string, n tree.Node) {
		edits = append(edits, HeadEdit{Path: pl.Dir.Join(rel), Base: n, Head: n})
	}
	for _, object := range pl.edits.sortedEdits() {
		if rel := object.Path.Rel(pl.Dir); !pl.head.stat(rel).Exists() {
			set(rel, object.New)
		}
	}
	file, index := c.worktree+"index", maps.Clone(pl.head.index(c.worktree))
	for path, change := range pl.objects.changesBetween(c.to, move.to) {
		setEntries(index, path, entriesOf(path, change.after))
	}
	set(file, pl.edits.newFile().WithBytes(encodeIndex(sortedEntries(index, pl.head.stat(file).Mtime), pl.format)))
	set(move.ref, pl.edits.newFile().WithBytes([]byte(move.to+"\n")))
	return edits
}

// userRewound reports whether the user has taken off a branch the commit at which the session found it.
func (pl *planner) userRewound(c worktreeChange, move branchMove) bool {
	beganOnIt := move.from != "" && c.head.from == symbolicRef(move.ref)
	return beganOnIt && pl.objects.isInHistory(move.to, c.from) && !pl.objects.isInHistory(move.from, c.from)
}

// obstacleToRebase says why the session's commits must not be replayed on ref, or returns "".
func (pl *planner) obstacleToRebase(c worktreeChange, ref string) string {
	p := pl.newPlacer(pl.finder.refMoves(), []worktreeChange{c})
	defer p.close()
	plan := p.planRebase(ref)
	// The uncommitted work is replayed too, even if the session has only dropped commits.
	return cmp.Or(plan.obstacle, p.rewroteUsersCommit(plan.onto, p.foundAt()))
}

// recordBranch writes the summary, the note and the reflog entry for what Branch has planned.
func (pl *planner) recordBranch(move branchMove, moves map[string]refMove) {
	label := refLabel(move.ref)
	switch move.from {
	case move.to:
		pl.report.note("%s has the session's work already", label)
		return
	case "":
		pl.describer.listCommits(label+" created at "+move.to.short(), move.to, pl.describer.branchTips(moves, true))
		pl.report.note("created %s at %s; your work tree is as it was", label, move.to.short())
	default:
		pl.describer.listCommits(label+" moved from "+move.from.short()+" to "+move.to.short(), move.to, []oid{move.from})
		pl.report.note("moved %s from %s to %s; your work tree is as it was", label, move.from.short(), move.to.short())
	}
	if !pl.live.hasReftable() {
		pl.appendToLogs([]string{"logs/" + move.ref}, pl.logEntry(move.from, move.to, "wouldbe commit --branch: from session "+pl.Session))
	}
}
