package runner

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/activity"
	"github.com/wouldbe-cli/wouldbe/internal/agent"
	"github.com/wouldbe-cli/wouldbe/internal/clock"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/policy"
	"github.com/wouldbe-cli/wouldbe/internal/proxy"
	"github.com/wouldbe-cli/wouldbe/internal/question"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A guard enforces the policy during one run.
type guard struct {
	session *head.Handle
	policy  policy.Policy
	control string
	// sharer has no files unless the session has its own copies of them.
	sharer   agent.Sharer
	recorder *activity.Recorder
	network  *network
	tokens   *tokenProxy
	// command is nil until the command has started.
	command atomic.Pointer[process]
	// desk is where any part of the run asks the user.
	desk  *question.Desk
	group sync.WaitGroup
}

// newGuard adds the policy to spec, just before the sandbox starts.
func newGuard(ctx context.Context, h *head.Head, spec *sandbox.Spec, desk *question.Desk) (g *guard, err error) {
	p := h.Meta().Policy
	g = &guard{session: h.Handle, policy: p, control: spec.Control, desk: desk}
	chain := proxy.ChainFrom(spec.Env) // The command does not get those variables.
	hiding := newHiding(h, spec)
	spec.Env, spec.NoRenameTrap = p.Environ(spec.Env, string(h.Meta().Home)), p.NoRenameTrap
	defer func(g *guard) {
		if err != nil {
			g.tokens.close()
		}
	}(g)
	if g.tokens, err = newTokenProxy(ctx, g, hiding, chain); err != nil {
		return nil, err
	}
	if err := errors.Join(holdPushes(ctx, hiding), restrictView(h, spec, hiding)); err != nil {
		return nil, err
	}
	guardPrograms(h, spec, desk)
	if err := g.shareLogins(h, spec); err != nil {
		return nil, err
	}
	if err := keepConversations(h, spec); err != nil {
		return nil, err
	}
	if p.Trace || p.Net.Proxied() {
		g.recorder = activity.NewRecorder(string(h.Dir.ActivityFile()), p.Trace, p.Net.Proxied())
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
		g.network, err = newNetwork(h, spec, g, chain)
	} else if len(p.Publish) > 0 {
		h.Workspace.Notify("nothing is published: while the network is open, the session's ports are the machine's")
	}
	return g, err
}

// restrictView adds to spec the paths that the policy hides, reveals and passes through.
func restrictView(h *head.Head, spec *sandbox.Spec, hiding *hiding) error {
	p := h.Meta().Policy
	view, err := p.View(string(h.Meta().Home), string(h.Workspace.Root))
	if err != nil {
		return err
	}
	view.Hide = append(view.Hide, hiding.tokenFiles...)
	spec.Pass, spec.Hide, spec.Reveal = slices.Clone(p.Pass), view.Hide, view.Reveal
	if p.HideHome {
		spec.Reveal = append(spec.Reveal, disk.AsStrings(h.Workspace.GitDirs)...)
	}
	var inWorkspace []string
	for _, path := range view.Hide {
		if hidden := tree.Path(path); hidden.Below(h.Workspace.Root) && disk.Exists(hidden) {
			inWorkspace = append(inWorkspace, h.Workspace.DisplayPath(hidden))
		}
	}
	if len(inWorkspace) > 0 && !isolatorOf(h).hidesInWorkspace() {
		return hint.New(inWorkspace[0]+" cannot be hidden without user namespaces", "`wouldbe doctor` says how to get them")
	}
	warnAboutTracked(h, inWorkspace)
	// The command can reach the ssh agent if, and only if, the policy leaves it the variable SSH_AUTH_SOCK.
	for _, pair := range spec.Env {
		if path, ok := strings.CutPrefix(pair, "SSH_AUTH_SOCK="); ok {
			socket, err := disk.ResolvePath(path)
			if e, _ := tree.Live().Stat(socket); err == nil && e.Kind == tree.Socket && !h.Places.Policy.Ignores(socket) {
				spec.Pass, spec.Reveal = append(spec.Pass, path), append(spec.Reveal, path)
			}
		}
	}
	return hiding.finish(view)
}

// warnAboutTracked warns that hiding a file does not hide it from git. It is advice, so a git that
// fails is not reported.
func warnAboutTracked(h *head.Head, hidden []string) {
	if len(hidden) == 0 || len(h.Workspace.GitDirs) == 0 || h.Meta().Runs > 0 {
		return
	}
	git := exec.Command("git", append([]string{"--literal-pathspecs", "-c", "core.fsmonitor=false", "ls-files", "-z", "--"}, hidden...)...)
	git.Dir = string(h.Workspace.Root)
	if out, err := git.Output(); err == nil && len(out) > 0 {
		first, _, _ := strings.Cut(string(out), "\x00")
		h.Workspace.Notify("%s is hidden but tracked: git in the session can read it from history", text.Quote(first))
	}
}

// shareLogins gives the session the real logins.
func (g *guard) shareLogins(h *head.Head, spec *sandbox.Spec) error {
	if len(g.policy.State.Files) == 0 {
		return nil
	}
	rescueLogins(h)
	if !isolatorOf(h).capturesHome() {
		// Without overlays, home is read-only. Passing the login files through at least lets the agent rewrite
		// them in place.
		for _, f := range g.policy.State.Files {
			if f.Kind != agent.Keyed && !f.Real.In(h.Workspace.Root) && disk.Exists(f.Real) {
				spec.Pass = append(spec.Pass, string(f.Real))
			}
		}
		return nil
	}
	g.sharer = h.Sharer()
	head := h.View()
	return g.sharer.Begin(head, func(p tree.Path, n tree.Node) error {
		if dir, err := head.Stat(p.Dir()); err != nil || !dir.IsDir() {
			return err // the session has removed the directory
		}
		return h.AreaOf(p).Put(p, n)
	})
}

// rescueLogins takes the logins back from the other sessions that crashed while an agent ran, since one
// of them may hold the only login that still works.
func rescueLogins(h *head.Head) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	workspaces, _ := h.Workspace.All()
	for _, w := range workspaces {
		names, _ := w.Names()
		for _, name := range names {
			if other, err := head.ByName(w, name); err == nil && other.Dir != h.Dir {
				other.ReturnLogins(ctx)
				other.Close()
			}
		}
	}
}

// start begins the guard's work beside a command that has started. ctx ends when the run does, and calling abort
// ends the run.
func (g *guard) start(ctx context.Context, command process, abort context.CancelCauseFunc) {
	g.command.Store(&command)
	if g.network != nil {
		g.network.start(ctx, command)
		ports := newPublisher(g.network, command)
		g.group.Go(func() { ports.run(ctx) })
		g.group.Go(func() { g.network.follow(ctx, abort) })
	}
	if len(g.sharer.Files) > 0 {
		g.group.Go(func() {
			if err := g.watchLogins(ctx); err != nil && !errors.Is(err, sandbox.ErrEnded) {
				g.session.Workspace.Notify("logins will be shared only when the run ends: %v", err)
			}
		})
	}
	if limit := g.policy.Timeout; limit > 0 {
		g.group.Go(func() {
			if clock.Sleep(ctx, limit) {
				err := fmt.Errorf("the run reached its limit of %s, so its command was ended", limit)
				g.session.Workspace.Notify("%v", err)
				abort(err)
			}
		})
	}
}

// askerOf names the program that has made a connection, or returns "".
func (g *guard) askerOf(client net.Conn) string {
	if command := g.command.Load(); command != nil && client != nil {
		return (*command).OwnerOf(client)
	}
	return ""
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

// stop waits for the guard's work, and releases the network and the recorder. Call it once start's context is
// done, or if the command did not start.
func (g *guard) stop() (err error) {
	g.group.Wait()
	if g.network != nil {
		err = g.network.close()
	}
	if g.recorder != nil {
		hosts, recordErr := g.recorder.Close()
		if recordErr != nil {
			g.session.Workspace.Notify("%v", recordErr)
		}
		g.warnAboutRefusals(hosts)
	}
	g.tokens.close()
	return errors.Join(err, g.desk.Close())
}

// warnAboutRefusals names the hosts that the proxy refused, because many clients do not show the proxy's reason.
func (g *guard) warnAboutRefusals(hosts []activity.Host) {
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
		g.session.Workspace.Notify("refused %s; --allow HOST lets a run reach one", strings.Join(names, ", "))
	}
}
