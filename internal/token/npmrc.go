package token

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
)

// FromNpmrc returns a token with d's rules for each registry that an .npmrc has a login for, and the lines that give
// npm the stand-ins. Each token's FromEnv has the variables that its value came from.
func FromNpmrc(d Definition, npmrc string, getenv func(string) string) (tokens []Token, lines string, err error) {
	for line := range strings.Lines(strings.TrimPrefix(npmrc, "\ufeff")) {
		key, value, _ := strings.Cut(line, "=")
		key, value = strings.TrimSpace(key), strings.Trim(strings.TrimSpace(value), `"'`)
		place, setting, _ := strings.Cut(key, ":_")
		registry, parseErr := url.Parse(place)
		isLogin := strings.HasPrefix(place, "//") && (setting == "authToken" || setting == "auth")
		if !isLogin || parseErr != nil {
			continue
		}
		d.Hosts, d.FromEnv = []string{net.JoinHostPort(strings.ToLower(registry.Hostname()), cmp.Or(registry.Port(), "443"))}, nil
		if strings.Contains(value, "${") {
			value = os.Expand(value, func(name string) string {
				d.FromEnv = append(d.FromEnv, strings.TrimSuffix(name, "?"))
				return getenv(strings.TrimSuffix(name, "?"))
			})
		}
		if err := checkValue(value); err != nil {
			return nil, "", hint.With(fmt.Errorf("your .npmrc's token for %s cannot be used: %w", registry.Host, err), "run `npm login`, or set the variable that it names")
		}
		t := newToken(d, value)
		tokens, lines = append(tokens, t), lines+key+"="+t.StandIn+"\n"
	}
	if len(tokens) == 0 {
		return nil, "", hint.New("your .npmrc has no _authToken or _auth for any registry", "run `npm login` first")
	}
	return tokens, lines, nil
}
