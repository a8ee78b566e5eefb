package main

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/session"
)

type logJSON struct {
	ID       int          `json:"id"`
	Kind     session.Kind `json:"kind"`
	Time     time.Time    `json:"time"`
	Session  string       `json:"session"`
	Command  []string     `json:"command"`
	Changes  *int         `json:"changes"`
	Undone   bool         `json:"undone"`
	Undoes   int          `json:"undoes,omitempty"`
	UndoneBy int          `json:"undone_by,omitempty"`
}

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
	list := []logJSON{}
	var rows [][]string
	for _, e := range log {
		if a.sessionName != "" && e.Session != a.sessionName {
			continue
		}
		j := logJSON{e.ID, e.Kind, e.Time, e.Session, orEmpty(e.Command), nil, e.UndoneBy != 0, e.Undoes, e.UndoneBy}
		action, changes := string(e.Kind), "all"
		if e.Changes >= 0 {
			j.Changes, changes = &e.Changes, strconv.Itoa(e.Changes)
		}
		if e.Undoes != 0 {
			action += fmt.Sprintf(" of %d", e.Undoes)
		}
		if j.Undone {
			action += " (undone)"
		}
		list = append(list, j)
		rows = append(rows, []string{strconv.Itoa(e.ID), e.Time.Local().Format(time.DateTime), action, e.Session, changes, text.Command(e.Command)})
	}
	if a.json {
		return a.printJSON(struct {
			versioned
			Entries []logJSON `json:"entries"`
		}{Entries: list})
	}
	return a.page(func(w io.Writer) error { return printTable(w, "ID TIME ACTION SESSION CHANGES COMMAND", rows) })
}
