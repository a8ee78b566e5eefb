package plan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// BranchOptions say how a commit goes onto a branch. Package session describes the fields.
type BranchOptions struct {
	Name, Message  string
	Rebase, Squash bool
}

// planBranch plans the commit of the picked changes to the work tree onto a branch. It leaves in
// picks what the session can then let go of.
func planBranch(ctx context.Context, h *head.Head, survey *Survey, picks change.Picks, opts BranchOptions) (*Repo, error) {
	worktree, gitDirs, ok := gitrepo.Discover(string(h.Workspace.Root))
	if !ok {
		return nil, hint.New(fmt.Sprintf("%s is not a git repository", h.Workspace.Root), "commit without --branch")
	}
	dir := gitDirs[len(gitDirs)-1]
	repo := &Repo{}
	var err error
	if i := slices.IndexFunc(survey.Repos.List, func(r *Repo) bool { return r.Sides.Dir == dir }); i >= 0 {
		repo = survey.Repos.List[i]
	} else if repo.Sides, err = survey.Repos.sides(ctx, dir); err != nil {
		return nil, err
	}
	work := pickedWork(survey.Files, picks, worktree)
	work.Message = cmp.Or(opts.Message, defaultMessage(h.Meta().Label()))
	work.MayExist, work.Rebase, work.Squash = h.Meta().From != "", opts.Rebase, opts.Squash
	planned, err := gitrepo.Branch(ctx, repo.Sides, worktree, opts.Name, work)
	repo.noteCleaning(&planned, survey.Repos.inexact)
	if planned.Partial {
		clear(picks)
		return &Repo{Change: planned, Sides: repo.Sides, Cleaning: repo.Cleaning}, err
	}
	repo.Change = planned
	skipped := map[tree.Path]bool{}
	for _, p := range planned.Skipped {
		skipped[p] = true
	}
	// The branch holds the rename of an untracked file, so the old name must not stay pending as a deletion.
	for to, from := range change.Renames(survey.Files.Changes) {
		if picks[to] != nil && !skipped[to.Path] && to.Path.Below(worktree) {
			delete(skipped, from.Path)
		}
	}
	// The user's own work in a directory that the session has removed comes back with that directory. Otherwise
	// the session would go on without it, and it may be a tracked file under a new name.
	for c := range picks {
		dir := survey.Files.Find(c.Path.Dir())
		if goesWithDir := dir != nil && dir.RemovesDir() && picks[dir] != nil; goesWithDir && c.Conflict != "" {
			delete(skipped, c.Path)
		}
	}
	maps.DeleteFunc(picks, func(c *change.Change, _ *tree.Node) bool { return skipped[c.Path] || !c.Path.Below(worktree) })
	return repo, err
}

// pickedWork returns the picked changes that lie in a work tree, with the session's own versions.
func pickedWork(files *change.Plan, picks change.Picks, worktree tree.Path) (work gitrepo.Work) {
	work.Whole = picksAll(files, picks)
	for _, c := range files.Changes {
		if picks[c] != nil && !c.Untouched() && c.Path.Below(worktree) {
			work.Edits = append(work.Edits, tree.Edit{Path: c.Path, Old: *c.Base, New: *c.Head})
			work.CrossesRename = work.CrossesRename || c.Move != nil
		}
	}
	for _, c := range files.NothingToDo {
		// The real file has this change already, but the branch may not.
		if work.Whole && !c.Scratch && c.Path.Below(worktree) {
			work.Edits = append(work.Edits, tree.Edit{Path: c.Path, Old: *c.Base, New: *c.Head})
		}
	}
	return work
}

func picksAll(files *change.Plan, picks change.Picks) bool {
	return !slices.ContainsFunc(files.Changes, func(c *change.Change) bool { return picks[c] == nil })
}

// sharedChangesOnBranch returns the changes that the real files have too, and that a branch has taken. The session's HEAD
// goes back to where it was, so its files must too, even if the user only has such a change by being on another branch.
func sharedChangesOnBranch(files *change.Plan, repo *Repo, worktree tree.Path) []*change.Change {
	skipped := map[tree.Path]bool{}
	for _, p := range repo.Skipped {
		skipped[p] = true
	}
	return slices.DeleteFunc(slices.Clone(files.NothingToDo), func(c *change.Change) bool {
		isOnBranch := !c.Scratch && !skipped[c.Path] && c.Path.Below(worktree)
		// A directory would take along the unchanged files in it, which an undo could not bring back.
		return !isOnBranch || c.YieldsToReal() || c.Head.IsDir() || c.Base.IsDir()
	})
}

// DecideBranch puts the session's commits and the chosen files on a branch, and leaves the work tree alone.
func DecideBranch(ctx context.Context, h *head.Head, survey *Survey, chosen *Chosen, opts BranchOptions) (*Decision, error) {
	if len(chosen.Parts) > 0 {
		return nil, hint.New("only whole files go onto a branch", "name paths instead of hunks")
	}
	if err := survey.checkOwnRepoNotMoved(); err != nil {
		return nil, err
	}
	d := &Decision{Survey: survey, Land: change.Picks{}, ToBranch: true}
	for c := range chosen.Whole {
		d.Land[c] = c.Head
	}
	if c := firstUnclearRevert(ctx, h, survey, d.Land); c != nil {
		return nil, hint.With(NewConflictError(h.Workspace.DisplayPath(c.Path), c.Conflict), "resolve it in `wouldbe review`, or leave it out with --exclude")
	}
	takesAll := picksAll(survey.Files, d.Land) // planBranch takes out of d.Land what stays pending.
	repo, err := planBranch(ctx, h, survey, d.Land, opts)
	if err != nil {
		return nil, err
	} else if repo.holdsDiscarded() {
		return nil, hint.With(NewConflictError(h.Workspace.DisplayPath(repo.Sides.Dir), repo.Conflict), repo.howToLandDiscarded())
	}
	if repo.Conflict != "" {
		err := NewConflictError(h.Workspace.DisplayPath(repo.Sides.Dir), repo.Conflict)
		if repo.Diverged {
			err = hint.With(err, "add --rebase to replay the session's work on that branch, or name a new one")
		}
		return nil, err
	}
	d.LandRepos = []*Repo{repo}
	if repo.CarryOn == nil {
		for c := range d.Land {
			d.Land[c] = c.Live // The session lets go of it, and so of a new directory that is left empty.
		}
		if hasOwnRepoChange := len(repo.Internals) > 0; takesAll && hasOwnRepoChange {
			d.AlsoOnBranch = sharedChangesOnBranch(survey.Files, repo, head.Worktree(h.Workspace))
		}
	}
	survey.Files.CompleteDiscard(d.Land)
	return d, nil
}

// firstUnclearRevert returns a picked file that lacks an edit which the user has committed, if the session may have removed
// that edit on purpose. The branch would get the edit back, and so lose the session's removal of it.
func firstUnclearRevert(ctx context.Context, h *head.Head, survey *Survey, picks change.Picks) *change.Change {
	for _, c := range survey.Files.Changes {
		if picks[c] == nil || c.Conflict == "" || !c.Path.Below(h.Workspace.Root) {
			continue
		}
		if pair := head.FindPair(survey.Pairs, c.Path); pair == nil || !pair.Ambiguous {
			continue
		}
		atStart, _ := h.Git.Committed(h.StartPosition(ctx), c.Path)
		now, isCommitted := h.Git.Committed(gitrepo.RealPosition(ctx, h.Workspace.GitDirs), c.Path)
		if same, _ := change.Equal(&atStart, &now); isCommitted && !same {
			return c
		}
	}
	return nil
}

// defaultMessage names the commit that holds a session's uncommitted work. It leaves out the
// command's arguments: they may hold a secret, and a commit's message is pushed with it.
func defaultMessage(command []string) string {
	program := command[:min(1, len(command))]
	return "Uncommitted work of " + text.Command(program)
}
