package policy

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/agent"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
)

// A Request is what a run asks for, and where. Its paths are real and absolute.
type Request struct {
	Home, Workspace string
	// Dir is what the paths in Flags are relative to.
	Dir string
	// State is the state directory, which records the files that the user trusts.
	State   string
	Command []string
	Flags   []Rule
	// Warn is told of rules that are ignored.
	Warn func(string)
}

func readUser(home, workspace string) (config, error) {
	data, err := readFile(UserFile(home))
	if err != nil {
		return config{}, err
	}
	return parseConfig(UserFile(home), data, home, workspace)
}

// Load returns the policy of a new session. From the weakest up, its sources are a preset, the
// user's file, the project's file and the flags. Without files or a preset it makes two system calls.
func Load(r Request) (Policy, error) {
	user, err := readUser(r.Home, r.Workspace)
	if err != nil {
		return Policy{}, err
	}
	p, err := Policy{}.withSource(user.rules, r.Warn).withProject(r)
	if err != nil {
		return p, err
	}
	return p.withFlagsAndPreset(r, user.presets)
}

// Resume returns a session's policy for another run. The flags add to it, and the command may
// select another preset. The rules in configuration files are not applied again.
func (p Policy) Resume(r Request) (Policy, error) {
	user, err := readUser(r.Home, r.Workspace)
	if err != nil {
		return p, err
	}
	return p.withFlagsAndPreset(r, user.presets)
}

// WithCurrentPreset returns p with its preset as it is now, if a release that passed transcripts through applied it.
func (p Policy) WithCurrentPreset(r Request) (Policy, error) {
	if p.Agent == "" || p.State.OwnDirs != nil {
		return p, nil
	}
	user, err := readUser(r.Home, r.Workspace)
	if err != nil || !slices.Contains(catalog(user.presets).names(), p.Agent) {
		return p, err
	}
	return p.withPreset(user.presets, agent.Places{Home: r.Home, Workspace: r.Workspace})
}

const commandSource = "the command's name"

func (p Policy) withFlagsAndPreset(r Request, presets catalog) (Policy, error) {
	flags, err := canonicalRules(r.Flags, r.Home, r.Dir)
	if err != nil {
		return p, err
	}
	applied := ""
	if slices.ContainsFunc(p.Rules, Rule.fromPreset) {
		applied = p.Agent
	}
	if last, ok := p.rule(KeyAgent); !ok || last.Source == commandSource {
		name, err := presets.recognize(r.Command)
		if err != nil {
			return p, err
		} else if name != "" {
			p = p.with(Rule{KeyAgent, name, commandSource})
		}
	}
	p = p.withSource(flags, r.Warn).withImpliedHiding()
	at := agent.Places{Home: r.Home, Workspace: r.Workspace}
	if p.Logins == nil && (p.Agent != "" || p.HideSecrets) {
		if p.Logins, err = presets.logins(at); err != nil {
			return p, err
		}
	}
	if p.Agent != applied {
		return p.withPreset(presets, at)
	}
	return p, nil
}

// ResolvePaths returns p with the real path of each place that it passes or captures. It first makes the places
// that a preset needs. If a place is missing, what a session wrote there would be neither real nor a
// change. So a rule for a missing place is dropped with a warning or, if it comes from a flag, is an error.
func (p Policy) ResolvePaths(warn func(string)) (Policy, error) {
	if err := p.State.Prepare(); err != nil {
		return p, hint.With(err, "make that directory writable, or run with --agent none")
	}
	rules := p.Rules
	p.Rules = nil
	for _, r := range rules {
		if r.Key == KeyPass || r.Key == KeyCapture {
			real, err := filepath.EvalSymlinks(r.Value)
			switch {
			case errors.Is(err, fs.ErrNotExist) && r.fromFlag():
				return p, hint.New(fmt.Sprintf("%s: %s does not exist", r.Source, r.Value), "create it first")
			case errors.Is(err, fs.ErrNotExist):
				warn(fmt.Sprintf("%s: ignoring %s %s, which does not exist", r.Source, r.Key, r.Value))
				continue
			case err != nil:
				return p, fmt.Errorf("%s: %w", r.Source, err)
			case real != r.Value && p.HideHome:
				p.Rules = append(p.Rules, Rule{KeyReveal, r.Value, r.Source}) // The symlink itself must stay visible.
			}
			r.Value = real
		}
		p.Rules = append(p.Rules, r)
	}
	return p.with(), nil
}

// rule returns the rule in force for a key that takes one value.
func (p Policy) rule(k Key) (Rule, bool) { return find(p.Rules, k) }

func find(rules []Rule, k Key) (Rule, bool) {
	for _, r := range slices.Backward(rules) {
		if r.Key == k {
			return r, true
		}
	}
	return Rule{}, false
}

// allowOthers returns the rule that keeps every other host reachable when a source only denies hosts.
func allowOthers() Rule { return Rule{KeyAllow, "*", "implied by deny"} }

// withSource adds the rules of one source. Unless the source sets net itself, allowing a host turns on
// the proxy and so refuses all other hosts, and denying a host turns it on and allows all others.
func (p Policy) withSource(rules []Rule, warn func(string)) Policy {
	_, explicit := find(rules, KeyNet)
	allow, allows := find(rules, KeyAllow)
	if explicit || allows {
		p.Rules = slices.DeleteFunc(slices.Clone(p.Rules), func(r Rule) bool { return r == allowOthers() })
	}
	if p = p.with(rules...); p.Net.Proxied() {
		return p
	}
	if allows && !explicit {
		return p.with(Rule{KeyNet, string(Allow), allow.Source})
	}
	if deny, ok := find(rules, KeyDeny); ok && p.Net == Open && !explicit {
		// Only the proxy can refuse a host, so everything else goes through it too.
		p.Rules = append([]Rule{allowOthers()}, p.Rules...)
		return p.with(Rule{KeyNet, string(Allow), deny.Source})
	}
	for _, k := range []Key{KeyAllow, KeyDeny} {
		if r, ok := find(rules, k); ok && (k == KeyAllow || p.Net == Open) {
			warn(fmt.Sprintf("%s has no effect while net is %s", r.Source, p.Net))
		}
	}
	return p
}

func (p Policy) withProject(r Request) (Policy, error) {
	project, err := readProject(r.Home, r.Workspace)
	if err != nil || project.data == nil {
		return p, err
	}
	for _, e := range slices.DeleteFunc(slices.Concat(project.settings, project.presets, project.tokens), turnsFrozenOn) {
		r.Warn(fmt.Sprintf("%s: %s is ignored: it belongs in %s", e.position, e.name(), UserFile(r.Home)))
	}
	var tight []Rule
	var loose []string
	for _, rule := range project.rules {
		if p.tightens(rule) {
			tight = append(tight, rule)
		} else if !slices.Contains(loose, string(rule.Key)) {
			loose = append(loose, string(rule.Key))
		}
	}
	if len(loose) == 0 {
		return p.withSource(tight, r.Warn), nil
	}
	if trusted, err := project.trusted(r.State); err != nil || trusted {
		return p.withSource(project.rules, r.Warn), err
	}
	r.Warn(fmt.Sprintf("ignoring %s in %s, which is not trusted; read it, then run `wouldbe policy trust`", strings.Join(loose, ", "), project.path))
	return p.withSource(tight, r.Warn), nil
}
