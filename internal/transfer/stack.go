package transfer

import (
	"context"

	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Stack collects the changes of several sessions, to make one that has them all.
type Stack struct {
	all      entrySet
	outdated []tree.Path
	meta     head.Metadata
}

// Add puts all of a paused session's changes on top of those collected so far.
func (st *Stack) Add(ctx context.Context, h *head.Head) error {
	survey, err := plan.SurveyHead(ctx, h)
	if err != nil {
		return err
	}
	x := Export{Head: h, Survey: survey, Chosen: plan.ChooseAll(survey)}
	picks, repos, err := plan.DecideExport(survey, x.Chosen)
	if err != nil {
		return err
	}
	more, err := gather(x, picks, repos)
	if err != nil {
		return err
	}
	outdated, err := plan.OutdatedByExport(h, survey, picks, more.changes)
	if err != nil {
		return err
	}
	st.outdated = append(st.outdated, outdated...)
	if st.all == nil {
		st.all = entrySet{}
	}
	for p, e := range more {
		// An unchanged path covers a lower change only if it is a directory that something needs.
		lower := st.all[p]
		if lower == nil || !e.Context {
			st.all[p] = e
		} else if e.Head.IsDir() && !lower.Head.IsDir() {
			st.all[p] = e
		}
	}
	// A commit takes a file that is older than its session for one whose mtime the command has set, and not built.
	if created := h.Meta().Created; st.meta.Created == 0 || created < st.meta.Created {
		st.meta.Created = created
	}
	st.meta.Imported = st.meta.Imported || h.Meta().Imported
	st.meta.Suspect = st.meta.Suspect || h.Meta().Unsynced()
	return context.Cause(ctx)
}

// Create makes the session.
func (st *Stack) Create(ctx context.Context, w *state.Workspace, opts head.CreateOptions) (*head.Handle, error) {
	// What a lower session has in a directory goes, if a higher one has removed the directory.
	for _, e := range st.all.sorted() {
		if parent := st.all[e.Path.Dir()]; parent != nil && !parent.Head.IsDir() {
			e.Head, e.Context = tree.Node{}, false
		}
	}
	return createFrom(ctx, w, opts, st.meta, func(*head.Head) (entrySet, []tree.Path, error) { return st.all, st.outdated, nil })
}
