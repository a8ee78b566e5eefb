package session

import (
	"context"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/policy"
	"github.com/wouldbe-cli/wouldbe/internal/runner"
	"github.com/wouldbe-cli/wouldbe/internal/state"
)

// A Rule is one value of one key of a policy, as flags and files spell it.
type Rule struct {
	Key, Value string
	// Source is a flag, a verb, a preset, a file and line, or "default".
	Source string
}

func asRules(rules []policy.Rule) []Rule {
	out := make([]Rule, len(rules))
	for i, r := range rules {
		out[i] = Rule{string(r.Key), r.Value, r.Source}
	}
	return out
}

// describeRules lists p's rules by key, with the credentials that it hides as things are now.
func describeRules(w *state.Workspace, p policy.Policy) []Rule {
	rules := slices.Clone(p.Rules)
	if !slices.ContainsFunc(rules, func(r policy.Rule) bool { return r.Key == policy.KeyNet }) {
		rules = append(rules, policy.Rule{Key: policy.KeyNet, Value: p.Net.String(), Source: "default"})
	}
	for _, path := range p.Secrets(string(w.Home), string(w.Root)) {
		rules = append(rules, policy.Rule{Key: policy.KeyHide, Value: path, Source: string(policy.KeyHideSecrets)})
	}
	// Hosts keep their order, in which the last match decides.
	rank := func(r policy.Rule) int {
		if r.Key == policy.KeyDeny {
			r.Key = policy.KeyAllow
		}
		return slices.Index(policy.Keys(), r.Key)
	}
	slices.SortStableFunc(rules, func(a, b policy.Rule) int { return rank(a) - rank(b) })
	out := asRules(rules)
	for _, f := range p.State.Files {
		out = append(out, Rule{"shared", string(f.Path), "preset"})
	}
	return out
}

// Rules returns the rules that a new session would have, for a policy and a command, which may be nil.
func (w *Workspace) Rules(p Policy, command []string) ([]Rule, error) {
	r, err := runner.PolicyRequest(w.state, p.rules(), command)
	if err != nil {
		return nil, err
	}
	loaded, err := policy.Load(r)
	if err != nil {
		return nil, err
	}
	return describeRules(w.state, loaded), nil
}

// Rules returns the rules in force.
func (s *Session) Rules(ctx context.Context) ([]Rule, error) {
	h, err := s.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer h.Unlock()
	rules := describeRules(h.Workspace, h.Meta().Policy)
	answers, err := runner.StandingAnswers(h.Handle)
	for _, a := range answers {
		rules = append(rules, Rule{string(a.Answer), string(a.Kind) + " " + a.Scope, "wouldbe answer"})
	}
	return rules, err
}

// Trust lets the workspace's .wouldbe.toml, exactly as it is now, loosen the policy of new
// sessions. It returns the file's rules.
func (w *Workspace) Trust() ([]Rule, error) {
	r, err := runner.PolicyRequest(w.state, nil, nil)
	if err != nil {
		return nil, err
	}
	rules, err := policy.Trust(r)
	return asRules(rules), err
}

// Distrust takes back Trust.
func (w *Workspace) Distrust() error {
	r, err := runner.PolicyRequest(w.state, nil, nil)
	if err != nil {
		return err
	}
	return policy.Distrust(r)
}

// Presets returns the names of the agent presets, built in and the user's own.
func (w *Workspace) Presets() ([]string, error) { return policy.PresetNames(string(w.state.Home)) }

// Preset returns a preset as a table for the user's configuration file.
func (w *Workspace) Preset(name string) (string, error) {
	return policy.PresetText(string(w.state.Home), name)
}
