package main

import (
	"context"
	"fmt"
	"io"
	"reflect"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/report"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/session"
)

func newPolicy(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "policy",
		Short:   "Show, suggest and trust the rules for what sessions may reach",
		Example: "  wouldbe policy show -- claude\n  wouldbe policy suggest\n  wouldbe policy trust",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	for _, verb := range []*cobra.Command{newPolicyShow(a), newPolicySuggest(a), newPolicyTrust(a), newPolicyPresets(a)} {
		a.jsonFlag(verb)
		cmd.AddCommand(verb)
	}
	return cmd
}

func newPolicyShow(a *app) *cobra.Command {
	var p session.Policy
	var forNewSession bool
	cmd := &cobra.Command{
		Use:   "show [flags] [--] [COMMAND]",
		Short: "Print the rules in force, and where each came from",
		Long: `Print the rules of the named session, or of the only one. Otherwise, or if a command or the flags of
a run are given, print those that a new session would have.`,
		Example: "  wouldbe policy show -s fix\n  wouldbe policy show --net ask -- claude",
		RunE: a.onWorkspace(func(ctx context.Context, w *session.Workspace, command []string) error {
			names, err := w.Names()
			if err != nil {
				return err
			}
			forNewSession = forNewSession || len(command) > 0 || !reflect.ValueOf(p).IsZero()
			if forNewSession && a.sessionName != "" {
				return hint.New("-s shows a session as it is, and takes no command or other flags", "leave out one or the other")
			}
			noSessionIsMeant := a.requestedName() == "" && len(names) != 1
			if forNewSession || noSessionIsMeant {
				if !forNewSession && len(names) > 1 {
					a.say("these are the rules of a new session; -s names one of %s", strings.Join(names, ", "))
				}
				rules, err := w.Rules(p, command)
				if err != nil {
					return err
				}
				return a.printRules("", rules)
			}
			s, err := w.Session(a.requestedName())
			if err != nil {
				return err
			}
			defer s.Close()
			rules, err := s.Rules(ctx)
			if err != nil {
				return err
			} else if a.requestedName() == "" {
				a.say("these are the rules of the session %s; --new shows those of a new one", s.Name())
			}
			return a.printRules(s.Name(), rules)
		}),
	}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().BoolVar(&forNewSession, "new", false, "print the rules of a new session")
	policyFlags(cmd, &p)
	return cmd
}

func (con *console) printRules(sessionName string, rules []session.Rule) error {
	if con.json {
		return con.printJSON(report.Rules(sessionName, rules))
	}
	var rows [][]string
	for _, r := range rules {
		rows = append(rows, []string{r.Key, r.Value, r.Source})
	}
	return con.page(func(w io.Writer) error { return printTable(w, "KEY VALUE FROM", rows) })
}

func (con *console) printConfig(config string) error {
	if con.json {
		return con.printJSON(report.Config(config))
	}
	_, err := io.WriteString(con.stdout, config)
	return err
}

func newPolicySuggest(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "suggest",
		Short:   "Print a .wouldbe.toml that allows only what a traced run used",
		Example: "  wouldbe run -n --trace --allow '*' -- make test\n  wouldbe policy suggest",
		Args:    noArgs,
		RunE: a.onSession(func(ctx context.Context, t target, _ []string) error {
			config, err := t.s.Suggest(ctx)
			if err != nil {
				return err
			}
			return a.printConfig(config)
		}),
	}
}

func newPolicyTrust(a *app) *cobra.Command {
	var revoke bool
	cmd := &cobra.Command{
		Use:   "trust",
		Short: "Let this project's .wouldbe.toml, as it is now, loosen the policy",
		Long: `Approve the exact contents of the workspace's .wouldbe.toml, and print its rules. Until then, and
again once it changes, the file can only tighten the policy.`,
		Example: "  wouldbe policy trust\n  wouldbe policy trust --revoke",
		Args:    noArgs,
		RunE: a.onWorkspace(func(_ context.Context, w *session.Workspace, _ []string) (err error) {
			var rules []session.Rule
			if revoke {
				err = w.Distrust()
			} else if rules, err = w.Trust(); err == nil {
				a.say("trusted %s for new sessions", text.Count(len(rules), "rule"))
			}
			if err != nil {
				return err
			}
			return a.printRules("", rules)
		}),
	}
	cmd.Flags().BoolVar(&revoke, "revoke", false, "take the approval back")
	return cmd
}

func newPolicyPresets(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "presets [NAME]",
		Short:   "List the agent presets, or print one as a table for your configuration",
		Example: "  wouldbe policy presets\n  wouldbe policy presets claude",
		Args:    cobra.MaximumNArgs(1),
		RunE: a.onWorkspace(func(_ context.Context, w *session.Workspace, args []string) error {
			if len(args) == 1 {
				config, err := w.Preset(args[0])
				if err != nil {
					return err
				}
				return a.printConfig(config)
			}
			names, err := w.Presets()
			if err != nil {
				return err
			} else if a.json {
				return a.printJSON(report.Presets(names))
			}
			_, err = fmt.Fprintln(a.stdout, text.EscapeLines(strings.Join(names, "\n")))
			return err
		}),
	}
}
