package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/wouldbe-cli/wouldbe/internal/agent"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/token"
)

// A config is the checked contents of one file.
type config struct {
	rules []Rule
	// These count only in the user's own file.
	presets, settings, tokens []entry
}

// parseConfig resolves relative paths against the workspace.
func parseConfig(file string, data []byte, home, workspace string) (c config, err error) {
	entries, err := parse(file, data)
	if err != nil {
		return c, err
	}
	for _, e := range entries {
		switch key := Key(e.name()); {
		case e.path[0] == presetTable:
			c.presets, err = append(c.presets, e), setPreset(new(agent.Preset), e)
		case isTokenEntry(e):
			c.tokens, err = append(c.tokens, e), setToken(new(token.Definition), e, home)
		case isSetting(e):
			c.settings, err = append(c.settings, e), new(Settings).set(e, home)
		case slices.Contains(Keys(), key):
			err = c.addRules(key, e)
		default:
			known := settingNames()
			for _, k := range Keys() {
				known = append(known, string(k))
			}
			err = unknownKey(e, e.name(), known)
		}
		if err != nil {
			return c, err
		}
	}
	c.rules, err = canonicalRules(c.rules, home, workspace)
	return c, err
}

func (c *config) addRules(key Key, e entry) error {
	if !key.IsList() {
		if _, err := e.one(); err != nil {
			return err
		}
	}
	for _, v := range e.values {
		takesNumber := slices.Contains([]Key{KeyPublish, KeyTimeout, KeyMaxDisk, KeyVMCPUs}, key)
		isAllowedNumber := takesNumber && v.kind == unstable.Integer
		if v.kind != unstable.String && !key.IsToggle() && !isAllowedNumber {
			return v.errorf("%s takes text in quotes, not %s", key, v.text)
		}
		c.rules = append(c.rules, Rule{key, v.text, v.String()})
	}
	return nil
}

// canonicalRules checks the rules of one source, and orders them so that deny beats allow and hide
// beats reveal, in whatever order they were written.
func canonicalRules(rules []Rule, home, dir string) ([]Rule, error) {
	var weak, strong []Rule
	for _, r := range rules {
		r, err := r.canonical(home, dir)
		if err != nil {
			return nil, err
		}
		// For variables it is the other way round: reveal-env beats hide-env, since it is the narrower pattern.
		if slices.Contains([]Key{KeyDeny, KeyDenyRun, KeyHide, KeyRevealEnv}, r.Key) {
			strong = append(strong, r)
		} else {
			weak = append(weak, r)
		}
	}
	return append(weak, strong...), nil
}

func unknownKey(e entry, name string, known []string) error {
	err := e.errorf("unknown key %q", name)
	best := slices.MinFunc(known, func(a, b string) int { return distance(a, name) - distance(b, name) })
	if distance(best, name) <= 2 {
		return hint.With(err, fmt.Sprintf("did you mean %q?", best))
	}
	if len(e.path) > 1 && slices.Contains(Keys(), Key(name)) {
		return hint.With(err, "move it above the first [preset.NAME] line")
	}
	return hint.With(err, "the keys are "+strings.Join(known, ", "))
}

// distance counts the edits that turn a known key into the start of what was typed.
func distance(known, typed string) int {
	typed = strings.ToLower(typed[:min(len(typed), 40)])
	row := make([]int, len(typed)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(known) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(typed) {
			if known[i] != typed[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(typed)]
}
