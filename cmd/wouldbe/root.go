package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
)

// A group is a heading in the list of verbs.
type group struct {
	title string
	verbs []func(*app) *cobra.Command
}

func groups() []group {
	return []group{
		{"Everyday use", []func(*app) *cobra.Command{newRun, newList, newStatus, newDiff, newReview, newCommit, newDiscard, newUndo}},
		{"Sessions and the background", []func(*app) *cobra.Command{newShell, newResume, newDashboard, newAttach, newAwait, newStop}},
		{"Checkpoints and alternatives", []func(*app) *cobra.Command{newCheckpoint, newCheckpoints, newRewind, newFork, newRefresh, newRace, newBisect}},
		{"Agents and the network", []func(*app) *cobra.Command{newFeedback, newOutbox, newActivity, newAllow, newDeny, newQuestions, newAnswer, newPolicy}},
		{"Other machines and tools", []func(*app) *cobra.Command{newIDE, newServeSSH, newExport, newImport, newTry}},
		{"Upkeep", []func(*app) *cobra.Command{newDoctor, newLog, newSubvolume, newGC, newCompletion, newVersion}},
	}
}

func (a *app) newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "wouldbe [COMMAND [ARG...]]",
		Short: "Run a command on a copy-on-write view, then commit, cherry-pick or discard what it did",
		Example: `  wouldbe npm install               run it, see the summary, and answer y, r, d or k
  wouldbe claude                    let an agent work; review when it exits, or meanwhile
  wouldbe run -y -- ./migrate.sh    land the changes only if the script succeeds
  wouldbe undo                      reverse the last commit or discard`,
		Args:          cobra.NoArgs,
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE:          a.reviewOrHelp,
		PersistentPreRunE: func(cmd *cobra.Command, args []string) error {
			return cmp.Or(refuseEmpty("session", "workspace")(cmd, args), a.refuseOutsideOnlyFlags(cmd, args))
		},
	}
	root.SuggestionsMinimumDistance = 2
	flags := root.PersistentFlags()
	flags.StringVarP(&a.workspaceDir, "workspace", "w", "", "the workspace `DIR` (default: the enclosing git work tree, or else the current directory)")
	flags.StringVarP(&a.sessionName, "session", "s", "", "the session's `NAME` (default: $WOULDBE_SESSION)")
	flags.Var(&a.color, "color", "`WHEN` to use colour: auto, always or never")
	flags.Lookup("color").NoOptDefVal = "always"
	// The flag is declared only for the help. insertRunVerb acts on it.
	root.Flags().Bool("verb", false, "as the first argument: take the next word as a verb, even if a program has that name")
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(usageError)
	for _, g := range groups() {
		root.AddGroup(&cobra.Group{ID: g.title, Title: g.title + ":"})
		for _, verb := range g.verbs {
			cmd := verb(a)
			cmd.GroupID = g.title
			if check := cmd.Args; check != nil {
				cmd.Args = func(cmd *cobra.Command, args []string) error { return usageError(cmd, check(cmd, args)) }
			}
			root.AddCommand(cmd)
		}
	}
	root.SetHelpCommandGroupID("Upkeep")
	return root
}

func usageError(cmd *cobra.Command, err error) error {
	return hint.With(err, fmt.Sprintf("see `%s --help`", cmd.CommandPath()))
}

// noArgs replaces cobra.NoArgs, whose message would call the argument an unknown command.
func noArgs(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	return fmt.Errorf("%s takes no argument, and was given %q; a session is named with -s", cmd.Name(), args[0])
}

// main runs a command line and returns its exit status.
func (a *app) main(ctx context.Context, args []string) int {
	root := a.newRoot()
	root.InitDefaultHelpCmd()
	if len(args) > 0 && strings.HasPrefix(args[0], cobra.ShellCompRequestCmd) {
		a.addCompletions(root)
	}
	args, err := a.insertRunVerb(root, args)
	cmd := root
	if err == nil {
		a.commandLine = args
		root.SetArgs(joinColor(root, args))
		cmd, err = root.ExecuteContextC(ctx)
	}
	a.progress.clear(a.stderr)
	a.logWatch.end()
	if end := slices.Index(append(args, "--"), "--"); err != nil && cmd.Flags().Lookup("json") != nil {
		a.json = a.json || slices.Contains(args[:end], "--json") // Parsing may have failed before it reached --json.
	}
	return a.exit(cmd, err)
}

// joinColor rewrites `--color never` as `--color=never`, because the parser takes an optional value only
// after "=". It leaves alone the verbs whose arguments belong to another command.
func joinColor(root *cobra.Command, args []string) []string {
	i := slices.Index(args, "--color")
	if i < 0 || i+1 == len(args) {
		return args
	}
	isFlag, choiceFollows := !slices.Contains(args[:i], "--"), slices.Contains(colorChoices(), args[i+1])
	if !isFlag || !choiceFollows {
		return args
	}
	if verb, _, err := root.Find(args); err != nil || slices.Contains([]string{"run", "race", "try"}, verb.Name()) {
		return args
	}
	return slices.Concat(args[:i], []string{"--color=" + args[i+1]}, args[i+2:])
}

// reviewOrHelp is wouldbe with no arguments. It opens the review if there are sessions and a terminal, and
// otherwise shows the help.
func (a *app) reviewOrHelp(cmd *cobra.Command, _ []string) error {
	if a.inside != nil || !isTerminal(a.stdin) || !isTerminal(a.stdout) {
		return cmd.Help()
	}
	w, err := a.workspace(cmd.Context())
	if err != nil {
		return err
	}
	if names, err := w.Names(); err != nil {
		return err
	} else if len(names) == 0 {
		return cmd.Help()
	}
	return a.review(cmd.Context(), w, a.requestedName())
}
