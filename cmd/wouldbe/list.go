package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/report"
	"github.com/wouldbe-cli/wouldbe/session"
)

func newList(a *app) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the sessions, and which of them need you",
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
			a.reportNotifyFailure(w.Notifier(), time.Time{})
			sendNews(w.Notifier(), infos...)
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
	if len(infos) == 0 && isTerminal(con.stderr) {
		con.say("there are no sessions; start one with `wouldbe COMMAND`")
	}
	if columns := terminalWidth(con.stdout); columns > 0 && len(infos) > 0 {
		return con.printSessionsToFit(infos, all, columns)
	}
	return printSessionRows(con.stdout, infos, all)
}
