package policy

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/wouldbe-cli/wouldbe/internal/agent"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/hooks"
	"github.com/wouldbe-cli/wouldbe/tree"
)

const noAgent = "none"

// setPreset replaces one key of p.
func setPreset(p *agent.Preset, e entry) error {
	if len(e.path) != 3 || e.path[1] == noAgent || e.path[1] == "" {
		return hint.With(e.errorf("unknown key %q", e.name()), "a preset is a table, as `wouldbe policy presets claude` shows")
	}
	var known []string
	for _, f := range p.Fields() {
		if known = append(known, f.Key); f.Key != e.path[2] {
			continue
		}
		if _, err := e.one(); f.Single && err != nil {
			return err
		}
		*f.Values = nil
		for _, v := range e.values {
			switch {
			case v.kind != unstable.String:
				return v.errorf("%s takes text in quotes, not %s", f.Key, v.text)
			case (f.Key == "set-env" || f.Key == "database") && !strings.Contains(v.text, "="):
				return v.errorf("%s: %q is not NAME=VALUE", f.Key, v.text)
			case f.Key == "hooks" && v.text != "" && !slices.Contains(hooks.Dialects(), v.text):
				return v.errorf("hooks takes %s, or \"\" for none", strings.Join(hooks.Dialects(), ", "))
			case f.Key == string(KeyAllow) && !strings.Contains(v.text, "$"):
				if _, err := (Rule{KeyAllow, v.text, v.String()}).canonical("", ""); err != nil {
					return err
				}
			}
			*f.Values = append(*f.Values, v.text)
		}
		return nil
	}
	return unknownKey(e, e.path[2], known)
}

// A catalog is the built-in presets, with the user's keys in place of theirs.
type catalog []entry

func (c catalog) names() []string {
	names := agent.Names()
	for _, e := range c {
		names = append(names, e.path[1])
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (c catalog) get(name string) (p agent.Preset, err error) {
	if !slices.Contains(c.names(), name) {
		return p, hint.With(fmt.Errorf("no preset is called %q", name), "the presets are "+strings.Join(c.names(), ", ")+" and none")
	}
	entries, err := parse("preset "+name, agent.Text(name))
	for _, e := range append(entries, c...) {
		if err == nil && e.path[1] == name {
			err = setPreset(&p, e)
		}
	}
	return p, err
}

// recognize returns the preset for a command, or "". For most commands it parses nothing.
func (c catalog) recognize(argv []string) (string, error) {
	if len(argv) == 0 {
		return "", nil
	}
	program, launched := filepath.Base(argv[0]), agent.Launched(argv)
	for _, e := range c {
		if e.path[2] == "commands" && slices.ContainsFunc(e.values, func(v value) bool { return v.text == program }) {
			return e.path[1], nil
		}
	}
	for _, name := range c.names() {
		if name == program || name == launched {
			return name, nil
		} else if launched != "" {
			if p, err := c.get(name); err != nil || slices.Contains(p.Packages, launched) {
				return name, err
			}
		}
	}
	return "", nil
}

func placesOf(p agent.Preset, at agent.Places) agent.Places {
	for _, dir := range at.Paths(p.Dir...) {
		at.Dir = dir
	}
	return at
}

func (c catalog) logins(at agent.Places) (paths []string, err error) {
	for _, name := range c.names() {
		p, err := c.get(name)
		if err != nil {
			return nil, err
		}
		paths = append(paths, placesOf(p, at).Paths(p.Logins...)...)
	}
	return paths, nil
}

func presetSource(name string) string { return "preset " + name }

func (r Rule) fromPreset() bool { return strings.HasPrefix(r.Source, presetSource("")) }

// withPreset returns p with the rules of the preset that p.Agent names, which are weaker than all of p's
// other rules. Of an earlier preset only the path rules remain, since the session holds that agent's files.
func (p Policy) withPreset(c catalog, at agent.Places) (Policy, error) {
	own := slices.DeleteFunc(slices.Clone(p.Rules), func(r Rule) bool {
		return r.Source == presetSource(p.Agent) || r.fromPreset() && !r.Key.IsPath()
	})
	next := Policy{State: p.State, Logins: p.Logins, Withheld: p.Withheld, Answers: p.Answers}
	if p.Agent == "" {
		return next.with(own...), nil
	}
	preset, err := c.get(p.Agent)
	if err != nil {
		return p, err
	}
	at, next.SetEnv = placesOf(preset, at), preset.SetEnv
	source := presetSource(p.Agent)
	rules := []Rule{{KeyHideSecrets, "true", source}}
	add := func(key Key, values ...string) {
		for _, v := range values {
			// Only a value from the environment can be invalid here. It is skipped, and the agent itself will complain.
			if r, err := (Rule{key, v, source}).canonical("", "/"); err == nil {
				rules = append(rules, r)
			}
		}
	}
	for _, host := range preset.Allow {
		add(KeyAllow, at.Expand(host))
	}
	add(KeyRevealEnv, preset.RevealEnv...)
	add(KeyReveal, at.Paths(slices.Concat(preset.Dir, preset.MoreDirs, preset.Keyed, preset.Reveal)...)...)
	next.State.Dirs = slices.Concat(next.State.Dirs, resolveAll(at.Paths(preset.MoreDirs...)))
	var passed []string
	for _, dir := range at.Paths(preset.Pass...) {
		real := tree.Path(agent.Resolve(dir))
		holdsWorkspaceOrHome := tree.Path(at.Workspace).In(real) || tree.Path(at.Home).In(real)
		if !holdsWorkspaceOrHome && !p.hides(real, resolveAll(p.Hide)) {
			passed = append(passed, string(real))
		}
	}
	add(KeyPass, passed...)
	for _, dir := range slices.Concat(passed, at.Paths(preset.Hide...)) {
		// A hidden directory in one that may be passed must exist, or the session could make it.
		if dir = agent.Resolve(dir); within(tree.Path(dir), slices.Concat(passed, resolveAll(at.Paths(preset.Transcripts...)))) {
			next.State.Dirs = append(next.State.Dirs, dir)
		}
	}
	add(KeyHide, at.Paths(preset.Hide...)...)
	if dir := tree.Path(agent.Resolve(at.Dir)); at.Dir != "" && !within(dir, append(passed, at.Home, at.Workspace, "/tmp", "/var/tmp")) {
		add(KeyCapture, string(dir))
	}
	next = next.with(append(rules, own...)...)
	hidden, passed := resolveAll(next.Hide), resolveAll(next.Pass)
	next.State.Add(preset, at, func(path tree.Path) bool { return p.hides(path, hidden) || within(path, passed) })
	next.Logins = slices.DeleteFunc(slices.Clone(next.Logins), func(path string) bool { return slices.Contains(at.Paths(preset.Logins...), path) })
	return next, nil
}

// PresetNames lists the built-in presets and the user's.
func PresetNames(home string) ([]string, error) {
	user, err := readUser(home, "/")
	return catalog(user.presets).names(), err
}

// PresetText returns a preset as it is in force, as a table for the user's configuration.
func PresetText(home, name string) (string, error) {
	user, err := readUser(home, "/")
	if err != nil {
		return "", err
	}
	p, err := catalog(user.presets).get(name)
	if err != nil {
		return "", err
	}
	if !slices.ContainsFunc(user.presets, func(e entry) bool { return e.path[1] == name }) {
		return string(agent.Text(name)), nil
	}
	text := "[" + presetTable + "." + quote(name) + "]\n"
	for _, f := range p.Fields() {
		if len(*f.Values) > 0 && f.Single {
			text += f.Key + " = " + quote((*f.Values)[0]) + "\n"
		} else if !f.Single {
			text += formatList(f.Key, *f.Values)
		}
	}
	return text, nil
}

// quote writes a TOML string that is safe on a terminal.
func quote(s string) string {
	var b strings.Builder
	for len(s) > 0 {
		r, n := utf8.DecodeRuneInString(s)
		if r == utf8.RuneError && n == 1 {
			r = strayBytes + rune(s[0])
		}
		switch s = s[n:]; {
		case r == '"' || r == '\\':
			b.WriteString(`\` + string(r))
		case !unicode.IsPrint(r):
			fmt.Fprintf(&b, `\U%08x`, r)
		default:
			b.WriteRune(r)
		}
	}
	return `"` + b.String() + `"`
}

func formatList(key string, values []string) string {
	quoted := make([]string, len(values))
	for i, v := range values {
		quoted[i] = quote(v)
	}
	if line := key + " = [" + strings.Join(quoted, ", ") + "]\n"; len(line) <= 100 {
		return line
	}
	return key + " = [\n  " + strings.Join(quoted, ",\n  ") + ",\n]\n"
}
