package session

import (
	"context"
	"errors"
	"fmt"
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
	m := &monitor{s: s, abort: abort}
	after := func(delay time.Duration, work func()) {
		m.group.Go(func() {
			if sleep(ctx, delay) {
				work()
			}
		})
	}
	after(firstLook, func() { m.poll(ctx) })
	if a := s.areas[0]; a.Base() == nil {
		watch := base.Watch{Dir: string(s.runDir(s.meta.Runs)), Root: s.w.root, Start: s.meta.Start, Repo: s.git}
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

func (m *monitor) watch(ctx context.Context, watch base.Watch, places *places) {
	s := m.s
	s.git.index(ctx)
	ignored := gitrepo.Ignored(tree.Live(), s.w.root)
	watch.Skip = func(p tree.Path) bool {
		return places.excludes(p) || places.scratch(p) || p.Base() == "objects" && p.Dir().Base() == ".git"
	}
	watch.Dull = func(p tree.Path) bool {
		_, dull := ignored.Top(p, true)
		return dull || p.Base() == "node_modules"
	}
	watch.Warn = func(message string) { s.w.notify("%s", message) }
	watch.Changed = func() {
		// If the supervisor does not answer, the run is ending.
		if client, err := sandbox.Dial(string(s.dir.Join("control"))); err == nil {
			_ = client.Refresh()
			client.Close()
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
		if !sleep(ctx, min(max(pause, idleShare*time.Since(began)), time.Minute)) {
			return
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
