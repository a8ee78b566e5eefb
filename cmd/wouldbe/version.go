package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/report"
)

// The Makefile sets these.
var version, revision string

func newVersion(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print the version and the commit that it was built from",
		Example: "  wouldbe version",
		Args:    noArgs,
		RunE: func(*cobra.Command, []string) error {
			release, commit := version, revision
			if info, ok := debug.ReadBuildInfo(); ok {
				release = cmp.Or(release, info.Main.Version)
				for _, s := range info.Settings {
					if s.Key == "vcs.revision" {
						commit = cmp.Or(commit, s.Value)
					}
				}
			}
			commit = cmp.Or(commit, "unknown")
			if a.json {
				return a.printJSON(report.Version(release, commit))
			}
			_, err := fmt.Fprintf(a.stdout, "wouldbe %s (commit %s, %s, %s)\n", release, commit, runtime.Version(), runtime.GOARCH)
			return err
		},
	}
	a.jsonFlag(cmd)
	return cmd
}
