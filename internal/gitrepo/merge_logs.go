package gitrepo

import (
	"slices"
	"strings"
)

// A logMerger plans the reflogs, and the stash, which git keeps as a reflog.
type logMerger struct {
	*comparison
	edits    *editPlan
	finder   *changeFinder
	rewriter *commitRewriter
}

// mergeLogs makes each reflog follow its ref.
func (m *logMerger) mergeLogs(refs *refPlan) {
	for _, rel := range m.byClass[reflog] {
		worktree, _ := classify(rel)
		name := worktree + strings.TrimPrefix(rel, worktree+"logs/")
		isHead := name == worktree+"HEAD"
		if name == stashRef {
			continue // mergeStash plans this log.
		}
		worktreeComesOrGoes := worktree != "" && !m.existsEverywhere(worktree)
		if worktreeComesOrGoes || m.head.stat(rel).IsDir() {
			continue
		}
		base, live, head := m.base.lines(rel), m.live.lines(rel), m.head.lines(rel)
		savedAs, kept := refs.kept[name]
		switch {
		case savedAs != "" && !isHead:
			to := "logs/" + savedAs
			m.writeLog(to, mergeLines(nil, m.live.lines(to), without(head, base, itself), false))
		case kept || !isHead && refs.get(name) == "":
			// The ref stays as the user has it, or is deleted, and its log does the same.
		case !slices.Equal(base, live):
			// The session's gc does not get to expire entries of a log that the user is adding to.
			m.writeLog(rel, mergeLines(base, live, head, m.Undo))
		case m.head.stat(rel).Exists():
			m.writeLog(rel, head)
		default:
			m.edits.removeFile(rel)
		}
	}
}

func (m *logMerger) writeLog(rel string, lines []string) {
	old, lines := m.live.lines(rel), m.rewriter.renameInLog(lines)
	if slices.Equal(old, lines) {
		return
	}
	for _, line := range without(lines, old, itself) {
		from, to := m.format.parseLogEntry(line)
		m.edits.requireObject(from)
		m.edits.requireObject(to)
	}
	// Git guards a reflog with the lock of its ref.
	m.edits.lock(strings.Replace(rel, "logs/", "", 1))
	m.edits.write(rel, []byte(strings.Join(lines, "")))
}

// mergeStash treats the stash as the list that it is: the session's entries go on top of the user's.
func (m *logMerger) mergeStash(refs *refPlan, moves map[string]refMove) {
	const log = "logs/" + stashRef
	pushed, dropped := m.finder.stashChanges()
	move, moved := moves[stashRef]
	if !moved && len(pushed)+len(dropped) == 0 {
		return
	}
	live := m.live.lines(log)
	merged := slices.Concat(without(live, dropped, stashKey), without(pushed, live, stashKey))
	if m.changed[log] && slices.Equal(live, m.base.lines(log)) {
		merged = m.head.lines(log)
	}
	top := m.format.zero()
	for i, line := range merged {
		_, id := m.format.parseLogEntry(line)
		if id == "" {
			m.fail(unmergeableError("the stash's log is damaged"))
		}
		merged[i], top = string(top)+" "+stashKey(line), id
	}
	switch {
	case len(merged) > 0:
		refs.set(stashRef, refValue(top))
	case moved && (refs.get(stashRef) == move.from || len(live) > 0):
		refs.set(stashRef, move.to) // the ref outlives an expired log
	}
	if refs.get(stashRef) != "" {
		m.writeLog(log, merged)
	}
}
