package tui

import (
	"context"
)

// A MergeToolRunner is a Session that can settle a conflict in the user's merge tool. A Session need not be one.
type MergeToolRunner interface {
	// RunMergeTool opens a Mergeable conflict in the tool, and makes the result the session's version, as Resolve does.
	RunMergeTool(ctx context.Context, t Terminal, c Change) error
}

// mergeToolCommand is for the conflict in the pane, which must have regions.
func (r *resolver) mergeToolCommand() command {
	runner, canRun := r.actions.session.(MergeToolRunner)
	c := &r.pane.doc.change
	return bind("M", "resolve in your git merge tool", func() {
		r.actions.pause()
		r.app.runInTerminal(func(t Terminal) error { return runner.RunMergeTool(r.app.ctx, t, *c) }, func(err error) {
			if err != nil {
				r.app.fail(err)
			} else {
				r.resolved(c)
			}
			r.actions.reload()
		})
	}).inKeyBar("merge tool").blockedIf(!canRun, "This session cannot do that.")
}
