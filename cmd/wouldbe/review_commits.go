package main

import (
	"context"
	"slices"

	"github.com/wouldbe-cli/wouldbe/session"
	"github.com/wouldbe-cli/wouldbe/tui"
)

// Commits lists commits from the review that the screen shows.
func (r *reviewSession) Commits(ctx context.Context, repository string) (tui.Commits, error) {
	review := *r.last.Load()
	review.Changes = slices.DeleteFunc(slices.Clone(review.Changes), func(c *session.Change) bool { return repository != "" && c.Path != repository })
	log, err := review.Commits(ctx, session.CommitsOptions{})
	if err != nil {
		return tui.Commits{}, err
	}
	r.workspace.keepLog(log)
	var commits tui.Commits
	for _, folded := range log.Folded {
		commits.Folded += folded.Count
	}
	for _, c := range log.Commits {
		commits.List = append(commits.List, commitOnScreen(c))
	}
	return commits, nil
}

func commitOnScreen(c *session.GitCommit) tui.Commit {
	shown := tui.Commit{
		ID: c.ID, Refs: describeRefs(c), Author: describePerson(c.Author), Date: describeDate(c.Author), Message: messageLines(c),
		Flagged: slices.ContainsFunc(c.Changes, func(c *session.Change) bool { return len(c.Flags) > 0 }),
		Reader:  &reviewReader{review: func(context.Context) (*session.Review, error) { return &session.Review{Changes: c.Changes}, nil }},
	}
	if c.Repository != ".git" {
		shown.Remarks = append(shown.Remarks, "In "+c.Repository)
	}
	if committer := describePerson(c.Committer); committer != shown.Author {
		shown.Remarks = append(shown.Remarks, "Committed by "+committer)
	}
	if len(c.Parents) > 1 {
		shown.Remarks = append(shown.Remarks, "Merge of "+describeParents(c))
	}
	if c.Incomplete {
		shown.Remarks = append(shown.Remarks, "Some "+incompleteCommit)
	}
	return shown
}

// keepLog closes the log that the screen read before, and keeps this one open in its place.
func (r *reviewWorkspace) keepLog(log *session.GitLog) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.log != nil {
		r.log.Close()
	}
	r.log = log
}
