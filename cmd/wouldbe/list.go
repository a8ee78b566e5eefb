package main

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/report"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/session"
)

func newList(a *app) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the sessions",
		Example: "  wouldbe list\n  wouldbe list --all --json",
		Args:    noArgs,
		RunE: a.onWorkspace(func(ctx context.Context, w *session.Workspace, _ []string) error {
			list := w.List
			if all {
				list = w.ListAll
			}
			infos, err := list(ctx)
			if err != nil {
				return err
			}
			return a.printSessions(infos, all)
		}),
	}
	cmd.Flags().BoolVarP(&all, "all", "a", false, "those of every workspace")
	cmd.Flags().StringVar(&a.movedFrom, "moved-from", "", "first take over the sessions of the workspace that was at `DIR`, as after a move to another filesystem")
	cmd.PreRunE = refuseEmpty("moved-from")
	a.jsonFlag(cmd)
	return cmd
}

func (con *console) printSessions(infos []session.Info, all bool) error {
	for _, info := range infos {
		if info.Err != nil {
			con.printError(info.Err)
		}
	}
	if con.json {
		return con.printJSON(report.Sessions(infos))
	}
	header := "NAME STATE AGE CHANGES SIZE COMMAND"
	if all {
		header = "WORKSPACE " + header
	}
	var rows [][]string
	for _, info := range infos {
		state := report.SessionState(info)
		if info.Frozen {
			state += ",frozen"
		}
		cells := []string{info.Name, state, age(info.Created), strconv.Itoa(info.Changes), text.Size(info.Size), text.Command(info.Command)}
		if info.Err != nil {
			cells = []string{info.Name, state, "-", "-", "-", "-"}
		}
		if all {
			cells = append([]string{info.Workspace}, cells...)
		}
		rows = append(rows, cells)
	}
	if len(rows) == 0 && isTerminal(con.stderr) {
		con.say("there are no sessions; start one with `wouldbe COMMAND`")
	}
	return printTable(con.stdout, header, rows)
}
