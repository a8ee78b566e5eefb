package sandbox

import (
	"context"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// judge handles a Judge or a Withdrawn.
func (c *command) judge(m wire.Message) {
	if m.Op == wire.Withdrawn {
		c.withdraw(m.Number)
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	c.judging.Store(m.Number, cancel)
	c.watcher.Go(func() {
		defer c.withdraw(m.Number)
		refusal := c.spec.JudgeProgram(ctx, m.Text, m.Command.Argv)
		_ = c.conn.Send(wire.Message{Op: wire.Verdict, Number: m.Number, Text: refusal}) // This fails only once the sandbox has ended.
	})
}

func (c *command) withdraw(number int) {
	if cancel, found := c.judging.LoadAndDelete(number); found {
		cancel.(context.CancelFunc)()
	}
}

func (c *command) withdrawAll() {
	for number := range c.judging.Range {
		c.withdraw(number.(int))
	}
}

// SetProgramRules replaces Spec.ProgramRules. It fails for a sandbox without Spec.JudgeProgram.
func (c *Client) SetProgramRules(rules []string) error {
	_, err := c.request(wire.Message{Op: wire.SetProgramRules, Config: wire.Config{ProgramRules: rules}})
	return err
}
