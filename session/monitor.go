package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

const (
	// moment is how long a run lasts before anything is spent on following the workspace.
	moment = 300 * time.Millisecond
	// firstLook is when the head is first looked at. Until the workspace has been scanned, a look is
	// all that keeps a base from the user's next save, so the first ones come quickly.
	firstLook = 40 * time.Millisecond
	// idleShare keeps the looks at the head to a small part of one core.
	idleShare = 20
	// quiet is how long an agent's writing pauses before that earns a checkpoint.
	quiet = 3 * time.Second
)

// A monitor attends a run: it follows the real workspace, and records bases as the head grows.
type monitor struct {
	s     *Session
	abort context.CancelCauseFunc
	group sync.WaitGroup
	index tree.Stamp
	// followed is the user's HEAD when the session last followed it or stayed behind.
	followed headMark
	// wake brings the next look forward.
	wake chan struct{}
	// seen is the head at the last look, since when it has been so, and saved that at the last checkpoint.
	seen, saved activityMark
	since       time.Time
}

// An activityMark changes whenever the head does.
type activityMark struct {
	count       int
	ctime, size int64
}

func latest(touched [][]snapshot.Touch) (m activityMark) {
	for _, touches := range touched {
		for _, t := range touches {
			m.count, m.size = m.count+1, m.size+t.Head.Size
			m.ctime = max(m.ctime, t.Head.Ctime)
		}
	}
	return m
}

// startMonitor is called with the session entered.
func (s *Session) startMonitor(ctx context.Context, abort context.CancelCauseFunc) *monitor {
	followed := cmp.Or(s.meta.Followed, s.meta.StartPosition)
	m := &monitor{s: s, abort: abort, wake: make(chan struct{}, 1), followed: headMark{position: followed}}
	after := func(delay time.Duration, work func()) {
		m.group.Go(func() {
			if sleep(ctx, delay) {
				work()
			}
		})
	}
	after(firstLook, func() { m.poll(ctx) })
	if roots := s.liveRoots(); len(roots) > 0 {
		watch := base.Watch{Dir: string(s.runDir(s.meta.Runs)), Roots: roots, Start: s.meta.Start, Repo: s.git}
		places := s.places
		after(moment, func() { m.watch(ctx, watch, places) })
	}
	return m
}

func (m *monitor) wait() { m.group.Wait() }

func sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return false
	case <-timer.C:
		return true
	}
}

// liveRoots lists the workspace and its git directories, as far as the session sees them change.
func (s *Session) liveRoots() (roots []tree.Path) {
	commonFirst := slices.Clone(s.w.gitDirs)
	slices.Reverse(commonFirst)
	for _, dir := range append([]tree.Path{s.w.root}, commonFirst...) {
		if a := s.areaOf(dir); a != nil && a.Base() == nil && !inAny(dir, roots) {
			roots = append(roots, dir)
		}
	}
	return roots
}

func (m *monitor) watch(ctx context.Context, watch base.Watch, places *places) {
	s := m.s
	if watch.Roots[0] == s.w.root {
		s.git.index(ctx)
	}
	ignored := gitrepo.Ignored(tree.Live(), s.w.root)
	watch.Skip = func(p tree.Path) bool {
		inGitDir := p.Dir().Base() == ".git" || slices.Contains(s.w.gitDirs, p.Dir())
		isCache := places.scratch(p) && !inAny(p, s.w.gitDirs)
		return places.excludes(p) || isCache || inGitDir && p.Base() == "objects"
	}
	watch.LowPriority = func(dir tree.Path) bool {
		_, isIgnored := ignored.Top(dir, true)
		return isIgnored || strings.Contains(string(dir[min(len(dir), len(s.w.root)):])+"/", "/node_modules/")
	}
	watch.Ignored = func(file tree.Path) bool {
		_, isIgnored := ignored.Top(file, false)
		return isIgnored
	}
	watch.Warn = func(message string) { s.w.notify("%s", message) }
	control := string(s.dir.Join("control"))
	watch.SessionRoot = func() (*os.File, error) {
		client, err := sandbox.Dial(control)
		if err != nil {
			return nil, err
		}
		defer client.Close()
		return client.Root()
	}
	lastHead := markHead(s.w.gitDirs)
	watch.Changed = func() {
		// If the supervisor does not answer, the run is ending.
		if client, err := sandbox.Dial(control); err == nil {
			_ = client.Refresh()
			client.Close()
		}
		if now := markHead(s.w.gitDirs); now != lastHead {
			lastHead = now
			select {
			case m.wake <- struct{}{}:
			default:
			}
		}
	}
	if err := watch.Run(ctx); err != nil && ctx.Err() == nil {
		s.w.notify("no longer following your edits, so edits on both sides will conflict: %v", err)
	}
}

func (m *monitor) poll(ctx context.Context) {
	for failed, pause := false, firstLook; ; pause = min(pause*3/2, moment) {
		began := time.Now()
		// A look may trip over a file that the command is replacing; the one at the end cannot.
		if err := m.look(ctx); err != nil && ctx.Err() == nil && !failed && !errors.Is(err, tree.ErrChanged) {
			failed = true
			m.s.w.notify("while following the run: %v", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-m.wake:
		case <-time.After(min(max(pause, idleShare*time.Since(began)), time.Minute)):
		}
	}
}

func (m *monitor) look(ctx context.Context) error {
	s := m.s
	leave, err := s.enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	limit, agent := s.meta.Policy.MaxDisk, s.meta.Policy.Agent != ""
	touched, err := s.captureSome(ctx, func(a *area) bool { return a.Base() == nil || limit > 0 || agent })
	if err != nil {
		return err
	}
	if err := m.followHead(ctx); err != nil {
		return err
	}
	if err := s.followIndex(ctx, &m.index); err != nil {
		return err
	}
	s.tellOfCopies(touched)
	mark := latest(touched)
	if limit > 0 && mark.size > limit {
		err := fmt.Errorf("the session holds %s, over its limit of %s, so its command was ended", text.Size(mark.size), text.Size(limit))
		s.w.notify("%v", err)
		m.abort(err)
		return nil
	}
	if mark != m.seen {
		m.seen, m.since = mark, time.Now()
	}
	if !agent || mark == m.saved || time.Since(m.since) < quiet {
		return nil
	}
	m.saved = mark
	if err := s.hold(ctx); err != nil {
		return err
	}
	_, err = s.checkpoint(ctx, Checkpoint{Time: time.Now(), Label: "during " + text.Command(s.meta.Command), Automatic: true})
	return err
}

// A headMark changes whenever the user's HEAD moves. Taking one runs no program.
type headMark struct {
	position gitrepo.Position
	reftable tree.Stamp
}

func markHead(gitDirs []tree.Path) headMark {
	if len(gitDirs) == 0 {
		return headMark{}
	}
	if tables, err := tree.Live().Stat(gitDirs[len(gitDirs)-1].Join("reftable/tables.list")); err == nil && tables.Exists() {
		return headMark{reftable: tables.Stamp()}
	}
	return headMark{position: gitrepo.RealPosition(context.Background(), gitDirs)}
}

// followHead pauses the session and has it follow the user's HEAD, if that has moved.
func (m *monitor) followHead(ctx context.Context) error {
	s, now := m.s, markHead(m.s.w.gitDirs)
	if now == m.followed || len(s.w.gitDirs) == 0 {
		return nil
	}
	if a := s.areaOf(s.w.gitDirs[0]); a == nil || a.Base() != nil {
		return nil
	}
	if gitrepo.Busy(ctx, s.head(), s.w.gitDirs) {
		return nil
	}
	if err := s.hold(ctx); err != nil {
		return err
	}
	done, err := s.newHeadFollower(ctx).follow(ctx)
	if done {
		m.followed = now
	}
	return err
}
