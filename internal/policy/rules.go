package policy

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/agent"
	"github.com/wouldbe-cli/wouldbe/internal/program"
	"github.com/wouldbe-cli/wouldbe/internal/proxy"
)

// Keys lists the keys of a policy, in the order in which they are shown.
func Keys() []Key {
	return []Key{
		KeyAgent, KeyCapture, KeyPass, KeyHideSecrets, KeyHideHome, KeyHide, KeyReveal, KeyHideEnv, KeyRevealEnv,
		KeyNet, KeyAllow, KeyDeny, KeyPublish, KeyToken, KeyHoldPush, KeyAllowRun, KeyAskRun, KeyDenyRun,
		KeyTrace, KeyNoRenameTrap, KeyTimeout, KeyMaxDisk, KeyVM, KeyVMMemory, KeyVMCPUs,
	}
}

// list returns the field of a key that takes many values, or nil.
func (p *Policy) list(k Key) *[]string {
	switch k {
	case KeyCapture:
		return &p.Capture
	case KeyPass:
		return &p.Pass
	case KeyHide:
		return &p.Hide
	case KeyReveal:
		return &p.Reveal
	case KeyHideEnv:
		return &p.HideEnv
	case KeyRevealEnv:
		return &p.RevealEnv
	case KeyAllow:
		return &p.Allow
	case KeyDeny:
		return &p.Deny
	case KeyPublish:
		return &p.Publish
	case KeyAllowRun:
		return &p.AllowRun
	case KeyAskRun:
		return &p.AskRun
	case KeyDenyRun:
		return &p.DenyRun
	case KeyToken:
		return &p.Tokens
	}
	return nil
}

// toggle returns the field of a key that is true or false, or nil.
func (p *Policy) toggle(k Key) *bool {
	switch k {
	case KeyHideSecrets:
		return &p.HideSecrets
	case KeyHideHome:
		return &p.HideHome
	case KeyHoldPush:
		return &p.HoldPush
	case KeyTrace:
		return &p.Trace
	case KeyNoRenameTrap:
		return &p.NoRenameTrap
	case KeyVM:
		return &p.VM
	}
	return nil
}

// IsList reports whether k takes many values.
func (k Key) IsList() bool { return new(Policy).list(k) != nil }

// IsToggle reports whether k is true or false.
func (k Key) IsToggle() bool { return new(Policy).toggle(k) != nil }

// IsPath reports whether k's values are paths.
func (k Key) IsPath() bool {
	return slices.Contains([]Key{KeyCapture, KeyPass, KeyHide, KeyReveal}, k)
}

// opposite returns the key that k cancels for the same value.
func (k Key) opposite() Key {
	for _, pair := range [][2]Key{{KeyHide, KeyReveal}, {KeyHideEnv, KeyRevealEnv}, {KeyAllow, KeyDeny}} {
		if i := slices.Index(pair[:], k); i >= 0 {
			return pair[1-i]
		}
	}
	return k
}

func (r Rule) fromFlag() bool { return r.Source == "--"+string(r.Key) }

// canonical checks a rule, and spells its value in one way. Paths are relative to dir.
func (r Rule) canonical(home, dir string) (_ Rule, err error) {
	switch {
	case r.Key.IsPath():
		r.Value, err = absolute(r.Value, home, dir)
	case r.Key.IsToggle():
		r.Value = strings.ToLower(r.Value)
		err = oneOf(r.Value, "true", "false")
	case r.Key == KeyNet:
		r.Value = strings.ToLower(r.Value)
		err = oneOf(r.Value, "open", "off", "allow", "ask")
	case r.Key == KeyAllow || r.Key == KeyDeny:
		var p proxy.Pattern
		p, err = proxy.ParsePattern(r.Value)
		if _, forwarded := p.Forwarded(); r.Key == KeyAllow && p.Loopback() && !forwarded {
			err = fmt.Errorf("%s needs a port, as in localhost:5432", p)
		}
		r.Value = p.String()
	case r.Key.IsForPrograms():
		var parsed program.Rule
		parsed, err = program.ParseRule(program.Action(r.Key), r.Value)
		r.Value = parsed.Text()
	case r.Key == KeyPublish:
		_, err = proxy.ParsePublication(r.Value)
	case r.Key == KeyTimeout:
		_, err = parseDuration(r.Value)
	case r.Key == KeyMaxDisk:
		_, err = parseSize(r.Value)
	case r.Key == KeyVMMemory:
		_, err = parseMemory(r.Value)
	case r.Key == KeyVMCPUs:
		_, err = parseCPUs(r.Value)
	case r.Key == KeyHideEnv || r.Key == KeyRevealEnv:
		if r.Value == "" || strings.Contains(r.Value, "=") {
			err = fmt.Errorf("%q is not the name of a variable", r.Value)
		}
	case r.Key != KeyAgent && r.Key != KeyToken:
		err = errors.New("unknown key")
	}
	if err != nil && (r.fromFlag() || r.Source == "wouldbe "+string(r.Key)) {
		return r, fmt.Errorf("%s: %w", r.Source, err)
	} else if err != nil {
		return r, fmt.Errorf("%s: %s: %w", r.Source, r.Key, err)
	}
	return r, nil
}

// set gives a field the value of a canonical rule, which therefore parses.
func (p *Policy) set(r Rule) {
	if list := p.list(r.Key); list != nil {
		*list = append(*list, r.Value)
	} else if toggle := p.toggle(r.Key); toggle != nil {
		*toggle, _ = strconv.ParseBool(r.Value)
	}
	switch r.Key {
	case KeyAgent:
		if p.Agent = r.Value; r.Value == noAgent {
			p.Agent = ""
		}
	case KeyNet:
		if p.Net = Mode(r.Value); r.Value == Open.String() {
			p.Net = Open
		}
	case KeyTimeout:
		p.Timeout, _ = parseDuration(r.Value)
	case KeyMaxDisk:
		p.MaxDisk, _ = parseSize(r.Value)
	case KeyVMMemory:
		p.VMMemory, _ = parseMemory(r.Value)
	case KeyVMCPUs:
		p.VMCPUs, _ = parseCPUs(r.Value)
	}
}

// with returns p with more rules, which must be canonical. Each rule replaces the earlier ones that it contradicts.
func (p Policy) with(rules ...Rule) Policy {
	next := Policy{State: p.State, SetEnv: p.SetEnv, Logins: p.Logins, Withheld: p.Withheld, Answers: p.Answers}
	decided := map[Rule]bool{}
	for _, r := range slices.Backward(slices.Concat(p.Rules, rules)) {
		subject := Rule{Key: min(r.Key, r.Key.opposite())}
		if r.Key.IsForPrograms() {
			subject.Key = KeyDenyRun
		}
		if r.Key.IsList() {
			subject.Value = r.Value
		}
		if !decided[subject] {
			decided[subject], next.Rules = true, append(next.Rules, r)
		}
	}
	slices.Reverse(next.Rules)
	for _, r := range next.Rules {
		next.set(r)
	}
	return next
}

// Answered returns p with hosts allowed or denied, ahead of every other rule.
func (p Policy) Answered(rules ...Rule) (Policy, error) {
	rules, err := canonicalRules(rules, "", "")
	if err != nil {
		return p, err
	}
	p.Answers++
	return p.with(rules...), nil
}

// Equal reports whether two policies have the same effect, whatever their sources.
func (p Policy) Equal(other Policy) bool {
	for _, k := range Keys() {
		if k.IsToggle() && *p.toggle(k) != *other.toggle(k) {
			return false
		}
		if k.IsList() && !slices.Equal(slices.Sorted(slices.Values(*p.list(k))), slices.Sorted(slices.Values(*other.list(k)))) {
			return false
		}
	}
	sameLimits := p.Timeout == other.Timeout && p.MaxDisk == other.MaxDisk
	sameMachine := p.VMMemory == other.VMMemory && p.VMCPUs == other.VMCPUs
	sameModes := p.Agent == other.Agent && p.Net == other.Net
	return sameModes && sameLimits && sameMachine
}

// tightens reports whether a rule can only take something away from p. Only such rules are taken from
// a project's file that the user has not trusted.
func (p Policy) tightens(r Rule) bool {
	var asked Policy
	asked.set(r)
	switch r.Key {
	case KeyHide, KeyHideEnv, KeyDeny, KeyDenyRun:
		return true
	case KeyAskRun:
		return !slices.Contains(p.DenyRun, r.Value)
	case KeyHoldPush:
		return asked.HoldPush && p.HoldPush // Holding pushes also lets the session fetch with the user's credentials.
	case KeyHideSecrets:
		return asked.HideSecrets // Even where it changes nothing now, false would override a preset that is chosen later.
	case KeyHideHome, KeyTrace:
		return *asked.toggle(r.Key) || !*p.toggle(r.Key)
	case KeyNet:
		order := []Mode{Open, Ask, Allow, Off}
		return slices.Index(order, asked.Net) >= slices.Index(order, p.Net)
	case KeyTimeout:
		return isNoLooser(asked.Timeout, p.Timeout)
	case KeyMaxDisk:
		return isNoLooser(asked.MaxDisk, p.MaxDisk)
	}
	return false
}

// isNoLooser reports whether the limit asked is at least as strict as current. Zero is no limit.
func isNoLooser[Limit ~int64](asked, current Limit) bool {
	if current == 0 {
		return true
	}
	return asked != 0 && asked <= current
}

// HostRules returns the proxy's rules.
func (p Policy) HostRules() (rules []proxy.Rule, err error) {
	for _, r := range p.Rules {
		if r.Key == KeyAllow || r.Key == KeyDeny {
			pattern, err := proxy.ParsePattern(r.Value)
			if err != nil {
				return nil, err
			}
			rules = append(rules, proxy.Rule{Pattern: pattern, Allow: r.Key == KeyAllow})
		}
	}
	return rules, nil
}

// keepsVariable reports whether a command gets an environment variable. The last rule that names the
// variable decides; without one, hide-secrets does.
func (p Policy) keepsVariable(name, value string) bool {
	for _, r := range slices.Backward(p.Rules) {
		if (r.Key == KeyHideEnv || r.Key == KeyRevealEnv) && agent.Match(r.Value, name) {
			return r.Key == KeyRevealEnv
		}
	}
	return !p.HideSecrets || !agent.SecretVariable(name, value)
}
