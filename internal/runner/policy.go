package runner

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/term"

	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/policy"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/internal/state"
)

// PolicyRequest describes a command, and the rules of its flags, for loading a policy.
func PolicyRequest(w *state.Workspace, flags []policy.Rule, argv []string) (r policy.Request, err error) {
	r = policy.Request{
		Home: string(w.Home), Workspace: string(w.Root), State: string(w.StateDir.Path), Command: argv, Flags: flags, Warn: w.Warn,
	}
	if len(r.Flags) > 0 {
		if r.Dir, err = os.Getwd(); err == nil {
			r.Dir, err = filepath.EvalSymlinks(r.Dir)
		}
	}
	return r, err
}

// nextPolicy returns the policy that a run would have.
func nextPolicy(h *head.Head, flags []policy.Rule, argv []string) (next policy.Policy, err error) {
	r, err := PolicyRequest(h.Workspace, flags, argv)
	if err != nil {
		return next, err
	}
	if h.Meta().Runs == 0 && len(h.Meta().Policy.Rules) == 0 {
		return policy.Load(r)
	}
	return h.Meta().Policy.Resume(r)
}

// adoptPolicy adds a run's policy to the one that the session remembers.
func adoptPolicy(h *head.Head, cmd Command) error {
	next, err := nextPolicy(h, cmd.Rules, cmd.Args)
	if cmd.Stdin != nil && next.Agent != "" && term.IsTerminal(int(cmd.Stdin.Fd())) {
		next = next.WithPushesHeldByDefault(string(h.Workspace.Home))
	}
	if err == nil {
		err = checkLimitsHaveVM(cmd.Rules, next)
	}
	if err == nil {
		next, err = next.WithCurrentPreset(policy.Request{Home: string(h.Workspace.Home), Workspace: string(h.Workspace.Root)})
	}
	if err == nil {
		next, err = next.ResolvePaths(h.Workspace.Warn)
	}
	if err == nil {
		h.SetPolicy(next)
	}
	return err
}

// checkJoin gives a command that joins a run the policy in force. It fails if another is asked for.
func checkJoin(h *head.Head, flags []policy.Rule, spec *sandbox.Spec) error {
	now := h.Meta().Policy
	next, err := nextPolicy(h, flags, spec.Argv)
	if err == nil && next.Agent != now.Agent {
		return hint.New(fmt.Sprintf("%s is running, so its preset cannot change", h.Name),
			fmt.Sprintf("join it with --agent %s, or wait for its command to end", cmp.Or(now.Agent, "none")))
	} else if err == nil {
		next, err = next.ResolvePaths(h.Workspace.Warn)
	}
	if err == nil && !next.Equal(now) {
		return hint.New(h.Name+" is running, so its policy cannot change",
			"join it without those flags, or wait for its command to end; `wouldbe allow` adds a host at once")
	}
	spec.Env = now.Withheld.Environ(now.Environ(spec.Env, string(h.Meta().Home)))
	if h.Meta().Isolation != head.LandlockOnly {
		moveDatabases(h, spec)
	}
	return err
}
