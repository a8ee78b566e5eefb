package plan

import (
	"context"
	"errors"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// outboxRefsIn returns gitrepo.Sides.HeldRefs and SentRefs for a repository. Only the workspace's own has an outbox.
func outboxRefsIn(h *head.Head, dir tree.Path) (held, sent []string, err error) {
	if !slices.Contains(h.Workspace.GitDirs, dir) {
		return nil, nil, nil
	}
	contents, err := head.OutboxOf(h.Handle).Read()
	for _, push := range contents.Sent {
		sent = append(sent, push.Ref)
	}
	return contents.Tracking, sent, err
}

// TellOutbox notes in the session's held pushes which commits are about to land in the place of theirs.
func (d *Decision) TellOutbox(h *head.Head) error {
	for _, repo := range d.LandRepos {
		if !slices.Contains(h.Workspace.GitDirs, repo.Sides.Dir) {
			continue
		}
		steps := repo.Replaced
		if repo.Cleaning != nil {
			steps = slices.Insert(slices.Clone(steps), 0, repo.Cleaning.Replaced)
		}
		return head.OutboxOf(h.Handle).NoteRewrites(steps...)
	}
	return nil
}

// ImportCommit copies a commit that has not landed from a paused session to the real repository, so that it can be sent.
// It reports false if the session has not changed the repository.
func ImportCommit(ctx context.Context, h *head.Head, commit string) (bool, error) {
	survey, err := SurveyHead(ctx, h)
	if err != nil {
		return false, err
	}
	repo := survey.Repos.Own()
	if repo == nil {
		return false, nil
	}
	if c := repo.Cleaning; c != nil {
		if _, isReplaced := c.Replaced[commit]; isReplaced || c.Impossible {
			return false, errors.New("its commits hold what you discarded, which only `wouldbe commit --push` takes out")
		}
	}
	// These sides lack the objects that hold what was discarded, so no other way to those can be sent either.
	return true, gitrepo.ImportCommit(ctx, repo.Sides, commit)
}
