package tui

import (
	"slices"
	"strings"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"
)

// A command is a key and what it does now. The same list serves for dispatch, the bottom row and
// the help, so they cannot disagree.
type command struct {
	key.Binding
	run func()
	// short is the command's name in the key bar, or empty. A pinned command is shown even when
	// the bar is full.
	short  string
	pinned bool
	// blocked says why the command cannot run now. It is empty if the command can run.
	blocked string
}

// bind takes keys separated by spaces. A command without help is not listed.
func bind(keys, help string, run func()) command {
	names := strings.Fields(keys)
	return command{Binding: key.NewBinding(key.WithKeys(names...), key.WithHelp(names[0], help)), run: run}
}

// helpOnly is a line of help about keys that work somewhere else.
func helpOnly(keys, help string) command {
	return command{Binding: key.NewBinding(key.WithHelp(keys, help))}
}

// helpKeys names the keys in the help, for a command that is listed with its opposite.
func (c command) helpKeys(keys string) command {
	c.SetHelp(keys, c.Help().Desc)
	return c
}

func (c command) inKeyBar(short string) command {
	c.short = short
	return c
}

func (c command) pin() command {
	c.pinned = true
	return c
}

// blockedIf blocks the command if cond holds and nothing else has blocked it.
func (c command) blockedIf(cond bool, why string) command {
	if cond && c.blocked == "" {
		c.blocked = why
	}
	return c
}

func findCommand(commands []command, k tea.KeyPressMsg) *command {
	for i := range commands {
		if key.Matches(k, commands[i].Binding) {
			return &commands[i]
		}
	}
	return nil
}

// keyBar draws the bottom row: as many commands as fit, and the pinned ones at the right.
func (t *theme) keyBar(commands []command, width int) string {
	size := func(c command) int { return widthOf(c.Help().Key+c.short) + 3 }
	l, reserved := newRowBuilder(width, style{}), 0
	draw := func(c command) {
		keys, words := t.accent.with(bold), style{}
		if c.blocked != "" {
			keys, words = t.dim, t.dim
		}
		l.add(keys, " "+c.Help().Key).add(words, " "+c.short+" ")
	}
	for _, c := range commands {
		if c.pinned {
			reserved += size(c)
		}
	}
	for i, c := range commands {
		shadows := func(earlier command) bool { return slices.Contains(earlier.Keys(), c.Help().Key) }
		wanted, fits := c.short != "" && !c.pinned, size(c) <= l.room-reserved
		if wanted && fits && !slices.ContainsFunc(commands[:i], shadows) {
			draw(c)
		}
	}
	l.fill(style{}, " ", reserved)
	for _, c := range commands {
		if c.pinned {
			draw(c)
		}
	}
	return l.String()
}
