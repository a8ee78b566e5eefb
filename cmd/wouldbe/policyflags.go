package main

import (
	"strconv"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/session"
)

// policyFlags adds the flags that say what a run may reach.
func policyFlags(cmd *cobra.Command, p *session.Policy) {
	flags := cmd.Flags()
	// A toggle that is not given stays nil, and not false, so that the configuration and the preset decide.
	toggle := func(into **bool, name, usage string) {
		flags.BoolFunc(name, usage, func(value string) error {
			on, err := strconv.ParseBool(value)
			*into = &on
			return err
		})
	}
	flags.StringArrayVar(&p.Capture, "capture", nil, "another `PATH` to make copy-on-write")
	flags.StringArrayVar(&p.Pass, "pass", nil, "a `PATH` where writes reach the real files at once, and are not changes")
	flags.StringArrayVar(&p.Hide, "hide", nil, "a `PATH` or glob that is empty inside, and never a change")
	toggle(&p.HideSecrets, "hide-secrets", "hide well-known credentials, in files and in the environment")
	toggle(&p.HideHome, "hide-home", "hide home, apart from the workspace and what is revealed")
	flags.StringArrayVar(&p.Reveal, "reveal", nil, "a `PATH` to exempt from hiding")
	flags.StringArrayVar(&p.HideEnv, "hide-env", nil, "the `NAME` of a variable to remove; * is a wildcard")
	flags.StringArrayVar(&p.RevealEnv, "reveal-env", nil, "the `NAME` of a variable to exempt from hiding")
	flags.StringVar(&p.Agent, "agent", "", "the `PRESET` of a coding agent, or none (default: by the command's name)")
	flags.StringVar(&p.Net, "net", "", "the network's `MODE`: open (the default), off, allow or ask")
	flags.StringArrayVar(&p.Allow, "allow", nil, "a `HOST[:PORT]` that may be reached; implies --net allow")
	flags.StringArrayVar(&p.Deny, "deny", nil, "a `HOST[:PORT]` that may not")
	flags.StringArrayVar(&p.Publish, "publish", nil, "a `[HOSTPORT:]PORT` of a private network to make reachable at 127.0.0.1")
	flags.StringArrayVar(&p.Tokens, "token", nil, "the `NAME` of a token to use without holding it: github, npm, or one of yours")
	toggle(&p.HoldPush, "hold-push", "hold git's pushes for review, and fetch with your credentials")
	flags.StringArrayVar(&p.DenyRun, "deny-run", nil, "the first `WORDS` of a program that is refused")
	flags.StringArrayVar(&p.AskRun, "ask-run", nil, "the first `WORDS` of a program that you are asked about")
	flags.StringArrayVar(&p.AllowRun, "allow-run", nil, "the first `WORDS` of a program that is exempt from those")
	toggle(&p.Trace, "trace", "record the programs run and the files read")
	flags.StringVar(&p.Timeout, "timeout", "", "end the command after this `TIME`, such as 30m")
	flags.StringVar(&p.MaxDisk, "max-disk", "", "end the command once the session is over this `SIZE`, such as 2GB")
	toggle(&p.NoRenameTrap, "no-rename-trap", "let the rename of an existing directory fail with EXDEV")
	toggle(&p.VM, "vm", "run in a virtual machine, where sudo and Docker work")
	flags.StringVar(&p.VMMemory, "vm-memory", "", "the `SIZE` of that machine's memory (default: half of yours, up to 8GiB)")
	flags.StringVar(&p.VMCPUs, "vm-cpus", "", "the `NUMBER` of that machine's CPUs (default: all of yours, up to 8)")
}
