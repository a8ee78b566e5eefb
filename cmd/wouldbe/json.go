package main

import (
	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/report"
)

func (con *console) jsonFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&con.json, "json", false, "print one JSON object")
}

func (con *console) printJSON(object report.Object) error {
	return report.WriteJSON(con.stdout, object)
}
