package main

import (
	"cmp"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/try"
)

func newTry(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "try [OPTION...] COMMAND [ARG...]",
		Short: "Accept the command line of binpash/try",
		Long: "Run a shell command as binpash/try does, with a session underneath. A symlink named try to this\nprogram does the same.\n\n    " +
			strings.ReplaceAll(strings.TrimSpace(try.Usage), "\n", "\n    "),
		Example: `  wouldbe try 'gunzip *.gz'
  mkdir box && wouldbe try -N box pip install rich && wouldbe try summary box
  ln -s "$(command -v wouldbe)" ~/.local/bin/try`,
		DisableFlagParsing:    true,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			config := try.Config{In: a.stdin, Out: os.Stdout, Err: os.Stderr, Release: cmp.Or(version, "unreleased"), Backend: backendOrDefault("")}
			return exitError{status: try.Main(cmd.Context(), args, config)}
		},
	}
}
