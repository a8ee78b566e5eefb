package gitrepo

import (
	"slices"
	"strconv"
	"strings"
)

// A refMerger decides which of the session's moves of refs land, and where the others are saved.
type refMerger struct {
	*comparison
	edits     *editPlan
	report    *report
	worktrees *realWorktrees
	// elsewhere maps each branch that must not move, because another worktree uses it, to that worktree.
	elsewhere map[string]string
}

// mergeRefs plans to move each ref that is still where the session found it. A ref that the user has
// changed or is using stays, and the session's value gets another name.
func (m *refMerger) mergeRefs(moves map[string]refMove, changes []worktreeChange) *refPlan {
	refs := newRefPlan(m.edits)
	names := sortedNames(moves)
	mustStay := m.newlyCheckedOut(moves)
	m.elsewhere = m.worktrees.checkedOutElsewhere(moves, changes)
	for branch := range m.elsewhere {
		mustStay[branch] = true
	}
	for _, c := range changes {
		branch, attached := c.head.from.target()
		movesBranch := attached && moves[branch].to != ""
		if movesBranch && m.revertsUser(c, refs.get(branch).id(), moves[branch].to.id()) {
			mustStay[branch] = true
			m.report.note("the session's commits would undo yours, because it made them from an older index")
		}
	}
	var contested []string
	// Deletions come first, because deleting "a" makes room for "a/b".
	for _, deleting := range []bool{true, false} {
		for _, name := range names {
			move, now := moves[name], refs.get(name)
			if name == stashRef || deleting != (move.to == "") || now == move.to {
				continue
			}
			mayMove := !mustStay[name] && !refs.nameClashes(name)
			if mayMove && (now == move.from || m.sessionBuiltOn(name, move, now)) {
				refs.set(name, move.to)
			} else {
				contested = append(contested, name)
			}
		}
	}
	// The branch that the session was on goes first, so that it gets the name wouldbe/SESSION.
	for _, c := range changes {
		if name, _ := c.head.to.target(); slices.Contains(contested, name) {
			contested = slices.Insert(slices.DeleteFunc(contested, func(s string) bool { return s == name }), 0, name)
		}
	}
	for _, name := range contested {
		m.keepUsersRef(refs, name, moves[name].to)
	}
	return refs
}

// sessionBuiltOn reports whether the session saw the user move a branch to now, and added its commits
// after that.
func (m *refMerger) sessionBuiltOn(name string, move refMove, now refValue) bool {
	if m.Undo || !isBranchOrRemote(name) {
		return false
	}
	return m.objects.isInHistory(move.to.id(), now.id()) && !m.objects.isInHistory(move.from.id(), now.id())
}

// newlyCheckedOut returns the branches that the user has switched to. Such a branch must not move, because
// the files and index of its worktree would not move with it.
func (m *refMerger) newlyCheckedOut(moves map[string]refMove) map[string]bool {
	branches := map[string]bool{}
	for _, worktree := range m.live.worktrees() {
		head := worktree + "HEAD"
		now := m.live.looseRef(head)
		name, _ := now.target()
		// A session that saw the switch may have committed on that branch, and then the branch may move.
		followed := now == m.head.looseRef(head) && moves[name].to != ""
		userSwitched := now != m.base.looseRef(head) && !followed
		undoLacksHead := m.Undo && !m.changed[head]
		if userSwitched || undoLacksHead && m.switchedSince(worktree, name) {
			branches[name] = true
		}
	}
	return branches
}

// switchedSince reports, during an undo, whether the user may have switched to branch after the commit landed. An
// undo has no record of a HEAD that the commit did not change, so the reflog has to tell.
func (m *refMerger) switchedSince(worktree, branch string) bool {
	log := worktree + "logs/HEAD"
	if !m.changed[log] {
		// A branch that can still be moved back was last written by the commit.
		return m.live.stat(log).Exists() && m.live.stat(log).Mtime >= m.live.stat(branch).Ctime
	}
	return slices.ContainsFunc(without(m.live.lines(log), m.base.lines(log), itself), logsCheckout)
}

// revertsUser reports whether moving a branch from now to next would undo a change that the user committed
// and the session never touched. That can happen on overlay, where a session can see the user's new commit
// while it still has an older index of its own.
func (m *refMerger) revertsUser(c worktreeChange, now, next oid) bool {
	if m.Undo || !m.changed[c.worktree+"index"] || !m.existsEverywhere(c.worktree) {
		return false
	}
	base, head, live := m.base.index(c.worktree), m.head.index(c.worktree), m.live.index(c.worktree)
	unseen := slices.DeleteFunc(base.differences(live), func(p string) bool { return !sameEntries(base[p], head[p]) })
	if len(unseen) == 0 || now == next || !m.objects.isInHistory(next, now) {
		return false
	}
	before, after := m.objects.filesOf(now), m.objects.filesOf(next)
	return slices.ContainsFunc(unseen, func(p string) bool {
		return before[p] != after[p] && live.holds(p, before[p]) && base.holds(p, after[p])
	})
}

// keepUsersRef leaves a ref as the user has it, and says so in a note. If the session's value, wanted,
// would otherwise be lost, it is saved under another name.
func (m *refMerger) keepUsersRef(refs *refPlan, name string, wanted refValue) {
	refs.kept[name] = ""
	isBranch := strings.HasPrefix(name, branchPrefix)
	worktree, isElsewhere := m.elsewhere[name]
	switch {
	case strings.HasPrefix(name, remotePrefix):
	case isElsewhere:
		m.report.note("%s stays as it is, because it is checked out in %s", refLabel(name), describeWorktree(worktree))
		if !m.Undo && wanted.id() != "" && !m.objects.isInHistory(refs.get(name).id(), wanted.id()) {
			refs.kept[name] = m.saveUnderNewName(refs, branchPrefix, strings.TrimPrefix(name, branchPrefix), wanted)
			m.report.note("the session's %s is %s", refLabel(name), refLabel(refs.kept[name]))
		}
	case m.Undo:
		m.report.note("%s stays as it is, because you have used it since", refLabel(name))
	case wanted.id() == "":
		m.report.note("%s stays as it is, because you have used it meanwhile", refLabel(name))
	case isBranch && m.objects.isInHistory(refs.get(name).id(), wanted.id()):
		m.report.note("%s stays where you moved it, and holds the session's commits", refLabel(name))
	default:
		namespace := "refs/"
		if isBranch {
			namespace = branchPrefix
		} else if strings.HasPrefix(name, tagPrefix) {
			namespace = tagPrefix
		}
		refs.kept[name] = m.saveUnderNewName(refs, namespace, strings.TrimPrefix(name, namespace), wanted)
		m.report.note("you and the session both changed %s: yours stays, and the session's is %s", refLabel(name), refLabel(refs.kept[name]))
	}
}

// saveUnderNewName plans a ref in namespace with the value v, and returns its name. The name is the first
// free one of wouldbe/SESSION (for a branch), wouldbe/SESSION-SHORT, and wouldbe/SESSION-SHORT-2 onwards.
// A branch that v can fast-forward, as after an earlier commit of the session, counts as free.
func (m *refMerger) saveUnderNewName(refs *refPlan, namespace, short string, v refValue) string {
	stem := refs.sessionRefName(namespace)
	long := stem + "-" + strings.ReplaceAll(short, "/", "-")
	for n := 0; ; n++ {
		name := long
		if n == 0 && namespace == branchPrefix {
			name = stem
		} else if n > 1 {
			name += "-" + strconv.Itoa(n)
		}
		now := refs.get(name)
		isUnplannedBranch := namespace == branchPrefix && refs.updates[name] == ""
		advances := isUnplannedBranch && m.objects.isInHistory(v.id(), now.id()) && !m.worktrees.isCheckedOut(name)
		losesNothing := now == "" || now == v || advances
		if losesNothing && !refs.nameClashes(name) {
			refs.set(name, v)
			return name
		}
	}
}
