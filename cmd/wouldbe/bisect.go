package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/report"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/session"
)

// bisectJobs is how many checks run at once by default. More save little time, and waste many runs.
const bisectJobs = 2

func newBisect(a *app) *cobra.Command {
	var check string
	var jobs int
	cmd := &cobra.Command{
		Use:   "bisect --check SHELL",
		Short: "Find the checkpoint, and then the hunks, that make a check fail",
		Long: `Find the first checkpoint at which a check fails, and then the hunks that make it fail. Each check runs
on a throwaway copy of what a commit of those changes would leave, so nothing is changed.
The exit status is 1 if the check fails without any of the session's changes.`,
		Example: "  wouldbe bisect --check 'make test'\n  wouldbe bisect --jobs 1 --check 'npm test'    for tests that need a port to themselves",
		Args:    noArgs,
		RunE: a.onSession(func(ctx context.Context, t target, _ []string) error {
			if strings.TrimSpace(check) == "" {
				return hint.New("bisect needs a check", "give one, as in --check 'make test'")
			}
			result, err := t.s.Bisect(ctx, session.BisectOptions{
				Check: session.Command{Args: []string{"sh", "-c", check}}, Jobs: jobs, Notify: func(message string) { a.say("%s", message) },
			})
			if err != nil {
				return err
			}
			return a.printBisection(t.s.Name(), result)
		}),
	}
	cmd.Flags().StringVar(&check, "check", "", "the `SHELL` command that fails")
	cmd.Flags().IntVarP(&jobs, "jobs", "j", bisectJobs, "the `NUMBER` of checks that run at once")
	a.jsonFlag(cmd)
	return cmd
}

func (con *console) printBisection(name string, b *session.Bisection) (err error) {
	if lines := strings.Split(strings.TrimSpace(string(b.Output)), "\n"); lines[0] != "" {
		con.say("the last check that failed ended with:\n  %s", strings.Join(lines[max(len(lines)-10, 0):], "\n  "))
	}
	if con.json {
		err = con.printJSON(report.Bisection(b))
	}
	switch {
	case b.Outcome == session.BisectPasses:
		con.say("the check passes with all of the session's changes, so there is nothing to find")
	case b.Outcome == session.BisectFailsAlready:
		con.say("the check fails without any of the session's changes, so they are not the cause")
		return cmp.Or(err, error(exitError{status: exitNo}))
	case !con.json:
		return con.printCulprits(name, b)
	}
	return err
}

func (con *console) printCulprits(name string, b *session.Bisection) error {
	out, p := bufio.NewWriter(con.stdout), con.palette(con.stdout)
	if cp := b.Checkpoint; cp.Name != "" {
		fmt.Fprintf(out, "first failing checkpoint: %s (%s)\n", p.paint(bold, cp.Name), text.Escape(cmp.Or(cp.Prompt, cp.Label)))
	}
	if len(b.Culprits) > 1 {
		fmt.Fprintf(out, "these %d fail only together:\n", len(b.Culprits))
	}
	for _, c := range b.Culprits {
		place := text.Quote(c.Path)
		if c.Hunk > 0 {
			place = fmt.Sprintf("%s:%d", place, c.Hunk)
		}
		fmt.Fprintln(out, p.paint(bold, place))
		for line := range strings.Lines(text.EscapeLines(string(c.Patch))) {
			if color, isChanged := map[byte]color{'+': green, '-': red}[line[0]]; isChanged {
				line = p.paint(color, strings.TrimSuffix(line, "\n")) + "\n"
			}
			fmt.Fprint(out, line)
		}
	}
	if err := out.Flush(); err != nil {
		return err
	}
	argument := "--hunk PATH:N"
	if !slices.ContainsFunc(b.Culprits, func(c session.Culprit) bool { return c.Hunk > 0 }) {
		argument = "PATH"
	}
	con.say("found among %s in %s; `wouldbe discard -s %s %s` takes one out", text.Count(b.Hunks, "hunk"), text.Count(b.Runs, "run"), name, argument)
	return nil
}
