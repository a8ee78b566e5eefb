package gitrepo

import (
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Landing says what becomes of the commits of the session's HEAD in one worktree.
type Landing struct {
	// GitDir holds that worktree's HEAD. It is "" for a repository that is not the workspace's.
	GitDir tree.Path
	// Rebase replays the commits on the user's branch as it is now.
	Rebase bool
	// Conflicts lists the files that the rebase should settle, if it can.
	Conflicts []FileConflict
	// Squash, unless it is nil, replaces the commits by one on the user's branch.
	Squash *Squash
}

// A placement is the move of one of the user's branches to commits that a rebase or a squash has made.
type placement struct {
	// ref is the branch or, if the user's HEAD is detached, that HEAD.
	ref      string
	from, to oid
	// index is what the user's index becomes, or nil if it stays.
	index index
	// reason goes in the reflogs.
	reason string
}

// A placer plans a rebase or a squash in one worktree. It takes the session's HEAD and index out of the
// hands of the mergers, which go on to plan the other refs as usual.
type placer struct {
	*planner
	drafts   *draftStore
	worktree string
	// moves is the session's moves of refs, and own its change to the worktree.
	moves map[string]refMove
	own   *worktreeChange
	// usersHead is the value of the user's HEAD.
	usersHead refValue
	// placed is nil unless the commits of the session's HEAD have been placed.
	placed *placement
	// otherBranches holds the rebases of branches that neither side has checked out.
	otherBranches []*placement
	// sessionsBranch is the branch whose commits have been placed, or "".
	sessionsBranch string
}

// newPlacer returns a placer that must be closed. It may change moves, and the elements of changes.
func (pl *planner) newPlacer(moves map[string]refMove, changes []worktreeChange) *placer {
	p := &placer{planner: pl, drafts: newDraftStore(pl.writer), moves: moves, own: &worktreeChange{}}
	if pl.Landing.GitDir == "" {
		return p
	}
	p.worktree = pl.worktreeOf(pl.Landing.GitDir)
	p.own.worktree = p.worktree
	if i := slices.IndexFunc(changes, func(c worktreeChange) bool { return c.worktree == p.worktree }); i >= 0 {
		p.own = &changes[i]
	}
	p.usersHead = pl.live.looseRef(p.worktree + "HEAD")
	return p
}

func (p *placer) close() { p.drafts.close() }

// usersRef names the ref that a commit of the user's would move.
func (p *placer) usersRef() string {
	if branch, attached := p.usersHead.target(); attached {
		return branch
	}
	return p.worktree + "HEAD"
}

// targetLabel names a placement's ref as people do.
func targetLabel(ref string) string {
	if strings.HasPrefix(ref, "refs/") {
		return refLabel(ref)
	}
	return "your detached HEAD"
}

// checkMayMove refuses to move a ref during an unfinished operation, or under another worktree.
func (p *placer) checkMayMove(ref string) {
	if name := p.live.unfinishedOperation(p.worktree); name != "" {
		p.refuse("you are in the middle of a %s; finish or abort it first", name)
	} else if name := p.head.unfinishedOperation(p.worktree); name != "" && p.operationChanged(p.worktree) {
		p.refuse("the session is in the middle of a %s; finish or abort it there first", name)
	}
	for _, worktree := range p.live.worktrees() {
		if worktree != p.worktree && !p.worktrees.isBare(worktree) && p.worktrees.usesBranch(worktree, ref) {
			p.refuse("%s is checked out in %s", refLabel(ref), describeWorktree(worktree))
		}
	}
	if _, symbolic := p.live.ref(ref).target(); symbolic {
		p.refuse("%s only stands for another branch", refLabel(ref))
	}
}

// takeOver leaves the mergers nothing to do for ref, nor for the session's HEAD, its branch and its index.
func (p *placer) takeOver(ref string) {
	if move, moved := p.moves[ref]; moved && !p.objects.isInHistory(p.own.to, p.rewriter.rewrittenID(move.to.id())) {
		p.refuse("the session changed %s and then left it", refLabel(ref))
	}
	if branch, attached := p.own.head.to.target(); attached {
		p.sessionsBranch = branch
		delete(p.moves, branch)
	}
	delete(p.moves, ref)
	at := resolveRef(p.usersHead, p.live.ref)
	*p.own = worktreeChange{worktree: p.worktree, head: refMove{p.usersHead, p.usersHead}, from: at, to: at}
}

// land plans the placement's ref, index and reflogs. It comes before mergeLogs, which would add the
// session's own entries to those logs, although the user's refs never were at those commits.
func (p *placer) land(refs *refPlan) {
	for _, move := range p.otherBranches {
		p.moveRef(refs, move)
	}
	if p.placed == nil {
		p.describeDestination(refs)
		return
	}
	head, index := p.worktree+"HEAD", p.worktree+"index"
	refs.kept[head], refs.kept[p.sessionsBranch] = "", ""
	p.edits.lock(head)
	if staged := p.placed.index; staged != nil && len(staged.differences(p.live.index(p.worktree))) > 0 {
		p.edits.lock(index)
		p.edits.write(index, p.encodeUsersIndex(staged))
	}
	p.moveRef(refs, p.placed)
}

// moveRef plans the ref of a placement, with an entry in its reflog and in that of a HEAD that is on it.
func (p *placer) moveRef(refs *refPlan, move *placement) {
	refs.kept[move.ref] = ""
	if move.from == move.to {
		return
	}
	p.drafts.keep(move.to)
	var logs []string
	if move.ref == p.usersRef() {
		logs = append(logs, p.worktree+"logs/HEAD")
	}
	if strings.HasPrefix(move.ref, "refs/") {
		refs.set(move.ref, refValue(move.to))
		logs = append(logs, "logs/"+move.ref)
	} else {
		p.edits.write(move.ref, []byte(move.to+"\n"))
		p.edits.requireObject(move.to)
	}
	p.appendToLogs(logs, p.logEntry(move.from, move.to, move.reason))
}

// describeDestination says where the mergers have put the commits of the session's HEAD.
func (p *placer) describeDestination(refs *refPlan) {
	branch, attached := p.own.head.to.target()
	_, moved := p.moves[branch]
	isAtNewCommit := p.own.to != "" && p.own.to != p.own.from
	hasCommits := isAtNewCommit && (moved || !attached)
	if !hasCommits {
		return
	}
	_, headStays := refs.kept[p.worktree+"HEAD"]
	savedAs, branchStays := refs.kept[branch]
	p.report.diverged = headStays
	switch {
	case savedAs != "" && p.Landing.Rebase:
		p.refuse("%s cannot move, because you are using it", refLabel(branch))
	case savedAs != "":
		p.report.destination = "the session's commits go to the new " + refLabel(savedAs)
	case attached && !branchStays:
		p.report.destination = "the session's commits go on " + refLabel(branch)
	case !attached && headStays:
		p.report.destination = "the session's commits go to a new branch"
	}
}
