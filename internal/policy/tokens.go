package policy

import (
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/proxy"
	"github.com/wouldbe-cli/wouldbe/internal/token"
)

func isTokenEntry(e entry) bool { return e.path[0] == string(KeyToken) && len(e.path) > 1 }

// setToken replaces one key of d. Naming a source drops those of a built-in token.
func setToken(d *token.Definition, e entry, home string) (err error) {
	known := []string{"hosts", "from-env", "from-file", "from-command", "env", "allow", "otherwise"}
	if key := e.path[len(e.path)-1]; len(e.path) != 3 || !slices.Contains(known, key) {
		return unknownKey(e, key, known)
	}
	var texts []string
	for _, v := range e.values {
		if texts = append(texts, v.text); v.kind != unstable.String || v.text == "" {
			return v.errorf("%s takes text in quotes", e.path[2])
		}
	}
	if strings.HasPrefix(e.path[2], "from-") {
		d.FromEnv, d.FromFile, d.FromCommand = nil, "", nil
	}
	switch e.path[2] {
	case "hosts":
		d.Hosts, err = convertEach(texts, tokenHost)
	case "allow":
		d.Allow, err = convertEach(texts, token.ParseRule)
	case "env":
		d.Env = texts
	case "from-env":
		d.FromEnv = texts
	case "from-command":
		d.FromCommand = texts
	case "from-file":
		d.FromFile, err = absolute(strings.Join(texts, ""), home, home)
	case "otherwise":
		d.Ask, err = slices.Equal(texts, []string{"ask"}), oneOf(strings.Join(texts, " "), "refuse", "ask")
	}
	if err != nil {
		return e.errorf("%s: %w", e.path[2], err)
	}
	return nil
}

func convertEach[T any](texts []string, convert func(string) (T, error)) (all []T, err error) {
	for _, text := range texts {
		one, err := convert(text)
		if err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, nil
}

// tokenHost spells a host as the proxy does, with its port.
func tokenHost(text string) (string, error) {
	if _, _, err := net.SplitHostPort(text); err != nil {
		text += ":443"
	}
	pattern, err := proxy.ParsePattern(text)
	if err == nil && strings.ContainsAny(pattern.String(), "*/") {
		err = fmt.Errorf("%q is not one host", text)
	}
	return pattern.String(), err
}

// TokenDefinitions returns the definitions of p's tokens, from the user's configuration as it is now.
func (p Policy) TokenDefinitions(home string) (all []token.Definition, err error) {
	user, err := readUser(home, "/")
	if err != nil {
		return nil, err
	}
	for _, name := range p.Tokens {
		d, isBuiltIn := token.BuiltIn(name)
		d.Ask = p.Net == Ask
		for _, e := range user.tokens {
			if e.path[1] == name {
				_ = setToken(&d, e, home) // Reading the file has checked it.
			}
		}
		hasSource := len(d.FromEnv)+len(d.FromFile)+len(d.FromCommand) > 0
		if isWhole := hasSource && len(d.Hosts) > 0 && len(d.Env) > 0; !isWhole && !isBuiltIn {
			return nil, hint.New(fmt.Sprintf("the token %q is not built in, and [token.%s] does not give its hosts, source and env", name, name),
				"use github or npm, or define it in "+UserFile(home))
		} else if isBuiltIn && !p.HideSecrets {
			return nil, hint.New("the token "+name+" would be readable in its usual files while hide-secrets is off", "leave hide-secrets on, and --reveal what else is needed")
		}
		all = append(all, d)
	}
	return all, nil
}

// withImpliedHiding hides secrets for a built-in token, unless a rule says otherwise.
func (p Policy) withImpliedHiding() Policy {
	_, isDecided := p.rule(KeyHideSecrets)
	for _, name := range p.Tokens {
		if _, isBuiltIn := token.BuiltIn(name); isBuiltIn && !isDecided {
			return p.with(Rule{KeyHideSecrets, "true", "implied by token " + name})
		}
	}
	return p
}
