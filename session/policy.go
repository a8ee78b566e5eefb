package session

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/policy"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/tree"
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

	// Trace records the files read and the programs run.
	Trace *bool
	// NoRenameTrap lets the rename of an existing directory fail as it does across filesystems.
	NoRenameTrap *bool
	// Timeout, such as "30m", limits each run. MaxDisk, such as "2GB", limits the session.
	Timeout, MaxDisk string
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
		policy.KeyTrace: toggle(p.Trace), policy.KeyNoRenameTrap: toggle(p.NoRenameTrap),
		policy.KeyTimeout: word(p.Timeout), policy.KeyMaxDisk: word(p.MaxDisk),
	}
	for _, key := range policy.Keys() {
		for _, value := range values[key] {
			rules = append(rules, policy.Rule{Key: key, Value: value, Source: "--" + string(key)})
		}
	}
	return rules
}

func (w *Workspace) warn(message string) { w.notify("%s", message) }

func (w *Workspace) request(p Policy, argv []string) (r policy.Request, err error) {
	r = policy.Request{
		Home: string(w.home), Workspace: string(w.root), State: string(w.state.dir), Command: argv, Flags: p.rules(), Warn: w.warn,
	}
	if len(r.Flags) > 0 {
		if r.Dir, err = os.Getwd(); err == nil {
			r.Dir, err = filepath.EvalSymlinks(r.Dir)
		}
	}
	return r, err
}

// nextPolicy returns the policy that a run would have.
func (s *Session) nextPolicy(p Policy, argv []string) (next policy.Policy, err error) {
	r, err := s.w.request(p, argv)
	if err != nil {
		return next, err
	}
	if s.meta.Runs == 0 && len(s.meta.Policy.Rules) == 0 {
		return policy.Load(r)
	}
	return s.meta.Policy.Resume(r)
}

// adoptPolicy adds a run's policy to the one that the session remembers, in s.meta.
func (s *Session) adoptPolicy(p Policy, argv []string) error {
	next, err := s.nextPolicy(p, argv)
	if err == nil {
		next, err = next.Pin(s.w.warn)
	}
	if err == nil {
		s.meta.Policy = next
	}
	return err
}

// checkJoin gives a command that joins a run the policy in force. It fails if another is asked for.
func (s *Session) checkJoin(p Policy, spec *sandbox.Spec) error {
	now := s.meta.Policy
	next, err := s.nextPolicy(p, spec.Argv)
	if err == nil && next.Agent != now.Agent {
		return hint.New(fmt.Sprintf("%s is running, so its preset cannot change", s.name),
			fmt.Sprintf("join it with --agent %s, or wait for its command to end", cmp.Or(now.Agent, "none")))
	} else if err == nil {
		next, err = next.Pin(s.w.warn)
	}
	if err == nil && !next.Equal(now) {
		return hint.New(s.name+" is running, so its policy cannot change",
			"join it without those flags, or wait for its command to end; `wouldbe allow` adds a host at once")
	}
	spec.Env = now.Environ(spec.Env, string(s.meta.Home))
	return err
}

// pathPolicy is what the policy says about which paths are changes.
type pathPolicy struct {
	// captured places were asked for by name, and so are not scratch for being in /tmp.
	captured []tree.Path
	passed   []tree.Path
	ignores  func(tree.Path) bool
}

func (s *Session) pathPolicy() pathPolicy {
	p := pathPolicy{ignores: s.meta.Policy.Ignorer()}
	for _, path := range s.meta.Policy.Capture {
		p.captured = append(p.captured, tree.Path(path))
	}
	for _, path := range s.meta.Policy.Pass {
		p.passed = append(p.passed, tree.Path(path))
	}
	return p
}

// excludes reports the paths that are never changes.
func (p pathPolicy) excludes(path tree.Path) bool { return inAny(path, p.passed) || p.ignores(path) }

// withoutAgentState leaves of a keyed file only the keys under review, and drops the directories
// that were made only to hold an agent's own files.
func (s *Session) withoutAgentState(pairs []base.Pair) ([]base.Pair, error) {
	state := s.meta.Policy.State
	for _, f := range state.Files {
		if p := findPair(pairs, f.Path); p != nil {
			edit, keyed, err := s.sharer().Pending(f.Path, s.head())
			if err != nil {
				return nil, err
			} else if keyed {
				*p = base.Pair{Path: f.Path, Base: &edit.Old, Head: &edit.New, Covers: p.Covers}
			}
		}
	}
	if len(state.Private) == 0 {
		return pairs, nil
	}
	from := len(pairs)
	for _, p := range slices.Backward(pairs) {
		empty := from == len(pairs) || !pairs[from].Path.In(p.Path)
		if !empty || !p.Head.IsDir() || p.Base.Exists() || !state.Holds(p.Path) {
			from--
			pairs[from] = p
		}
	}
	return pairs[from:], nil
}
