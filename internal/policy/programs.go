package policy

import (
	"path/filepath"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/program"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// IsForPrograms reports whether k's values are rules for programs.
func (k Key) IsForPrograms() bool { return k == KeyAllowRun || k == KeyAskRun || k == KeyDenyRun }

// ProgramRules returns p's rules for programs, as program.Rule.String writes them.
func (p Policy) ProgramRules() (rules []string) {
	for _, r := range p.Rules {
		if r.Key.IsForPrograms() {
			rules = append(rules, string(r.Key)+" "+program.Quote(r.Value))
		}
	}
	return rules
}

// WithPushesHeldByDefault returns p with pushes held if it has a preset, no rule about that, and none of git's
// credentials. It is for a run that has a terminal.
func (p Policy) WithPushesHeldByDefault(home string) Policy {
	if _, isDecided := p.rule(KeyHoldPush); isDecided || p.Agent == "" || p.revealsGitCredentials(home) {
		return p
	}
	return p.with(Rule{KeyHoldPush, "true", "the default with a preset"})
}

func (p Policy) revealsGitCredentials(home string) bool {
	for _, place := range []string{".ssh", ".git-credentials", ".netrc", ".config/gh", ".config/git/credentials"} {
		path := tree.Path(filepath.Join(home, place))
		if slices.ContainsFunc(p.Reveal, func(revealed string) bool { return tree.Path(revealed).In(path) }) {
			return true
		}
	}
	return !p.HideSecrets || slices.ContainsFunc([]string{"SSH_AUTH_SOCK", "GH_TOKEN", "GITHUB_TOKEN"}, func(name string) bool { return p.keepsVariable(name, "") })
}
