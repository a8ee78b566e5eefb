package plan

import (
	"context"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Refreshed says what Refresh did.
type Refreshed struct {
	// Paths counts those at which the session has taken in the user's version.
	Paths int
	// Rewritten lists those of them that it had to write to the session, which are all but new ignored trees.
	Rewritten []tree.Path
	// Conflicts were left alone.
	Conflicts []Conflict
	// Rebased counts the session's commits that now follow the user's.
	Rebased int
	// Diverged says why the session's commits stay where they were, or is "".
	Diverged string
	// Notes say what a rebase has left out, or how to resolve a clash.
	Notes []string
}

// Refresh brings the user's later edits and commits into a paused session.
func Refresh(ctx context.Context, h *head.Head) (Refreshed, error) {
	if err := checkRefreshable(ctx, h); err != nil {
		return Refreshed{}, err
	}
	shown, err := showNewIgnored(ctx, h)
	if err != nil {
		return Refreshed{}, err
	}
	positions := sessionPositions(ctx, h)
	survey, err := SurveyHead(ctx, h)
	if err == nil {
		survey, err = catchUpRepos(ctx, h, survey, true)
	}
	if err != nil {
		return Refreshed{}, err
	}
	commits, err := planCommitRefresh(ctx, h, survey)
	if err == nil && commits.rebases() {
		err = head.OutboxOf(h.Handle).NoteRewrites(commits.Replaced...)
	}
	if err != nil {
		return Refreshed{}, err
	}
	r, err := refreshFiles(ctx, h, survey, commits)
	if r.Paths += shown; err != nil {
		return r, err
	}
	if commits.describe(&r); commits.rebases() {
		positions[commits.checkout.GitDir] = commits.Position
	}
	if err := followHeads(ctx, h, positions, true); err != nil {
		return r, err
	}
	if err := ShowUsersHead(ctx, h); err != nil {
		return r, err
	}
	return r, h.RefreshMounts()
}

// refreshFiles brings the user's files in, and applies the amendments of commits along with them.
func refreshFiles(ctx context.Context, h *head.Head, survey *Survey, commits commitRefresh) (r Refreshed, err error) {
	amendments, err := mergeIntoHead(h, commits.unheld(survey.Files.Changes))
	if err != nil {
		return r, err
	}
	keepEarlierBases(h, amendments)
	// Where the session has its own change, a directory must stay for it.
	held := map[tree.Path]bool{}
	for _, c := range slices.Concat(survey.Files.Changes, survey.Files.RepoInternals) {
		if c.Vacated() && mergesCleanly(c) {
			continue
		}
		for p := c.Path; !held[p]; p = p.Dir() {
			held[p] = true
		}
	}
	for p := range commits.held {
		for ; !held[p]; p = p.Dir() {
			held[p] = true
		}
	}
	for _, c := range survey.Files.Changes {
		held[change.Database(c)] = true
		if c.Conflict != "" && !c.Implied {
			r.Conflicts = append(r.Conflicts, Conflict{h.Workspace.DisplayPath(c.Path), c.Conflict})
		}
	}
	checkout, inRepository := ownCheckout(ctx, h)
	putBack, err := putBackFiles(ctx, h, survey)
	if err != nil {
		return r, err
	}
	takeIn := func(p tree.Path, own, live *tree.Node) error {
		if inRepository && gitrepo.IsUsersHead(checkout.Common, p) && !live.Exists() {
			return nil
		}
		same, err := change.Equal(own, live)
		free := !held[p] || own.IsDir() && live.IsDir()
		parent := survey.Files.Find(p.Dir())
		hasParent := parent == nil || parent.Head.IsDir()
		mayFollow := free && hasParent && !survey.Repos.needs(p)
		if same || !mayFollow || err != nil {
			return err
		}
		a := head.FollowAmendment(head.FollowReal, p)
		if putBack[p] {
			// Only a file of the session's own counts as its uncommitted work, and one that shows through would not.
			a, err = copyUsersVersion(h, p, live)
		}
		amendments = append(amendments, a)
		return err
	}
	for _, c := range slices.Concat(survey.Files.Unchanged, survey.Files.NothingToDo) {
		if err := takeIn(c.Path, c.Head, c.Live); err != nil {
			return r, err
		}
	}
	for _, a := range h.Areas {
		if !a.IsFrozen() {
			continue
		}
		if err := walkStale(ctx, h, survey, a.Base(), a.Root, takeIn); err != nil {
			return r, err
		}
	}
	// On overlay the real files show by themselves, except below what the session has replaced.
	var cover tree.Path
	for _, p := range survey.Pairs {
		alreadyWalked := cover != "" && p.Path.In(cover)
		if !p.Covers || alreadyWalked || h.AreaOf(p.Path).IsFrozen() {
			continue
		}
		if cover = p.Path; p.Head.IsDir() || survey.Files.Find(cover) == nil && !held[cover] {
			if err := walkStale(ctx, h, survey, emptyTree{}, cover, takeIn); err != nil {
				return r, err
			}
		}
	}
	r.Paths, r.Rewritten = len(amendments), head.RewrittenBy(amendments)
	if amendments = append(amendments, commits.amendments...); len(amendments) > 0 {
		if err := h.StoreDueCheckpoint(ctx); err != nil {
			return r, err
		}
		defer h.StartJanitor()
	}
	return r, h.Amend(ctx, amendments)
}

// mergeIntoHead returns the amendments that bring the user's edits into those of changes that merge
// cleanly. The session then has both sides' edits, based on the real files as they are now. Either end
// of a merged rename stands for both.
func mergeIntoHead(h *head.Head, changes []*change.Change) (amendments []head.Amendment, err error) {
	done := map[*change.Change]bool{}
	for _, c := range changes {
		unmerged := c.Result == c.Head && c.Move == nil
		if done[c] || unmerged || !mergesCleanly(c) {
			continue
		}
		for _, end := range withPartner(c) {
			a, err := takeInAmendment(h, end)
			if err != nil {
				return nil, err
			}
			amendments, done[end] = append(amendments, a), true
		}
	}
	return amendments, nil
}

// An emptyTree is what an overlay shows of the real files below a directory that the session has replaced.
type emptyTree struct{}

func (emptyTree) Stat(tree.Path) (tree.Node, error) { return tree.Node{}, nil }
func (emptyTree) List(tree.Path) ([]string, error)  { return nil, nil }

// walkStale visits the paths below dir that a frozen session has not touched, and whose real version
// may have changed since it was frozen.
func walkStale(ctx context.Context, h *head.Head, survey *Survey, frozen tree.Reader, dir tree.Path, visit func(p tree.Path, head, live *tree.Node) error) error {
	names, err := tree.Live().List(dir)
	if err != nil {
		return err
	}
	more, err := frozen.List(dir)
	if err != nil {
		return err
	}
	names = append(names, more...)
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		p := dir.Join(name)
		if err := context.Cause(ctx); err != nil {
			return err
		} else if h.Places.Excludes(p) || h.AreaOf(p) != h.AreaOf(dir) {
			continue
		}
		live, err := tree.Live().Stat(p)
		if err != nil {
			return err
		}
		pair := head.FindPair(survey.Pairs, p)
		if pair == nil {
			was, err := frozen.Stat(p)
			pair = &base.Pair{Head: &live}
			// A copy has no inode number to go by, so there the times must do.
			sameByTimes := was.Ino == 0 && was.Mtime == live.Mtime && live.Ctime < h.Meta().Created
			if err == nil && !was.Unmodified(live.Entry) && !sameByTimes {
				err = visit(p, &was, &live)
			}
			if err != nil {
				return err
			}
		}
		if live.IsDir() && (pair.Head.IsDir() || survey.Files.Find(p) == nil) {
			if err := walkStale(ctx, h, survey, frozen, p, visit); err != nil {
				return err
			}
		}
	}
	return nil
}
