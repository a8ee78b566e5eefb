package session

import (
	"context"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/policy"
	"github.com/wouldbe-cli/wouldbe/internal/runner"
)

// Asking returns the destinations whose requests wait for Allow or Deny, oldest first. It is cheap.
func (s *Session) Asking() ([]string, error) { return runner.Asking(s.handle) }

// Allow lets the session reach hosts, written as in Policy, whatever its rules said before. If it
// is running, that has taken effect when Allow returns.
func (s *Session) Allow(ctx context.Context, hosts ...string) error {
	return runner.Answer(ctx, s.handle, policy.KeyAllow, hosts)
}

// Deny is the opposite of Allow. It also cuts open connections to the hosts.
func (s *Session) Deny(ctx context.Context, hosts ...string) error {
	return runner.Answer(ctx, s.handle, policy.KeyDeny, hosts)
}

// AddProgramRules adds the DenyRun, AskRun and AllowRun of p to the session's policy. Each replaces an earlier rule
// with the same words. A running session takes them up at once, if it started with a preset or with such a rule.
func (s *Session) AddProgramRules(ctx context.Context, p Policy) error {
	rules := slices.DeleteFunc(p.rules(), func(r policy.Rule) bool { return !r.Key.IsForPrograms() })
	if len(rules) == 0 {
		return nil
	}
	return runner.AddProgramRules(ctx, s.handle, rules...)
}
