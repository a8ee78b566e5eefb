package gitrepo

import (
	"context"
	"errors"
	"slices"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// These describe a changed repository whose real directory is no longer where it was.
const (
	movedAwayConflict = "you moved or removed the repository, and the session changed it; put it back, or discard this change"
	movedAwaySummary  = "the repository is gone, and the session had changed it"
)

// movedAway reports whether the user has moved or removed the repository, and the session has not deleted it.
//
// On overlay the session then has only the files that it wrote, so its version is no repository either, although it may
// hold commits. The base may lack the objects too. It does have HEAD, which is one of the Companions.
func (s Sides) movedAway() bool {
	if !hasHead(s.Base, s.Dir) || hasHead(s.Live, s.Dir) {
		return false
	}
	dir, err := s.Head.Stat(s.Dir)
	sessionHasDir := err == nil && dir.IsDir()
	return sessionHasDir && !s.sessionRemoved("HEAD") && !s.sessionRemoved("objects")
}

// sessionRemoved reports whether the session itself removed a path of the repository.
func (s Sides) sessionRemoved(rel string) bool {
	p := s.Dir.Join(rel)
	n, err := s.Head.Stat(p)
	return err == nil && !n.Exists() && slices.Contains(s.Changed, p)
}

// hasHead reports whether dir holds a HEAD that is no directory.
func hasHead(r tree.Reader, dir tree.Path) bool {
	head, err := r.Stat(dir.Join("HEAD"))
	return err == nil && head.Exists() && !head.IsDir()
}

// planMovedAway returns the planner of a repository that the user has moved or removed. Nothing can land there, so any
// change that has something to show is a conflict.
func planMovedAway(ctx context.Context, sides Sides) *planner {
	pl := newPlanner(ctx, sides)
	pl.planMerge()
	if _, unreadable := errors.AsType[unmergeableError](pl.err); unreadable {
		// The configuration, which names the hash function, has gone with the repository.
		pl = newPlanner(ctx, sides)
		pl.format = formatSHA256
		pl.planMerge()
	}
	if conflict, _ := pl.outcome(); conflict != "" {
		// The missing files explain whatever else has gone wrong.
		pl.err = conflictError(movedAwayConflict)
		if len(pl.report.summary) == 0 {
			pl.report.summarize(movedAwaySummary)
		}
	}
	return pl
}

// IsGone reports whether there is no real repository at Dir.
func (s Sides) IsGone() bool { return !isRepo(s.Live, s.Dir) }
