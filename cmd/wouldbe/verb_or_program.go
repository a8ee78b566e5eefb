package main

import (
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
)

// firstVerbs are the verbs of the first release. `wouldbe WORD` ran a program for any other word, and still must.
// So a later verb yields to a program of its name, and nothing may be added here.
const firstVerbs = `activity allow checkpoint checkpoints commit completion deny diff discard doctor export fork gc help
import list log policy race refresh review rewind rollback run shell status subvolume try undo version`

// verbFlag, as the first argument, says that the command line names a verb and not a program.
const verbFlag = "--verb"

// insertRunVerb turns `wouldbe CMD...` into `wouldbe run CMD...` when CMD is not a verb, or is one that yields.
func (a *app) insertRunVerb(root *cobra.Command, args []string) ([]string, error) {
	switch {
	case len(args) == 0 || isFirstVerb(args[0]):
		return append([]string{}, args...), nil
	case args[0] == "--version":
		return []string{"version"}, nil
	case args[0] == verbFlag:
		return append([]string{}, args[1:]...), nil
	case a.inside != nil:
		return args, nil // No program is run for a request from inside a session.
	}
	word, hasDoubleDash, err := firstWord(args)
	if err != nil || word == "" {
		return args, err
	}
	asProgram := append([]string{"run"}, args...)
	if hasDoubleDash || strings.Contains(word, "/") {
		return asProgram, nil
	} else if isFirstVerb(word) {
		return args, nil
	}
	program, lookErr := exec.LookPath(word)
	isProgram := lookErr == nil
	switch isVerb := hasVerb(root, word); {
	case isVerb && isProgram:
		a.say("running the program %s; for the verb, write `wouldbe %s %s`", program, verbFlag, word)
	case isVerb:
		return args, nil
	case !isProgram:
		if near := root.SuggestionsFor(word); len(near) > 0 {
			return nil, exitError{127, hint.New(fmt.Sprintf("%s is neither a verb nor a program on PATH", word), fmt.Sprintf("did you mean `wouldbe %s`?", near[0]))}
		}
	}
	return asProgram, nil
}

func isFirstVerb(word string) bool {
	return strings.HasPrefix(word, cobra.ShellCompRequestCmd) || slices.Contains(strings.Fields(firstVerbs), word)
}

func hasVerb(root *cobra.Command, word string) bool {
	return slices.ContainsFunc(root.Commands(), func(c *cobra.Command) bool { return c.Name() == word || c.HasAlias(word) })
}

// firstWord returns the first argument that is not one of run's flags, or "" if there is none or a flag is bad.
func firstWord(args []string) (word string, hasDoubleDash bool, err error) {
	if !strings.HasPrefix(args[0], "-") {
		return args[0], false, nil
	}
	// A throwaway app takes the flags' values.
	probe := (&app{}).newRoot()
	run, _, err := probe.Find([]string{"run"})
	if err != nil {
		return "", false, err
	}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SetInterspersed(false)
	flags.AddFlagSet(run.Flags())
	flags.AddFlagSet(probe.PersistentFlags())
	if flags.Parse(args) == nil {
		word = flags.Arg(0)
	}
	return word, flags.ArgsLenAtDash() >= 0, nil
}
