package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// printTable prints rows in columns under a header. It escapes the cells, which may come from a session.
func printTable(w io.Writer, header string, rows [][]string) error {
	if len(rows) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, strings.ReplaceAll(header, " ", "\t"))
	for _, cells := range rows {
		for i, cell := range cells {
			cells[i] = text.Escape(cell)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}
