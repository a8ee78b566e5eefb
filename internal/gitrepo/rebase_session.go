package gitrepo

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A SessionRebase replays a session's commits on the user's HEAD, inside the session.
type SessionRebase struct {
	// Obstacle says why that cannot be done, or is "". It is safe to print.
	Obstacle string
	// Clashes means that the obstacle is a clash between commits, which `git rebase` can resolve.
	Clashes bool
	// UserLeft means that the obstacle is the user's switch to another branch, which a frozen repository has not seen.
	UserLeft bool
	// OnlyMends means that the session has the user's commits already, and has committed or staged Paths without
	// their edits.
	OnlyMends bool
	// Paths lists the files that the user's new commits change, relative to the work tree.
	Paths []string
	// Committed has, if the commits clash, the session's committed version of each of Paths, and of each file that
	// the user has renamed away. It leaves out submodules, and files that are too large to be text.
	Committed map[string]tree.Node
	// UsersNames has, if the commits clash, the name of each file that the user has renamed, by its name in the session's commit.
	UsersNames map[string]string
	// Edits take the session's HEAD and index to Position.
	Edits    []HeadEdit
	Position Position
	// Commits counts those that are replayed, and Notes say what is left out.
	Commits int
	Notes   []string
	// Replaced is as in Change.
	Replaced []map[string]string
}

// RebaseSession plans to bring the user's new commits into a session that has changed the repository, in
// the worktree of sides.Landing. It returns nil if the session has them whole, or if a Follower can bring them
// in. That is so for a session which sees the user's refs move, and has not moved its own HEAD.
func RebaseSession(ctx context.Context, sides Sides) (*SessionRebase, error) {
	pl := newPlanner(ctx, sides.withInferredBase())
	worktree := pl.worktreeOf(sides.Landing.GitDir)
	if !pl.existsEverywhere(worktree) || pl.live.hasReftable() {
		return nil, nil
	}
	pl.changedWorktrees = []string{worktree}
	moves := pl.finder.refMoves()
	changes := pl.finder.worktreeChanges(moves)
	p := pl.newPlacer(moves, changes)
	defer p.close()
	user, tip := resolveRef(p.usersHead, p.live.ref), p.own.to
	needsNoHelp := !p.Frozen && !p.own.headMoved()
	if needsNoHelp || user == "" || tip == "" {
		return nil, nil
	}
	// A session may go back to an older commit, or to another branch, with no news from the user.
	found, userSwitched := p.foundAt(), p.usersHead != p.own.head.from
	leftBranch := userSwitched && p.rebaseTarget() != p.usersRef()
	r := &SessionRebase{UserLeft: sides.Frozen && leftBranch && user != found}
	hasNoNews := user == found && !userSwitched
	if hasNoNews || !r.UserLeft && p.objects.isInHistory(tip, user) {
		// Once a stale file has taken in the user's edit, nothing shows that a commit left it out by accident.
		if r.Paths, r.OnlyMends = pl.keepUsersCommits(moves, changes), true; len(r.Paths) == 0 {
			return nil, nil
		}
	} else {
		since := found
		if !r.UserLeft {
			since = p.objects.mergeBase(user, tip)
		}
		r.Paths = slices.Sorted(maps.Keys(p.drafts.compare(p.drafts.treeOf(since), p.drafts.treeOf(user))))
		pl.keepUsersCommits(moves, changes)
	}
	p.rebaseSession(r, tip)
	var err error
	if r.Obstacle, err = p.outcome(); r.Obstacle != "" {
		r.Edits = nil
	}
	r.Notes, r.Replaced = p.report.notes, pl.replacements()
	return r, err
}

// rebaseSession fills in r. tip is the session's commit, before any mending.
func (p *placer) rebaseSession(r *SessionRebase, tip oid) {
	ref := p.rebaseTarget()
	if ref != p.usersRef() {
		p.refuse("the session is on %s, and you are %s", refLabel(ref), describeHead(p.usersHead))
	}
	p.checkMayMove(ref)
	plan := p.planRebase(ref)
	if obstacle := cmp.Or(plan.obstacle, p.switchedAwayFrom(plan.onto)); obstacle != "" {
		p.refuse("%s", obstacle)
	} else if len(plan.picks) == 0 && !p.objects.isInHistory(p.own.to, p.foundAt()) {
		p.refuse("the session has gone back to an earlier commit")
	}
	replayed := p.replayAll(plan)
	if replayed.clash != "" && p.err == nil {
		r.Clashes, r.UsersNames = true, p.usersNames(plan.onto, tip)
		r.Committed = p.committedNodes(tip, slices.Concat(r.Paths, p.shownOnlyUnderUsersName(r.UsersNames)))
		p.refuse("%s", replayed.clash)
	}
	index, head := p.rebasedIndex(plan.onto, replayed.tip), p.own.head.to
	p.takeOver(ref)
	if p.err != nil {
		return
	}
	replayed.noteLosses(p.drafts, p.report)
	p.drafts.keep(replayed.tip)
	for _, object := range p.edits.sortedEdits() {
		r.Edits = append(r.Edits, HeadEdit{Path: object.Path, Head: object.New})
	}
	// The user's versions become the bases, so that only the replayed commits are the session's change.
	file := func(content string) tree.Node { return p.edits.newFile().WithBytes([]byte(content)) }
	set := func(rel string, base, head tree.Node) {
		r.Edits = append(r.Edits, HeadEdit{Path: p.Dir.Join(rel), Base: base, Head: head})
	}
	set(p.worktree+"index", p.live.stat(p.worktree+"index"), file(string(p.encodeUsersIndex(index))))
	users, rebased := file(string(plan.onto)+"\n"), file(string(replayed.tip)+"\n")
	r.Position, r.Commits = Position{string(head), string(replayed.tip)}, replayed.made
	own, logs := p.sessionsBranch, []string{p.worktree + "logs/HEAD"}
	if own == "" {
		own, r.Position.Head = p.worktree+"HEAD", r.Position.Commit
	} else {
		logs = append(logs, "logs/"+own)
	}
	if own == ref {
		set(own, users, rebased)
	} else {
		base := p.base.stat(own)
		if strings.HasPrefix(own, branchPrefix) && p.live.ref(own) == "" {
			base = tree.Node{} // An earlier rebase has landed its commits, but not the branch, which is still the session's alone.
		}
		// A frozen repository goes back to its bases when its change is dropped. Its HEAD must then be the one that the
		// index goes with, and not name a branch that is gone.
		if headFile := p.worktree + "HEAD"; p.Frozen && own != headFile {
			set(headFile, p.live.stat(headFile), p.head.stat(headFile))
		}
		set(own, base, rebased)
		if strings.HasPrefix(ref, branchPrefix) {
			set(ref, users, users)
		}
	}
	entry := p.logEntry(tip, replayed.tip, fmt.Sprintf("wouldbe refresh: rebased %s onto %s", count(replayed.made, "commit"), plan.onto))
	for _, log := range logs {
		if lines := mergeLines(p.base.lines(log), p.live.lines(log), p.head.lines(log), false); len(lines) > 0 {
			set(log, p.live.stat(log), file(strings.Join(lines, "")+entry))
		}
	}
}

// usersNames returns the new names that user has given to files, by the names that tip has for them. While the user's name is kept
// from the session, it would lose such a file altogether if its own name went too.
func (p *placer) usersNames(user, tip oid) map[string]string {
	names := map[string]string{}
	fork := p.drafts.treeOf(p.objects.mergeBase(user, tip))
	for users, own := range p.drafts.findRenames(p.drafts.compare(p.drafts.treeOf(user), p.drafts.treeOf(tip)), anyPath) {
		if isUsersNewName := p.drafts.lookUp(fork, users).id == ""; isUsersNewName {
			names[own] = users
		}
	}
	return names
}

// shownOnlyUnderUsersName returns the session's names for the files that its work tree has only under the user's. A file
// that it has under neither is one that it has moved or removed itself.
func (p *placer) shownOnlyUnderUsersName(usersNames map[string]string) (ownNames []string) {
	checkout, found := p.Checkouts.Find(p.Landing.GitDir)
	if !found {
		return nil
	}
	isMissing := func(path string) bool {
		n, err := p.Head.Stat(checkout.Top.Join(path))
		return err == nil && !n.Exists()
	}
	for _, own := range slices.Sorted(maps.Keys(usersNames)) {
		if isMissing(own) && !isMissing(usersNames[own]) {
			ownNames = append(ownNames, own)
		}
	}
	return ownNames
}

// CommittedFiles is SessionRebase.Committed for another state of the session's repository.
func CommittedFiles(ctx context.Context, sides Sides, paths []string) (map[string]tree.Node, error) {
	pl := newPlanner(ctx, sides.withInferredBase())
	pl.changedWorktrees = []string{pl.worktreeOf(sides.Landing.GitDir)}
	moves := pl.finder.refMoves()
	p := pl.newPlacer(moves, pl.finder.worktreeChanges(moves))
	defer p.close()
	files := p.committedNodes(p.own.to, paths)
	_, err := p.outcome()
	return files, err
}

// committedNodes returns the files that a commit has at paths, as git stores them.
func (p *placer) committedNodes(commit oid, paths []string) map[string]tree.Node {
	nodes, root := map[string]tree.Node{}, p.drafts.treeOf(commit)
	for _, path := range paths {
		if n, ok := p.nodeOf(p.drafts.lookUp(root, path)); ok {
			nodes[path] = n
		}
	}
	return nodes
}

// nodeOf returns a file or a symlink as git stores it, or the zero Node for the zero version. It returns
// false for any other entry, and for a file that is too large to be text.
func (p *placer) nodeOf(v fileVersion) (tree.Node, bool) {
	if !v.regular() && v.mode != modeSymlink {
		return tree.Node{}, v.id == ""
	}
	content := p.drafts.read(v.id)
	n := p.edits.newFile().WithBytes(content)
	switch v.mode {
	case modeSymlink:
		n = tree.Node{Entry: tree.Entry{Kind: tree.Symlink, Perm: 0o777, UID: n.UID, GID: n.GID, Target: string(content)}}
	case modeExecutable:
		n.Perm |= n.Perm & 0o444 >> 2
	}
	return n, !bytes.Equal(content, placeholderFor(v.id))
}
