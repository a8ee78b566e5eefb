package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/checkpoint"
	"github.com/wouldbe-cli/wouldbe/internal/clock"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/oplog"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

const (
	// watchDelay is how long a run lasts before anything is spent on following the workspace.
	// A glance covers the time until then.
	watchDelay = 100 * time.Millisecond
	// firstLook is when the head is first looked at. Until the workspace has been scanned, a look is
	// all that keeps a base from the user's next save, so the first ones come quickly.
	firstLook = 40 * time.Millisecond
	// lookEvery is the pause between two looks that the first ones slow down to.
	lookEvery = 300 * time.Millisecond
	// idleLookEvery takes its place once neither the session nor the user has written for idleAfter.
	idleLookEvery, idleAfter = 1500 * time.Millisecond, 5 * time.Second
	// idleShare keeps the looks at the head to a small part of one core.
	idleShare = 20
	// checkpointAfterIdle is how long an agent's writing pauses before that earns a checkpoint.
	checkpointAfterIdle = 3 * time.Second
)

// A monitor attends a run: it follows the real workspace, and records bases as the head grows.
type monitor struct {
	session *head.Handle
	abort   context.CancelCauseFunc
	group   sync.WaitGroup
	heads   *userHeads
	// wake brings the next look forward.
	wake chan struct{}
	// seen is the head's activity at the last look, and since is when that last changed. saved is its activity at
	// the last automatic checkpoint.
	seen, saved head.Activity
	since       time.Time
	// lastSave is when the user last changed the workspace, in nanoseconds since the epoch.
	lastSave atomic.Int64
}

// startMonitor starts the work beside a run, which lasts until ctx ends. abort ends the run.
func startMonitor(ctx context.Context, h *head.Head, watch base.Watch, glance *base.Glance, abort context.CancelCauseFunc) *monitor {
	m := &monitor{session: h.Handle, abort: abort, wake: make(chan struct{}, 1), heads: newUserHeads(), since: time.Now()}
	after := func(delay time.Duration, work func()) {
		m.group.Go(func() {
			if clock.Sleep(ctx, delay) {
				work()
			}
		})
	}
	after(firstLook, func() { m.poll(ctx) })
	if len(watch.Roots) > 0 {
		watch.Start, watch.FirstStart = h.Meta().Start, h.Meta().FirstStart
		after(watchDelay, func() {
			if glance.WaitForScan(ctx) {
				m.watch(ctx, watch)
			}
		})
	}
	return m
}

func (m *monitor) wait() { m.group.Wait() }

func (m *monitor) watch(ctx context.Context, watch base.Watch) {
	h := m.session
	if watch.Roots[0] == h.Workspace.Root {
		h.Git.Index(ctx)
	}
	watch.Warn = h.Workspace.Warn
	control := string(h.Dir.ControlSocket())
	watch.SessionRoot = func() (*os.File, error) {
		client, err := sandbox.Dial(control)
		if err != nil {
			return nil, err
		}
		defer client.Close()
		return client.Root()
	}
	watch.Changed = func() {
		// If the supervisor does not answer, the run is ending.
		if client, err := sandbox.Dial(control); err == nil {
			_ = client.Refresh()
			client.Close()
		}
		wasIdle := time.Since(time.Unix(0, m.lastSave.Swap(time.Now().UnixNano()))) > idleAfter
		if m.heads.moved() || wasIdle {
			m.lookSoon()
		}
	}
	watch.Orphaned = m.lookSoon
	if err := watch.Run(ctx); err != nil && ctx.Err() == nil {
		h.Workspace.Notify("no longer following your edits, so edits on both sides will conflict: %v", err)
	}
}

func (m *monitor) lookSoon() {
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

func (m *monitor) poll(ctx context.Context) {
	for failed, pause := false, firstLook; ; pause = min(pause*3/2, lookEvery) {
		began := time.Now()
		// A look may fail on a file that the command is replacing. That is harmless, since FinishRun looks again.
		err := m.look(ctx)
		harmless := err == nil || ctx.Err() != nil || errors.Is(err, tree.ErrChanged)
		if !harmless && !failed {
			failed = true
			m.session.Workspace.Notify("while following the run: %v", err)
		}
		if time.Since(m.since) > idleAfter && time.Since(time.Unix(0, m.lastSave.Load())) > idleAfter {
			pause = idleLookEvery
		}
		select {
		case <-ctx.Done():
			return
		case <-m.wake:
		case <-time.After(min(max(pause, idleShare*time.Since(began)), time.Minute)):
		}
	}
}

// look locks the session, records its new bases, and has it follow the user's HEAD. It also enforces the limit on
// disk, and makes a checkpoint when an agent has stopped writing.
func (m *monitor) look(ctx context.Context) error {
	h, err := oplog.LockAndRecover(ctx, m.session)
	if err != nil {
		return err
	}
	defer h.Unlock()
	limit, agent := h.Meta().Policy.MaxDisk, h.Meta().Policy.Agent != ""
	found, err := head.RecordOutline(ctx, h, func(a *head.Area) bool { return !a.IsFrozen() || limit > 0 || agent })
	if err != nil {
		return err
	}
	if err := m.heads.follow(ctx, h); err != nil {
		return err
	}
	head.WarnAboutCopies(h, found.Touched)
	now := found.Activity()
	if vmDisk, _ := head.VMDiskSize(h.Handle); limit > 0 && now.Size+vmDisk > limit {
		err := fmt.Errorf("the session holds %s, over its limit of %s, so its command was ended", text.Size(now.Size+vmDisk), text.Size(limit))
		h.Workspace.Notify("%v", err)
		m.abort(err)
		return nil
	}
	if now != m.seen {
		m.seen, m.since = now, time.Now()
	}
	if !agent || now == m.saved || time.Since(m.since) < checkpointAfterIdle {
		return nil
	}
	m.saved = now
	if err := h.Pause(ctx); err != nil {
		return err
	}
	_, err = h.StoreCheckpoint(ctx, checkpoint.Checkpoint{Time: time.Now(), Label: "during " + text.Command(h.Meta().Command), Automatic: true})
	return err
}
