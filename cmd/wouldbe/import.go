package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/session"
)

func newImport(a *app) *cobra.Command {
	var backend string
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Make a session from a bundle or a patch",
		Long: `Make a session from a bundle or a patch, to review and commit like any other. No real file changes,
and whatever it would change outside the workspace is flagged. A FILE of - is standard input.`,
		Example: `  wouldbe import fix.bundle
  git format-patch --stdout main..topic | wouldbe import -s topic -`,
		Args: cobra.ExactArgs(1),
		RunE: a.onWorkspace(func(ctx context.Context, w *session.Workspace, args []string) (err error) {
			in, stem := a.stdin, "import"
			if args[0] != "-" {
				if in, err = os.Open(args[0]); err != nil {
					return err
				}
				defer in.Close()
				stem = strings.TrimSuffix(args[0], filepath.Ext(args[0]))
			}
			s, err := w.Import(ctx, in, session.CreateOptions{Name: a.requestedName(), Stem: stem, Backend: backendOrDefault(backend)})
			if err != nil {
				return err
			}
			defer s.Close()
			return a.reportImport(ctx, target{w, s})
		}),
	}
	backendFlag(cmd, &backend)
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) reportImport(ctx context.Context, t target) error {
	if a.json || isTerminal(a.stderr) {
		r, err := t.s.Review(ctx)
		if err != nil {
			return err
		} else if a.json {
			return a.printStatus(ctx, t, r, r.Changes)
		}
		if err := a.printSummary(a.stderr, r, summaryHeight-2); err != nil {
			return err
		}
	}
	a.say("imported as %s: see `wouldbe review -s %[1]s`, then commit or discard it", t.s.Name())
	return nil
}
