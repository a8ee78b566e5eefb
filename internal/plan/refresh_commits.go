package plan

import (
	"context"
	"maps"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A commitRefresh is the part of a refresh that concerns the session's commits in the workspace's
// repository. The zero value does nothing.
type commitRefresh struct {
	gitrepo.SessionRebase
	checkout gitrepo.Checkout
	// amendments are to be applied along with those for the files.
	amendments []head.Amendment
	// held has the files that must not take in the user's versions. If the commits clash, the session's files
	// stay with its HEAD, because `git rebase` needs a clean work tree.
	held map[tree.Path]bool
}

// ownCheckout returns the work tree that encloses the workspace, if the session captures its repository.
func ownCheckout(ctx context.Context, h *head.Head) (c gitrepo.Checkout, found bool) {
	if len(h.Workspace.GitDirs) == 0 {
		return c, false
	}
	c, found = h.Checkouts(ctx).Find(h.Workspace.GitDirs[0])
	return c, found && h.AreaOf(c.GitDir) != nil && h.AreaOf(c.Common) != nil
}

// planCommitRefresh plans to replay the session's commits on the user's.
func planCommitRefresh(ctx context.Context, h *head.Head, survey *Survey) (r commitRefresh, err error) {
	checkout, found := ownCheckout(ctx, h)
	repo := survey.Repos.Own()
	if !found || repo == nil || repo.Whole {
		return r, nil
	}
	// A snapshot's repository that has only gained objects, as by staging and unstaging, is not simply let go of.
	hasOnlyObjects := len(repo.Edits) > 0 && h.AreaOf(checkout.Common).IsFrozen()
	if repo.Empty && !hasOnlyObjects {
		return r, nil
	}
	sides, err := survey.Repos.sidesOf(ctx, checkout.Common)
	if err != nil {
		return r, err
	}
	rebase, err := gitrepo.RebaseSession(ctx, sides)
	if rebase == nil || err != nil {
		return r, err
	}
	r = commitRefresh{SessionRebase: *rebase, checkout: checkout}
	paths := map[tree.Path]bool{}
	for _, rel := range r.Paths {
		paths[checkout.Top.Join(rel)] = true
	}
	if r.Obstacle == "" && gitrepo.Busy(ctx, h.View(), checkout.GitDirs()) {
		r.Obstacle = "git is at work"
	} else if r.Obstacle == "" {
		follower := &headFollower{session: h, checkout: checkout, refreshed: true}
		r.Obstacle = follower.obstacle(survey, &gitrepo.Follower{}, paths)
	}
	switch {
	case r.Clashes:
		r.held = paths
		for rel, usersName := range r.UsersNames {
			r.held[checkout.Top.Join(rel)] = true
			// A file that the session has changed under the user's name stays there, and gets no second copy.
			if c := survey.Files.Find(checkout.Top.Join(usersName)); c != nil && !c.Untouched() {
				delete(r.Committed, rel)
			}
		}
		// The session's own commits may hold what the user has discarded, which must not come back to its files.
		if repo.Cleaning != nil {
			held := slices.Collect(maps.Keys(r.Committed))
			if r.Committed, err = gitrepo.CommittedFiles(ctx, cleanedSides(sides, repo.Cleaning), held); err != nil {
				return r, err
			}
		}
		r.amendments, err = holdAtCommitted(ctx, h, survey, checkout.Top, r.Committed)
	case r.UserLeft && head.KeepsOwnBase(h, checkout.Top):
		r.held = paths // The session's next commit would take the other branch's files onto its own.
	case r.OnlyMends && r.Obstacle != "":
		r.held = paths // Their older bases let a commit mend what this refresh cannot.
	case r.Obstacle == "":
		r.amendments, err = repoAmendments(ctx, h, checkout.Common, r.Edits)
	}
	return r, err
}

// rebases reports whether the amendments move the session's HEAD.
func (r commitRefresh) rebases() bool { return r.Obstacle == "" && len(r.Edits) > 0 }

// describe says in a refresh's result what has become of the commits.
func (r commitRefresh) describe(result *Refreshed) {
	if result.Diverged = r.Obstacle; r.rebases() {
		result.Rebased, result.Notes = r.Commits, r.Notes
	} else if r.Clashes {
		result.Notes = []string{"`git rebase " + gitrepo.UsersHead + "` inside the session resolves that"}
	}
}

// unheld returns those of changes that may take in the user's edits.
func (r commitRefresh) unheld(changes []*change.Change) []*change.Change {
	return slices.DeleteFunc(slices.Clone(changes), func(c *change.Change) bool {
		return slices.ContainsFunc(withPartner(c), func(end *change.Change) bool { return r.held[end.Path] })
	})
}

// repoAmendments turns edits of the session's repository at common into amendments. A repository in a
// snapshot also gets the user's new objects, which the edits may refer to.
func repoAmendments(ctx context.Context, h *head.Head, common tree.Path, edits []gitrepo.HeadEdit) (amendments []head.Amendment, err error) {
	if len(edits) > 0 && h.AreaOf(common).IsFrozen() {
		missing, err := gitrepo.MissingObjects(ctx, h.View(), common)
		if err != nil {
			return nil, err
		}
		for _, p := range missing {
			amendments = append(amendments, head.FollowAmendment(head.FollowReal, p))
		}
	}
	own, err := headEditAmendments(h, edits)
	return append(amendments, own...), err
}

// IsFrozenBehind reports whether a frozen session's HEAD is another commit than the user's.
func IsFrozenBehind(ctx context.Context, h *head.Head) bool {
	checkout, found := ownCheckout(ctx, h)
	if !found || !h.Areas[0].IsFrozen() {
		return false
	}
	return sessionPosition(ctx, h, checkout).Commit != gitrepo.RealPosition(ctx, checkout.GitDirs()).Commit
}

// ShowUsersHead points the ref gitrepo.UsersHead in the session at the user's commit. An agent always has
// the ref. Any other session gets it once the two HEADs differ, so that most leave the repository untouched.
func ShowUsersHead(ctx context.Context, h *head.Head) error {
	checkout, found := ownCheckout(ctx, h)
	if !found {
		return nil
	}
	own, user := sessionPosition(ctx, h, checkout), gitrepo.RealPosition(ctx, checkout.GitDirs())
	wanted := own.Commit != user.Commit || h.Meta().Policy.Agent != ""
	edits, err := gitrepo.ShowUsersHead(ctx, h.View(), checkout.Common, user, wanted)
	if len(edits) == 0 || err != nil {
		return err
	}
	amendments, err := repoAmendments(ctx, h, checkout.Common, edits)
	if err != nil {
		return err
	}
	return h.Amend(ctx, amendments)
}
