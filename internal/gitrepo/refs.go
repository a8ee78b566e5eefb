package gitrepo

import (
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
)

// A refPlan is the real repository's refs as they will be.
type refPlan struct {
	review  *review
	final   map[string]value
	below   map[string]int // how many refs each directory holds, at any depth
	updates map[string]value
	// kept holds the refs, HEADs among them, that stay the user's, and where the session's went, if anywhere.
	kept map[string]string
	// checkouts are what the session did in each worktree.
	checkouts []checkout
	// elsewhere maps each branch that must not move under a worktree to that worktree.
	elsewhere map[string]string
}

func (r *review) planRefs() *refPlan {
	p := &refPlan{review: r, final: r.live.refs(), below: map[string]int{}, updates: map[string]value{}, kept: map[string]string{}}
	for name := range p.final {
		p.count(name, 1)
	}
	return p
}

func (p *refPlan) count(name string, by int) {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		p.below[dir] += by
	}
}

func (p *refPlan) get(name string) value { return p.final[name] }

func (p *refPlan) set(name string, v value) {
	if p.final[name] == v {
		return
	}
	if p.final[name] == "" {
		p.count(name, 1)
	} else if v == "" {
		p.count(name, -1)
	}
	p.final[name], p.updates[name] = v, v
	p.review.need(v.id())
}

// blocked reports whether another ref is in the way: "a" and "a/b" cannot both exist.
func (p *refPlan) blocked(name string) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if p.final[dir] != "" {
			return true
		}
	}
	return p.below[name] > 0
}

// mergeRefs moves each ref that is still where the session found it.
func (r *review) mergeRefs(moves map[string]move, checkouts []checkout) *refPlan {
	p := r.planRefs()
	names := sortedNames(moves)
	taken := r.newlyCheckedOut(moves)
	p.checkouts, p.elsewhere = checkouts, r.checkedOutElsewhere(moves, checkouts)
	for branch := range p.elsewhere {
		taken[branch] = true
	}
	for _, c := range checkouts {
		if branch, ok := c.head.from.target(); ok && moves[branch].to != "" && r.revertsUser(c, p.get(branch).id(), moves[branch].to.id()) {
			taken[branch] = true
			r.note("the session's commits would undo yours, because it made them from an older index")
		}
	}
	var contested []string
	// Deletions come first, since they may make room.
	for _, deleting := range []bool{true, false} {
		for _, name := range names {
			m, now := moves[name], p.get(name)
			switch {
			case name == stashRef || deleting != (m.to == "") || now == m.to:
			case !taken[name] && !p.blocked(name) && (now == m.from || r.builtOn(name, m, now)):
				p.set(name, m.to)
			default:
				contested = append(contested, name)
			}
		}
	}
	// The branch that the session was on gets the plain name.
	for _, c := range checkouts {
		if name, _ := c.head.to.target(); slices.Contains(contested, name) {
			contested = slices.Insert(slices.DeleteFunc(contested, func(s string) bool { return s == name }), 0, name)
		}
	}
	for _, name := range contested {
		p.keep(name, moves[name].to)
	}
	r.mergeStash(p, moves)
	return p
}

// builtOn reports whether the session saw the user's move and went on from there.
func (r *review) builtOn(name string, m move, now value) bool {
	return !r.Undo && (strings.HasPrefix(name, branchPrefix) || strings.HasPrefix(name, remotePrefix)) &&
		r.contains(m.to.id(), now.id()) && !r.contains(m.from.id(), now.id())
}

// newlyCheckedOut returns the branches that the user has switched to. Moving one would leave its
// files and index behind.
func (r *review) newlyCheckedOut(moves map[string]move) map[string]bool {
	branches := map[string]bool{}
	for _, worktree := range r.liveWorktrees() {
		head := worktree + "HEAD"
		now := r.live.loose(head)
		name, _ := now.target()
		// A session that saw the switch may have gone on to commit there.
		followed := now == r.head.loose(head) && moves[name].to != ""
		if now != r.base.loose(head) && !followed || r.Undo && !r.changed[head] && r.switchedSince(worktree, name) {
			branches[name] = true
		}
	}
	return branches
}

// switchedSince is for an undo, which has no record of a HEAD that the commit left alone. It reports
// whether the current branch may be another than the one that the commit moved under HEAD.
func (r *review) switchedSince(worktree, branch string) bool {
	log := worktree + "logs/HEAD"
	if !r.changed[log] {
		return r.live.stat(log).Exists() && r.live.stat(log).Mtime >= r.base.stat(branch).Ctime
	}
	return slices.ContainsFunc(without(r.live.lines(log), r.base.lines(log), itself), func(line string) bool {
		return strings.HasPrefix(logMessage(line), "checkout: ")
	})
}

// keep leaves a ref as the user has it, and finds another name for the session's value.
func (p *refPlan) keep(name string, wanted value) {
	r := p.review
	p.kept[name] = ""
	isBranch := strings.HasPrefix(name, branchPrefix)
	worktree, isElsewhere := p.elsewhere[name]
	switch {
	case strings.HasPrefix(name, remotePrefix):
	case isElsewhere:
		r.note("%s stays as it is, because it is checked out in %s", label(name), describeWorktree(worktree))
		if !r.Undo && wanted.id() != "" && !r.contains(p.get(name).id(), wanted.id()) {
			p.kept[name] = p.divert(branchPrefix, strings.TrimPrefix(name, branchPrefix), wanted)
			r.note("the session's %s is %s", label(name), label(p.kept[name]))
		}
	case r.Undo:
		r.note("%s stays as it is, because you have used it since", label(name))
	case wanted.id() == "":
		r.note("%s stays as it is, because you have used it meanwhile", label(name))
	case isBranch && r.contains(p.get(name).id(), wanted.id()):
		r.note("%s stays where you moved it, and holds the session's commits", label(name))
	case isBranch:
		p.kept[name] = p.divert(branchPrefix, strings.TrimPrefix(name, branchPrefix), wanted)
		r.note("you and the session both changed %s: yours stays, and the session's is %s", label(name), label(p.kept[name]))
	default:
		space, short := "refs/", strings.TrimPrefix(name, "refs/")
		if tag, ok := strings.CutPrefix(name, tagPrefix); ok {
			space, short = tagPrefix, tag
		}
		p.kept[name] = p.divert(space, short, wanted)
		r.note("you and the session both changed %s: yours stays, and the session's is %s", label(name), label(p.kept[name]))
	}
}

// divert gives v the first free name of wouldbe/SESSION, wouldbe/SESSION-SHORT, and numbered ones.
// A branch from an earlier commit of the session is advanced.
func (p *refPlan) divert(space, short string, v value) string {
	r := p.review
	stem := p.divertedStem(space)
	long := stem + "-" + strings.ReplaceAll(short, "/", "-")
	for n := 0; ; n++ {
		name := long
		if n == 0 && space == branchPrefix {
			name = stem
		} else if n > 1 {
			name += "-" + strconv.Itoa(n)
		}
		now := p.get(name)
		advances := space == branchPrefix && p.updates[name] == "" && r.contains(v.id(), now.id())
		advances = advances && !r.isCheckedOut(name)
		if !p.blocked(name) && (now == "" || now == v || advances) {
			p.set(name, v)
			return name
		}
	}
}

// divertedStem returns wouldbe/SESSION among the refs that start with space, or else a name like it.
func (p *refPlan) divertedStem(space string) string {
	stem := space + "wouldbe/"
	if p.get(space+"wouldbe") != "" {
		stem = space + "wouldbe-"
	}
	if validRef(stem + p.review.Session) {
		return stem + p.review.Session
	}
	return stem + "session"
}

// write plans the files. A new value goes in a file of its own; a deletion also leaves packed-refs.
func (p *refPlan) write() {
	r := p.review
	unpack := false
	for _, name := range slices.Sorted(maps.Keys(p.updates)) {
		r.lock(name)
		if v := p.updates[name]; v != "" {
			r.write(name, []byte(v+"\n"))
			continue
		}
		r.removeFile(name)
		r.removeFile("logs/" + name)
		r.lock("packed-refs")
		unpack = unpack || r.live.packedRefs()[name] != ""
	}
	if !unpack {
		return
	}
	var packed []byte
	dropping := false
	for _, line := range r.live.lines("packed-refs") {
		if line[0] != '^' { // which gives the commit of the tag above it
			_, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
			v, updated := p.updates[name]
			dropping = updated && v == ""
		}
		if !dropping {
			packed = append(packed, line...)
		}
	}
	r.write("packed-refs", packed)
}
