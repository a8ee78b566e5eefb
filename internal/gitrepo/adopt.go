package gitrepo

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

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

	// staged is the session's index.
	staged index
}

// Tracks reports whether git in the session knows a path of the work tree.
func (a *Adoption) Tracks(path string) bool { return a.staged[path] != nil }

// with returns a, which may be nil, with those of files that it lacks.
func (a *Adoption) with(source AdoptionSource, files map[string]AdoptedFile) *Adoption {
	if len(files) == 0 {
		return a
	}
	a = cmp.Or(a, &Adoption{Files: map[string]AdoptedFile{}})
	for path, file := range files {
		if _, isKnown := a.Files[path]; !isKnown {
			file.Source = source
			a.Files[path] = file
		}
	}
	return a
}

// An AdoptedFile is a file of an adopted commit.
type AdoptedFile struct {
	// Stored is the file as git stores it. It is absent if the commit deletes the file.
	Stored tree.Node
	// Earlier is the file as git stored it before the adopted changes.
	Earlier tree.Node
	// IsReal means that the real file has this version, after git's conversions.
	IsReal bool
	// IsStagedAsEarlier means that the session's index has Earlier. It is set only if the Source is NoLongerUsers.
	IsStagedAsEarlier bool
	// IsDueToLand means that the session's version of the user's branch has Earlier, which the user has not discarded. It is
	// set only if the Source is NoLongerUsers.
	IsDueToLand bool
	Source      AdoptionSource
}

// An AdoptionSource says how the user has an adopted commit, which decides whether a file needs a new base.
type AdoptionSource int

const (
	// OnSessionsBranch means that the user has the commit on the branch that the session builds on.
	OnSessionsBranch AdoptionSource = iota
	// Elsewhere means that the user has had the commit checked out, but does not have it on that branch. The
	// file needs a new base only if the session has removed that commit's edits.
	Elsewhere
	// SessionsOwn means that the session made the commit, and that the user has changed its edits in a later one. The
	// file needs a new base only if the session still has those edits.
	SessionsOwn
	// NoLongerUsers means that the user has gone back to a branch without the commit. Earlier is then the commit's
	// version, and Stored is the one from before it.
	NoLongerUsers
)

// FindAdoption returns the Adoption in the worktree of sides.Landing, whose files are at top. It returns nil
// unless the session has adopted a commit since its bases were last set. It runs git only if the reflog suggests
// so.
func FindAdoption(ctx context.Context, sides Sides, top tree.Path) (*Adoption, error) {
	pl := newPlanner(ctx, sides.withInferredBase())
	worktree := pl.worktreeOf(sides.Landing.GitDir)
	steps := pl.integrations(worktree)
	if len(steps) == 0 && !pl.userMayHaveOwnCommit(worktree) || pl.head.unfinishedOperation(worktree) != "" {
		return nil, nil
	}
	pl.changedWorktrees = []string{worktree}
	moves := pl.finder.refMoves()
	p := pl.newPlacer(moves, pl.finder.worktreeChanges(moves))
	defer p.close()
	var a *Adoption
	target, found, visited := p.rebaseTarget(), p.baseCommit(), p.visitedCommit(steps, top)
	if adopted, after := p.adoptedFrom(target, steps, top); adopted != "" && adopted != visited {
		a = p.adopt(target, p.adoptedChanges(found, adopted, after), adopted, top)
	} else if target != p.usersRef() {
		if adopted, after := p.adoptedFrom(p.usersRef(), steps, top); adopted != "" {
			a = a.with(Elsewhere, p.adoptedFiles(p.changesSinceFork(adopted, after), adopted, top))
		}
	}
	if adopted, after := p.adoptedBeforeRebase(steps, top); adopted != "" {
		a = a.with(Elsewhere, p.adoptedFiles(p.keptByUser(p.changesSinceFork(adopted, after), adopted), adopted, top))
	}
	if commit, written := p.returnedTo(steps); commit != "" {
		a = a.with(Elsewhere, p.adoptedFiles(written, commit, top))
	}
	if ancestor, undone := p.leftByBoth(steps, top); ancestor != "" {
		a = a.with(Elsewhere, p.adoptedFiles(undone, ancestor, top))
	}
	if a != nil {
		p.spareLaterBases(a.Files, steps, top)
		if g := pl.newRevertGuard(worktree); g != nil {
			spareForeignFiles(a.Files, g.otherBranches.foreignFiles(p.own.to), p.objects)
		}
	}
	if own := p.ownCommitThatUserHas(); own != "" {
		a = a.with(SessionsOwn, p.adoptedFiles(p.changedByUser(own), own, top))
	}
	if a = p.withVisitUndone(a, visited, top); a != nil {
		a.staged = p.head.index(worktree)
	}
	if conflict, err := p.outcome(); conflict != "" || err != nil {
		return nil, err // Plan reports the conflict.
	}
	return a, nil
}

// adoptedFrom returns the latest commit of the user's ref that steps have brought into the session's files, or "" if
// none is new. after is the commit at which they left the session.
func (p *placer) adoptedFrom(ref string, steps []integration, top tree.Path) (adopted, after oid) {
	found, user := p.baseCommit(), resolveRef(p.live.ref(ref), p.live.ref)
	if user == found {
		return "", ""
	}
	before, after := p.ends(steps, top)
	adopted = p.sharedSince(found, user, after)
	// A switch to a branch whose files the user's work tree lacks is a change like any other.
	if checkedOut := resolveRef(p.usersHead, p.live.ref); !p.objects.isInHistory(checkedOut, adopted) {
		if onlySessionWentThere := ref != p.usersRef() && p.own.head.from != p.own.head.to; onlySessionWentThere {
			return "", ""
		}
		before, after = p.ends(slices.DeleteFunc(slices.Clone(steps), func(step integration) bool { return step.isJump }), top)
		adopted = p.sharedSince(found, user, after)
	}
	isNews := !p.objects.isInHistory(found, adopted) && !p.objects.isInHistory(before, adopted)
	if !isNews || !p.stillHas(adopted) {
		return "", ""
	}
	return adopted, after
}

// stillHas reports whether the session's HEAD and its files both come from a commit. HEAD may show a pull of the user's
// that the files have yet to follow, after both followed the user to a branch without that commit.
func (p *placer) stillHas(commit oid) bool {
	checkout, _ := p.Checkouts.Find(p.Landing.GitDir)
	filesAt := cmp.Or(oid(SessionPosition(p.ctx, p.Sides, p.Landing.GitDir, checkout.Followed).Commit), p.own.to)
	if filesAt != p.own.to && p.objects.hasCommit(filesAt) && !p.objects.isInHistory(filesAt, commit) {
		return false
	}
	return p.objects.isInHistory(p.own.to, commit)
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

// adopt plans the new bases for a session that has adopted a commit of the user's ref, with its changes. It returns nil
// if the session has them already.
func (p *placer) adopt(ref string, changes map[string]fileChange, adopted oid, top tree.Path) *Adoption {
	index := maps.Clone(p.base.index(p.worktree))
	edits := p.countAsFoundAt(ref, adopted)
	if len(edits) == 0 {
		// Only the index's base then shows that a file has its new base. To set that again would be wrong
		// once the file has followed the user to a branch without the commit.
		maps.DeleteFunc(changes, func(path string, c fileChange) bool { return index.holds(path, c.after) })
		if len(changes) == 0 {
			return nil
		}
	}
	for path, c := range changes {
		setEntries(index, path, entriesOf(path, c.after))
	}
	base := p.edits.newFile().WithBytes(p.encodeUsersIndex(index))
	edits = append(edits, HeadEdit{Path: p.Dir.Join(p.worktree + "index"), Base: base, OnlyBase: true})
	return &Adoption{Files: p.adoptedFiles(changes, adopted, top), Edits: edits}
}

// countAsFoundAt plans to make an adopted commit of ref the base of the session's branch, or of the one that it left for
// its own. It plans nothing if the session has moved that branch to a commit without the adopted one, since the session
// would then seem to have taken the user's commit off the branch on purpose.
func (p *placer) countAsFoundAt(ref string, adopted oid) []HeadEdit {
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
			return nil
		}
		edit.Head = value.WithBytes([]byte(move.to + "\n")) // The session may have the ref only in packed-refs.
	} else if p.wouldLoseCommits(name, adopted) {
		edit.Head = value.WithBytes([]byte(p.live.ref(name) + "\n"))
	} else if isCheckedOut := p.own.head.to == symbolicRef(name); isCheckedOut && !edit.OnlyBase && p.own.to != adopted {
		return nil // The branch was made for the session, at a later commit than the adopted one.
	}
	return []HeadEdit{edit}
}

// wouldLoseCommits reports whether a branch that the session has left has commits that the adopted one lacks. The session
// may switch back to it, and so is shown the user's version. A frozen repository lacks the objects for that.
func (p *placer) wouldLoseCommits(branch string, adopted oid) bool {
	hasLeft := strings.HasPrefix(branch, branchPrefix) && p.own.head.to != symbolicRef(branch)
	if !hasLeft || p.Frozen || p.live.ref(branch).id() == "" {
		return false
	}
	return !p.objects.isInHistory(adopted, p.head.ref(branch).id())
}
