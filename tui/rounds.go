package tui

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/blame"
)

// A HistoryReader is a Session that knows when its changes were made. A Session need not be one.
type HistoryReader interface {
	// Origins says which checkpoints made the lines of a change, oldest first.
	Origins(ctx context.Context, c Change) ([]Origin, error)
	// Turn gives what changed in the agent's turn that made a checkpoint or, for "", in its latest turn.
	Turn(ctx context.Context, checkpoint string) (Reader, error)
	// SinceReview gives what has changed since MarkReviewed was last called.
	SinceReview(ctx context.Context) (Reader, error)
	// MarkReviewed is called when a review closes, unless the user only opened it and left.
	MarkReviewed(ctx context.Context) error
}

// An Origin is a checkpoint, with the lines of one change that it made.
type Origin struct {
	// Checkpoint is "" for what came after the last one. Label is the prompt, if there was one.
	Checkpoint, Label string
	// Added has numbers of lines in Content.After, and Deleted in Content.Before. Both are sorted.
	Added, Deleted []int
}

// originsOfHunk returns those of origins that made some of a hunk's lines.
func originsOfHunk(origins []Origin, h diff.Hunk) []Origin {
	return slices.DeleteFunc(slices.Clone(origins), func(o Origin) bool { return !blame.InHunk(h, o.Added, o.Deleted) })
}

// describeOrigins returns text such as "◷ 2, 5: add retries", with the label of the latest origin of a hunk.
func describeOrigins(origins []Origin, h diff.Hunk) string {
	const mostNamed = 3
	origins = originsOfHunk(origins, h)
	if len(origins) == 0 {
		return ""
	}
	text, separator := "◷ ", ""
	if more := len(origins) - mostNamed; more > 0 {
		text, origins = text+strconv.Itoa(more)+" earlier and ", origins[more:]
	}
	for _, o := range origins {
		text, separator = text+separator+cmp.Or(o.Checkpoint, "now"), ", "
	}
	return text + ": " + origins[len(origins)-1].Label
}

const noHistory = "This session does not know when its changes were made."

// turnCommand shows the turn that made a checkpoint or, for "", the latest turn.
func turnCommand(a *app, session Session, checkpoint string, f format) command {
	history, knows := session.(HistoryReader)
	period := "in the latest turn"
	if checkpoint != "" {
		period = "in the turn of checkpoint " + checkpoint
	}
	return bind("T", "changes in this turn or run", func() {
		openReadOnlyReview(a, period, f, func(ctx context.Context) (Reader, error) { return history.Turn(ctx, checkpoint) })
	}).blockedIf(!knows, noHistory)
}

// roundCommands narrow a review to part of the session's past. In a diff, the turn is that of the hunk under the cursor.
func roundCommands(a *app, session Session, p *pane) []command {
	history, knows := session.(HistoryReader)
	checkpoint := ""
	if p.focused && p.hunk() >= 0 {
		if origins := originsOfHunk(p.origins, p.layout.hunks[p.hunk()].Hunk); len(origins) > 0 {
			checkpoint = origins[len(origins)-1].Checkpoint
		}
	}
	return []command{
		bind("i", "changes since your last review", func() { openReadOnlyReview(a, "since your last review", p.want, history.SinceReview) }).
			inKeyBar("since last").blockedIf(!knows, noHistory),
		turnCommand(a, session, checkpoint, p.want),
	}
}
