package main

import (
	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/session"
)

// policyFlags adds the flags that say what a run may reach.
func policyFlags(cmd *cobra.Command, p *session.Policy) {
	flags := cmd.Flags()
	flags.StringArrayVar(&p.Capture, "capture", nil, "another `PATH` to make copy-on-write")
	flags.StringArrayVar(&p.Pass, "pass", nil, "a `PATH` where writes reach the real files at once, and are not changes")
}
