package session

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
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A headFollower moves a session's HEAD, index and files together when the user commits, pulls or
// switches, or else keeps them all where they were. If HEAD moved on without a file that the session
// has changed, the session's next commit would take back the user's edit of that file.
type headFollower struct {
	s *Session
	// gitDir is the workspace's own git directory, and common is the one that holds its refs.
	gitDir, common tree.Path
	worktree       tree.Path
	// from is the position that the session's files and index go with.
	from gitrepo.Position
	// refreshed means that a frozen workspace has just been given the user's files.
	refreshed bool
}

// newHeadFollower notes where the session is. Call it before anything makes the session let go of its
// own refs. It returns nil if the workspace is in no repository.
func (s *Session) newHeadFollower(ctx context.Context) *headFollower {
	worktree, _, inRepo := gitrepo.Discover(string(s.w.root))
	if !inRepo || len(s.w.gitDirs) == 0 || s.areaOf(s.w.gitDirs[0]) == nil {
		return nil
	}
	f := &headFollower{s: s, gitDir: s.w.gitDirs[0], common: s.w.gitDirs[len(s.w.gitDirs)-1], worktree: worktree}
	_, followed := s.meta.positions(ctx, s.w.gitDirs)
	f.from = gitrepo.SessionPosition(ctx, gitrepo.Sides{Dir: f.common, Base: s.head(), Head: s.head(), Live: tree.Live()}, f.gitDir, followed)
	return f
}

// positions returns the user's position when the session was made, and the last that it has followed.
// Where they are not stored, they come from git's log.
func (m *meta) positions(ctx context.Context, gitDirs []tree.Path) (start, followed gitrepo.Position) {
	if m.StartPosition == (gitrepo.Position{}) {
		m.StartPosition = gitrepo.PositionAt(ctx, gitDirs, time.Unix(0, m.Created))
	}
	return m.StartPosition, cmp.Or(m.Followed, m.StartPosition)
}

// followUnlessFrozen is follow for a session that sees the real repository change.
func (f *headFollower) followUnlessFrozen(ctx context.Context) error {
	if f == nil || f.s.areaOf(f.gitDir).Base() != nil {
		return nil
	}
	_, err := f.follow(ctx)
	return err
}

// follow brings the session up to the user's position, or keeps it back. The session is held still.
// It is false if git is at work, so that it must be tried again.
func (f *headFollower) follow(ctx context.Context) (done bool, err error) {
	if f == nil {
		return true, nil
	}
	s := f.s
	real := gitrepo.RealPosition(ctx, s.w.gitDirs)
	if real == (gitrepo.Position{}) || f.from == (gitrepo.Position{}) {
		return true, nil
	} else if real == f.from {
		return true, f.remember(real)
	} else if gitrepo.Busy(ctx, s.head(), s.w.gitDirs) {
		return false, f.remember(f.from)
	}
	v, err := s.survey(ctx)
	if err != nil {
		return false, err
	}
	sides, err := v.repos.sidesOf(ctx, f.common)
	if err != nil {
		return false, err
	}
	move, err := gitrepo.NewFollower(ctx, sides, f.gitDir, f.from, real)
	if move == nil || err != nil {
		return true, cmp.Or(err, f.remember(f.from))
	}
	paths := map[tree.Path]bool{}
	for _, rel := range move.Paths {
		paths[f.worktree.Join(rel)] = true
	}
	obstacle := f.obstacle(v, move, paths)
	if obstacle == "" {
		if followed, err := f.moveOn(ctx, v, move, paths); followed || err != nil {
			return true, err
		}
		obstacle = "what it has staged does not merge with it"
	}
	return true, f.stayBehind(ctx, move, obstacle)
}

// obstacle says why the session's files cannot follow the user's commit, or returns "".
func (f *headFollower) obstacle(v *survey, move *gitrepo.Follower, paths map[tree.Path]bool) string {
	if move.OwnCourse {
		return "it has gone its own way"
	}
	if frozen := f.s.areas[0].Base() != nil; frozen && !f.refreshed && len(paths) > 0 {
		return "its files are frozen until `wouldbe refresh`"
	}
	for _, c := range v.plan.Changes {
		switch name := text.Quote(f.s.w.show(c.Path)); {
		case !paths[c.Path] && (c.Partner() == nil || !paths[c.Partner().Path]):
		case c.Conflict != "":
			return "you have both changed " + name
		case c.Result != c.Head && f.s.running && isOpenForWriting(*c.Head):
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
func (f *headFollower) moveOn(ctx context.Context, v *survey, move *gitrepo.Follower, paths map[tree.Path]bool) (bool, error) {
	s := f.s
	if s.areaOf(f.common).Base() != nil {
		return true, f.remember(f.s.newHeadFollower(ctx).from) // a refresh has moved whatever could move
	}
	edits, ok, err := move.Follow()
	if !ok || err != nil {
		return false, err
	}
	elsewhere := func(c *change.Change) bool { return !paths[c.Path] }
	amendments, err := s.mergeIntoHead(slices.DeleteFunc(slices.Clone(v.plan.Changes), elsewhere))
	if err != nil {
		return false, err
	}
	s.keepEarlierBases(amendments)
	// A file that the session has opened for writing, and not changed, hides the user's version too.
	for _, c := range slices.DeleteFunc(slices.Concat(v.plan.Idle, v.plan.Moot), elsewhere) {
		if !c.Head.IsDir() && !c.Live.IsDir() && !isOpenForWriting(*c.Head) {
			amendments = append(amendments, following(follow, c.Path))
		}
	}
	if len(amendments) > 0 {
		if err := s.storeDueCheckpoint(ctx); err != nil {
			return false, err
		}
	}
	return true, f.apply(ctx, move.Target, edits, amendments)
}

// keepEarlierBases adds to each merged file's new base the one that it had. A running command may yet
// write back what it read before the merge, and that must not pass for a revert of the user's edit.
func (s *Session) keepEarlierBases(amendments []amendment) {
	for i, a := range amendments {
		if s.running && a.Action == put && a.Head.Entry.Kind == tree.File {
			amendments[i].Record = a.Record.After(s.ledger.Get(a.Record.Path), s.meta.Start)
		}
	}
}

func (f *headFollower) stayBehind(ctx context.Context, move *gitrepo.Follower, why string) error {
	at, edits, err := move.Stay()
	if err != nil {
		return err
	}
	// A notice would garble an agent's screen.
	if quiet := f.s.running && f.s.meta.Policy.Agent != ""; len(edits) > 0 && !quiet {
		f.s.w.notify("HEAD in %s stays %s and does not follow yours, because %s", f.s.name, at, why)
	}
	return f.apply(ctx, at, edits, nil)
}

// apply makes the edits to the session's repository along with other amendments, all or nothing.
func (f *headFollower) apply(ctx context.Context, at gitrepo.Position, edits []gitrepo.HeadEdit, amendments []amendment) error {
	s := f.s
	for _, e := range edits {
		a, err := s.putting(e.Path, e.Head, e.Base)
		if err != nil {
			return err
		}
		if e.OnlyBase {
			a.Action = rebase
		}
		amendments = append(amendments, a)
	}
	if err := s.amend(ctx, amendments); err != nil {
		return err
	}
	return f.remember(at)
}

func (f *headFollower) remember(at gitrepo.Position) error {
	if at == f.s.meta.Followed {
		return nil
	}
	f.s.meta.Followed = at
	return f.s.saveMetaDurably()
}

// workspaceOf describes the session's work tree to the planner of a repository, if it is that one's.
func (r *repos) workspaceOf(ctx context.Context, dir tree.Path) *gitrepo.Workspace {
	s := r.s
	if r.undo || len(s.w.gitDirs) == 0 || dir != s.w.gitDirs[len(s.w.gitDirs)-1] {
		return nil
	}
	worktree, _, _ := gitrepo.Discover(string(s.w.root))
	w := &gitrepo.Workspace{GitDir: s.w.gitDirs[0], Created: time.Unix(0, s.meta.Created)}
	w.Start, w.Followed = s.meta.positions(ctx, s.w.gitDirs)
	w.File = func(path string) (gitrepo.WorkFile, bool) {
		p := worktree.Join(path)
		pair := findPair(r.pairs, p)
		live, err := tree.Live().Stat(p)
		if pair == nil || err != nil || pair.Head.IsDir() {
			return gitrepo.WorkFile{}, false
		}
		return gitrepo.WorkFile{Base: withContent(p, *pair.Base), Live: live, Unknown: pair.Unknown}, true
	}
	return w
}
