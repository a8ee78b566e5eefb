package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/report"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/session"
)

func newLog(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "log",
		Short:   "List the workspace's commits, discards and undos",
		Example: "  wouldbe log\n  wouldbe log -s job42 --json",
		Args:    noArgs,
		RunE: a.onWorkspace(func(_ context.Context, w *session.Workspace, _ []string) error {
			log, err := w.Log()
			if err != nil {
				return err
			}
			return a.printLog(log)
		}),
	}
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) printLog(log []session.Entry) error {
	if a.sessionName != "" {
		log = slices.DeleteFunc(log, func(e session.Entry) bool { return e.Session != a.sessionName })
	}
	if a.json {
		return a.printJSON(report.Log(log))
	}
	var rows [][]string
	for _, e := range log {
		action, changes := string(e.Kind), "all"
		if e.Changes >= 0 {
			changes = strconv.Itoa(e.Changes)
		}
		if e.Undoes != 0 {
			action += fmt.Sprintf(" of %d", e.Undoes)
		}
		if e.UndoneBy != 0 {
			action += " (undone)"
		}
		rows = append(rows, []string{strconv.Itoa(e.ID), e.Time.Local().Format(time.DateTime), action, e.Session, changes, text.Command(e.Command)})
	}
	return a.page(func(w io.Writer) error { return printTable(w, "ID TIME ACTION SESSION CHANGES COMMAND", rows) })
}
