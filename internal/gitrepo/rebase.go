package gitrepo

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A rebasePlan says which of the session's commits are to be replayed, and where.
type rebasePlan struct {
	// ref is the user's branch or detached HEAD, and onto its commit.
	ref   string
	onto  oid
	picks []pick
	// obstacle says why the commits must not be replayed, or is "".
	obstacle string
}

// rebase puts the session's commits on the user's branches, if the Landing asks for that.
func (p *placer) rebase() {
	if !p.Landing.Rebase || !p.existsEverywhere(p.worktree) {
		return
	}
	current, _ := p.own.head.to.target()
	if p.own.headMoved() {
		p.rebaseHead()
	}
	for _, name := range sortedNames(p.moves) {
		if strings.HasPrefix(name, branchPrefix) && name != current {
			p.rebaseOtherBranch(name)
		}
	}
}

// rebaseOtherBranch replays the commits of a branch that the session is not on, if the user has moved that
// branch too. No index or file goes with such a branch, so one that the user has checked out is left alone.
func (p *placer) rebaseOtherBranch(name string) {
	move, now := p.moves[name], p.live.ref(name)
	bothMoved := move.from.id() != "" && now.id() != "" && now != move.from
	if !bothMoved || move.to.id() == "" || p.worktrees.isCheckedOut(name) {
		return
	}
	onBranch := symbolicRef(name)
	other := *p
	other.own = &worktreeChange{worktree: p.worktree, head: refMove{onBranch, onBranch}, from: move.from.id(), to: move.to.id()}
	plan := other.planRebase(name)
	if len(plan.picks) == 0 {
		return
	}
	replayed := other.replayAll(plan)
	if why := cmp.Or(plan.obstacle, replayed.clash); why != "" {
		p.refuse("on %s, %s", refLabel(name), why)
		return
	}
	p.otherBranches = append(p.otherBranches, p.placementOf(plan, replayed))
	p.report.note("%s gets the session's %s, after yours", refLabel(name), count(replayed.made, "commit"))
	replayed.noteLosses(p.drafts, p.report)
	delete(p.moves, name)
}

func (p *placer) placementOf(plan rebasePlan, replayed replay) *placement {
	reason := fmt.Sprintf("wouldbe commit --rebase: %s of session %s", count(replayed.made, "commit"), p.Session)
	return &placement{ref: plan.ref, from: plan.onto, to: replayed.tip, reason: reason}
}

// rebaseHead replays the commits of the session's HEAD.
func (p *placer) rebaseHead() {
	branch, _ := p.own.head.to.target()
	ref := p.rebaseTarget()
	switched := p.own.head.from != p.own.head.to
	userLeft := !switched && ref != p.usersRef()
	if ref == branch && p.landsAsItIs(branch) && !userLeft {
		return
	}
	plan := p.planRebase(ref)
	switch {
	case len(plan.picks) == 0:
		return
	case userLeft:
		p.refuse("the session's commits are for %s, and its files would land %s; switch back first", refLabel(ref), describeHead(p.usersHead))
	case plan.obstacle != "" && ref != branch && !p.worktreeMerger.userMovedHead(*p.own):
		return // The session's own branch lands whole, and HEAD switches to it.
	case plan.obstacle != "":
		p.refuse("%s", plan.obstacle)
	case ref != p.usersRef():
		p.refuse("you and the session both moved %s, and only the session has switched to it; switch to it too", refLabel(ref))
	}
	p.checkMayMove(ref)
	replayed := p.replayAll(plan)
	if replayed.clash != "" && p.err == nil {
		p.report.clashes = true
		p.refuse("%s", replayed.clash)
	}
	if p.err != nil {
		return
	}
	p.placed = p.placementOf(plan, replayed)
	p.placed.index = p.withSessionsSparseBits(p.rebasedIndex(plan.onto, replayed.tip))
	p.settleFiles(plan.onto, replayed.tip)
	p.describeRebase(plan, replayed)
	p.takeOver(ref)
}

// rebaseTarget names the ref that the session's commits belong on. That is the session's branch if the
// user has it too. The commits of a branch that the session made, or of a detached HEAD, go on whatever the
// user has checked out.
func (p *placer) rebaseTarget() string {
	branch, attached := p.own.head.to.target()
	move, moved := p.moves[branch]
	madeBySession := moved && move.from == ""
	if attached && p.live.ref(branch) != "" && !madeBySession {
		return branch
	}
	return p.usersRef()
}

// landsAsItIs reports whether the session's change to its branch needs no rebase, because the user has
// neither moved that branch nor switched to it.
func (p *placer) landsAsItIs(branch string) bool {
	move, moved := p.moves[branch]
	userSwitchedToIt := p.usersRef() == branch && p.usersHead != p.own.head.from
	return !moved || p.live.ref(branch) == move.from && !userSwitchedToIt
}

// planRebase finds the commits that the session has made, for a rebase onto ref.
func (p *placer) planRebase(ref string) rebasePlan {
	plan := rebasePlan{ref: ref, onto: resolveRef(p.live.ref(ref), p.live.ref)}
	if p.own.to == "" {
		return plan
	}
	found := p.foundAt()
	plan.picks = p.objects.listPicks(p.own.to, plan.onto, []oid{found})
	isAhead := p.objects.isInHistory(p.own.to, plan.onto)
	if len(plan.picks) == 0 || isAhead && p.own.head.to == symbolicRef(ref) {
		return plan
	}
	if obstacle := cmp.Or(p.rewroteUsersCommit(plan.onto, found), p.switchedAwayFrom(plan.onto)); obstacle != "" {
		plan.obstacle = obstacle
	} else if foreign := p.foreignCommit(plan, found); foreign != "" {
		plan.obstacle = fmt.Sprintf("the session has taken in commit %s from another branch, which a rebase would copy", p.drafts.describeCommit(foreign))
	}
	return plan
}

// switchedAwayFrom describes the obstacle that a switch has taken a commit of onto out of the session's files. It returns
// "" if that is not so. After a rebase, the files would pass for a revert of that commit.
func (p *placer) switchedAwayFrom(onto oid) string {
	lost := p.commitLostBySwitch(*p.own, onto)
	if lost == "" {
		return ""
	}
	return "the session has switched to a branch without your commit " + p.drafts.describeCommit(lost)
}

// rewroteUsersCommit describes the obstacle that onto has the commit found, and the session no longer does.
// It returns "" if that is not so.
func (p *placer) rewroteUsersCommit(onto, found oid) string {
	if !p.objects.isInHistory(onto, found) || p.objects.isInHistory(p.own.to, found) {
		return ""
	}
	return fmt.Sprintf("the session has rewritten or dropped your commit %s, which a rebase would keep", p.drafts.describeCommit(found))
}

// foundAt returns the commit from which the session's own commits begin, or "" if that is not known. That one is the
// user's, even if they have dropped it since. After an earlier commit of the session, it is the last one that has landed.
func (p *placer) foundAt() oid {
	found := p.baseCommit()
	// Commits that an earlier commit had to put aside are still the session's to land.
	aside := p.live.ref(branchPrefix + "wouldbe/" + p.Session).id()
	if aside == found && !p.objects.isInHistory(resolveRef(p.usersHead, p.live.ref), found) {
		return ""
	}
	return p.rewriter.rewrittenID(found)
}

// baseCommit returns the commit that the bases of the session's files go with.
func (p *placer) baseCommit() oid {
	found := cmp.Or(p.own.from, resolveRef(p.own.head.from, p.base.ref))
	left, _ := p.own.head.from.target()
	if branch, _ := p.own.head.to.target(); p.moves[branch].from != "" {
		found = p.moves[branch].from.id()
	} else if left != "" && p.baseIsReal(left) {
		// The branch that the session left has no base of its own, and shows the user's latest commit.
		if log := p.sessionsLog(p.worktree); len(log) == 0 {
			found = p.objects.mergeBase(found, p.own.to)
		} else if first, _ := p.format.parseLogEntry(log[0]); first != p.format.zero() {
			found = first
		}
	}
	return found
}

// foreignCommit returns one of the picks that the session did not make, or "". Such a commit is on another
// of the user's branches, or on a remote branch that the session has fetched.
func (p *placer) foreignCommit(plan rebasePlan, found oid) oid {
	if len(plan.picks) == 0 {
		return ""
	}
	others := []oid{plan.onto, found}
	for name, v := range p.live.refs() {
		holdsSessionsWork := strings.HasPrefix(name, sessionBranchPrefix)
		if isBranchOrRemote(name) && !holdsSessionsWork {
			others = append(others, v.id())
		}
	}
	for name, move := range p.moves {
		if !strings.HasPrefix(name, remotePrefix) {
			continue
		}
		log := p.head.lines("logs/" + name)
		if wasPushed := len(log) > 0 && logsPush(log[len(log)-1]); !wasPushed {
			others = append(others, move.to.id())
		}
	}
	others = slices.DeleteFunc(others, func(id oid) bool { return id == "" })
	own := map[oid]bool{}
	for _, id := range strings.Fields(p.objects.runGit(revisionInput(p.own.to, others), "rev-list", "--ignore-missing", "--stdin")) {
		own[oid(id)] = true
	}
	if i := slices.IndexFunc(plan.picks, func(c pick) bool { return !own[c.id] }); i >= 0 {
		return plan.picks[i].id
	}
	return ""
}

// replayAll replays the plan's commits. If the session has merged the user's, its history stays as it is.
func (p *placer) replayAll(plan rebasePlan) replay {
	if slices.ContainsFunc(plan.picks, pick.isMerge) && p.objects.isInHistory(p.own.to, plan.onto) {
		return replay{tip: p.own.to, made: len(plan.picks)}
	}
	return p.drafts.replay(plan.picks, plan.onto)
}

func (p *placer) describeRebase(plan rebasePlan, replayed replay) {
	commits, target := count(replayed.made, "commit"), targetLabel(plan.ref)
	switch branch, attached := p.own.head.to.target(); {
	case replayed.made == 0:
		p.report.destination = target + " has the changes of the session's commits already"
	case attached && branch != plan.ref:
		p.report.destination = fmt.Sprintf("%s gets %s from the session's %s, after yours", target, commits, refLabel(branch))
	default:
		p.report.destination = fmt.Sprintf("%s gets the session's %s, after yours", target, commits)
	}
	p.report.note("%s", p.report.destination)
	replayed.noteLosses(p.drafts, p.report)
	if replayed.tip == p.own.to {
		return
	}
	var leftBehind []string
	for _, name := range sortedNames(p.moves) {
		isOwn := name == plan.ref || p.own.head.to == symbolicRef(name)
		if !isOwn && hasPick(plan.picks, p.moves[name].to.id()) {
			leftBehind = append(leftBehind, refLabel(name))
		}
	}
	if len(leftBehind) > 0 {
		p.report.note("the commits from before the rebase stay on %s", joinNames(leftBehind))
	}
}
