package gitrepo

import (
	"slices"
	"strings"
)

// lines returns a file's lines, each with its newline.
func (s *side) lines(rel string) []string {
	lines := slices.Collect(strings.Lines(string(s.read(rel))))
	if last := len(lines) - 1; last >= 0 && !strings.HasSuffix(lines[last], "\n") {
		lines[last] += "\n"
	}
	return lines
}

// without returns a less b, by key. A line that is in a twice and in b once stays once.
func without(a, b []string, key func(string) string) []string {
	counts := make(map[string]int, len(b))
	for _, line := range b {
		counts[key(line)]++
	}
	var rest []string
	for _, line := range a {
		if counts[key(line)]--; counts[key(line)] < 0 {
			rest = append(rest, line)
		}
	}
	return rest
}

func itself(line string) string { return line }

// mergeLines appends to live what head added, and if asked removes what head removed.
func mergeLines(base, live, head []string, remove bool) []string {
	added := without(without(head, base, itself), without(live, base, itself), itself)
	if remove {
		live = without(live, without(base, head, itself), itself)
	}
	return slices.Concat(live, added)
}

// logIDs returns the values before and after a reflog entry, or none if it is malformed.
func (r *review) logIDs(line string) (from, to oid) {
	fields := strings.SplitN(line, " ", 3)
	if len(fields) < 3 || !r.format.valid(fields[0]) || !r.format.valid(fields[1]) {
		return "", ""
	}
	return oid(fields[0]), oid(fields[1])
}

func (r *review) writeLog(rel string, lines []string) {
	old, lines := r.live.lines(rel), r.withNewNames(lines)
	if slices.Equal(old, lines) {
		return
	}
	for _, line := range without(lines, old, itself) {
		from, to := r.logIDs(line)
		r.need(from)
		r.need(to)
	}
	// Git guards a reflog with the lock of its ref.
	r.lock(strings.Replace(rel, "logs/", "", 1))
	r.write(rel, []byte(strings.Join(lines, "")))
}

// mergeLogs makes each reflog follow its ref.
func (r *review) mergeLogs(refs *refPlan) {
	for _, rel := range r.byClass[reflog] {
		worktree, _ := classify(rel)
		name := worktree + strings.TrimPrefix(rel, worktree+"logs/")
		isHead := name == worktree+"HEAD"
		if name == stashRef || worktree != "" && !r.keeps(worktree) || r.head.stat(rel).IsDir() {
			continue
		}
		base, live, head := r.base.lines(rel), r.live.lines(rel), r.head.lines(rel)
		diverted, kept := refs.kept[name]
		switch {
		case diverted != "" && !isHead:
			to := "logs/" + diverted
			r.writeLog(to, mergeLines(nil, r.live.lines(to), without(head, base, itself), false))
		case kept || !isHead && refs.get(name) == "":
		case !slices.Equal(base, live):
			// The session's gc does not get to expire entries of a log that the user is adding to.
			r.writeLog(rel, mergeLines(base, live, head, r.Undo))
		case r.head.stat(rel).Exists():
			r.writeLog(rel, head)
		default:
			r.removeFile(rel)
		}
	}
}

// stashKey identifies a stash by all but the value before it, which dropping a neighbour rewrites.
func stashKey(line string) string {
	_, rest, _ := strings.Cut(line, " ")
	return rest
}

// stashes returns the entries that the session pushed and those that it dropped.
func (r *review) stashes() (pushed, dropped []string) {
	const log = "logs/" + stashRef
	if !r.changed[log] {
		return nil, nil
	}
	base, head := r.base.lines(log), r.head.lines(log)
	return without(head, base, stashKey), without(base, head, stashKey)
}

// mergeStash treats the stash as the list that it is: the session's entries go on top of the user's.
func (r *review) mergeStash(refs *refPlan, moves map[string]move) {
	const log = "logs/" + stashRef
	pushed, dropped := r.stashes()
	m, moved := moves[stashRef]
	if !moved && len(pushed)+len(dropped) == 0 {
		return
	}
	live := r.live.lines(log)
	merged := slices.Concat(without(live, dropped, stashKey), without(pushed, live, stashKey))
	if r.changed[log] && slices.Equal(live, r.base.lines(log)) {
		merged = r.head.lines(log)
	}
	top := r.format.zero()
	for i, line := range merged {
		_, id := r.logIDs(line)
		if id == "" {
			r.fail(opaque("the stash's log is damaged"))
		}
		merged[i], top = string(top)+" "+stashKey(line), id
	}
	switch {
	case len(merged) > 0:
		refs.set(stashRef, value(top))
	case moved && (refs.get(stashRef) == m.from || len(live) > 0):
		refs.set(stashRef, m.to) // the ref outlives an expired log
	}
	if refs.get(stashRef) != "" {
		r.writeLog(log, merged)
	}
}
