package policy

import (
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/agent"
	"github.com/wouldbe-cli/wouldbe/internal/secret"
)

// Withheld says what the latest run kept from its command, and what the command got in its place. A command
// that joins the run gets the same, and the review looks for what was withheld. It holds no secret.
type Withheld struct {
	// Paths were hidden.
	Paths []string
	// Env holds variables that were set, as NAME=VALUE.
	Env []string
	// Unset names the variables that held a token, and Prints let the review recognise the tokens.
	Unset  []string
	Prints []secret.Print
}

// Environ returns env with the changes that the run made to the environment of its first command.
func (w Withheld) Environ(env []string) []string {
	for _, name := range w.Unset {
		env = slices.DeleteFunc(slices.Clone(env), func(have string) bool { return strings.HasPrefix(have, name+"=") })
	}
	for _, pair := range w.Env {
		name, _, _ := strings.Cut(pair, "=")
		env = slices.DeleteFunc(slices.Clone(env), func(have string) bool { return strings.HasPrefix(have, name+"=") })
		env = append(env, pair)
	}
	return env
}

// withoutRegistryPasswords returns env without the passwords in the addresses of registries. Were such a variable
// hidden whole, the tool would quietly use its public registry.
func (p Policy) withoutRegistryPasswords(env []string) []string {
	env = slices.Clone(env)
	for i, pair := range env {
		if name, value, _ := strings.Cut(pair, "="); p.HideSecrets && agent.NamesRegistry(name) && !p.keepsVariable(name, value) {
			env[i] = name + "=" + secret.WithoutUser(value)
		}
	}
	return env
}

// HiddenVariables returns the names of the variables of env that a command does not get as they are.
func (p Policy) HiddenVariables(env []string) (names []string) {
	for _, pair := range env {
		if name, value, _ := strings.Cut(pair, "="); !p.keepsVariable(name, value) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
