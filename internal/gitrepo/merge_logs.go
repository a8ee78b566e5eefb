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

// mergeLogs plans each reflog to match what becomes of its ref.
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
			// The user is adding to this log, so the entries that a gc in the session expired are kept.
			m.writeLog(rel, mergeLines(base, live, head, m.Undo))
		case m.head.stat(rel).Exists():
			m.writeLog(rel, head)
		default:
			m.edits.removeFile(rel)
		}
	}
}

// writeLog plans that the reflog at rel holds lines, with rewritten commits under their new names.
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
	m.edits.lockLog(rel)
	m.edits.write(rel, []byte(strings.Join(lines, "")))
}

// mergeStash merges the stash as a list: the session's entries go on top of the user's.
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
	} else if m.Undo {
		// What comes back goes to its old place, below the stashes that the user has made since.
		earlier := m.head.lines(log)
		merged = slices.Concat(without(earlier, without(earlier, merged, stashKey), stashKey), without(merged, earlier, stashKey))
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
		refs.set(stashRef, move.to) // The stash ref can exist after its log has expired.
	}
	if refs.get(stashRef) != "" {
		m.writeLog(log, merged)
	}
}
