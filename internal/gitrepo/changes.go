package gitrepo

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A changeFinder works out, from the files that changed, what the session did in git's terms: which refs
// it moved, and what it checked out, staged and stashed.
type changeFinder struct {
	*comparison
}

// A refMove is what the session did to one ref.
type refMove struct{ from, to refValue }

func sortedNames(moves map[string]refMove) []string { return slices.Sorted(maps.Keys(moves)) }

// refMoves finds the refs whose value the session changed. Moving a ref into packed-refs does not count.
func (f *changeFinder) refMoves() map[string]refMove {
	names := map[string]bool{}
	for _, name := range f.byClass[looseRef] {
		names[name] = validRef(name)
	}
	before := f.base.packedRefs()
	// If the session left packed-refs alone, the head may show a later version that the user wrote.
	after := before
	if f.changed["packed-refs"] {
		after = f.head.packedRefs()
		for _, packed := range []map[string]refValue{before, after} {
			for name := range packed {
				if before[name] != after[name] {
					names[name] = true
				}
			}
		}
	}
	moves := map[string]refMove{}
	for name, valid := range names {
		if !valid || !f.changed[name] && f.packedValueIsHidden(name, after[name]) {
			continue
		}
		move := refMove{before[name], after[name]}
		if f.changed[name] {
			move = f.looseMove(name, move)
		}
		baseUnknown := f.unknown[name] || f.unknown["packed-refs"] && f.base.looseRef(name) == ""
		if baseUnknown {
			move.from = f.inferRef(name, move.to)
		}
		moves[name] = move
	}
	f.preloadBranches(moves)
	for name, move := range moves {
		// The session may have found the branch in a packed-refs file that is newer than the base.
		if move.from == "" && !f.Undo && strings.HasPrefix(name, branchPrefix) {
			if now := f.live.ref(name); now != move.to && f.objects.isInHistory(move.to.id(), now.id()) {
				move.from = now
			}
		}
		if move.from != move.to && move.to != "" && f.isSessionBranch(name) {
			move.from = "" // The user has never had this branch, so it counts as created.
		}
		moves[name] = move
	}
	maps.DeleteFunc(moves, func(_ string, move refMove) bool { return move.from == move.to })
	return moves
}

// preloadBranches prepares for comparing what each branch was, what the session made it, and what the user
// has made it. A branch that only the session has, or that it has deleted, is compared with nothing.
func (f *changeFinder) preloadBranches(moves map[string]refMove) {
	var ids []oid
	for name, move := range moves {
		from, to, now := move.from.id(), move.to.id(), f.live.ref(name).id()
		isNew := from == "" && now == ""
		if isBranchOrRemote(name) && to != "" && !isNew {
			ids = append(ids, from, to, now)
		}
	}
	f.objects.preload(ids)
}

// isSessionBranch reports whether name may be a branch that Follower.Stay made for the session, and the
// user has no branch of that name.
func (f *changeFinder) isSessionBranch(name string) bool {
	return strings.HasPrefix(name, sessionBranchPrefix) && f.live.ref(name) == "" && !f.Undo
}

// packedValueIsHidden reports whether the session reads a ref from a loose file that it did not change, so
// that the ref's value in packed-refs has no effect. A loose file that only shows through from the real
// repository does not usually count, because the user wrote it after the session packed its refs.
func (f *changeFinder) packedValueIsHidden(name string, packed refValue) bool {
	head, live := f.head.stat(name), f.live.stat(name)
	if head.Kind != tree.File {
		return false
	}
	showsThrough := head.Dev == live.Dev && head.Ino == live.Ino
	remade := packed == "" && f.changed["logs/"+name] && f.head.stat("logs/"+name).Kind == tree.File
	return !showsThrough || remade || f.head.looseRef(name) == packed
}

// looseMove returns the move of a ref whose loose file changed. If the base or head lacks it, that value
// comes from packed. That packed-refs file may be older or newer than the move, so the reflog is preferred
// if it says where the ref was.
func (f *changeFinder) looseMove(name string, packed refMove) refMove {
	move := refMove{f.base.looseRef(name), f.head.looseRef(name)}
	packedSinceCommit := f.Undo && !f.changed["packed-refs"] && packed.to == move.from
	switch {
	case move.from == "" && move.to == "":
		return packed
	case move.from == "":
		move.from = packed.from
		if from, ok := f.valueBeforeNewEntries(name, f.base, f.head); ok && len(f.base.read("logs/"+name)) > 0 {
			move.from = from
		}
	case move.to == "" && packedSinceCommit:
		// The user has packed the value that the commit wrote, so only the reflog has the one before it.
		move.to, _ = f.valueBeforeNewEntries(name, f.head, f.base)
	case move.to == "":
		move.to = packed.to
	}
	return move
}

// valueBeforeNewEntries returns the value that a ref had before the reflog entries that later has and
// earlier lacks. It returns false if the reflogs do not say.
func (f *changeFinder) valueBeforeNewEntries(name string, earlier, later *repoView) (refValue, bool) {
	if !f.changed["logs/"+name] || name == stashRef {
		return "", false
	}
	added, ok := bytes.CutPrefix(later.read("logs/"+name), earlier.read("logs/"+name))
	from, _ := f.format.parseLogEntry(string(added))
	if from == f.format.zero() {
		return "", ok
	}
	return refValue(from), ok && from != ""
}

// A worktreeChange is what the session did in one worktree, main or linked.
type worktreeChange struct {
	worktree string // "" or "worktrees/NAME/"
	head     refMove
	from, to oid      // the commit that HEAD led to
	staged   []string // the paths whose index entries changed
}

func (c worktreeChange) headMoved() bool { return c.head.from != c.head.to || c.from != c.to }

// changeIn returns what the session did in a worktree, which may be nothing.
func changeIn(changes []worktreeChange, worktree string) worktreeChange {
	if i := slices.IndexFunc(changes, func(c worktreeChange) bool { return c.worktree == worktree }); i >= 0 {
		return changes[i]
	}
	return worktreeChange{worktree: worktree}
}

// worktreeChanges returns what the session did in the main worktree, and in each linked one with a change.
func (f *changeFinder) worktreeChanges(moves map[string]refMove) []worktreeChange {
	var all []worktreeChange
	for _, worktree := range f.changedWorktrees {
		c := worktreeChange{worktree: worktree}
		c.head.from = f.base.looseRef(worktree + "HEAD")
		if now := f.live.looseRef(worktree + "HEAD"); now != c.head.from && f.sessionSawSwitch(worktree, now) {
			c.head.from = now
		}
		c.head.to = c.head.from
		if f.changed[worktree+"HEAD"] {
			c.head.to = f.head.looseRef(worktree + "HEAD")
		}
		lookup := func(pick func(refMove) refValue) func(string) refValue {
			return func(name string) refValue {
				if move, ok := moves[name]; ok {
					return pick(move)
				}
				if v := f.base.ref(name); v != "" {
					return v
				}
				return f.head.ref(name) // The user packed the ref after the base of packed-refs was recorded.
			}
		}
		c.from = resolveRef(c.head.from, lookup(func(move refMove) refValue { return move.from }))
		c.to = resolveRef(c.head.to, lookup(func(move refMove) refValue { return move.to }))
		f.countCheckoutOfUsersBranch(&c, moves)
		if f.changed[worktree+"index"] && c.head.from != "" && c.head.to != "" {
			if f.unknown[worktree+"index"] {
				f.base.indexes[worktree] = f.inferIndex(c)
			}
			f.countSharedCommitInIndex(c)
			c.staged = f.base.index(worktree).differences(f.head.index(worktree))
		}
		all = append(all, c)
	}
	return all
}

// countCheckoutOfUsersBranch corrects c if the session's last step was to check out a branch that it has not moved. An
// overlay then shows the user's latest commit there, which may be ahead of the branch's base.
func (f *changeFinder) countCheckoutOfUsersBranch(c *worktreeChange, moves map[string]refMove) {
	branch, attached := c.head.to.target()
	if _, moved := moves[branch]; moved || !attached {
		return
	}
	log := f.sessionsLog(c.worktree)
	if f.Undo || f.Frozen || len(log) == 0 {
		return
	}
	last := log[len(log)-1]
	_, found := f.format.parseLogEntry(last)
	checksOutBranch := strings.HasPrefix(logMessage(last), "checkout") && strings.HasSuffix(strings.TrimSpace(last), " to "+strings.TrimPrefix(branch, branchPrefix))
	if !checksOutBranch || found == c.to {
		return
	}
	if f.objects.isInHistory(found, c.to) && f.objects.isInHistory(f.live.ref(branch).id(), found) {
		if c.to = found; c.head.from == c.head.to {
			c.from = found
		}
	}
}

// sessionSawSwitch reports whether the user switched HEAD to now before the session did anything to HEAD.
// The session then started from now, and not from the base.
func (f *changeFinder) sessionSawSwitch(worktree string, now refValue) bool {
	log := worktree + "logs/HEAD"
	if f.Undo || f.Frozen || !f.changed[log] {
		return false
	}
	added, hasUsersLog := bytes.CutPrefix(f.head.read(log), f.live.read(log))
	// A session that Follower.Stay kept behind has the user's reflog too, but continued from another commit.
	from, _ := f.format.parseLogEntry(string(added))
	found := f.base.looseRef(worktree + "HEAD")
	foundBranch, _ := found.target()
	stayedBehind := f.isSessionBranch(foundBranch) && resolveRef(found, f.base.ref) == from
	if !hasUsersLog || from != "" && stayedBehind {
		return false
	}
	branch, _ := now.target()
	for _, line := range slices.Backward(f.live.lines(log)) {
		if logsCheckout(line) {
			return strings.HasSuffix(logMessage(line), " to "+strings.TrimPrefix(branch, branchPrefix))
		}
	}
	return false
}

// stashChanges returns the entries that the session pushed and those that it dropped.
func (f *changeFinder) stashChanges() (pushed, dropped []string) {
	const log = "logs/" + stashRef
	if !f.changed[log] {
		return nil, nil
	}
	base, head := f.base.lines(log), f.head.lines(log)
	return without(head, base, stashKey), without(base, head, stashKey)
}

// annexChanges returns the git-annex objects that the session added and the real repository lacks, and
// those that the session removed and the real repository still has.
func (f *changeFinder) annexChanges() (added, dropped []string) {
	for _, rel := range f.byClass[annexObject] {
		head, live := f.head.stat(rel), f.live.stat(rel)
		switch {
		case head.Exists() && !head.IsDir() && !live.Exists():
			added = append(added, rel)
		case !head.Exists() && live.Kind == tree.File && !f.Undo:
			dropped = append(dropped, rel)
		}
	}
	return added, dropped
}

// withoutHeldRefs takes Sides.HeldRefs out of moves.
func (c *comparison) withoutHeldRefs(moves map[string]refMove) map[string]refMove {
	for _, name := range c.HeldRefs {
		delete(moves, name)
	}
	return moves
}
