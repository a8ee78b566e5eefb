package main

import (
	"context"

	"github.com/spf13/cobra"
)

func newAllow(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "allow HOST[:PORT]...",
		Short: "Let a session reach a host, at once",
		Long: `Let a session that runs with --net allow or --net ask reach more hosts. A request that is waiting
for an answer goes on. The session remembers it.`,
		Example: "  wouldbe allow example.com\n  wouldbe allow -s fix '*.example.com:443' localhost:5432",
		Args:    cobra.MinimumNArgs(1),
		RunE:    a.onSession(func(ctx context.Context, t target, hosts []string) error { return t.s.Allow(ctx, hosts...) }),
	}
}

func newDeny(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "deny HOST[:PORT]...",
		Short: "Keep a session from a host, at once",
		Long: `Keep a session that runs with --net allow or --net ask from some hosts. Connections to them are cut,
and a request that is waiting for an answer is refused. The session remembers it.`,
		Example: "  wouldbe deny example.com",
		Args:    cobra.MinimumNArgs(1),
		RunE:    a.onSession(func(ctx context.Context, t target, hosts []string) error { return t.s.Deny(ctx, hosts...) }),
	}
}
