package tui

import (
	"context"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// A WorkspaceCommitter is a Session that can land the workspace alone. A Session need not be one.
type WorkspaceCommitter interface {
	// CommitWorkspace is Commit, and in the same step discards every change that is Outside.
	CommitWorkspace(ctx context.Context, picks []Pick, progress Progress) (Outcome, error)
}

// workspaceCommand commits all that is in the workspace, whatever is picked, and discards the rest.
func (d *decisions) workspaceCommand(onScreen string) command {
	committer, canCommit := d.actions.session.(WorkspaceCommitter)
	return bind("A", "commit workspace, discard the rest", func() { d.confirmWorkspace(committer, onScreen) }).
		blockedIf(!canCommit, "This session cannot do that.")
}

func (d *decisions) confirmWorkspace(committer WorkspaceCommitter, onScreen string) {
	inside := slices.DeleteFunc(d.picks.everything(), func(p pickedChange) bool { return p.change.Outside })
	if len(inside) == 0 {
		d.app.say(warn, "Nothing has changed in the workspace.")
		return
	} else if slices.ContainsFunc(inside, func(p pickedChange) bool { return p.change.Conflict != "" }) {
		d.app.say(warn, "The workspace has a conflict: resolve it first.")
		return
	}
	s := summarise(d.app, commitPicks, inside, onScreen)
	s.discarded = len(d.picks.states) - len(inside)
	title := phrase{good, "Commit the workspace's " + text.Count(len(inside), "change") + "?"}
	d.app.confirm(title, s.phrases(), "commit", func() { d.apply(commitPicks, committer.CommitWorkspace, inside) }, inside...)
}
