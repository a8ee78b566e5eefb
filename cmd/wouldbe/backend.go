package main

import (
	"cmp"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/session"
)

func backendFlag(cmd *cobra.Command, backend *string) {
	names := session.Backends()
	last := len(names) - 1
	choices := strings.Join(names[:last], ", ") + " or " + names[last]
	cmd.Flags().StringVar(backend, "backend", "", "the `BACKEND` of a new session: "+choices+" (default: $WOULDBE_BACKEND)")
}

// backendOrDefault returns the back end to ask for in a new session, given the value of --backend. The
// package session does not read the variable, so that it cannot change what a Go program gets.
func backendOrDefault(flag string) string { return cmp.Or(flag, os.Getenv("WOULDBE_BACKEND")) }
