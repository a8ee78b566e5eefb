package runner

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/agent"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hooks"
	"github.com/wouldbe-cli/wouldbe/internal/policy"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// launchAgent adds the preset's arguments and hooks to a command that starts a run, or joins one.
func launchAgent(h *head.Head, spec *sandbox.Spec, cmd Command) error {
	preset := h.Meta().Policy.Agent
	if preset == "" {
		return nil
	}
	launch, err := policy.LaunchOf(string(h.Workspace.Home), preset, spec.Argv)
	if err != nil {
		return err
	}
	args := launch.Args
	if preset == "codex" && spec.Confine != nil {
		copyOfWorkspace, err := h.Areas[0].Mount()
		if err != nil {
			return err
		}
		args = slices.Concat(args, agent.CodexTrustArgs(launch.Dir, h.Workspace.Root, string(copyOfWorkspace.Bind)))
	}
	if servesHooks := cmd.ServeInside != nil && !cmd.ServesOnlyGit; launch.Hooks != "" && servesHooks {
		hookArgs, err := addHooks(h, spec, launch)
		if err != nil {
			h.Workspace.Notify("%s runs without wouldbe's hooks: %v", preset, err)
		}
		args = slices.Concat(args, hookArgs)
	}
	if launch.IsAgent {
		spec.Argv = agent.WithArgs(spec.Argv, args)
	}
	return nil
}

// addHooks puts a kit where the command sees it, and returns the arguments that the agent needs for it.
func addHooks(h *head.Head, spec *sandbox.Spec, launch policy.Launch) (args []string, err error) {
	dir := providedDir(h, spec).Join("hooks")
	kit, err := hooks.KitFor(launch.Hooks, hooks.Site{Dir: string(dir), Getenv: func(name string) string { return getEnv(spec.Env, name) }})
	if err != nil {
		return nil, err
	}
	// A command that joins a run finds the files there.
	if !h.Running {
		_, err = provideSelf(h, spec, "hooks/"+hooks.Program)
		for name, content := range kit.Files {
			_, fileErr := provide(h, spec, "hooks/"+name, content)
			err = errors.Join(err, fileErr)
		}
	}
	if homeIsReadOnly := !isolatorOf(h).capturesHome(); err == nil && kit.Needs != "" && homeIsReadOnly {
		err = os.MkdirAll(string(launch.Dir.Join(kit.Needs)), 0o700)
	}
	if err == nil && kit.Link != "" && !h.Running {
		err = linkInSession(h, launch.Dir.Join(kit.Link), dir)
	}
	if err != nil {
		return nil, err
	}
	for name, value := range kit.Env {
		spec.Env = setEnv(spec.Env, name, value)
	}
	return kit.Args, nil
}

// linkInSession makes a symlink two levels below an agent's directory, which only the session has.
func linkInSession(h *head.Head, at, target tree.Path) error {
	agents, link := h.Meta().Policy.State, disk.PlainDir()
	link.Kind, link.Target = tree.Symlink, string(target)
	if !isolatorOf(h).capturesHome() {
		return agents.PutInStandIn(h.Dir.PrivateDir(), at, link)
	}
	area := h.AreaOf(at)
	if area == nil || !agents.Owns(at) {
		return fmt.Errorf("%s is not among the preset's private paths", at)
	}
	if parent, err := h.View().Stat(at.Dir()); err != nil {
		return err
	} else if !parent.Exists() {
		if err := area.Put(at.Dir(), disk.PlainDir()); err != nil {
			return err
		}
	}
	return area.Put(at, link)
}
