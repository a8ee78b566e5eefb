// Package token lets a command use a token that it never holds. The command gets a stand-in. For the token's hosts, a
// Swapper opens TLS, puts the token in the stand-in's place in the requests that the rules allow, and does the reverse
// in the replies.
package token

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
)

// A Definition says where a token comes from, and what it may be used for. Its fields are named as the keys of the
// user's configuration.
type Definition struct {
	Name string
	// Hosts are each HOST:PORT.
	Hosts []string
	// The first of these sources that has a value counts.
	FromEnv     []string
	FromFile    string
	FromCommand []string
	// Env names the variables that hold the stand-in.
	Env   []string
	Allow []Rule
	// Ask means that the user is asked about a request outside the rules, which is otherwise refused.
	Ask bool
}

// The names of the built-in tokens.
const (
	GitHub = "github"
	Npm    = "npm"
)

// BuiltIn returns a built-in definition, whose rules allow only reading. That of npm has no hosts and no source,
// which FromNpmrc finds.
func BuiltIn(name string) (Definition, bool) {
	reading := []Rule{{"GET", "/**"}, {"HEAD", "/**"}}
	switch name {
	case GitHub:
		return Definition{
			Name: name, Hosts: []string{"api.github.com:443", "github.com:443"}, Env: []string{"GH_TOKEN", "GITHUB_TOKEN"},
			FromEnv: []string{"GH_TOKEN", "GITHUB_TOKEN"}, FromCommand: []string{"gh", "auth", "token"},
			Allow: append(reading, Rule{graphQLQuery, "/graphql"}, Rule{graphQLQuery, "/api/graphql"}, Rule{"POST", "/*/*/git-upload-pack"}),
		}, true
	case Npm:
		return Definition{Name: name, Allow: append(reading, Rule{"POST", "/**/-/npm/v1/security/**"})}, true
	}
	return Definition{Name: name}, false
}

// A Token is a definition with its value, for one run.
type Token struct {
	Definition
	StandIn string
	value   string
}

// Value returns the real token, which must not be stored or shown.
func (t Token) Value() string { return t.value }

const (
	commandPatience = 2 * time.Minute
	// minLength keeps a token from turning up in replies by chance, and maxLength is far above any real one's.
	minLength, maxLength = 8, 16 << 10
)

// Read gets a definition's token from its source. getenv reads the user's environment, and home is where a command runs.
func (d Definition) Read(ctx context.Context, getenv func(string) string, home string) (Token, error) {
	value, source, err := d.readSource(ctx, getenv, home)
	if err == nil {
		err = checkValue(value)
	}
	if err != nil {
		return Token{}, hint.With(fmt.Errorf("the token %s cannot be had from %s: %w", d.Name, source, err),
			fmt.Sprintf("log in, or give [token.%s] another source in your configuration", d.Name))
	}
	return newToken(d, value), nil
}

func (d Definition) readSource(ctx context.Context, getenv func(string) string, home string) (value, source string, err error) {
	for _, name := range d.FromEnv {
		if value = strings.TrimSpace(getenv(name)); value != "" {
			return value, "$" + name, nil
		}
	}
	var data []byte
	switch {
	case d.FromFile != "":
		source = d.FromFile
		data, err = os.ReadFile(d.FromFile)
	case len(d.FromCommand) > 0:
		ctx, cancel := context.WithTimeout(ctx, commandPatience)
		defer cancel()
		source = "`" + strings.Join(d.FromCommand, " ") + "`"
		// The command does not start in the workspace, where a relative name would run the project's code.
		cmd := exec.CommandContext(ctx, d.FromCommand[0], d.FromCommand[1:]...)
		cmd.Dir, cmd.WaitDelay = home, time.Second
		data, err = cmd.Output()
		if exit, failed := errors.AsType[*exec.ExitError](err); failed {
			said, _, _ := bytes.Cut(bytes.TrimSpace(exit.Stderr), []byte("\n"))
			err = fmt.Errorf("%w: %.200s", err, said)
		}
	default:
		source = "$" + strings.Join(d.FromEnv, " or $")
	}
	return strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff")), source, err
}

func checkValue(value string) error {
	switch {
	case value == "":
		return errors.New("there is no value")
	case len(value) < minLength || len(value) > maxLength:
		return fmt.Errorf("its value has %d bytes, and a token has from %d to %d", len(value), minLength, maxLength)
	case strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' || r > '~' }):
		return errors.New("its value has several words or lines, or characters that a header cannot hold")
	}
	return nil
}

// newToken shapes the stand-in like the token, since clients check its prefix and length.
func newToken(d Definition, value string) Token {
	const leastRandom = 20
	standIn := regexp.MustCompile(`^(gh[pousr]_|github_pat_|npm_|glpat-|hf_|sk-(ant-|proj-)?|xox[bp]-|pypi-)`).FindString(value)
	length := max(len(value), len(standIn)+leastRandom)
	for len(standIn) < length {
		standIn += rand.Text()
	}
	return Token{Definition: d, StandIn: standIn[:length], value: value}
}
