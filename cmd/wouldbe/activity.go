package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/report"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/session"
)

func newActivity(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "activity",
		Short: "Show the hosts that a session reached, and what it ran and read",
		Long: `Show the hosts that a session reached or was refused, under --net allow or --net ask, and those that
wait for an answer, and the tools that an agent called.
After a run with --trace, also show the programs run and the files read.`,
		Example: "  wouldbe run -n --trace --allow '*' -- make && wouldbe activity",
		Args:    noArgs,
		RunE:    a.onSession(func(_ context.Context, t target, _ []string) error { return a.activity(t) }),
	}
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) activity(t target) error {
	activity, err := t.s.Activity()
	if err != nil {
		return err
	}
	waiting, err := t.s.Asking()
	if err != nil {
		return err
	}
	for _, paths := range [][]string{activity.Programs, activity.Files} {
		for i, path := range paths {
			if rel, err := filepath.Rel(t.w.Dir(), path); err == nil && filepath.IsLocal(rel) {
				paths[i] = rel
			}
		}
		slices.Sort(paths)
	}
	if a.json {
		return a.printJSON(report.Activity(t.s.Name(), activity, waiting))
	}
	switch {
	case activity.Incomplete:
		a.say("this record is incomplete")
	case len(activity.Calls)+len(activity.Stopped) > 0:
	case !activity.Proxied && !activity.Traced:
		a.say("nothing was recorded: hosts are under --allow or --net ask, and programs and files under --trace")
	case !activity.Traced && len(activity.Hosts)+len(waiting) == 0:
		a.say("no host was asked for")
	}
	return a.page(func(w io.Writer) error { return printActivity(w, activity, waiting) })
}

func printActivity(to io.Writer, activity session.Activity, waiting []string) error {
	w := bufio.NewWriter(to)
	var rows [][]string
	for _, h := range activity.Hosts {
		rows = append(rows, []string{h.Name, strconv.Itoa(h.Reached), strconv.Itoa(h.Refused)})
	}
	if err := printTable(w, "HOST REACHED REFUSED", rows); err != nil {
		return err
	}
	printedAny := len(rows) > 0
	printList := func(title string, lines []string, escape func(string) string) {
		if len(lines) == 0 {
			return
		} else if printedAny {
			fmt.Fprintln(w)
		}
		printedAny = true
		fmt.Fprintln(w, title)
		for _, line := range lines {
			fmt.Fprintln(w, "  "+escape(line))
		}
	}
	printList("Waiting for `wouldbe allow` or `wouldbe deny`:", waiting, text.Quote)
	var calls []string
	for _, c := range activity.Calls {
		calls = append(calls, c.Time.Local().Format(time.TimeOnly)+"  "+c.Tool+"  "+c.Input)
	}
	printList("Stopped by a rule:", stoppedLines(activity), text.Escape)
	printList("Tools called:", calls, text.Escape)
	printList("Programs run:", activity.Programs, text.Quote)
	printList("Files read:", activity.Files, text.Quote)
	return w.Flush()
}

func stoppedLines(activity session.Activity) (lines []string) {
	for _, p := range activity.Stopped {
		outcome := "refused"
		if p.Ran {
			outcome = "allowed"
		}
		lines = append(lines, fmt.Sprintf("%s  %s  %s  (%s)", p.Time.Local().Format(time.TimeOnly), outcome, p.Command, p.Rule))
	}
	return lines
}
