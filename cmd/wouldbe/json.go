package main

import (
	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/report"
)

func (a *app) jsonFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.json, "json", false, "print one JSON object")
}

func (a *app) printJSON(object report.Object) error { return report.WriteJSON(a.stdout, object) }
