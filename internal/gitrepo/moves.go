package gitrepo

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

const (
	branchPrefix = "refs/heads/"
	tagPrefix    = "refs/tags/"
	remotePrefix = "refs/remotes/"
	stashRef     = "refs/stash"
)

// A move is what the session did to one ref.
type move struct{ from, to value }

// refMoves finds the refs whose value the session changed. Packing changes none.
func (r *review) refMoves() map[string]move {
	names := map[string]bool{}
	for _, name := range r.byClass[looseRef] {
		names[name] = validRef(name)
	}
	before := r.base.packedRefs()
	after := before // where the session left the file alone, the head may show a later one of the user's
	if r.changed["packed-refs"] {
		after = r.head.packedRefs()
		for _, packed := range []map[string]value{before, after} {
			for name := range packed {
				if before[name] != after[name] {
					names[name] = true
				}
			}
		}
	}
	moves := map[string]move{}
	for name, valid := range names {
		if !valid || !r.changed[name] && r.shadowed(name, after[name]) {
			continue
		}
		m := move{before[name], after[name]}
		if r.changed[name] {
			m = r.looseMove(name, m)
		}
		if r.unknown[name] || r.unknown["packed-refs"] && r.base.loose(name) == "" {
			m.from = r.inferRef(name, m.to)
		}
		// The session may have found it in a packed-refs that is newer than the one that was pinned.
		if m.from == "" && !r.Undo && strings.HasPrefix(name, branchPrefix) {
			if now := r.live.ref(name); now != m.to && r.contains(m.to.id(), now.id()) {
				m.from = now
			}
		}
		if m.from != m.to && m.to != "" && r.isSideBranch(name) {
			m.from = "" // to the user, it is new
		}
		if m.from != m.to {
			moves[name] = m
		}
	}
	return moves
}

// shadowed reports whether a file that the session left alone hides the ref's packed value from
// it. One that merely shows through from the real repository was written after the session packed.
func (r *review) shadowed(name string, packed value) bool {
	head, live := r.head.stat(name), r.live.stat(name)
	if head.Kind != tree.File {
		return false
	}
	showsThrough := head.Dev == live.Dev && head.Ino == live.Ino
	remade := packed == "" && r.changed["logs/"+name] && r.head.stat("logs/"+name).Kind == tree.File
	return !showsThrough || remade || r.head.loose(name) == packed
}

// looseMove lays a ref's own file over its packed values. The packed-refs at hand may be older or
// newer than the move, in which case the reflog knows better where the ref stood.
func (r *review) looseMove(name string, packed move) move {
	m := move{r.base.loose(name), r.head.loose(name)}
	switch {
	case m.from == "" && m.to == "":
		return packed
	case m.from == "":
		m.from = packed.from
		if from, ok := r.stood(name, r.base, r.head); ok && len(r.base.read("logs/"+name)) > 0 {
			m.from = from
		}
	case m.to == "" && r.Undo && !r.changed["packed-refs"] && packed.to == m.from:
		m.to, _ = r.stood(name, r.head, r.base) // the user has since packed what landed
	case m.to == "":
		m.to = packed.to
	}
	return m
}

// stood returns the value that a ref had before the entries that later's reflog adds to earlier's.
func (r *review) stood(name string, earlier, later *side) (value, bool) {
	if !r.changed["logs/"+name] || name == stashRef {
		return "", false
	}
	added, ok := bytes.CutPrefix(later.read("logs/"+name), earlier.read("logs/"+name))
	from, _ := r.logIDs(string(added))
	if from == r.format.zero() {
		return "", ok
	}
	return value(from), ok && from != ""
}

// A checkout is what the session did in one worktree, main or linked.
type checkout struct {
	worktree string // "" or "worktrees/NAME/"
	head     move
	from, to oid      // the commit that HEAD led to
	staged   []string // the paths whose index entries changed
}

func (c checkout) moved() bool { return c.head.from != c.head.to || c.from != c.to }

func (c checkout) name() string {
	return strings.Trim(strings.TrimPrefix(c.worktree, "worktrees"), "/")
}

func (r *review) checkouts(moves map[string]move) []checkout {
	var all []checkout
	for _, worktree := range r.worktrees {
		c := checkout{worktree: worktree}
		c.head.from = r.base.loose(worktree + "HEAD")
		if now := r.live.loose(worktree + "HEAD"); now != c.head.from && r.sawSwitch(worktree, now) {
			c.head.from = now
		}
		if c.head.to = c.head.from; r.changed[worktree+"HEAD"] {
			c.head.to = r.head.loose(worktree + "HEAD")
		}
		lookup := func(pick func(move) value) func(string) value {
			return func(name string) value {
				if m, ok := moves[name]; ok {
					return pick(m)
				}
				if v := r.base.ref(name); v != "" {
					return v
				}
				return r.head.ref(name) // the user packed it after packed-refs was pinned
			}
		}
		c.from = peel(c.head.from, lookup(func(m move) value { return m.from }))
		c.to = peel(c.head.to, lookup(func(m move) value { return m.to }))
		if r.changed[worktree+"index"] && c.head.from != "" && c.head.to != "" {
			if r.unknown[worktree+"index"] {
				r.base.indexes[worktree] = r.inferIndex(c)
			}
			c.staged = r.base.index(worktree).differences(r.head.index(worktree))
		}
		all = append(all, c)
	}
	return all
}

// sawSwitch reports whether the user's switch to now came before all that the session did to HEAD.
func (r *review) sawSwitch(worktree string, now value) bool {
	log := worktree + "logs/HEAD"
	if r.Undo || !r.changed[log] {
		return false
	}
	added, hasUsersLog := bytes.CutPrefix(r.head.read(log), r.live.read(log))
	// A session whose HEAD was kept back has the user's log too, but went on from another commit.
	from, _ := r.logIDs(string(added))
	found := r.base.loose(worktree + "HEAD")
	foundBranch, _ := found.target()
	keptBack := r.isSideBranch(foundBranch) && peel(found, r.base.ref) == from
	if !hasUsersLog || from != "" && keptBack {
		return false
	}
	branch, _ := now.target()
	for _, line := range slices.Backward(r.live.lines(log)) {
		if message := logMessage(line); strings.HasPrefix(message, "checkout: ") {
			return strings.HasSuffix(message, " to "+strings.TrimPrefix(branch, branchPrefix))
		}
	}
	return false
}

// keeps reports whether a worktree exists on every side.
func (r *review) keeps(worktree string) bool {
	return r.base.stat(worktree+"HEAD").Exists() && r.head.stat(worktree+"HEAD").Exists() && r.live.stat(worktree+"HEAD").Exists()
}

func sortedNames(moves map[string]move) []string { return slices.Sorted(maps.Keys(moves)) }

// label names a ref as people do.
func label(name string) string {
	if short, ok := strings.CutPrefix(name, branchPrefix); ok {
		return "branch " + short
	} else if short, ok := strings.CutPrefix(name, tagPrefix); ok {
		return "tag " + short
	} else if short, ok := strings.CutPrefix(name, remotePrefix); ok {
		return "remote branch " + short
	}
	return name
}
