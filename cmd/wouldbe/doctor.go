package main

import (
	"bufio"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/report"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/session"
)

func newDoctor(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "doctor",
		Short:   "Try each mechanism, and say how to fix what does not work",
		Long:    "Try each mechanism for real, and say which back end this workspace gets. It exits 2 if no session can run.",
		Example: "  wouldbe doctor",
		Args:    noArgs,
		RunE: a.onWorkspace(func(ctx context.Context, w *session.Workspace, _ []string) error {
			d, err := w.Diagnose(ctx)
			if err == nil {
				err = a.printDiagnosis(d)
			}
			if err == nil && d.Backend == "" {
				return exitError{status: exitFailure}
			}
			return err
		}),
	}
	a.jsonFlag(cmd)
	return cmd
}

func (con *console) printDiagnosis(d session.Diagnosis) error {
	if con.json {
		return con.printJSON(report.Diagnosis(d))
	}
	out, p := bufio.NewWriter(con.stdout), con.palette(con.stdout)
	for _, f := range d.Findings {
		verdict := p.paint(yellow, "no ")
		if f.OK {
			verdict = p.paint(green, "ok ")
		}
		fmt.Fprintf(out, "%s %s\n", verdict, text.Escape(strings.TrimSuffix(f.Name+": "+f.Detail, ": ")))
		if f.Fix != "" {
			fmt.Fprintf(out, "    %s\n", p.paint(faint, strings.ReplaceAll(text.EscapeLines(f.Fix), "\n", "\n    ")))
		}
	}
	return out.Flush()
}
