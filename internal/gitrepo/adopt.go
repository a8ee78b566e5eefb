package gitrepo

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// An Adoption holds the new bases of a session that has rebased onto, merged or checked out a commit that the user has
// too. The session's files, index and branch then come from that commit, and no longer from where they began. Without
// new bases, each clash that the session has resolved would be a conflict again, and its removal of that commit's
// lines would be no change.
type Adoption struct {
	// Files has the adopted commit's version of each file that it changes, by its path in the work tree.
	Files map[string]AdoptedFile
	// Edits give the session's branch and index their new bases.
	Edits []HeadEdit
}

// An AdoptedFile is a file of an adopted commit.
type AdoptedFile struct {
	// Stored is the file as git stores it. It is absent if the commit deletes the file.
	Stored tree.Node
	// Earlier is the file as git stored it where the session began.
	Earlier tree.Node
	// IsReal means that the real file has this version, after git's conversions.
	IsReal bool
}

// FindAdoption returns the Adoption in the worktree of sides.Landing, whose files are at top. It returns nil
// unless the session has adopted a commit since its bases were last set. It runs git only if the reflog suggests
// so.
func FindAdoption(ctx context.Context, sides Sides, top tree.Path) (*Adoption, error) {
	pl := newPlanner(ctx, sides.withInferredBase())
	worktree := pl.worktreeOf(sides.Landing.GitDir)
	steps := pl.integrations(worktree)
	if len(steps) == 0 || pl.head.unfinishedOperation(worktree) != "" {
		return nil, nil
	}
	pl.changedWorktrees = []string{worktree}
	moves := pl.finder.refMoves()
	p := pl.newPlacer(moves, pl.finder.worktreeChanges(moves))
	defer p.close()
	ref, found := p.rebaseTarget(), p.foundAt()
	user := resolveRef(p.live.ref(ref), p.live.ref)
	if user == found {
		return nil, nil
	}
	before, after := pl.ends(steps, top)
	adopted := p.sharedSince(found, user, after)
	// A switch to a branch whose files the user's work tree lacks is a change like any other.
	if checkedOut := resolveRef(p.usersHead, p.live.ref); !p.objects.isInHistory(checkedOut, adopted) {
		before, after = pl.ends(slices.DeleteFunc(steps, func(step integration) bool { return step.isJump }), top)
		adopted = p.sharedSince(found, user, after)
	}
	isNews := !p.objects.isInHistory(found, adopted) && !p.objects.isInHistory(before, adopted)
	if !isNews || !p.objects.isInHistory(p.own.to, adopted) {
		return nil, nil
	}
	a := p.adopt(ref, p.adoptedChanges(found, adopted, after), adopted, top)
	if conflict, err := p.outcome(); conflict != "" || err != nil {
		return nil, err // Plan reports the conflict.
	}
	return a, nil
}

// sharedSince returns the latest commit that the histories of user and own have in common. If both sides have merged the
// same commit into found, that commit and found are equally late, and it is the one that is returned.
func (p *placer) sharedSince(found, user, own oid) oid {
	if user == "" || own == "" {
		return ""
	}
	shared := p.objects.runMergeBase("--all", string(user), string(own))
	if i := slices.IndexFunc(shared, func(id oid) bool { return len(shared) == 1 || !p.objects.isInHistory(found, id) }); i >= 0 {
		return shared[i]
	}
	return cmp.Or(shared...)
}

// adoptedChanges returns what a session that was found at one commit has gained by adopting another, which has left it
// at own. If it has merged the two, its files keep the edits of found.
func (p *placer) adoptedChanges(found, adopted, own oid) map[string]fileChange {
	fork := p.objects.mergeBase(found, adopted)
	from, to := p.drafts.treeOf(fork), p.drafts.treeOf(adopted)
	if fork != found && p.objects.isInHistory(own, found) {
		if merged, clashes := p.drafts.mergeTrees(from, p.drafts.treeOf(found), to); len(clashes) == 0 {
			from, to = p.drafts.treeOf(found), merged
		}
	}
	return p.drafts.compare(from, to)
}

// adopt plans the new bases for a session that has adopted a commit of the user's ref, with its changes.
func (p *placer) adopt(ref string, changes map[string]fileChange, adopted oid, top tree.Path) *Adoption {
	a := &Adoption{Files: map[string]AdoptedFile{}}
	file := p.worktree + "index"
	index, users := maps.Clone(p.base.index(p.worktree)), p.live.index(p.worktree)
	for path, c := range changes {
		setEntries(index, path, entriesOf(path, c.after))
		real, err := p.Live.Stat(top.Join(path))
		p.fail(err)
		stored, readable := p.nodeOf(c.after)
		vouched := users.holds(path, c.after) && c.after.id != "" && users[path][0].vouchesFor(real.Entry, p.live.stat(file).Mtime)
		if readable || vouched {
			earlier, _ := p.nodeOf(c.before) // A version that cannot be read is no text, and proves nothing.
			a.Files[path] = AdoptedFile{stored, earlier, vouched || p.isStoredAs(real, c.after)}
		}
	}
	a.Edits = append(a.Edits, HeadEdit{Path: p.Dir.Join(file), Base: p.edits.newFile().WithBytes(p.encodeUsersIndex(index)), OnlyBase: true})
	// The session's branch, or the one that it left for its own, counts as found at the adopted commit.
	name, attached := p.own.head.from.target()
	if p.own.head.to == symbolicRef(ref) {
		name = ref
	} else if !attached {
		name = p.worktree + "HEAD"
	}
	value := p.edits.newFile().WithBytes([]byte(adopted + "\n"))
	edit := HeadEdit{Path: p.Dir.Join(name), Base: value, Head: value, OnlyBase: p.changed[name] || refShowsThrough(p.comparison, name)}
	if move, moved := p.moves[name]; moved {
		if !p.objects.isInHistory(move.to.id(), adopted) || move.to == "" {
			return a // With that base, the session would seem to have taken the user's commit off this branch on purpose.
		}
		edit.Head = value.WithBytes([]byte(move.to + "\n")) // The session may have the ref only in packed-refs.
	}
	a.Edits = append(a.Edits, edit)
	return a
}

// isStoredAs reports whether git would store a real file as v.
func (p *placer) isStoredAs(real tree.Node, v fileVersion) bool {
	if modeOf(real) != v.mode || real.IsDir() {
		return false
	}
	stored := p.drafts.read(v.id)
	content, readable := asCommitted(real, stored)
	return readable && slices.Equal(content, stored)
}
