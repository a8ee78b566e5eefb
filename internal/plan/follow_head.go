package plan

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A HeadFollower moves a session's HEAD, index and files together when the user commits, pulls or
// switches, or else keeps them all where they were. If HEAD moved on without a file that the session
// has changed, the session's next commit would take back the user's edit of that file.
type HeadFollower struct {
	session *head.Head
	// gitDir is the workspace's own git directory, and common is the one that holds its refs.
	gitDir, common tree.Path
	worktree       tree.Path
	// from is the position that the session's files and index go with.
	from gitrepo.Position
	// refreshed means that a frozen workspace has just been given the user's files.
	refreshed bool
}

// NewHeadFollower notes where the session is. Call it before anything makes the session let go of its
// own refs. It returns nil if the workspace is in no repository.
func NewHeadFollower(ctx context.Context, h *head.Head) *HeadFollower {
	worktree, _, inRepo := gitrepo.Discover(string(h.Workspace.Root))
	if !inRepo || len(h.Workspace.GitDirs) == 0 || h.AreaOf(h.Workspace.GitDirs[0]) == nil {
		return nil
	}
	f := &HeadFollower{session: h, gitDir: h.Workspace.GitDirs[0], common: h.Workspace.GitDirs[len(h.Workspace.GitDirs)-1], worktree: worktree}
	_, followed := h.Positions(ctx)
	f.from = gitrepo.SessionPosition(ctx, gitrepo.Sides{Dir: f.common, Base: h.View(), Head: h.View(), Live: tree.Live()}, f.gitDir, followed)
	return f
}

// followUnlessFrozen is follow for a session that sees the real repository change.
func (f *HeadFollower) followUnlessFrozen(ctx context.Context) error {
	if f == nil || f.session.AreaOf(f.gitDir).IsFrozen() {
		return nil
	}
	_, err := f.Follow(ctx)
	return err
}

// Follow brings the session up to the user's position, or keeps it back. The session is held still.
// It is false if git is at work, so that it must be tried again.
func (f *HeadFollower) Follow(ctx context.Context) (done bool, err error) {
	if f == nil {
		return true, nil
	}
	h := f.session
	real := gitrepo.RealPosition(ctx, h.Workspace.GitDirs)
	if real == (gitrepo.Position{}) || f.from == (gitrepo.Position{}) {
		return true, nil
	} else if real == f.from {
		return true, f.session.SetFollowed(real)
	} else if gitrepo.Busy(ctx, h.View(), h.Workspace.GitDirs) {
		return false, f.session.SetFollowed(f.from)
	}
	survey, err := SurveyHead(ctx, h)
	if err != nil {
		return false, err
	}
	sides, err := survey.Repos.sidesOf(ctx, f.common)
	if err != nil {
		return false, err
	}
	move, err := gitrepo.NewFollower(ctx, sides, f.gitDir, f.from, real)
	if move == nil || err != nil {
		return true, cmp.Or(err, f.session.SetFollowed(f.from))
	}
	paths := map[tree.Path]bool{}
	for _, rel := range move.Paths {
		paths[f.worktree.Join(rel)] = true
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

// obstacle says why the session's files cannot follow the user's commit, or returns "".
func (f *HeadFollower) obstacle(survey *Survey, move *gitrepo.Follower, paths map[tree.Path]bool) string {
	if move.CannotFollow {
		return "it has gone its own way"
	}
	if frozen := f.session.Areas[0].IsFrozen(); frozen && !f.refreshed && len(paths) > 0 {
		return "its files are frozen until `wouldbe refresh`"
	}
	for _, c := range survey.Files.Changes {
		switch name := text.Quote(f.session.Workspace.DisplayPath(c.Path)); {
		case !paths[c.Path] && (c.Partner() == nil || !paths[c.Partner().Path]):
		case c.Conflict != "":
			return "you have both changed " + name
		case c.Result != c.Head && f.session.Running && isOpenForWriting(*c.Head):
			return "it has " + name + " open for writing"
		}
	}
	return ""
}

// isOpenForWriting asks the kernel for a read lease, which it refuses while any process has the file open
// for writing. That process's later writes would be lost if the file were replaced.
func isOpenForWriting(n tree.Node) bool {
	content, err := n.Open()
	if err != nil {
		return false
	}
	defer content.Close()
	file, onDisk := content.(*os.File)
	if !onDisk {
		return false
	}
	_, err = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	return errors.Is(err, unix.EAGAIN)
}

// moveOn merges the user's commit into the session's index and into its own versions of paths. It is
// false, and changes nothing, if the index does not merge.
func (f *HeadFollower) moveOn(ctx context.Context, survey *Survey, move *gitrepo.Follower, paths map[tree.Path]bool) (bool, error) {
	h := f.session
	if h.AreaOf(f.common).IsFrozen() {
		return true, f.session.SetFollowed(NewHeadFollower(ctx, f.session).from) // a refresh has moved whatever could move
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
	// A file that the session has opened for writing, and not changed, hides the user's version too.
	for _, c := range slices.DeleteFunc(slices.Concat(survey.Files.Unchanged, survey.Files.NothingToDo), elsewhere) {
		if !c.Head.IsDir() && !c.Live.IsDir() && !isOpenForWriting(*c.Head) {
			amendments = append(amendments, head.FollowAmendment(head.FollowReal, c.Path))
		}
	}
	if len(amendments) > 0 {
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

func (f *HeadFollower) stayBehind(ctx context.Context, move *gitrepo.Follower, why string) error {
	at, edits, err := move.Stay()
	if err != nil {
		return err
	}
	// A notice would garble an agent's screen.
	if quiet := f.session.Running && f.session.Meta().Policy.Agent != ""; len(edits) > 0 && !quiet {
		f.session.Workspace.Notify("HEAD in %s stays %s and does not follow yours, because %s", f.session.Name, at, why)
	}
	return f.apply(ctx, at, edits, nil)
}

// apply makes the edits to the session's repository along with other amendments, all or nothing.
func (f *HeadFollower) apply(ctx context.Context, at gitrepo.Position, edits []gitrepo.HeadEdit, amendments []head.Amendment) error {
	h := f.session
	for _, e := range edits {
		a, err := h.PutAmendment(e.Path, e.Head, e.Base)
		if err != nil {
			return err
		}
		if e.OnlyBase {
			a.Action = head.SetBase
		}
		amendments = append(amendments, a)
	}
	if err := h.Amend(ctx, amendments); err != nil {
		return err
	}
	return f.session.SetFollowed(at)
}

// workspaceOf describes the session's work tree to the planner of a repository, if it is that one's.
func (r *Repos) workspaceOf(ctx context.Context, dir tree.Path) *gitrepo.Workspace {
	h := r.session
	if r.undo || len(h.Workspace.GitDirs) == 0 || dir != h.Workspace.GitDirs[len(h.Workspace.GitDirs)-1] {
		return nil
	}
	worktree, _, _ := gitrepo.Discover(string(h.Workspace.Root))
	w := &gitrepo.Workspace{GitDir: h.Workspace.GitDirs[0], Created: time.Unix(0, h.Meta().Created)}
	w.Start, w.Followed = h.Positions(ctx)
	w.File = func(path string) (gitrepo.WorkFile, bool) {
		p := worktree.Join(path)
		pair := head.FindPair(r.pairs, p)
		live, err := tree.Live().Stat(p)
		if pair == nil || err != nil || pair.Head.IsDir() {
			return gitrepo.WorkFile{}, false
		}
		return gitrepo.WorkFile{Base: head.WithContent(p, *pair.Base), Live: live, Unknown: pair.Unknown}, true
	}
	return w
}
