package session

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// A Command is a program to run in a session.
type Command struct {
	// Args is the program and its arguments. No shell is involved.
	Args []string
	// Env is the environment. If it is nil, that of this process.
	Env []string
	// Dir is where it starts. If it is empty, the current directory if that is in the workspace, or
	// else the workspace.
	Dir string
	// The streams are the null device where they are nil.
	Stdin, Stdout, Stderr *os.File
	// InheritFiles passes on the other descriptors that this process inherited.
	InheritFiles bool
	Policy       Policy
	// Inside answers requests that programs in the session make with Ask. It may be nil.
	Inside func(ctx context.Context, r Request) (status int)
}

// Exit is how a run ended.
type Exit struct {
	// Status is the command's own: 128+N for signal N, 126 if it could not be executed, and 127 if
	// it was not found.
	Status int
	// Joined means that the session was running already, and may be still.
	Joined bool
	// Ended means that the session had no name and no changes, and is gone.
	Ended bool
}

// Run runs a command in the session, joining it if it is running, and waits for the command and
// all that it started. An error means that wouldbe failed, not the command.
func (s *Session) Run(ctx context.Context, cmd Command) (Exit, error) {
	if len(cmd.Args) == 0 {
		return Exit{}, hint.New("there is no command to run", "name one, as in `wouldbe run -- make`")
	}
	spec := s.baseSpec(cmd)
	leave, err := s.enter(ctx)
	if err != nil {
		return Exit{}, err
	}
	if err = s.attach(ctx); err == nil && s.running {
		exit, err := s.join(ctx, cmd, spec, leave)
		if errors.Is(err, sandbox.ErrTooLate) && sleep(ctx, time.Millisecond) {
			return s.Run(ctx, cmd) // that run was just ending, so this one follows it
		}
		return exit, err
	}
	var r *run
	if err == nil {
		r, err = s.start(ctx, cmd, spec)
	}
	leave()
	if err != nil {
		return Exit{}, err
	}
	status, err := r.wait()
	// Taking stock must not be cut short by what ended the command.
	ended, settleErr := s.afterRun(context.WithoutCancel(ctx))
	return Exit{Status: status, Ended: ended}, errors.Join(err, settleErr)
}

func (s *Session) baseSpec(cmd Command) sandbox.Spec {
	spec := sandbox.Spec{
		Argv: cmd.Args, Env: cmd.Env, Dir: cmd.Dir, InheritFDs: cmd.InheritFiles,
		Stdin: cmd.Stdin, Stdout: cmd.Stdout, Stderr: cmd.Stderr,
	}
	if spec.Env == nil {
		spec.Env = os.Environ()
	}
	spec.Env = setEnv(spec.Env, "WOULDBE_INSIDE", s.name)
	if len(s.w.gitDirs) > 0 && !exists(s.w.root.Join(".git")) {
		// The workspace is a mount of its own here, and git does not look past one for its repository.
		spec.Env = setEnv(spec.Env, "GIT_DISCOVERY_ACROSS_FILESYSTEM", "1")
	}
	if spec.Dir == "" {
		if here, err := realDir("."); err == nil && here.In(s.w.root) {
			spec.Dir = string(here)
		} else {
			spec.Dir, spec.Env = string(s.w.root), setEnv(spec.Env, "PWD", string(s.w.root))
		}
	}
	return spec
}

func setEnv(env []string, name, value string) []string {
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	return append(env, name+"="+value)
}

func (s *Session) join(ctx context.Context, cmd Command, spec sandbox.Spec, leave func()) (Exit, error) {
	client := s.client
	s.client = nil
	defer client.Close()
	err := s.checkJoin(cmd.Policy, &spec)
	if err == nil {
		err = s.isolate(&spec)
	}
	leave()
	if err != nil {
		return Exit{}, err
	}
	status, err := client.Join(ctx, spec)
	return Exit{Status: status, Joined: true}, err
}

// A run is a sandbox and what attends it.
type run struct {
	box     *sandbox.Sandbox
	guard   *guard
	lock    *os.File
	monitor *monitor
	cancel  context.CancelCauseFunc
}

func (s *Session) start(ctx context.Context, cmd Command, spec sandbox.Spec) (*run, error) {
	if s.meta.Start != 0 {
		follower := s.newHeadFollower(ctx)
		if err := s.resume(ctx); err != nil {
			return nil, err
		}
		if err := follower.followUnlessFrozen(ctx); err != nil {
			return nil, err
		}
	}
	for {
		r, err := s.tryStart(ctx, cmd, spec)
		if err == nil {
			return r, nil
		}
		if err = s.fallBack(ctx, err); err != nil {
			// A session that never ran holds nothing, and should not keep its name from the next try.
			if s.meta.Start == 0 {
				err = errors.Join(err, s.unname(), s.destroy())
			}
			return nil, err
		}
	}
}

func (s *Session) tryStart(ctx context.Context, cmd Command, spec sandbox.Spec) (r *run, err error) {
	before := s.meta
	if err := s.adoptPolicy(cmd.Policy, cmd.Args); err != nil {
		return nil, err
	}
	s.places = s.newPlaces()
	if err := errors.Join(s.probe(), s.isolate(&spec)); err != nil {
		return nil, err
	}
	r = &run{}
	if r.lock, err = store.Lock(ctx, string(s.dir.Join("running")), nil); err != nil {
		return nil, err
	}
	ctx, r.cancel = context.WithCancelCause(ctx)
	spec.Control, spec.Hold = string(s.dir.Join("control")), []*os.File{r.lock}
	spec.Warn = func(message string) { s.w.notify("%s", message) }
	spec.BeforeExec = func() error { return s.beginRun(cmd) }
	if cmd.Inside != nil {
		spec.Door = door(ctx, cmd.Inside)
	}
	if r.guard, err = s.newGuard(&spec); err == nil {
		if err = s.veil(ctx, &spec); err == nil {
			r.box, err = sandbox.Start(ctx, spec)
		}
		if err != nil {
			err = errors.Join(err, r.guard.stop())
		}
	}
	if err != nil {
		r.cancel(err)
		r.lock.Close()
		s.meta = before
		return nil, errors.Join(err, s.saveMetaDurably())
	}
	r.guard.start(ctx, r.box, r.cancel)
	r.monitor = s.startMonitor(ctx, r.cancel)
	return r, nil
}

func (s *Session) beginRun(cmd Command) error {
	resumed := s.meta.Start != 0
	if err := s.markStart(); err != nil {
		return err
	}
	s.meta.Runs++
	s.history = nil // the next load opens this run's
	s.meta.Command, s.meta.Unsettled = cmd.Args, true
	s.meta.willWrite()
	if resumed {
		// After a power loss, a head that was written must not pass for the one that was synced.
		return s.saveMetaDurably()
	}
	return s.saveMeta()
}

func (r *run) wait() (int, error) {
	status, err := r.box.Wait()
	r.cancel(nil)
	r.monitor.wait()
	err = errors.Join(err, r.guard.stop())
	// Let go before taking the session's lock: whoever holds that may be waiting for this.
	r.lock.Close()
	return status, err
}

// afterRun takes stock, and ends an unnamed session that has nothing to show.
func (s *Session) afterRun(ctx context.Context) (ended bool, err error) {
	leave, err := s.enter(ctx)
	if errors.Is(err, ErrNotFound) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	defer leave()
	if s.name == throwaway || s.running {
		return false, nil
	}
	// A session that has been committed from, or saved, has a past that someone may want back.
	if s.meta.Unnamed && !exists(s.dir.Join("logged")) && !exists(s.checkpointDir()) {
		v, err := s.survey(ctx)
		if err != nil {
			return false, err
		}
		if !v.matters() {
			return true, s.drop(len(v.pairs))
		}
	}
	s.w.startJanitor(s)
	return false, nil
}

// settle records the last bases of a run that has ended, however it did.
func (s *Session) settle(ctx context.Context) error {
	if !s.meta.Unsettled {
		return nil
	}
	s.settlePolicy()
	touched, err := s.capture(ctx)
	if err != nil {
		return err
	}
	s.tellOfCopies(touched)
	if last := latest(touched); last.ctime >= s.meta.Start {
		s.meta.Due = &Checkpoint{Time: time.Now(), Label: "after " + text.Command(s.meta.Command), Automatic: true}
	}
	// With its bases only in memory the session can be read, and whoever enters it next settles it again.
	if s.ledger.Unsaved() != nil {
		return nil
	}
	s.meta.Unsettled, s.meta.LedgerSize = false, s.ledger.Size()
	if err := s.saveSettled(); err != nil {
		return unlessFull(err)
	}
	return s.retireRun()
}

// saveSettled saves the state after a run. If that is not durable, a power loss before the janitor's
// sync may leave it unreadable, which is only worth risking for a first run that was over in a moment.
func (s *Session) saveSettled() error {
	if s.meta.Runs <= 1 && time.Since(time.Unix(0, s.meta.Start)) < 2*time.Second {
		return s.saveMeta()
	}
	if err := s.ledger.Sync(); err != nil {
		return err
	}
	return s.saveMetaDurably()
}
