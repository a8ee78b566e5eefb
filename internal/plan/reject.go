package plan

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// loadRejections reads what the user had discarded at the time that the survey is of.
func (r *Repos) loadRejections() error {
	if r.undo || r.rejectionsLoaded {
		return nil
	}
	r.rejectionsLoaded = true
	discards, err := head.Rejections(r.session, r.asOf)
	for _, d := range discards {
		for _, stored := range d.Rejections {
			before, left := r.session.Blobs.Node(stored.Before), r.session.Blobs.Node(stored.Left)
			r.rejections = append(r.rejections, gitrepo.Rejection{
				Path: stored.Path, Before: before, Left: left, Whole: stored.Whole, PartLanded: stored.PartLanded, Held: &d.Held,
			})
		}
	}
	return err
}

// discardedFiles returns the files at which the user has discarded all of the session's change. One that is only
// about to be dropped is left out, since no commit can have the version that the drop will leave.
func (r *Repos) discardedFiles() map[tree.Path]*gitrepo.Rejection {
	files := map[tree.Path]*gitrepo.Rejection{}
	for i, rejection := range r.rejections {
		if rejection.Whole && !rejection.InSession {
			files[rejection.Path] = &r.rejections[i]
		}
	}
	return files
}

// cleanAll gives each repository the Sides that are left once the rejections are taken out. Inner
// repositories go first, because the outer ones name their commits.
func (r *Repos) cleanAll(ctx context.Context) (err error) {
	depth := func(repo *Repo) int { return strings.Count(string(repo.Sides.Dir), "/") }
	replaced := map[string]string{}
	r.changed = nil
	for _, repo := range slices.SortedStableFunc(slices.Values(r.List), func(a, b *Repo) int { return cmp.Compare(depth(b), depth(a)) }) {
		repo.Sides, repo.Cleaning = repo.own, nil
		if len(r.rejections) > 0 {
			request := gitrepo.CleanRequest{Rejections: r.rejections, Top: repo.mainTop(), Submodules: replaced}
			if repo.Cleaning, err = gitrepo.PlanCleaning(ctx, repo.own, request); err != nil {
				return err
			}
		}
		if repo.Cleaning != nil {
			maps.Copy(replaced, repo.Cleaning.Replaced)
			repo.Sides = cleanedSides(repo.own, repo.Cleaning)
		}
		r.changed = append(r.changed, repo.Sides)
	}
	return nil
}

// mainTop returns the top of the repository's main work tree, if the session has to do with that.
func (repo *Repo) mainTop() tree.Path {
	checkout, _ := repo.own.Checkouts.Find(repo.own.Dir)
	return checkout.Top
}

func cleanedSides(sides gitrepo.Sides, cleaning *gitrepo.Cleaning) gitrepo.Sides {
	sides.Head = &head.OverrideTree{Under: sides.Head, Fill: func(put func(tree.Path, *tree.Node)) {
		for _, p := range cleaning.Withheld {
			put(p, &tree.Node{})
		}
		for p, n := range cleaning.Files {
			put(p, &n)
		}
	}}
	sides.Base = &head.OverrideTree{Under: sides.Base, Fill: func(put func(tree.Path, *tree.Node)) {
		for p, n := range cleaning.Bases {
			put(p, &n)
		}
	}}
	sides.Cleaned = cleaning.Replaced
	changed := map[tree.Path]bool{}
	for _, p := range sides.Changed {
		changed[p] = true
	}
	for _, p := range cleaning.Withheld {
		delete(changed, p)
	}
	for p := range cleaning.Files {
		changed[p] = true
	}
	sides.Changed = slices.SortedFunc(maps.Keys(changed), tree.Path.Compare)
	return sides
}

// noteCleaning adds to a change, which was planned from the repository's Sides, what the cleaning did. If
// that was not exact, and inexact is not set, the change becomes a conflict.
func (repo *Repo) noteCleaning(planned *gitrepo.Change, inexact bool) {
	cleaning := repo.Cleaning
	if cleaning == nil {
		return
	}
	planned.Empty = planned.Empty && len(cleaning.Replaced) == 0
	switch {
	case cleaning.Conflict == "":
		planned.Notes = slices.Concat(cleaning.Notes, planned.Notes)
	case inexact && !cleaning.Impossible:
		planned.Notes = slices.Concat([]string{cleaning.Conflict + "; " + cleaning.Remedy}, planned.Notes)
	default:
		planned.Conflict, planned.Empty = cleaning.Conflict, false
		planned.Edits, planned.Locks, planned.Notes = nil, nil, nil
	}
}

// holdsDiscarded reports whether the repository is a conflict because its commits hold what was discarded.
func (repo *Repo) holdsDiscarded() bool {
	return repo.Conflict != "" && repo.Cleaning != nil && repo.Conflict == repo.Cleaning.Conflict
}

// howToLandDiscarded is the next step for such a conflict.
func (repo *Repo) howToLandDiscarded() string {
	if repo.Cleaning.Impossible {
		return "--keep-commits lands the commits as they are; or discard the repository's entry, and make one commit with --squash -m TEXT"
	}
	return "--squash -m TEXT makes one commit without what you discarded, and --keep-commits lands the commits as they are"
}

// conflictHint returns the next step for conflicts that stop a commit of the chosen changes.
func conflictHint(chosen *Chosen, otherwise string) string {
	for repo, isChosen := range chosen.Repos {
		if isChosen && repo.holdsDiscarded() {
			return repo.howToLandDiscarded()
		} else if isChosen && repo.conflictsByDrop {
			return "--keep-commits lands the commits as they are, and --on-conflict skip leaves those files pending"
		}
	}
	return otherwise
}

// KeepCommits plans the repositories again, with their commits as the session has them.
func (survey *Survey) KeepCommits(ctx context.Context) error {
	r := survey.Repos
	if len(r.rejections) == 0 {
		return nil
	}
	r.rejections = nil
	return survey.replanRepos(ctx)
}

// replanRepos plans the repositories as a new survey would, with the rejections as they are now.
func (survey *Survey) replanRepos(ctx context.Context) error {
	if err := survey.SetRebase(ctx, false); err != nil {
		return err
	}
	return survey.Repos.planEach(ctx, survey.Files)
}

// AllowInexactCleaning plans the repositories again, so that a commit from which what was discarded cannot
// be told apart loses all of its change to that file. That is for commits which are about to be squashed.
func (survey *Survey) AllowInexactCleaning(ctx context.Context) error {
	r := survey.Repos
	if r.inexact = true; !slices.ContainsFunc(r.List, (*Repo).holdsDiscarded) {
		return nil
	}
	return survey.replanRepos(ctx)
}

// RejectDropped plans the repositories again, without what a commit's decision drops. It reports whether
// there was any such thing, in which case the decision must be made again.
func (d *Decision) RejectDropped(ctx context.Context) (bool, error) {
	r := d.Survey.Repos
	if len(r.List) == 0 {
		return false, nil
	}
	dropped := d.rejections(ctx, r.List)
	if len(dropped) == 0 {
		return false, nil
	}
	r.rejections = append(r.rejections, dropped...)
	wereClean := slices.DeleteFunc(slices.Clone(r.List), func(repo *Repo) bool { return repo.Conflict != "" })
	err := d.Survey.replanRepos(ctx)
	for _, repo := range wereClean {
		if repo.Conflict != "" && !repo.holdsDiscarded() {
			repo.Conflict, repo.conflictsByDrop = "without the files that are dropped, "+repo.Conflict, true
		}
	}
	return true, err
}

// Rejections returns what a decision drops of the session's files. They all have the same Held.
func (d *Decision) Rejections(ctx context.Context) []gitrepo.Rejection {
	staying := slices.DeleteFunc(slices.Clone(d.Survey.Repos.List), func(repo *Repo) bool { return slices.Contains(d.DropRepos, repo) })
	return d.rejections(ctx, staying)
}

func (d *Decision) rejections(ctx context.Context, repos []*Repo) (all []gitrepo.Rejection) {
	if len(d.Drop) == 0 {
		return nil
	}
	for _, c := range d.Survey.Files.Changes {
		if d.Drop[c] != nil {
			all = append(all, d.rejectionsAt(c, d.Drop[c])...)
		}
		if d.dropsNewDir(c) && !d.dropsNewDir(d.Survey.Files.Find(c.Path.Dir())) {
			all = append(all, gitrepo.Rejection{Path: c.Path, Before: *c.Head, Whole: true})
		}
	}
	for _, c := range d.SharedDeletions() {
		all = append(all, d.rejectionsAt(c, c.Live)...)
	}
	held := holdingsOf(ctx, all, repos, func(repo *Repo) gitrepo.Sides { return repo.own })
	for i := range all {
		all[i].Held, all[i].InSession = held, true
	}
	return all
}

// dropsNewDir reports whether c, which may be nil, adds a directory that the decision drops.
func (d *Decision) dropsNewDir(c *change.Change) bool {
	if d.Drop[c] == nil || c.Scratch {
		return false
	}
	return c.Head.IsDir() && !c.Base.Exists() && !c.Live.Exists()
}

// rejectionsAt describes the rejection of a change or, if only a part of it is chosen, of all that the file
// left lacks. A renamed file has one under each name, since a commit may have either.
func (d *Decision) rejectionsAt(c *change.Change, left *tree.Node) []gitrepo.Rejection {
	if c.Scratch {
		return nil
	}
	record := d.Survey.Repos.session.Bases.Get(c.Path)
	if partner := c.Partner(); partner != nil && d.Parts[partner] != nil && d.Parts[c] == nil {
		return nil // The other name's part says what is rejected under both.
	} else if d.Parts[c] == nil {
		// The real file may have edits that the session's commits know nothing of.
		left = c.Base
		goneOnBothSides := !c.Live.Exists() && !c.Head.Exists()
		if pair := head.FindPair(d.Survey.Pairs, c.Path); pair != nil && pair.Unknown && !goneOnBothSides {
			left = c.Live
		}
		// The session's commits may delete a file that the user has put back in a directory which it removed.
		keepsUsersFile := c.Untouched() && c.Move == nil && !c.Head.Exists()
		if keepsUsersFile {
			left = c.Live
		}
		r := gitrepo.Rejection{Path: c.Path, Before: asFile(c.Head), Left: head.WithContent(c.Path, asFile(left)), Whole: true, PartLanded: record.Landed}
		rejectsNothing := !r.Before.Exists() && !r.Left.Exists()
		if rejectsNothing || c.Untouched() && !keepsUsersFile {
			return nil
		}
		return []gitrepo.Rejection{r}
	}
	all := []gitrepo.Rejection{{Path: c.Path, Before: *c.Result, Left: *left}}
	for _, other := range []*change.Change{c.Partner(), d.sources[c]} {
		if other != nil {
			all = append(all, gitrepo.Rejection{Path: other.Path, Before: *c.Result, Left: *left})
		}
	}
	return all
}

// asFile returns n if git could track it, and otherwise nothing.
func asFile(n *tree.Node) tree.Node {
	if n.Kind != tree.File && n.Kind != tree.Symlink {
		return tree.Node{}
	}
	return *n
}

func holdingsOf(ctx context.Context, rejections []gitrepo.Rejection, repos []*Repo, sides func(*Repo) gitrepo.Sides) *gitrepo.Holdings {
	paths, held := map[tree.Path]bool{}, &gitrepo.Holdings{}
	for _, r := range rejections {
		paths[r.Path] = true
	}
	for _, repo := range repos {
		if len(paths) > 0 {
			held.Add(ctx, sides(repo), repo.mainTop(), func(p tree.Path) bool { return paths[p] })
		}
	}
	return held
}

// Unpicked returns the files that stay pending, wholly or in part, although commits that land hold those
// changes. isPicked reports the changes that are chosen.
func (d *Decision) Unpicked(ctx context.Context, isPicked func(*change.Change) bool) (paths []tree.Path, err error) {
	if !slices.ContainsFunc(d.LandRepos, func(repo *Repo) bool { return !repo.Empty }) {
		return nil, nil
	}
	// What is left out is in the commits exactly if rejecting it would change them.
	var leftOut []gitrepo.Rejection
	for _, c := range d.Survey.Files.Changes {
		if d.Drop[c] == nil && (!isPicked(c) || d.Parts[c] != nil) {
			leftOut = append(leftOut, d.rejectionsAt(c, d.Land[c])...)
		}
	}
	held := holdingsOf(ctx, leftOut, d.LandRepos, func(repo *Repo) gitrepo.Sides { return repo.Sides })
	for i := range leftOut {
		leftOut[i].Held, leftOut[i].PartLanded, leftOut[i].InSession = held, true, true
	}
	for _, repo := range d.LandRepos {
		if len(leftOut) == 0 {
			break
		}
		more, err := gitrepo.HeldInCommits(ctx, repo.Sides, gitrepo.CleanRequest{Rejections: leftOut, Top: repo.mainTop()})
		if err != nil {
			return nil, err
		}
		paths = append(paths, more...)
	}
	return paths, nil
}

// leftBehindBy returns a repository that is not chosen, and whose commits name commits that the cleaning of
// inner replaces. Once inner has landed, nothing would say which those were.
func (r *Repos) leftBehindBy(inner *Repo, chosen *Chosen) *Repo {
	if inner.Cleaning == nil {
		return nil
	}
	isInners := func(commit string) bool { return inner.Cleaning.Replaced[commit] != "" }
	for _, outer := range r.List {
		lands := chosen.Repos[outer] && outer.Conflict == ""
		if !lands && outer.Cleaning != nil && slices.ContainsFunc(outer.Cleaning.Submodules, isInners) {
			return outer
		}
	}
	return nil
}
