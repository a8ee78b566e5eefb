package gitrepo

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// unfinished names the operation that a worktree is in the middle of, or returns "".
func (s *side) unfinished(worktree string) string {
	for _, marker := range [...]struct{ path, name string }{
		{"rebase-merge", "rebase"}, {"rebase-apply/applying", "am"}, {"rebase-apply", "rebase"}, {"MERGE_HEAD", "merge"},
		{"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"}, {"sequencer", "cherry-pick or revert"}, {"BISECT_LOG", "bisect"},
	} {
		if s.stat(worktree + marker.path).Exists() {
			return marker.name
		}
	}
	return ""
}

// operates reports whether the session began, advanced or ended an operation in a worktree.
func (r *review) operates(worktree string) bool {
	return slices.ContainsFunc(r.byClass[operation], func(rel string) bool {
		in, _ := classify(rel)
		return in == worktree && !r.base.stat(rel).IsDir() && !r.head.stat(rel).IsDir()
	})
}

// checkOperations refuses to mix an unfinished operation with work from the other side.
func (r *review) checkOperations(moves map[string]move, checkouts []checkout) {
	for _, c := range checkouts {
		if !r.keeps(c.worktree) {
			continue
		}
		if r.operates(c.worktree) {
			if name := cmp.Or(r.head.unfinished(c.worktree), r.base.unfinished(c.worktree)); name != "" && r.touched(c, moves) {
				r.refuse("you changed the repository while the session had an unfinished %s", name)
			}
			continue
		}
		name := r.live.unfinished(c.worktree)
		// A rebase detaches HEAD, and moves its branch only at the end.
		_, rebased := moves[strings.TrimSpace(string(r.live.read(c.worktree+"rebase-merge/head-name"))+
			string(r.live.read(c.worktree+"rebase-apply/head-name")))]
		if name != "" && (rebased || (c.moved() || len(c.staged) > 0) && (r.touched(c, moves) || r.beganSince(c.worktree))) {
			r.refuse("you are in the middle of a %s; finish or abort it first", name)
		}
	}
}

// beganSince reports whether the user's operation may be one that the session knew nothing of.
func (r *review) beganSince(worktree string) bool {
	return r.base.unfinished(worktree) == "" || r.base.stat(worktree+"MERGE_HEAD").Exists()
}

// touched reports whether the user has changed a worktree's HEAD or index, or any ref.
func (r *review) touched(c checkout, moves map[string]move) bool {
	found := r.base.refs()
	now := r.live.refs()
	for name, m := range moves {
		if found[name] = m.from; m.from == "" {
			delete(found, name)
		}
	}
	return r.userMoved(c) || r.unknown[c.worktree+"index"] || !maps.Equal(found, now) ||
		len(r.base.index(c.worktree).differences(r.live.index(c.worktree))) > 0
}

// userMoved reports whether the user has switched branches or moved the current one. Where the base
// follows the real files for a branch that the session left alone, the log of HEAD tells.
func (r *review) userMoved(c checkout) bool {
	now := r.live.loose(c.worktree + "HEAD")
	if now != c.head.from || peel(now, r.live.ref) != c.from {
		return true
	}
	log := c.worktree + "logs/HEAD"
	base, live := r.base.lines(log), r.live.lines(log)
	added := without(without(live, base, itself), r.head.lines(log), itself)
	if len(added) == 0 {
		return false
	}
	first, _ := r.logIDs(added[0])
	_, last := r.logIDs(added[len(added)-1])
	return first != last
}

// mergeCheckout plans one worktree's HEAD and index.
func (r *review) mergeCheckout(c checkout, refs *refPlan) {
	name := c.worktree + "HEAD"
	now := r.live.loose(name)
	r.checkNameNotReused(c.worktree)
	switch {
	case c.head.from == "" && c.head.to == "":
		return
	case c.head.from == "":
		if now != "" {
			r.refuse("you and the session both added a worktree called %s", c.name())
		}
		r.addWorktree(c, refs)
		return
	case r.wronglyPruned(c.worktree):
		r.note("%s stays, because its directory is still there", describeWorktree(c.worktree))
		return
	case c.head.to == "":
		r.deleteAll(strings.TrimSuffix(c.worktree, "/"), "worktree "+c.name())
		return
	case now == "":
		if c.head.from != c.head.to || len(c.staged) > 0 {
			r.refuse("you removed the worktree %s, and the session used it", c.name())
		}
		return
	}
	c = r.withoutStandIns(c)
	before := peel(now, r.live.ref)
	if c.head.from != c.head.to && now != c.head.to {
		now = r.mergeHead(c, now, refs)
	}
	after := peel(now, refs.get)
	if c.moved() && (after != c.to || now != c.head.to && after == before) {
		// The session's index belongs to a commit that is not checked out.
		refs.kept[name] = ""
		if after != before {
			r.followBranch(c.worktree, before, after)
		} else if len(c.staged) > 0 && !r.Undo {
			r.note("your index stays as it is, so the session's changes to files show as unstaged")
		}
		return
	}
	r.mergeIndex(c, before, after)
}

// addWorktree plans a linked worktree that the session added. Its HEAD must lead to the commit that
// its index and files are of, even if its branch cannot.
func (r *review) addWorktree(c checkout, refs *refPlan) {
	r.createAll(c.worktree)
	r.need(c.to)
	branch, _ := c.head.to.target()
	_, isShared := r.otherUserOf(c, refs.checkouts)
	if c.to == "" || !isShared && peel(c.head.to, refs.get) == c.to {
		return
	}
	head := value(c.to)
	if diverted := refs.kept[branch]; diverted != "" {
		head = value("ref: " + diverted)
	}
	r.write(c.worktree+"HEAD", []byte(head+"\n"))
	r.note("%s is %s, because you have used %s meanwhile", describeWorktree(c.worktree), position(head), label(branch))
}

// mergeHead returns what HEAD will hold.
func (r *review) mergeHead(c checkout, now value, refs *refPlan) value {
	name := c.worktree + "HEAD"
	other, isShared := r.otherUserOf(c, refs.checkouts)
	if !isShared && !r.userMoved(c) && peel(c.head.to, refs.get) == c.to {
		r.lock(name)
		r.write(name, []byte(c.head.to+"\n"))
		r.need(c.head.to.id())
		return c.head.to
	}
	if wanted, _ := c.head.to.target(); isShared {
		r.note("HEAD stays %s, because %s is checked out in %s", position(now), label(wanted), describeWorktree(other))
	} else {
		r.note("HEAD stays %s, because you have used the repository meanwhile", position(now))
	}
	if branch, ok := now.target(); ok && refs.get(branch) == "" && r.live.ref(branch) != "" {
		refs.set(branch, r.live.ref(branch))
		delete(refs.updates, branch)
		refs.kept[branch] = ""
		r.note("%s stays too, because it is checked out", label(branch))
	}
	if id := c.head.to.id(); id != "" && !r.Undo && !r.contains(c.from, id) {
		r.note("the session's detached HEAD is %s", label(refs.divert(branchPrefix, "HEAD", c.head.to)))
	}
	return now
}

func position(head value) string {
	if name, ok := head.target(); ok {
		return "on " + label(name)
	}
	return "detached at " + head.id().short()
}
