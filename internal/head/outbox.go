package head

import "github.com/wouldbe-cli/wouldbe/internal/outbox"

// OutboxOf returns a session's held pushes.
func OutboxOf(h *Handle) outbox.Box { return outbox.Box(h.Dir.OutboxFile()) }
