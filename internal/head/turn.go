package head

import (
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/checkpoint"
)

// BeginTurn stores that what the running command writes from now on answers a prompt. An empty prompt begins the
// time between two turns.
func BeginTurn(h *Head, prompt string) error {
	h.meta.Turn = checkpoint.Turn{Began: time.Now(), Prompt: prompt}
	return h.saveMeta()
}

// UnsavedTurn returns the turn that made what has changed since the last checkpoint. It is zero if no command did.
func UnsavedTurn(h *Head) checkpoint.Turn {
	if h.Running || h.meta.Due != nil {
		return h.meta.Turn
	}
	return checkpoint.Turn{}
}
