package gitrepo

import (
	"cmp"
	"maps"
	"strings"
)

// A worktreeMerger plans what belongs to one worktree: its HEAD, its index, and whether it exists.
type worktreeMerger struct {
	*comparison
	edits       *editPlan
	report      *report
	worktrees   *realWorktrees
	refMerger   *refMerger
	indexMerger *indexMerger
	deleter     *deleter
}

// checkOperations refuses the change if the user or the session has an unfinished operation, such as a
// rebase, and the other's work would be mixed with it.
func (m *worktreeMerger) checkOperations(moves map[string]refMove, changes []worktreeChange) {
	for _, c := range changes {
		if !m.existsEverywhere(c.worktree) {
			continue
		}
		if m.operationChanged(c.worktree) {
			name := cmp.Or(m.head.unfinishedOperation(c.worktree), m.base.unfinishedOperation(c.worktree))
			if name != "" && m.userChangedRepo(c, moves) {
				m.refuse("you changed the repository while the session had an unfinished %s", name)
			}
			continue
		}
		name := m.live.unfinishedOperation(c.worktree)
		// A rebase detaches HEAD, and moves its branch only at the end.
		rebasedBranch := strings.TrimSpace(string(m.live.read(c.worktree+"rebase-merge/head-name")) +
			string(m.live.read(c.worktree+"rebase-apply/head-name")))
		if name != "" && m.disturbsUsersOperation(c, moves, rebasedBranch) {
			m.refuse("you are in the middle of a %s; finish or abort it first", name)
		}
	}
}

// disturbsUsersOperation reports whether the session's change would move something that the user's
// unfinished operation depends on. rebasedBranch is the branch that the user is rebasing, or "".
func (m *worktreeMerger) disturbsUsersOperation(c worktreeChange, moves map[string]refMove, rebasedBranch string) bool {
	if _, moved := moves[rebasedBranch]; moved {
		return true
	}
	changesHeadOrIndex := c.headMoved() || len(c.staged) > 0
	return changesHeadOrIndex && (m.userChangedRepo(c, moves) || m.operationIsNew(c.worktree))
}

// operationIsNew reports whether the user may have begun their unfinished operation after the session
// started.
func (m *worktreeMerger) operationIsNew(worktree string) bool {
	return m.base.unfinishedOperation(worktree) == "" || m.base.stat(worktree+"MERGE_HEAD").Exists()
}

// userChangedRepo reports whether the user has changed a worktree's HEAD or index, or any ref.
func (m *worktreeMerger) userChangedRepo(c worktreeChange, moves map[string]refMove) bool {
	found := m.base.refs()
	now := m.live.refs()
	for name, move := range moves {
		found[name] = move.from
		if move.from == "" {
			delete(found, name)
		}
	}
	if m.userMovedHead(c) || !maps.Equal(found, now) {
		return true
	}
	return m.unknown[c.worktree+"index"] || m.userChangedIndex(c.worktree)
}

// userMovedHead reports whether the user has switched branches or moved the current branch. On overlay the
// base of a branch that the session left alone shows the user's latest value, so the reflog of HEAD is
// checked too.
func (m *worktreeMerger) userMovedHead(c worktreeChange) bool {
	now := m.live.looseRef(c.worktree + "HEAD")
	if now != c.head.from || resolveRef(now, m.live.ref) != c.from {
		return true
	}
	log := c.worktree + "logs/HEAD"
	base, live := m.base.lines(log), m.live.lines(log)
	added := without(without(live, base, itself), m.head.lines(log), itself)
	if len(added) == 0 {
		return false
	}
	first, _ := m.format.parseLogEntry(added[0])
	_, last := m.format.parseLogEntry(added[len(added)-1])
	// The user may have come back from a detached HEAD on which the session has committed.
	tookUsersDetachment := c.head.to.id() != "" && c.head.from.id() == "" && m.onlyCommitted(c.worktree)
	return first != last || tookUsersDetachment
}

// mergeWorktree plans the HEAD and index of the worktree that c changes. all holds the changes to every
// worktree.
func (m *worktreeMerger) mergeWorktree(c worktreeChange, all []worktreeChange, refs *refPlan) {
	name := c.worktree + "HEAD"
	now := m.live.looseRef(name)
	m.worktrees.checkNameNotReused(c.worktree)
	switch {
	case c.head.from == "" && c.head.to == "":
		return
	case c.head.from == "":
		if now != "" {
			m.refuse("you and the session both added a worktree called %s", worktreeName(c.worktree))
		}
		m.addWorktree(c, all, refs)
		return
	case m.wronglyPruned(c.worktree):
		m.report.note("%s stays, because its directory is still there", describeWorktree(c.worktree))
		return
	case c.head.to == "":
		m.deleter.deleteAll(strings.TrimSuffix(c.worktree, "/"), "worktree "+worktreeName(c.worktree))
		return
	case now == "":
		if c.head.from != c.head.to || len(c.staged) > 0 {
			m.refuse("you removed the worktree %s, and the session used it", worktreeName(c.worktree))
		}
		return
	}
	c = m.indexMerger.withoutStandIns(c)
	before := resolveRef(now, m.live.ref)
	if c.head.from != c.head.to && now != c.head.to {
		now = m.mergeHead(c, all, now, refs)
	}
	after := resolveRef(now, refs.get)
	endsAtOtherCommit := after != c.to
	staysOnOtherBranch := now != c.head.to && after == before
	if c.headMoved() && (endsAtOtherCommit || staysOnOtherBranch) {
		// The session's index belongs to a commit that is not checked out.
		refs.kept[name] = ""
		if after != before {
			m.indexMerger.followBranch(c.worktree, before, after)
		} else if len(c.staged) > 0 && !m.Undo && !m.objects.isInHistory(after, c.to) {
			m.report.note("your index stays as it is, so the session's changes to files show as unstaged")
		}
		return
	}
	m.indexMerger.mergeIndex(c, before, after)
}

// addWorktree plans a linked worktree that the session added. Its HEAD must lead to the commit that its
// index and files belong to. If its branch cannot land at that commit, HEAD is pointed elsewhere.
func (m *worktreeMerger) addWorktree(c worktreeChange, all []worktreeChange, refs *refPlan) {
	m.edits.copyAllFromSession(c.worktree)
	m.edits.requireObject(c.to)
	branch, _ := c.head.to.target()
	_, isShared := m.worktrees.otherUserOf(c, all)
	if c.to == "" || !isShared && resolveRef(c.head.to, refs.get) == c.to {
		return
	}
	head := refValue(c.to)
	if savedAs := refs.kept[branch]; savedAs != "" {
		head = symbolicRef(savedAs)
	}
	m.edits.write(c.worktree+"HEAD", []byte(head+"\n"))
	m.report.note("%s is %s, because you have used %s meanwhile", describeWorktree(c.worktree), describeHead(head), refLabel(branch))
}

// mergeHead plans a HEAD that the session switched, and returns the value that HEAD will have. now is its
// real value.
func (m *worktreeMerger) mergeHead(c worktreeChange, all []worktreeChange, now refValue, refs *refPlan) refValue {
	name := c.worktree + "HEAD"
	other, isShared := m.worktrees.otherUserOf(c, all)
	if !isShared && !m.userMovedHead(c) && resolveRef(c.head.to, refs.get) == c.to {
		m.edits.lock(name)
		m.edits.write(name, []byte(c.head.to+"\n"))
		m.edits.requireObject(c.head.to.id())
		return c.head.to
	}
	if wanted, _ := c.head.to.target(); isShared {
		m.report.note("HEAD stays %s, because %s is checked out in %s", describeHead(now), refLabel(wanted), describeWorktree(other))
	} else {
		m.report.note("HEAD stays %s, because you have used the repository meanwhile", describeHead(now))
	}
	if !m.Undo {
		m.flagOtherBranchsFiles(c, now)
	}
	if branch, ok := now.target(); ok && refs.get(branch) == "" && m.live.ref(branch) != "" {
		refs.set(branch, m.live.ref(branch))
		delete(refs.updates, branch)
		refs.kept[branch] = ""
		m.report.note("%s stays too, because it is checked out", refLabel(branch))
	}
	if id := c.head.to.id(); id != "" && !m.Undo && !m.objects.isInHistory(c.from, id) {
		m.report.note("the session's detached HEAD is %s", refLabel(m.refMerger.saveUnderNewName(refs, branchPrefix, "HEAD", c.head.to)))
	}
	return now
}

// flagOtherBranchsFiles flags the user's commit that the session's files would revert. That can happen when HEAD
// stays at now, while the files land as they are on the session's branch. A rebase is refused in that case.
func (m *worktreeMerger) flagOtherBranchsFiles(c worktreeChange, now refValue) {
	lost := m.commitLostBySwitch(c, resolveRef(now, m.live.ref))
	if lost == "" {
		return
	}
	m.report.lostBySwitch = lost
	if m.Landing.Rebase {
		m.refuse("the session is %s, and its files would revert your commit %s %s; switch there too", describeHead(c.head.to), lost.short(), describeHead(now))
	}
}
