package plan

import (
	"cmp"
	"context"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A headFollower moves a session's HEAD, index and files together when the user commits, pulls or
// switches in one checkout, or else keeps them all where they were. If HEAD moved on without a file that
// the session has changed, the session's next commit would take back the user's edit of that file.
type headFollower struct {
	session  *head.Head
	checkout gitrepo.Checkout
	// from is the position that the session's files and index go with.
	from gitrepo.Position
	// refreshed means that a frozen workspace has just been given the user's files.
	refreshed bool
}

// sessionPosition returns the position that the session's files and index go with in a checkout.
func sessionPosition(ctx context.Context, h *head.Head, c gitrepo.Checkout) gitrepo.Position {
	return gitrepo.SessionPosition(ctx, gitrepo.Sides{Dir: c.Common, Base: h.View(), Head: h.View(), Live: tree.Live()}, c.GitDir, c.Followed)
}

// sessionPositions notes where the session is in each checkout, by git directory. Call it before anything
// makes the session let go of its own refs.
func sessionPositions(ctx context.Context, h *head.Head) map[tree.Path]gitrepo.Position {
	positions := map[tree.Path]gitrepo.Position{}
	for _, c := range h.Checkouts(ctx) {
		positions[c.GitDir] = sessionPosition(ctx, h, c)
	}
	return positions
}

// followHeads has a paused session follow the user's HEAD in each checkout, from the positions that
// sessionPositions noted. A frozen repository follows only if it has just been refreshed.
func followHeads(ctx context.Context, h *head.Head, noted map[tree.Path]gitrepo.Position, refreshed bool) error {
	for _, c := range h.Checkouts(ctx) {
		if a := h.AreaOf(c.GitDir); a == nil || a.IsFrozen() && !refreshed {
			continue
		}
		from, known := noted[c.GitDir]
		if !known {
			from = sessionPosition(ctx, h, c)
		}
		f := &headFollower{session: h, checkout: c, from: from, refreshed: refreshed}
		if _, err := f.follow(ctx); err != nil {
			return err
		}
	}
	return nil
}

// FollowHead brings a paused session up to the user's position in one checkout, or keeps it back. It is
// false if git is at work, so that it must be tried again.
func FollowHead(ctx context.Context, h *head.Head, c gitrepo.Checkout) (done bool, err error) {
	f := &headFollower{session: h, checkout: c, from: sessionPosition(ctx, h, c)}
	return f.follow(ctx)
}

func (f *headFollower) follow(ctx context.Context) (done bool, err error) {
	h := f.session
	real := gitrepo.RealPosition(ctx, f.checkout.GitDirs())
	if err := ShowHiddenObjects(ctx, h, f.checkout.Common); err != nil {
		return false, err
	}
	switch {
	case real == (gitrepo.Position{}) || f.from == (gitrepo.Position{}):
		return true, nil
	case real == f.from:
		return true, f.session.SetFollowed(f.checkout, real)
	case gitrepo.Busy(ctx, h.View(), f.checkout.GitDirs()):
		return false, f.session.SetFollowed(f.checkout, f.from)
	}
	if f.reachedBySwitch(real) {
		if err := head.NoteSwitch(h, real); err != nil {
			return false, err
		}
	}
	survey, err := SurveyHead(ctx, h)
	if err != nil {
		return false, err
	}
	sides, err := survey.Repos.sidesOf(ctx, f.checkout.Common)
	if err != nil {
		return false, err
	}
	move, err := gitrepo.NewFollower(ctx, sides, f.checkout.GitDir, f.from, real)
	if move == nil || err != nil {
		return true, cmp.Or(err, f.session.SetFollowed(f.checkout, f.from))
	}
	paths := map[tree.Path]bool{}
	for _, rel := range move.Paths {
		paths[f.checkout.Top.Join(rel)] = true
	}
	obstacle := f.obstacle(survey, move, paths)
	if obstacle == "" {
		if followed, err := f.moveOn(ctx, survey, move, paths); followed || err != nil {
			return true, err
		}
		obstacle = "what it has staged does not merge with it"
	}
	return true, f.stayBehind(ctx, move, obstacle)
}

// reachedBySwitch reports whether the user has gone to another branch, or left theirs, in a workspace that
// the session sees change.
func (f *headFollower) reachedBySwitch(real gitrepo.Position) bool {
	h, start := f.session, f.checkout.Start
	staysDetached := real.Head == real.Commit && start.Head == start.Commit
	switched := real.Head != start.Head && real.Head != f.from.Head && !staysDetached
	isOwn := h.Workspace.Root.In(f.checkout.Top) && !h.AreaOf(f.checkout.GitDir).IsFrozen()
	return switched && isOwn
}

// obstacle says why the session's files cannot follow the user's commit, or returns "".
func (f *headFollower) obstacle(survey *Survey, move *gitrepo.Follower, paths map[tree.Path]bool) string {
	if move.CannotFollow {
		return "it has gone its own way"
	}
	area := f.session.AreaOf(f.checkout.Top)
	frozen := area != nil && area.IsFrozen()
	if frozen && !f.refreshed && len(paths) > 0 {
		return "its files are frozen until `wouldbe refresh`"
	}
	for _, c := range survey.Files.Changes {
		switch name := text.Quote(f.session.Workspace.DisplayPath(c.Path)); {
		case !paths[c.Path] && (c.Partner() == nil || !paths[c.Partner().Path]):
		case c.Conflict != "":
			return "you have both changed " + name
		case c.Result != c.Head && f.session.IsOpenForWriting(*c.Head):
			return "it has " + name + " open for writing"
		}
	}
	if p, found := f.staleFileOfLeftBranch(survey, move, paths); found {
		return "its commit lacks your edit to " + text.Quote(f.session.Workspace.DisplayPath(p))
	}
	// In a temporary directory the real file wins, so following would drop the session's edit.
	for _, c := range survey.Files.NothingToDo {
		if !c.Scratch || !paths[c.Path] {
			continue
		}
		if same, _ := change.Equal(c.Head, c.Live); !same {
			return "you have both changed " + text.Quote(f.session.Workspace.DisplayPath(c.Path))
		}
	}
	return ""
}

// staleFileOfLeftBranch returns one of paths in which the session's commits lack an edit of the user's by accident, if
// the move is a switch. With the other branch's version as its base, the accident would pass for a revert on purpose.
func (f *headFollower) staleFileOfLeftBranch(survey *Survey, move *gitrepo.Follower, paths map[tree.Path]bool) (tree.Path, bool) {
	for _, repo := range survey.Repos.List {
		if repo.Sides.Dir != f.checkout.Common || move.Target.Head == f.from.Head {
			continue
		}
		for _, rel := range repo.Stale {
			if p := f.checkout.Top.Join(rel); paths[p] {
				return p, true
			}
		}
	}
	return "", false
}

// moveOn merges the user's commit into the session's index and into its own versions of paths. It is
// false, and changes nothing, if the index does not merge.
func (f *headFollower) moveOn(ctx context.Context, survey *Survey, move *gitrepo.Follower, paths map[tree.Path]bool) (bool, error) {
	h := f.session
	if h.AreaOf(f.checkout.Common).IsFrozen() {
		return true, f.session.SetFollowed(f.checkout, sessionPosition(ctx, h, f.checkout)) // a refresh has moved whatever could move
	}
	edits, ok, err := move.Follow()
	if !ok || err != nil {
		return false, err
	}
	elsewhere := func(c *change.Change) bool { return !paths[c.Path] }
	amendments, err := mergeIntoHead(h, slices.DeleteFunc(slices.Clone(survey.Files.Changes), elsewhere))
	if err != nil {
		return false, err
	}
	keepEarlierBases(h, amendments)
	unchanged, err := f.followWithUnchanged(ctx, survey, paths)
	if err != nil {
		return false, err
	}
	shown, err := showCovered(h, survey, paths)
	if err != nil {
		return false, err
	}
	if amendments = slices.Concat(amendments, unchanged, shown); len(amendments) > 0 {
		if err := h.StoreDueCheckpoint(ctx); err != nil {
			return false, err
		}
	}
	return true, f.apply(ctx, move.Target, edits, amendments)
}

// keepEarlierBases adds to each merged file's new base the one that it had. A running command may yet
// write back what it read before the merge, and that must not pass for a revert of the user's edit.
func keepEarlierBases(h *head.Head, amendments []head.Amendment) {
	for i, a := range amendments {
		merged := a.Action == head.SetVersion && a.Head.Entry.Kind == tree.File
		renamedAway := a.Action == head.SetBase && len(a.Record.Versions) == 1 && a.Record.Versions[0].Entry.Kind == tree.File
		if h.Running && (merged || renamedAway) {
			amendments[i].Record = a.Record.After(h.Bases.Get(a.Record.Path), h.Meta().Start)
		}
	}
}

func (f *headFollower) stayBehind(ctx context.Context, move *gitrepo.Follower, why string) error {
	at, edits, err := move.Stay()
	if err != nil {
		return err
	}
	// A notice would garble an agent's screen.
	if quiet := f.session.Running && f.session.Meta().Policy.Agent != ""; len(edits) > 0 && !quiet {
		what := "HEAD"
		if !f.session.Workspace.Root.In(f.checkout.Top) {
			what += " of " + text.Quote(f.session.Workspace.DisplayPath(f.checkout.Top))
		}
		f.session.Workspace.Notify("%s in %s stays %s and does not follow yours, because %s", what, f.session.Name, at, why)
	}
	return f.apply(ctx, at, edits, nil)
}

// apply makes the edits to the session's repository along with other amendments, all or nothing.
func (f *headFollower) apply(ctx context.Context, at gitrepo.Position, edits []gitrepo.HeadEdit, amendments []head.Amendment) error {
	own, err := headEditAmendments(f.session, edits)
	if err != nil {
		return err
	}
	if err := f.session.Amend(ctx, append(amendments, own...)); err != nil {
		return err
	}
	return f.session.SetFollowed(f.checkout, at)
}

func headEditAmendments(h *head.Head, edits []gitrepo.HeadEdit) (amendments []head.Amendment, err error) {
	for _, e := range edits {
		a, err := h.PutAmendment(e.Path, e.Head, e.Base)
		if err != nil {
			return nil, err
		}
		if e.OnlyBase {
			a.Action = head.SetBase
		}
		amendments = append(amendments, a)
	}
	return amendments, nil
}
