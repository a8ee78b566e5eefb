package session

import (
	"slices"
	"strconv"

	"github.com/wouldbe-cli/wouldbe/internal/policy"
)

// Policy says what a run may reach, in the terms of the flags of the same names. It is added to the
// configuration files and the agent's preset, or to what a session that is resumed remembers. An
// empty field adds nothing. Relative paths start from the current directory.
type Policy struct {
	// Capture lists more places to make copy-on-write.
	Capture []string
	// Pass lists places where writes reach the real files at once, and are not changes.
	Pass []string
	// Hide lists paths that seem empty, and Reveal those that are exempt from any hiding.
	Hide, Reveal []string
	// HideEnv and RevealEnv do the same for environment variables. * is a wildcard.
	HideEnv, RevealEnv []string
	// HideSecrets hides well-known credentials, and HideHome all of home that no rule names.
	HideSecrets, HideHome *bool

	// Agent is a preset, or "none". By default the command's name selects one.
	Agent string

	// Net is "open", "off", "allow" or "ask".
	Net string
	// Allow and Deny hold hosts, as HOST[:PORT]. Publish holds ports, as [HOSTPORT:]PORT.
	Allow, Deny, Publish []string

	// Tokens names the tokens that the command can use without holding them.
	Tokens []string
	// HoldPush keeps git's pushes for Outbox.Send.
	HoldPush *bool
	// DenyRun, AskRun and AllowRun each hold a program's name and first arguments.
	DenyRun, AskRun, AllowRun []string

	// Trace records the files read and the programs run.
	Trace *bool
	// NoRenameTrap lets the rename of an existing directory fail as it does across filesystems.
	NoRenameTrap *bool
	// Timeout, such as "30m", limits each run. MaxDisk, such as "2GB", limits the session.
	Timeout, MaxDisk string

	// VM runs commands in a virtual machine, with sudo. The program must be linked statically, since it is the guest's init.
	VM *bool
	// VMMemory, such as "4GiB", and VMCPUs, such as "2", size that machine.
	VMMemory, VMCPUs string
}

func (p Policy) rules() (rules []policy.Rule) {
	word := func(s string) []string { return slices.DeleteFunc([]string{s}, func(s string) bool { return s == "" }) }
	toggle := func(b *bool) []string {
		if b == nil {
			return nil
		}
		return []string{strconv.FormatBool(*b)}
	}
	values := map[policy.Key][]string{
		policy.KeyCapture: p.Capture, policy.KeyPass: p.Pass, policy.KeyHide: p.Hide, policy.KeyReveal: p.Reveal,
		policy.KeyHideEnv: p.HideEnv, policy.KeyRevealEnv: p.RevealEnv,
		policy.KeyHideSecrets: toggle(p.HideSecrets), policy.KeyHideHome: toggle(p.HideHome), policy.KeyAgent: word(p.Agent),
		policy.KeyNet: word(p.Net), policy.KeyAllow: p.Allow, policy.KeyDeny: p.Deny, policy.KeyPublish: p.Publish,
		policy.KeyToken: p.Tokens, policy.KeyHoldPush: toggle(p.HoldPush),
		policy.KeyDenyRun: p.DenyRun, policy.KeyAskRun: p.AskRun, policy.KeyAllowRun: p.AllowRun,
		policy.KeyTrace: toggle(p.Trace), policy.KeyNoRenameTrap: toggle(p.NoRenameTrap),
		policy.KeyTimeout: word(p.Timeout), policy.KeyMaxDisk: word(p.MaxDisk),
		policy.KeyVM: toggle(p.VM), policy.KeyVMMemory: word(p.VMMemory), policy.KeyVMCPUs: word(p.VMCPUs),
	}
	for _, key := range policy.Keys() {
		for _, value := range values[key] {
			rules = append(rules, policy.Rule{Key: key, Value: value, Source: "--" + string(key)})
		}
	}
	return rules
}
