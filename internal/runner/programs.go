package runner

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/activity"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/oplog"
	"github.com/wouldbe-cli/wouldbe/internal/policy"
	"github.com/wouldbe-cli/wouldbe/internal/program"
	"github.com/wouldbe-cli/wouldbe/internal/question"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// programPatience is how long a program waits for the user's answer.
const programPatience = time.Hour

// A programGuard has the last word on the programs that a rule stops, and records them.
type programGuard struct {
	desk *question.Desk

	mu       sync.Mutex
	log      *store.Log[activity.Stopped]
	recorded int
}

// guardPrograms does nothing for a run that has no rule and no preset. Such a run's programs are not watched at all.
func guardPrograms(h *head.Head, spec *sandbox.Spec, desk *question.Desk) {
	p := h.Meta().Policy
	if p.VM {
		return // The guest's programs cannot be seen, and rules that would stop one have been refused.
	}
	mayGetRules := p.Agent != "" && !p.NoRenameTrap
	if spec.ProgramRules = p.ProgramRules(); len(spec.ProgramRules) == 0 && !mayGetRules {
		return
	}
	g := &programGuard{desk: desk, log: activity.StoppedLog(string(h.Dir.StoppedProgramsFile()))}
	spec.JudgeProgram = g.judge
}

func (g *programGuard) judge(ctx context.Context, ruleText string, argv []string) (refusal string) {
	rule, err := program.RuleFromString(ruleText)
	command, why := program.Join(argv), "the user's rule --"+ruleText+" covers it"
	if err == nil && rule.Action == program.Ask {
		ctx, cancel := context.WithTimeoutCause(ctx, programPatience, fmt.Errorf("nobody answered within %v", programPatience))
		defer cancel()
		allowed, err := g.desk.Ask(ctx, question.Question{Kind: question.Program, Subject: command, Scope: rule.Text()})
		switch why = "the user said no"; {
		case allowed:
			why = ""
		case err != nil:
			why = err.Error()
		}
	}
	g.record(activity.Stopped{Time: time.Now(), Rule: ruleText, Command: fmt.Sprintf("%.1000s", command), Ran: why == ""})
	if why == "" {
		return ""
	}
	return text.Escape(fmt.Sprintf("wouldbe refused to run %.200s: %s", command, why))
}

func (g *programGuard) record(stopped activity.Stopped) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.recorded++; g.recorded <= activity.MaxCalls {
		_ = g.log.Append(stopped) // The rule holds on a full disk too.
	}
}

// AddProgramRules stores rules, and gives them to the running command's supervisor.
func AddProgramRules(ctx context.Context, handle *head.Handle, rules ...policy.Rule) error {
	h, err := oplog.LockAndRecover(ctx, handle)
	if err != nil {
		return err
	}
	defer h.Unlock()
	for i := range rules {
		rules[i].Source = "--" + string(rules[i].Key)
	}
	next, err := h.Meta().Policy.Answered(rules...)
	if err == nil && next.VM {
		err = checkFitsVM(rules)
	}
	if err != nil {
		return err
	}
	h.SetPolicy(next)
	if err := errors.Join(h.SaveMetaDurably(), h.Attach(ctx)); err != nil || !h.Running {
		return err
	}
	client := h.TakeClient()
	defer client.Close()
	if err := client.SetProgramRules(next.ProgramRules()); err != nil {
		return hint.With(fmt.Errorf("the rule is stored, but holds only from the next run of %s: %w", h.Name, err),
			"use `wouldbe stop` and `wouldbe resume`")
	}
	return nil
}
