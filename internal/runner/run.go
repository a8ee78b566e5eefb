// Package runner runs one command in a session. An isolator keeps the command's writes from the real files,
// a guard enforces the policy, and a monitor records bases while the user goes on working.
package runner

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/clock"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/oplog"
	"github.com/wouldbe-cli/wouldbe/internal/outline"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/internal/policy"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/snapshot"
)

// A Command is a program to run in a session. Package session describes the fields that it has too.
type Command struct {
	Args, Env             []string
	Dir                   string
	Stdin, Stdout, Stderr *os.File
	InheritFiles          bool
	// ForEditor means that the command is the user's editor, or serves it. Its run leaves on record how the last one ended.
	ForEditor bool
	// Rules are added to the session's policy.
	Rules []policy.Rule
	// ServeInside answers one connection from a program in the session. It may be nil.
	ServeInside func(context.Context, net.Conn)
	// ServesOnlyGit means that ServeInside is of use only to a run that holds pushes.
	ServesOnlyGit bool
	// Detached means that the command has a terminal of its own, which nobody may be watching.
	Detached bool
	// Started, unless nil, is called once the command of a new run has been executed.
	Started func()
}

func (c Command) shown() []string {
	if c.ForEditor {
		return []string{"your", "editor"}
	}
	return c.Args
}

// Exit is how a run ended. Package session describes the fields.
type Exit struct {
	Status        int
	Joined, Ended bool
	Stopped       bool
}

// Run runs a command in a session, joining it if it is running, and waits for the command and all
// that it started. An error means that wouldbe failed, not the command.
func Run(ctx context.Context, handle *head.Handle, cmd Command) (Exit, error) {
	for {
		exit, err := startOrJoin(ctx, handle, cmd)
		// A run that was just ending cannot be joined, so this one follows it.
		tooLate := exit.Joined && errors.Is(err, sandbox.ErrTooLate)
		if !tooLate || !clock.Sleep(ctx, time.Millisecond) {
			return exit, err
		}
	}
}

func startOrJoin(ctx context.Context, handle *head.Handle, cmd Command) (Exit, error) {
	spec := baseSpec(handle, cmd)
	h, err := oplog.LockAndRecover(ctx, handle)
	if err != nil {
		return Exit{}, err
	}
	if err := h.Attach(ctx); err != nil {
		h.Unlock()
		return Exit{}, err
	}
	if h.Running && cmd.Detached {
		h.Unlock()
		return Exit{}, head.ErrRunningAlready(handle)
	} else if h.Running {
		return joinAndUnlock(ctx, h, cmd, spec)
	}
	r, err := start(ctx, h, cmd, spec)
	h.Unlock()
	if err != nil {
		return Exit{}, err
	}
	defer r.release()
	status, err := r.waitUntilIdle()
	stopped := head.WasStopped(handle, r.record)
	// Nobody has seen a failure in the background, so its session stays in the list even without changes.
	unseenFailure := cmd.Detached && r.executed && status != 0
	// After a longer run nobody notices the time that the shortcut saves, and its layers may be large.
	if wasBrief := time.Since(r.record.Began) < watchDelay; err == nil && wasBrief && !unseenFailure {
		if ended, err := head.EndIfUntouched(context.WithoutCancel(ctx), handle); ended {
			r.unlock(status, err)
			return Exit{Status: status, Ended: true, Stopped: stopped}, err
		}
	}
	err = r.finish(status, err)
	// The bases must be recorded even if the command was ended through ctx.
	ended, afterErr := afterRun(context.WithoutCancel(ctx), handle, unseenFailure && !stopped)
	return Exit{Status: status, Ended: ended, Stopped: stopped}, errors.Join(err, afterErr)
}

// baseSpec returns what a command needs under any isolation and policy.
func baseSpec(h *head.Handle, cmd Command) sandbox.Spec {
	spec := sandbox.Spec{
		Argv: cmd.Args, Env: cmd.Env, Dir: cmd.Dir, InheritFDs: cmd.InheritFiles,
		Stdin: cmd.Stdin, Stdout: cmd.Stdout, Stderr: cmd.Stderr, AroundSuspend: head.WithoutLocks,
	}
	if spec.Env == nil {
		spec.Env = os.Environ()
	}
	spec.Env = setEnv(spec.Env, "WOULDBE_INSIDE", h.Name)
	if len(h.Workspace.GitDirs) > 0 && !disk.Exists(h.Workspace.Root.Join(".git")) {
		// The workspace is a mount of its own here, and git does not look past one for its repository.
		spec.Env = setEnv(spec.Env, "GIT_DISCOVERY_ACROSS_FILESYSTEM", "1")
	}
	if spec.Dir == "" {
		if here, err := disk.RealDir("."); err == nil && here.In(h.Workspace.Root) {
			spec.Dir = string(here)
		} else {
			spec.Dir, spec.Env = string(h.Workspace.Root), setEnv(spec.Env, "PWD", string(h.Workspace.Root))
		}
	} else if cmd.Env == nil && filepath.IsAbs(spec.Dir) {
		spec.Env = setEnv(spec.Env, "PWD", spec.Dir)
	}
	return spec
}

// joinAndUnlock runs a command beside the one that is running. The lock is given up before the command starts.
func joinAndUnlock(ctx context.Context, h *head.Head, cmd Command, spec sandbox.Spec) (Exit, error) {
	sandbox.DropSpare()
	client := h.TakeClient()
	defer client.Close()
	err := checkJoin(h, cmd.Rules, &spec)
	if err == nil {
		err = isolatorOf(h).arrange(h, &spec)
	}
	if err == nil {
		err = launchAgent(h, &spec, cmd)
	}
	h.Unlock()
	if err != nil {
		return Exit{}, err
	}
	status, err := client.Join(ctx, spec)
	return Exit{Status: status, Joined: true}, err
}

// A run is a started command, and the work that goes on beside it.
type run struct {
	process process
	guard   *guard
	glance  *base.Glance
	monitor *monitor
	mounted keptMounted
	// unopened spares the monitor and the end of the run a look at each file. It may be nil.
	unopened *outline.Watch
	// stopUnread sets unread, once the command has ended. That has the user's saves which the session has not read.
	stopUnread func()
	unread     base.UnreadSaves
	// hintAtFlags says which flags the command may have lacked, once it has failed.
	hintAtFlags func()
	// lock is the session's run lock.
	lock   *os.File
	record head.RunRecord
	// restored, unless it is zero, is the record to leave in place of this run's.
	restored head.RunRecord
	// executed is false for a command that was not found, or could not be executed.
	executed bool
	// mustAwaitUnmount is false if the session has only overlays. Their layers can be used while the kernel forgets
	// the files that the command looked at, which takes as long as a short command.
	mustAwaitUnmount bool
	cancel           context.CancelCauseFunc
}

// start starts a command in a stopped session, under the best isolation that works.
func start(ctx context.Context, h *head.Head, cmd Command, spec sandbox.Spec) (*run, error) {
	if h.Meta().Start != 0 {
		if err := plan.Resume(ctx, h); err != nil {
			return nil, err
		}
	}
	for {
		r, err := tryStart(ctx, h, cmd, spec)
		if err == nil {
			return r, nil
		}
		if err = fallBack(ctx, h, err); err != nil {
			// A session that never ran holds nothing, and should not keep its name from the next try.
			if h.Meta().Start == 0 {
				err = errors.Join(err, h.GiveUpName(), h.Destroy())
			}
			return nil, err
		}
	}
}

func tryStart(ctx context.Context, h *head.Head, cmd Command, spec sandbox.Spec) (r *run, err error) {
	before, startDir := h.Meta(), spec.Dir
	if err := adoptPolicy(h, cmd); err != nil {
		return nil, err
	}
	isolator := isolatorOf(h)
	if h.Meta().Policy.VM {
		if isolator, err = newVMIsolator(h, isolator); err != nil {
			return nil, err
		}
	}
	if err := probeOverlays(h); err != nil {
		return nil, err
	}
	sweepers, err := sweep(ctx, h)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			sweepers.close()
		}
	}()
	if h.Meta().Policy.Agent != "" || h.Meta().From != "" {
		if err := plan.ShowUsersHead(ctx, h); err != nil {
			return nil, err
		}
	}
	if err := isolator.arrange(h, &spec); err != nil {
		return nil, err
	}
	mounted, err := keepMounted(h)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			mounted.close()
		}
	}()
	if hasMountsOfItsOwn := h.Meta().Areas[0].Backend == snapshot.ZFS; hasMountsOfItsOwn {
		sandbox.DropSpare()
	}
	desk, err := newDesk(h, cmd.Detached)
	if err != nil {
		return nil, err
	}
	isNoOverlay := func(a head.Area) bool { return a.Backend != snapshot.Overlay }
	r = &run{mounted: mounted, mustAwaitUnmount: slices.ContainsFunc(h.Areas, isNoOverlay)}
	if r.lock, err = store.Lock(ctx, string(h.Dir.RunLock()), nil); err != nil {
		return nil, err
	}
	if cmd.ForEditor {
		r.restored = head.ReadRunRecord(r.lock)
	}
	ctx, r.cancel = context.WithCancelCause(ctx)
	spec.Control, spec.HeldLocks = string(h.Dir.ControlSocket()), []*os.File{r.lock}
	spec.Warn = h.Workspace.Warn
	watch := nextWatch(h)
	r.glance = watch.Glance()
	spec.BeforeExec = func() error {
		if resumesOnHost := before.Start != 0 && !h.Meta().Policy.VM; resumesOnHost && spec.ReportsOpens() {
			r.unopened = head.WatchOutline(h)
		}
		r.glance.Wait()
		err := h.BeginRun(cmd.shown(), startDir, cmd.ForEditor)
		if err == nil {
			r.record.Began = time.Now()
			r.record.Store(r.lock)
			h.UseStoreStandIns()
		}
		return err
	}
	spec.Executed = func() {
		if r.executed = true; cmd.Started != nil {
			cmd.Started()
		}
	}
	unread := watchUnread(h, &spec)
	if cmd.ServeInside != nil && (!cmd.ServesOnlyGit || h.Meta().Policy.HoldPush) {
		spec.ServeInside = func(conn net.Conn) { cmd.ServeInside(ctx, conn) }
	}
	if r.guard, err = newGuard(ctx, h, &spec, desk); err == nil {
		if err = errors.Join(hideFromGit(ctx, h, &spec), launchAgent(h, &spec, cmd)); err == nil {
			r.process, err = isolator.start(ctx, spec)
		}
		if err != nil {
			h.UseRealStores() // nothing will finish a run that did not start
			err = errors.Join(err, r.guard.stop())
		}
	}
	if err != nil {
		r.cancel(err)
		r.unopened.Close()
		r.glance.Stop()
		unread.Stop(0)
		r.unlock(0, err)
		return nil, errors.Join(err, h.RestoreMeta(before))
	}
	number := h.Meta().Runs
	r.stopUnread = func() { r.unread = unread.Stop(number) }
	w, inVM := h.Workspace, h.Meta().Policy.VM
	r.hintAtFlags = func() {
		if inVM {
			return // A guest has its own system to write to, and its own Docker.
		}
		for _, hint := range failureHints(&spec, w.Root, startDir) {
			w.Notify("%s", hint)
		}
	}
	r.guard.start(ctx, r.process, r.cancel)
	r.monitor = startMonitor(ctx, h, watch, r.glance, r.cancel)
	sweepers.runBeside(ctx, r.monitor)
	return r, nil
}

// waitUntilIdle returns once the command and all the work beside it have ended.
func (r *run) waitUntilIdle() (int, error) {
	status, err := r.process.WaitUntilIdle()
	r.cancel(nil)
	if failedByItself := status > 0 && status < 126; failedByItself {
		r.hintAtFlags()
	}
	r.glance.Stop()
	r.stopUnread()
	r.monitor.wait()
	r.mounted.close()
	return status, errors.Join(err, r.guard.stop())
}

// release lets the kernel take down, in the background, what the run has left.
func (r *run) release() {
	r.unopened.Close()
	go func() { _, _ = r.process.Wait() }() // A failure that matters has been reported by now.
}

// finish ends the run of a session that may go on. It returns err, or else why that failed.
func (r *run) finish(status int, err error) error {
	r.unread.Write(string(r.monitor.session.Dir.Path))
	if r.mustAwaitUnmount {
		_, endErr := r.process.Wait()
		err = cmp.Or(err, endErr)
	}
	// Release the run lock before afterRun takes the session's lock. A process that holds the session's lock may
	// be waiting for the run to end.
	r.unlock(status, err)
	return err
}

// ownFailure is the status on record for a run in which wouldbe itself failed.
const ownFailure = 125

// unlock stores how the run ended, if it began, and then releases the run lock.
func (r *run) unlock(status int, err error) {
	if err != nil {
		status = ownFailure
	}
	if !r.record.Began.IsZero() {
		r.record.Ended, r.record.Status = time.Now(), status
		cmp.Or(r.restored, r.record).Store(r.lock)
	}
	store.Unlock(r.lock) // The supervisor has it too, and may not have exited yet.
}

// afterRun records the run's last bases, which taking the lock does. It then ends an unnamed session
// that has nothing to show, unless it must be kept.
func afterRun(ctx context.Context, handle *head.Handle, mustKeep bool) (ended bool, err error) {
	h, err := oplog.LockAndRecover(ctx, handle)
	if errors.Is(err, state.ErrNotFound) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	defer h.Unlock()
	if h.Name == head.Throwaway || h.Running {
		return false, nil
	}
	if err := head.SayDueNotice(h); err != nil {
		return false, err
	}
	if head.EndsIfUnchanged(h) && !mustKeep {
		survey, err := plan.SurveyHead(ctx, h)
		if err != nil {
			return false, err
		}
		if !survey.HasChanges() {
			return true, h.End(len(survey.Pairs))
		}
	}
	h.StartJanitor()
	return false, nil
}
