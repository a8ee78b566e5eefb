package gitrepo

import (
	"maps"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// cleanRefs gives the session's refs, reflogs and the like the names of the rewritten commits.
func (c *cleaner) cleanRefs() {
	if len(c.commits.replaced) == 0 {
		return
	} else if c.head.hasReftable() {
		c.refuse("its refs are in a reftable")
	}
	renamed := c.renamedObjects()
	for _, rel := range slices.Sorted(maps.Keys(filesNamingObjects(c.comparison))) {
		worktree, class := classify(rel)
		lines := c.head.lines(rel)
		var cleaned []string
		switch {
		case rel == stashRef && c.changed["logs/"+stashRef]:
			continue // cleanStash sets this ref from its log.
		case rel == "logs/"+stashRef:
			c.cleanStash(renamed)
			continue
		case class == reflog:
			cleaned = c.cleanLog(lines, renamed)
		default:
			cleaned = c.renameInLines(lines, renamed)
		}
		if slices.Equal(lines, cleaned) {
			continue
		} else if name := c.head.unfinishedOperation(worktree); name != "" && class != reflog {
			c.refuse("the session has an unfinished %s", name)
		} else if class == headRef && len(cleaned) == 0 {
			c.refuse("nothing is left of the commits at its detached HEAD")
		}
		c.setLines(rel, cleaned)
	}
	for _, name := range slices.Sorted(maps.Keys(c.history.pushed)) {
		if tip := c.history.pushed[name]; c.commits.inPlaceOf(tip) != tip && !slices.Contains(c.HeldRefs, name) {
			c.commits.noteConflict("your copy of that branch does not move", "the session has pushed commits that hold what you discarded to %s", refLabel(name))
			c.setLines(name, c.base.lines(name))
			c.setLines("logs/"+name, c.base.lines("logs/"+name))
		}
	}
}

// cleanHeldBackPositions gives new bases to a session that Follower.Stay has kept at one of its own commits. The
// bases of its branch and index name that commit. If they did not follow the rewrite, they would lead to objects
// that do not land.
func (c *cleaner) cleanHeldBackPositions() {
	c.result.Bases = map[tree.Path]tree.Node{}
	for _, worktree := range c.changedWorktrees {
		branch, _ := c.base.looseRef(worktree + "HEAD").target()
		commit := c.base.looseRef(branch).id()
		next := c.commits.replaced[commit]
		if !strings.HasPrefix(branch, sessionBranchPrefix) || next == "" {
			continue
		}
		renamed := c.base.stat(branch).WithBytes([]byte(next + "\n"))
		c.result.Bases[c.Dir.Join(branch)] = renamed
		if !c.changed[branch] {
			c.files[branch] = renamed
		}
		staged := maps.Clone(c.base.index(worktree))
		for _, path := range c.commits.fixed[commit] {
			setEntries(staged, path, entriesOf(path, c.commits.cleaned(commit, path)))
		}
		c.result.Bases[c.Dir.Join(worktree+"index")] = c.indexLike(c.base.stat(worktree+"index"), staged)
	}
}

// cleanEditedMessages cuts off the patch that `git commit --verbose` leaves below the last message.
func (c *cleaner) cleanEditedMessages() {
	isScissors := func(line string) bool { return strings.Contains(line, "-------- >8 --------") }
	for _, worktree := range c.changedWorktrees {
		if rel := worktree + "COMMIT_EDITMSG"; c.changed[rel] && len(c.commits.replaced) > 0 {
			lines := c.head.lines(rel)
			if i := slices.IndexFunc(lines, isScissors); i >= 0 {
				c.setLines(rel, lines[:i])
			}
		}
	}
}

// renamedObjects maps the rewritten commits, and the tags on them, to what takes their place.
func (c *cleaner) renamedObjects() map[oid]oid {
	renamed := maps.Clone(c.commits.replaced)
	for commit := range c.commits.replaced {
		// A ref may also name a commit's tree.
		if root, cleaned := c.commits.rootOf(commit), c.commits.cleanRootOf(commit); root != cleaned && root != "" {
			renamed[root] = c.drafts.keepRoot(cleaned)
		}
	}
	for _, tag := range c.history.existing(slices.Sorted(maps.Keys(namedObjects(c.comparison, c.head))), "tag") {
		if next := c.commits.cleanTag(tag); next != tag {
			renamed[tag], c.replacedTags[tag] = next, next
		}
	}
	return renamed
}

// setLines gives a file other lines. With none, the file goes.
func (c *cleaner) setLines(rel string, lines []string) {
	like := c.head.stat(rel)
	if len(lines) == 0 {
		c.files[rel] = tree.Node{}
		return
	} else if like.Kind != tree.File {
		like = c.head.stat("HEAD")
	}
	c.files[rel] = like.WithBytes([]byte(strings.Join(lines, "")))
}

// renameInLines replaces the names of objects. It drops a line that names one of which nothing is left.
func (c *cleaner) renameInLines(lines []string, renamed map[oid]oid) (cleaned []string) {
	for _, line := range lines {
		for _, id := range c.format.namesIn(line) {
			if next, ok := renamed[id]; ok && next == "" {
				line = ""
			} else if ok {
				line = strings.ReplaceAll(line, string(id), string(next))
			}
		}
		if line != "" {
			cleaned = append(cleaned, line)
		}
	}
	return cleaned
}

// cleanLog renames the commits in a reflog, and drops the entries that then move nothing.
func (c *cleaner) cleanLog(lines []string, renamed map[oid]oid) (cleaned []string) {
	inPlaceOf := func(id oid) oid {
		next, ok := renamed[id]
		if !ok {
			return id
		} else if next == "" {
			return c.format.zero()
		}
		return next
	}
	for _, line := range lines {
		from, to := c.format.parseLogEntry(line)
		newFrom, newTo := inPlaceOf(from), inPlaceOf(to)
		// An entry for a switch of branches stays, since git and wouldbe both read those.
		movesNothing := newFrom == newTo && from != to && !logsCheckout(line)
		switch {
		case from == "":
			cleaned = append(cleaned, line)
		case !movesNothing:
			cleaned = append(cleaned, string(newFrom+" "+newTo)+line[len(from)+1+len(to):])
		}
	}
	return cleaned
}

// cleanStash renames the entries of the stash, and drops those that are left empty.
func (c *cleaner) cleanStash(renamed map[oid]oid) {
	const log = "logs/" + stashRef
	var cleaned []string
	lines, top := c.head.lines(log), c.format.zero()
	for _, line := range lines {
		from, id := c.format.parseLogEntry(line)
		if id == "" {
			c.refuse("the stash's log is damaged")
			return
		} else if c.commits.gone[id] {
			continue
		}
		rest := line[len(from)+1+len(id):]
		if next, ok := renamed[id]; ok {
			id = next
		}
		cleaned, top = append(cleaned, string(top+" "+id)+rest), id
	}
	if slices.Equal(lines, cleaned) {
		return
	}
	c.setLines(log, cleaned)
	if len(cleaned) > 0 {
		c.setLines(stashRef, []string{string(top) + "\n"})
	} else {
		c.setLines(stashRef, nil)
	}
}
