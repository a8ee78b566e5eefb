package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// landingIn returns the landing, with no rebase or squash, for the repository at dir.
func landingIn(h *head.Head, dir tree.Path) gitrepo.Landing {
	if dirs := h.Workspace.GitDirs; len(dirs) > 0 && dirs[len(dirs)-1] == dir {
		return gitrepo.Landing{GitDir: dirs[0]}
	}
	return gitrepo.Landing{}
}

// Own returns the workspace's own repository, or nil if the session has not changed it.
func (r *Repos) Own() *Repo {
	if i := slices.IndexFunc(r.List, func(repo *Repo) bool { return repo.Sides.Landing.GitDir != "" }); i >= 0 {
		return r.List[i]
	}
	return nil
}

// PlanRebase returns the repository's change with the session's commits replayed on the user's branch.
func (repo *Repo) PlanRebase(ctx context.Context, conflicts ...gitrepo.FileConflict) (gitrepo.Change, error) {
	hasNoCommits := repo.Empty || repo.Whole
	if hasNoCommits || repo.Conflict != "" {
		return repo.Change, nil // A rebase lifts no conflict of the repository's.
	}
	sides := repo.Sides
	sides.Landing.Rebase, sides.Landing.Conflicts = true, conflicts
	planned, err := gitrepo.Plan(ctx, sides)
	repo.noteCleaning(&planned, false)
	return planned, err
}

// An unrebased is what SetRebase has replaced in a survey.
type unrebased struct {
	gitrepo.Change
	files map[*change.Change]change.Change
}

// SetRebase plans the workspace's repository with a rebase, or as the survey first did. A rebase also
// settles the conflicts in files that hold nothing but committed work.
func (survey *Survey) SetRebase(ctx context.Context, rebase bool) (err error) {
	repo := survey.Repos.Own()
	if repo == nil || rebase == (repo.unrebased != nil) {
		return nil
	} else if !rebase {
		for c, before := range repo.unrebased.files {
			*c = before
		}
		repo.Change, repo.unrebased = repo.unrebased.Change, nil
		return nil
	}
	top := head.Worktree(survey.workspace)
	repo.unrebased = &unrebased{repo.Change, map[*change.Change]change.Change{}}
	if repo.Change, err = repo.PlanRebase(ctx, fileConflicts(survey.Files, top)...); err != nil {
		return err
	}
	for rel, stored := range repo.Settled {
		c := survey.Files.Find(top.Join(rel))
		repo.unrebased.files[c] = *c
		_, live, like := c.Versions()
		if !like.Exists() {
			like = live
		}
		c.Conflict, c.Markable, c.Result = "", false, new(likeWorkFile(stored, *like))
	}
	return nil
}

// RebaseLeaves reports whether a rebase has settled the conflict at a file by leaving the user's version as it is.
func (survey *Survey) RebaseLeaves(c *change.Change) bool {
	repo := survey.Repos.Own()
	if repo == nil || repo.unrebased == nil {
		return false
	}
	if _, settled := repo.unrebased.files[c]; !settled || c.Move != nil {
		return false
	}
	same, _ := change.Equal(c.Result, c.Live) // A file that cannot be compared counts as changed.
	return same
}

// fileConflicts lists the conflicts in the work tree at top that are about one file's content.
func fileConflicts(files *change.Plan, top tree.Path) (conflicts []gitrepo.FileConflict) {
	for _, c := range files.Changes {
		isOneFile := c.Move == nil || c == c.Move.To && c.Move.From.Conflict == ""
		if c.Conflict == "" || c.InUse || !isOneFile {
			continue
		}
		livePath, headPath := c.Path, c.Path
		if c.AtUsersNewName() {
			headPath = c.Move.From.Path
		} else if c.Move != nil && !c.Live.Exists() {
			livePath = c.Move.From.Path
		}
		_, live, own := c.Versions()
		if livePath.Below(top) && headPath.Below(top) && !hasFileAbove(files, c.Path) {
			conflicts = append(conflicts, gitrepo.FileConflict{Path: c.Path.Rel(top), LivePath: livePath.Rel(top), HeadPath: headPath.Rel(top), Live: *live, Head: *own})
		}
	}
	return conflicts
}

// hasFileAbove reports whether the user has something other than a directory where p needs one.
func hasFileAbove(files *change.Plan, p tree.Path) bool {
	for dir := files.Find(p.Dir()); dir != nil && dir.Path != "/"; dir = files.Find(dir.Path.Dir()) {
		if dir.Live.Exists() && !dir.Live.IsDir() {
			return true
		}
	}
	return false
}

// AdviseOnRebase gives the next step to the conflicts of a decision, if a rebase is why the repository is
// among them. It returns any other error as it is.
func AdviseOnRebase(survey *Survey, err error) error {
	repo := survey.Repos.Own()
	conflict, ok := errors.AsType[*ConflictError](err)
	landsWithoutRebase := repo != nil && repo.unrebased != nil && repo.unrebased.Conflict == ""
	if !ok || !landsWithoutRebase {
		return err
	}
	if !slices.ContainsFunc(conflict.Conflicts, func(c Conflict) bool { return c.Reason == repo.Conflict }) {
		return err
	} else if repo.CommitsClash {
		return hint.With(conflict, howToResolveClash(survey.Repos.session)+"; then commit again")
	}
	return hint.With(conflict, "--rebase=false lands the commits as they are, and --squash -m TEXT makes one commit of the changes")
}

// howToResolveClash is the next step when a session's commits clash with the user's. A stopped session is
// made ready for `git rebase` when it is resumed, and a running one by a refresh.
func howToResolveClash(h *head.Head) string {
	if h.Running {
		return fmt.Sprintf("after `wouldbe refresh -s %s`, resolve it with `git rebase %s` inside the session", h.Name, gitrepo.UsersHead)
	}
	return fmt.Sprintf("resolve it with `git rebase %s` inside the session, as in `wouldbe shell -s %s`", gitrepo.UsersHead, h.Name)
}
