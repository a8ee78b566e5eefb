package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/session"
)

func newAllow(a *app) *cobra.Command {
	var programs session.Policy
	cmd := &cobra.Command{
		Use:   "allow [HOST[:PORT]...]",
		Short: "Let a session reach a host or run a program, at once",
		Long: `Let a session that runs with --net allow or --net ask reach more hosts. A request that is waiting
for an answer goes on. The session remembers it.`,
		Example: "  wouldbe allow example.com\n  wouldbe allow -s fix '*.example.com:443' localhost:5432\n  wouldbe allow --run 'terraform plan'",
		RunE: a.onSession(func(ctx context.Context, t target, hosts []string) error {
			return changeRules(ctx, t.s, programs, hosts, t.s.Allow)
		}),
	}
	cmd.Flags().StringArrayVar(&programs.AllowRun, "run", nil, "the first `WORDS` of a program to exempt from the rules")
	return cmd
}

func newDeny(a *app) *cobra.Command {
	var programs session.Policy
	cmd := &cobra.Command{
		Use:   "deny [HOST[:PORT]...]",
		Short: "Keep a session from a host or a program, at once",
		Long: `Keep a session that runs with --net allow or --net ask from some hosts. Connections to them are cut,
and a request that is waiting for an answer is refused. The session remembers it.`,
		Example: "  wouldbe deny example.com\n  wouldbe deny --run 'npm publish' --ask-run 'terraform apply'",
		RunE: a.onSession(func(ctx context.Context, t target, hosts []string) error {
			return changeRules(ctx, t.s, programs, hosts, t.s.Deny)
		}),
	}
	cmd.Flags().StringArrayVar(&programs.DenyRun, "run", nil, "the first `WORDS` of a program to refuse")
	cmd.Flags().StringArrayVar(&programs.AskRun, "ask-run", nil, "the first `WORDS` of a program to ask you about")
	return cmd
}

func changeRules(ctx context.Context, s *session.Session, programs session.Policy, hosts []string, onHosts func(context.Context, ...string) error) error {
	if len(hosts)+len(programs.AllowRun)+len(programs.AskRun)+len(programs.DenyRun) == 0 {
		return hint.New("no host or program was named", "give a HOST[:PORT], or --run 'WORDS'")
	}
	if len(hosts) > 0 {
		if err := onHosts(ctx, hosts...); err != nil {
			return err
		}
	}
	return s.AddProgramRules(ctx, programs)
}
