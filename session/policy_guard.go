package session

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/activity"
	"github.com/wouldbe-cli/wouldbe/internal/agent"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/pnpm"
	"github.com/wouldbe-cli/wouldbe/internal/policy"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A guard enforces the policy during one run.
type guard struct {
	s       *Session
	policy  policy.Policy
	control string
	// sharer has no files unless the session has its own copies of them.
	sharer   agent.Sharer
	recorder *activity.Recorder
	network  *network
	group    sync.WaitGroup
	started  bool
}

// newGuard adds the policy to spec, just before the sandbox starts. The session is entered.
func (s *Session) newGuard(spec *sandbox.Spec) (g *guard, err error) {
	p := s.meta.Policy
	g = &guard{s: s, policy: p, control: spec.Control}
	spec.Env, spec.NoRenameTrap = p.Environ(spec.Env, string(s.meta.Home)), p.NoRenameTrap
	if err := errors.Join(s.restrictView(spec), g.share(spec)); err != nil {
		return nil, err
	}
	begin := spec.BeforeExec
	spec.BeforeExec = func() error {
		err := begin()
		if err == nil {
			switchStores(s, pnpm.UseStandIns)
		}
		return err
	}
	if p.Trace || p.Net.Proxied() {
		g.recorder = activity.NewRecorder(s.activityFile(), p.Trace, p.Net.Proxied())
	}
	if p.Trace {
		spec.Trace = func(e sandbox.Event) {
			if e.Kind == sandbox.Exec {
				g.recorder.Path(activity.Ran, e.Path)
			} else {
				g.recorder.Path(activity.WasRead, e.Path)
			}
		}
	}
	if p.Net != policy.Open {
		g.network, err = s.newNetwork(spec, g.recorder)
	} else if len(p.Publish) > 0 {
		s.w.notify("nothing is published: while the network is open, the session's ports are the machine's")
	}
	return g, err
}

// restrictView says in spec what is hidden, and what is real.
func (s *Session) restrictView(spec *sandbox.Spec) error {
	p := s.meta.Policy
	view, err := p.View(string(s.meta.Home), string(s.w.root))
	if err != nil {
		return err
	}
	spec.Pass, spec.Hide, spec.Reveal = slices.Clone(p.Pass), view.Hide, view.Reveal
	if p.HideHome {
		spec.Reveal = append(spec.Reveal, asStrings(s.w.gitDirs)...)
	}
	var inWorkspace []string
	for _, path := range view.Hide {
		if hidden := tree.Path(path); hidden.Below(s.w.root) && exists(hidden) {
			inWorkspace = append(inWorkspace, s.w.show(hidden))
		}
	}
	if len(inWorkspace) > 0 && s.meta.Isolation == confined {
		return hint.New(inWorkspace[0]+" cannot be hidden without user namespaces", "`wouldbe doctor` says how to get them")
	}
	s.tellOfTracked(inWorkspace)
	// The ssh agent is within reach exactly if the variable that names it is.
	for _, pair := range spec.Env {
		if path, ok := strings.CutPrefix(pair, "SSH_AUTH_SOCK="); ok {
			socket, err := resolve(path)
			if e, _ := tree.Live().Stat(socket); err == nil && e.Kind == tree.Socket && !s.places.policy.ignores(socket) {
				spec.Pass, spec.Reveal = append(spec.Pass, path), append(spec.Reveal, path)
			}
		}
	}
	return nil
}

// tellOfTracked warns that hiding a file does not hide it from git. It is advice, so a git that
// fails is not reported.
func (s *Session) tellOfTracked(hidden []string) {
	if len(hidden) == 0 || len(s.w.gitDirs) == 0 || s.meta.Runs > 0 {
		return
	}
	git := exec.Command("git", append([]string{"--literal-pathspecs", "-c", "core.fsmonitor=false", "ls-files", "-z", "--"}, hidden...)...)
	git.Dir = string(s.w.root)
	if out, err := git.Output(); err == nil && len(out) > 0 {
		first, _, _ := strings.Cut(string(out), "\x00")
		s.w.notify("%s is hidden but tracked: git in the session can read it from history", text.Quote(first))
	}
}

func (s *Session) sharer() agent.Sharer {
	return agent.Sharer{State: s.meta.Policy.State, Ledger: string(s.dir.Join("shared"))}
}

// share gives the session the real logins.
func (g *guard) share(spec *sandbox.Spec) error {
	s := g.s
	if len(g.policy.State.Files) == 0 {
		return nil
	}
	s.rescueLogins()
	if s.meta.Isolation != full {
		// Home is read-only then, so the most that can be had is a login written in place.
		for _, f := range g.policy.State.Files {
			if f.Kind != agent.Keyed && !f.Real.In(s.w.root) && exists(f.Real) {
				spec.Pass = append(spec.Pass, string(f.Real))
			}
		}
		return nil
	}
	g.sharer = s.sharer()
	head := s.head()
	return g.sharer.Begin(head, func(p tree.Path, n tree.Node) error {
		if dir, err := head.Stat(p.Dir()); err != nil || !dir.IsDir() {
			return err // the session has removed the directory
		}
		return s.areaOf(p).Put(p, n)
	})
}

// rescueLogins settles the other sessions that crashed while an agent ran, since one of them may
// hold the only login that still works. What fails here is reported when that session is next used.
func (s *Session) rescueLogins() {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	workspaces, _ := s.w.all()
	for _, w := range workspaces {
		names, _ := w.Names()
		for _, name := range names {
			other, err := w.Session(name)
			if err != nil || other.dir == s.dir || !other.sharer().Interrupted() || other.isRunning() {
				continue
			}
			if unlock, err := other.lock(ctx); err == nil {
				if other.load() == nil && !other.running {
					other.settlePolicy()
				}
				unlock()
			}
			other.Close()
		}
	}
}

// start is called once the command runs. ctx ends with the run, and abort ends the run.
func (g *guard) start(ctx context.Context, box *sandbox.Sandbox, abort context.CancelCauseFunc) {
	g.started = true
	if g.network != nil {
		g.network.start(ctx, box)
		g.group.Go(func() { g.network.follow(ctx, abort) })
	}
	if len(g.sharer.Files) > 0 {
		g.group.Go(func() {
			if err := g.watchLogins(ctx); err != nil && !errors.Is(err, sandbox.ErrEnded) {
				g.s.w.notify("logins will be shared only when the run ends: %v", err)
			}
		})
	}
	if limit := g.policy.Timeout; limit > 0 {
		g.group.Go(func() {
			if sleep(ctx, limit) {
				err := fmt.Errorf("the run reached its limit of %s, so its command was ended", limit)
				g.s.w.notify("%v", err)
				abort(err)
			}
		})
	}
}

func (g *guard) watchLogins(ctx context.Context) error {
	client, err := sandbox.Dial(g.control)
	if err != nil {
		return err
	}
	defer client.Close()
	root, err := client.Root()
	if err != nil {
		return err
	}
	defer root.Close()
	g.sharer.Watch(ctx, &tree.Root{Real: "/", At: "/", Within: root}, func() error {
		again, err := client.Root()
		if err != nil {
			return err
		}
		return again.Close()
	})
	return nil
}

// stop is called when the sandbox has ended, or did not start, and start's context is done.
func (g *guard) stop() (err error) {
	g.group.Wait()
	if !g.started { // A run that did not start is never settled.
		switchStores(g.s, pnpm.UseRealStores)
	}
	if g.network != nil {
		err = g.network.close()
	}
	if g.recorder != nil {
		hosts, recordErr := g.recorder.Close()
		if recordErr != nil {
			g.s.w.notify("%v", recordErr)
		}
		g.tellOfRefusals(hosts)
	}
	return err
}

// tellOfRefusals makes up for the clients that do not show why a proxy refused them.
func (g *guard) tellOfRefusals(hosts []activity.Host) {
	const most = 5
	var names []string
	for _, h := range hosts {
		if h.Refused > 0 && h.Reached == 0 {
			names = append(names, h.Name)
		}
	}
	if len(names) > most {
		names = append(names[:most], fmt.Sprintf("and %d more", len(names)-most))
	}
	if len(names) > 0 {
		g.s.w.notify("refused %s; --allow HOST lets a run reach one", strings.Join(names, ", "))
	}
}

// settlePolicy is called once after each run, also one that was killed, before the head is read,
// discarded or removed. The session is entered. A failure must not make the session unusable.
func (s *Session) settlePolicy() {
	switchStores(s, pnpm.UseRealStores)
	if err := errors.Join(s.sharer().Finish(s.head()), s.meta.Policy.State.ReturnLogins(s.dir.Join("private"))); err != nil {
		s.w.notify("%v; the session %s keeps its copy until it is discarded", err, s.name)
	}
}
