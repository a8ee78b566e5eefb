package plan

import (
	"context"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/mtime"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// CommitEdits returns the edits of a commit, and the real files to touch after it, with the times
// that make the next build right.
func CommitEdits(ctx context.Context, h *head.Head, d *Decision) ([]tree.Edit, []mtime.Touch, error) {
	landing := commitSettings(h)
	if ofCheckpoint := d.Survey.Touched == nil; ofCheckpoint && len(d.Land) > 0 {
		var err error
		if landing.Withheld, err = withheldFromCheckpoint(ctx, h, d.Survey); err != nil {
			return nil, nil, err
		}
	}
	return TimedEdits(h, d, landing)
}

func commitSettings(h *head.Head) mtime.Landing {
	return mtime.Landing{Since: h.Meta().Created, Frozen: h.Areas[0].IsFrozen()}
}

// withheldFromCheckpoint returns the versions that the head has and a checkpoint's survey lacks. A checkpoint holds
// only changes, so only the head shows that a source had been taken back by then.
func withheldFromCheckpoint(ctx context.Context, h *head.Head, survey *Survey) ([]tree.Edit, error) {
	_, pairs, err := h.Pairs(ctx)
	if err != nil {
		return nil, err
	}
	return change.WithheldOf(slices.DeleteFunc(pairs, func(p base.Pair) bool {
		return head.FindPair(survey.Pairs, p.Path) != nil || h.Places.Scratch(p.Path)
	})), nil
}

// TimedEdits is CommitEdits with the landing's settings given, as an undo needs.
func TimedEdits(h *head.Head, d *Decision, settings mtime.Landing) (edits []tree.Edit, touches []mtime.Touch, err error) {
	plan := d.Survey.Files
	if edits, err = plan.Edits(d.Land); err != nil || len(edits) == 0 {
		return nil, nil, err
	}
	return edits, landingOf(h, settings, edits, withheldBy(d.Survey, d.Land)).Retime(), nil
}

// landingOf fills in the rest of a landing that has its settings.
func landingOf(h *head.Head, landing mtime.Landing, edits, withheld []tree.Edit) mtime.Landing {
	landing.Edits, landing.Withheld = edits, append(withheld, landing.Withheld...)
	landing.Roles, landing.Excluded = mtime.NewRoles(h.View(), h.Workspace.Root), h.Places.Excludes
	landing.Scratch = h.Places.Scratch
	landing.Began = h.Meta().Created
	landing.Original = func(p tree.Path) tree.Entry {
		n, _ := originalOf(h, p)
		return n.Entry
	}
	return landing
}
