package gitrepo

import (
	"maps"
	"slices"
	"strings"
)

// A sessionHistory is the commits that a session made, with what each changes. Commits that the user has,
// or that the session fetched, are not among them.
type sessionHistory struct {
	*draftStore
	// order lists the commits, parents first.
	order   []oid
	parents map[oid][]oid
	// changes compares each commit with its first parent.
	changes map[oid][]pathChange
	// foreign holds the tips whose history is not the session's work.
	foreign map[oid]bool
	// alive has the commits that a ref or a stash reaches, and named has those of the reflogs too.
	alive, named map[oid]bool
	// stashes are the session's entries in the stash, and stashParts the commits that hold their indexes and
	// untracked files.
	stashes, stashParts map[oid]bool
	// pushed maps each remote branch that the session pushed to its commit.
	pushed map[string]oid
	// movedBranches has those of the user's branches that the session has moved or deleted.
	movedBranches []movedBranch
}

// A pathChange is what a commit does to one path. from is the path that had before, which differs from path
// in a rename. The old path of a rename has a deletion of its own.
type pathChange struct {
	path, from    string
	before, after fileVersion
}

// readSessionHistory reads the commits that the session's refs and reflogs lead to. It also reads the commits that
// holdings name, which the session may have abandoned since.
func readSessionHistory(drafts *draftStore, finder *changeFinder, holdings []*Holdings) *sessionHistory {
	h := &sessionHistory{
		draftStore: drafts, parents: map[oid][]oid{}, changes: map[oid][]pathChange{}, foreign: map[oid]bool{},
		stashes: map[oid]bool{}, stashParts: map[oid]bool{}, pushed: map[string]oid{},
	}
	if h.head.hasReftable() {
		loadReftables(h.comparison)
	}
	h.findForeign(finder.refMoves())
	named := namedObjects(h.comparison, h.head)
	tips := slices.Sorted(maps.Keys(named))
	for _, held := range holdings {
		tips = append(tips, h.format.namesIn(strings.Join(held.Tips, " "))...)
	}
	h.walk(tips)
	h.named = h.reachedFrom(slices.Collect(maps.Keys(named)))
	maps.DeleteFunc(named, func(_ oid, keepsAlive bool) bool { return !keepsAlive })
	h.alive = h.reachedFrom(slices.Collect(maps.Keys(named)))
	pushed, _ := finder.stashChanges()
	for _, line := range pushed {
		if _, id := h.format.parseLogEntry(line); len(h.parents[id]) > 1 {
			h.stashes[id] = true
			for _, part := range h.parents[id][1:] {
				h.stashParts[part] = true
			}
		}
	}
	h.readChanges()
	return h
}

// findForeign fills in h.foreign with the user's tips and those that the session fetched, and fills in h.pushed
// and h.movedBranches.
func (h *sessionHistory) findForeign(moves map[string]refMove) {
	tips := slices.Concat(h.objects.realTips(), slices.Collect(maps.Keys(namedObjects(h.comparison, h.base))))
	for name, move := range moves {
		if h.isHeldBackBranch(name) {
			continue
		}
		tips = append(tips, move.from.id())
		if move.from.id() != "" && strings.HasPrefix(name, branchPrefix) {
			h.movedBranches = append(h.movedBranches, movedBranch{move.from.id(), move.to.id()})
		}
		if !strings.HasPrefix(name, remotePrefix) {
			continue
		}
		log := without(h.head.lines("logs/"+name), h.base.lines("logs/"+name), itself)
		if i := slices.IndexFunc(log, logsPush); i >= 0 {
			fetched, _ := h.format.parseLogEntry(log[i])
			tips, h.pushed[name] = append(tips, fetched), move.to.id()
		} else {
			tips = append(tips, move.to.id())
		}
	}
	// A clone of one tag has no remote branch.
	if log := h.head.lines("logs/HEAD"); len(log) > 0 && strings.HasPrefix(logMessage(log[0]), "clone: ") {
		tips = append(tips, h.format.namesIn(log[0])...)
	}
	tips = slices.AppendSeq(tips, maps.Keys(h.head.boundaries()))
	for _, worktree := range h.changedWorktrees {
		// A fetch after a push, or from this repository itself, names the session's own commits.
		for _, line := range h.head.lines(worktree + "FETCH_HEAD") {
			if len(h.pushed) == 0 && !strings.HasSuffix(line, " of .\n") {
				tips = append(tips, h.format.namesIn(line)...)
			}
		}
	}
	for _, id := range tips {
		if id != "" && id != h.format.zero() {
			h.foreign[id] = true
		}
	}
}

func (h *sessionHistory) walk(tips []oid) {
	tips = slices.DeleteFunc(tips, func(id oid) bool { return h.foreign[id] })
	if len(tips) == 0 {
		return
	}
	input := idLines(tips[1:]) + revisionInput(tips[0], slices.Sorted(maps.Keys(h.foreign)))
	for line := range strings.Lines(h.objects.runGit(input, "rev-list", "--topo-order", "--reverse", "--parents", "--ignore-missing", "--stdin")) {
		if ids := h.format.namesIn(line); len(ids) > 0 {
			h.order, h.parents[ids[0]] = append(h.order, ids[0]), ids[1:]
		}
	}
}

func (h *sessionHistory) has(commit oid) bool {
	_, ok := h.parents[commit]
	return ok
}

// readChanges compares every commit with its first parent, in one git process.
func (h *sessionHistory) readChanges() {
	if len(h.order) == 0 {
		return
	}
	var input strings.Builder
	for _, commit := range h.order {
		input.WriteString(strings.TrimSpace(string(commit+" "+h.firstParent(commit))) + "\n")
	}
	var commit oid
	fields := splitAtNUL(h.objects.runGit(input.String(), "diff-tree", "--stdin", "-r", "-z", "-M", "--root", "--no-abbrev"))
	for ; len(fields) > 0 && h.err == nil; fields = fields[1:] {
		// A commit's name is followed by its records: ":MODE MODE ID ID STATUS", and one path or, for a rename, two.
		record, isRecord := strings.CutPrefix(fields[0], ":")
		if !isRecord {
			commit = oid(strings.TrimSpace(fields[0]))
			continue
		}
		about := strings.Fields(record)
		fields = fields[1:]
		c := pathChange{fields[0], fields[0], parseVersion(about[0], about[2]), parseVersion(about[1], about[3])}
		if about[4][0] == 'R' {
			h.changes[commit] = append(h.changes[commit], pathChange{path: c.from, from: c.from, before: c.before})
			fields = fields[1:]
			c.path = fields[0]
		}
		h.changes[commit] = append(h.changes[commit], c)
	}
}

func (h *sessionHistory) firstParent(commit oid) oid {
	if len(h.parents[commit]) == 0 {
		return ""
	}
	return h.parents[commit][0]
}

// reachedFrom returns the session's commits in the history of tips, which may be tags.
func (h *sessionHistory) reachedFrom(tips []oid) map[oid]bool {
	reached := map[oid]bool{}
	for _, tip := range h.existing(slices.DeleteFunc(slices.Clone(tips), func(id oid) bool { return h.has(id) || h.foreign[id] }), "tag") {
		for target := h.tagTarget(tip); target != ""; target = h.tagTarget(tip) {
			tip = target
		}
		reached[tip] = true
	}
	for _, tip := range tips {
		reached[tip] = true
	}
	for _, commit := range slices.Backward(h.order) {
		for _, parent := range h.parents[commit] {
			reached[parent] = reached[parent] || reached[commit]
		}
	}
	return reached
}

// existing returns those of ids that exist and are of one of the kinds.
func (h *sessionHistory) existing(ids []oid, kinds ...string) (found []oid) {
	if len(ids) == 0 {
		return nil
	}
	for line := range strings.Lines(h.objects.runGit(idLines(ids), "cat-file", "--buffer", "--batch-check=%(objectname) %(objecttype)")) {
		if id, kind, _ := strings.Cut(strings.TrimSpace(line), " "); slices.Contains(kinds, kind) {
			found = append(found, oid(id))
		}
	}
	return found
}

// tagTarget returns the commit or tag that an annotated tag is on, or "" for any other object.
func (h *sessionHistory) tagTarget(id oid) oid {
	if h.has(id) || h.foreign[id] {
		return ""
	}
	return h.format.tagTarget(string(h.read(id)))
}
