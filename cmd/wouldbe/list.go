package main

import (
	"context"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/session"
)

type sessionJSON struct {
	Name      string    `json:"name"`
	Workspace string    `json:"workspace"`
	Backend   string    `json:"backend"`
	State     string    `json:"state"`
	Running   bool      `json:"running"`
	Created   time.Time `json:"created"`
	Command   []string  `json:"command"`
	Changes   int       `json:"changes"`
	Size      int64     `json:"size"`
	Error     string    `json:"error,omitempty"`
}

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

func stateOf(info session.Info) string {
	switch {
	case info.Err != nil:
		return "damaged"
	case info.Running:
		return "running"
	case info.Unsynced:
		return "unsynced"
	}
	return "stopped"
}

func (a *app) printSessions(infos []session.Info, all bool) error {
	list, header := []sessionJSON{}, "NAME STATE AGE CHANGES SIZE COMMAND"
	if all {
		header = "WORKSPACE " + header
	}
	var rows [][]string
	for _, info := range infos {
		j := sessionJSON{info.Name, info.Workspace, info.Backend, stateOf(info), info.Running, info.Created, orEmpty(info.Command), info.Changes, info.Size, ""}
		cells := []string{info.Name, j.State, age(info.Created), strconv.Itoa(info.Changes), text.Size(info.Size), text.Command(info.Command)}
		if info.Err != nil {
			a.complain(info.Err)
			j.Error, cells = info.Err.Error(), []string{info.Name, j.State, "-", "-", "-", "-"}
		}
		if all {
			cells = append([]string{info.Workspace}, cells...)
		}
		list, rows = append(list, j), append(rows, cells)
	}
	if a.json {
		return a.printJSON(struct {
			versioned
			Sessions []sessionJSON `json:"sessions"`
		}{Sessions: list})
	}
	if len(rows) == 0 && isTerminal(a.stderr) {
		a.say("there are no sessions; start one with `wouldbe COMMAND`")
	}
	return printTable(a.stdout, header, rows)
}
