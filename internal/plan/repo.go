package plan

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Repo is what a session did to one git directory.
type Repo struct {
	gitrepo.Change
	// Sides has the session's repository as it lands, and own has it as it is. They differ by Cleaning, unless
	// that is nil.
	Sides, own gitrepo.Sides
	Cleaning   *gitrepo.Cleaning
	// Internals are its files that differ from their bases. They are never listed.
	Internals []*change.Change
	// unrebased is set while the Change is one that SetRebase has planned.
	unrebased *unrebased
	// conflictsByDrop means that the conflict has come only from taking out what this commit drops. No review showed it.
	conflictsByDrop bool
}

// Stamp writes what identifies the repository's changes beyond its summary, such as staged content. It leaves out
// the index, which git rewrites even for git status. Staging shows in the objects that it adds.
func (repo *Repo) Stamp(w io.Writer) {
	if repo.Cleaning != nil {
		fmt.Fprint(w, repo.Cleaning.Stamp)
	}
	for _, c := range repo.Internals {
		if name := c.Path.Base(); !c.Head.IsDir() && name != "index" && !strings.HasSuffix(name, ".lock") {
			fmt.Fprintf(w, "%q %v", c.Path, c.Head.Stamp())
		}
	}
}

// Repos are the repositories that a survey finds changed.
type Repos struct {
	session    *head.Head
	Finder     *gitrepo.Finder
	head, Base tree.Reader
	// pairs are those of the survey.
	pairs []base.Pair
	undo  bool
	List  []*Repo
	// changed has the Sides of each of List.
	changed []gitrepo.Sides
	// rejections are what the user had discarded at the time asOf. inexact is described at AllowInexactCleaning.
	rejections []gitrepo.Rejection
	asOf       int64
	inexact    bool
	// rejectionsLoaded means that the rejections have been read, which is put off until a repository is planned.
	rejectionsLoaded bool
}

func newRepos(h *head.Head, head, from tree.Reader) *Repos {
	return &Repos{session: h, Finder: gitrepo.NewFinder(h.Workspace.GitDirs, head, from, tree.Live()), head: head, Base: from}
}

// IsInternal reports whether p is one of git's own files, which gitrepo plans and a review does not list. A
// repository in a cache counts as ordinary files.
func (r *Repos) IsInternal(p tree.Path) bool {
	_, internal := r.Finder.Owner(p)
	return internal && !r.session.Places.Scratch(p)
}

func (r *Repos) sides(ctx context.Context, dir tree.Path) (gitrepo.Sides, error) {
	if err := r.loadRejections(); err != nil {
		return gitrepo.Sides{}, err
	}
	scratch, area := r.session.TempDir().Join(store.NewID()), r.session.AreaOf(dir)
	held, sent, err := outboxRefsIn(r.session, dir)
	return gitrepo.Sides{
		Dir: dir, Base: r.Base, Head: r.head, Live: tree.Live(), Session: r.session.Name, TempDir: string(scratch), Undo: r.undo,
		Pinned: r.session.PinDir(dir), Unknown: map[tree.Path][]tree.Node{},
		Began: r.session.Meta().Began(), Checkouts: r.session.Checkouts(ctx), File: r.workFile, Others: r.changed,
		Landing: landingIn(r.session, dir), Frozen: area != nil && area.IsFrozen(),
		FromRevision: r.session.Meta().From != "", HeldRefs: held, SentRefs: sent,
		Discarded: r.discardedFiles, Memo: &r.session.GitMemo,
		UsersNewNames: func(gone map[tree.Path]*tree.Node) map[tree.Path]tree.Path {
			return change.UsersNewNames(ctx, gone, planOptions(ctx, r))
		},
	}, errors.Join(err, os.MkdirAll(string(scratch), 0o700))
}

// workFile describes a file that the session has changed. It returns false for any other path.
func (r *Repos) workFile(p tree.Path) (gitrepo.WorkFile, bool) {
	pair := head.FindPair(r.pairs, p)
	live, err := tree.Live().Stat(p)
	if pair == nil || err != nil || pair.Head.IsDir() {
		return gitrepo.WorkFile{}, false
	}
	shown := func() []tree.Node { return recordedVersions(r.session, p) }
	return gitrepo.WorkFile{Base: head.WithContent(p, *pair.Base), Live: live, Unknown: pair.Unknown, Shown: shown}, true
}

// sidesOf is sides with the repository's changes, if it has any, and with nothing taken out of them.
func (r *Repos) sidesOf(ctx context.Context, dir tree.Path) (gitrepo.Sides, error) {
	if i := slices.IndexFunc(r.List, func(repo *Repo) bool { return repo.Sides.Dir == dir }); i >= 0 {
		return r.List[i].own, nil
	}
	return r.sides(ctx, dir)
}

// planAll plans each repository that has changed internals.
func (r *Repos) planAll(ctx context.Context, survey *Survey) (err error) {
	r.pairs = survey.Pairs
	byDir := map[tree.Path][]*change.Change{}
	for _, c := range survey.Files.RepoInternals {
		dir, _ := r.Finder.Owner(c.Path)
		byDir[dir] = append(byDir[dir], c)
	}
	for _, dir := range slices.SortedFunc(maps.Keys(byDir), tree.Path.Compare) {
		repo := &Repo{Internals: byDir[dir]}
		if repo.Sides, err = r.sides(ctx, dir); err != nil {
			return err
		}
		for _, c := range repo.Internals {
			repo.Sides.Changed = append(repo.Sides.Changed, c.Path)
			r.noteUnknown(&repo.Sides, survey.Pairs, c)
		}
		repo.own = repo.Sides
		r.List = append(r.List, repo)
	}
	return r.planEach(ctx, survey.Files)
}

// planEach plans how each repository lands, without the rejections.
func (r *Repos) planEach(ctx context.Context, files *change.Plan) (err error) {
	if err := r.cleanAll(ctx); err != nil {
		return err
	}
	for _, repo := range r.List {
		repo.Sides.Others, repo.own.Others = r.changed, r.changed
		if repo.Change, err = gitrepo.Plan(ctx, repo.Sides); err != nil {
			return err
		}
		if repo.noteCleaning(&repo.Change, r.inexact); repo.Conflict == "" {
			if repo.Conflict, err = r.obstacle(repo, files); err != nil {
				return err
			}
		}
	}
	return nil
}

// obstacle says why an ordinary file in a git directory, such as a hook, stops the repository from being added or
// deleted whole. It returns "" if none does.
func (r *Repos) obstacle(repo *Repo, files *change.Plan) (string, error) {
	if !repo.Whole {
		return "", nil
	}
	for _, c := range files.Under(repo.Sides.Dir) {
		if c.Conflict != "" {
			return fmt.Sprintf("%s: %s", c.Path.Rel(repo.Sides.Dir), c.Conflict), nil
		}
	}
	for _, e := range repo.Edits {
		if !e.Old.IsDir() || e.New.Exists() {
			continue
		}
		names, err := tree.Live().List(e.Path)
		if err != nil {
			return "", err
		}
		for _, name := range names {
			if p := e.Path.Join(name); !r.IsInternal(p) && files.Find(p) == nil {
				return "this would delete the repository, and you have added " + p.Rel(repo.Sides.Dir) + " to it", nil
			}
		}
	}
	return "", nil
}

// noteUnknown tells gitrepo if a base that looks absent is really not known.
func (r *Repos) noteUnknown(sides *gitrepo.Sides, pairs []base.Pair, c *change.Change) {
	if pair := head.FindPair(pairs, c.Path); pair == nil || !pair.Unknown {
		return
	}
	sides.Unknown[c.Path] = nil
	if !r.session.Bases.Get(c.Path).Unsure {
		sides.Unknown[c.Path] = recordedVersions(r.session, c.Path)
	}
}

// anyChanged reports whether any repository has something to show.
func (r *Repos) anyChanged() bool {
	return slices.ContainsFunc(r.List, func(repo *Repo) bool { return !repo.Empty })
}

// needs reports whether p is in a repository that the session has changed. The base and head of such a path must
// stay, since the repository's plan depends on them.
func (r *Repos) needs(p tree.Path) bool {
	return slices.ContainsFunc(r.List, func(repo *Repo) bool { return p.In(repo.Sides.Dir) })
}

// alignPicks makes picks agree with the picked repositories. Deleting a repository also picks every file
// in it. Adding one picks its configuration, without which git may not read it, and the directories above it.
// target gives the version that a picked file gets.
func (r *Repos) alignPicks(files *change.Plan, picked map[*Repo]bool, picks change.Picks, target func(*change.Change) *tree.Node) {
	r.pickNested(files, picked, picks)
	for _, repo := range r.List {
		dir := repo.Sides.Dir
		for _, c := range files.Under(dir) {
			optional := !c.Live.Exists() && target(c).Exists() && !strings.HasPrefix(c.Path.Base(), "config")
			if repo.Whole && !picked[repo] {
				delete(picks, c)
			} else if repo.Whole && !optional {
				picks[c] = target(c)
			}
		}
		for c := files.Find(dir.Dir()); c != nil && c.Path != "/"; c = files.Find(c.Path.Dir()) {
			comesOrGoes := c.AddsDir() || c.RemovesDir()
			if picked[repo] && target(c).IsDir() && comesOrGoes {
				picks[c] = target(c)
			} else if !picked[repo] && !target(c).IsDir() {
				delete(picks, c)
			}
		}
	}
}

// pickNested adds to the picked repositories those that a pick depends on. A repository that is added or deleted
// whole takes its submodules along. One with nothing to show is picked if anything in it is, since its plan makes
// the directory to hold that.
func (r *Repos) pickNested(files *change.Plan, picked map[*Repo]bool, picks change.Picks) {
	for _, outer := range r.List {
		dir := outer.Sides.Dir
		inner := slices.DeleteFunc(slices.Clone(r.List), func(repo *Repo) bool { return !repo.Sides.Dir.Below(dir) })
		if outer.Empty && outer.Conflict == "" {
			picked[outer] = picked[outer] || slices.ContainsFunc(inner, func(repo *Repo) bool { return picked[repo] }) ||
				slices.ContainsFunc(files.Under(dir), func(c *change.Change) bool { return picks[c] != nil })
		}
		for _, repo := range inner {
			if outer.Whole {
				picked[repo] = picked[outer] && repo.Conflict == ""
			}
		}
	}
}

// ParentDirEdits returns the edits that make directories in repositories which stay pending, where a file that
// lands needs them, as a hook needs .git/hooks.
func (r *Repos) ParentDirEdits(d *Decision) (edits []tree.Edit) {
	lands := func(c *change.Change) bool { return d.Land[c] != nil && d.Land[c].Exists() }
	for _, repo := range r.List {
		if slices.Contains(d.LandRepos, repo) {
			continue
		}
		for _, c := range repo.Internals {
			if c.Head.IsDir() && !c.Live.Exists() && slices.ContainsFunc(d.Survey.Files.Under(c.Path), lands) {
				edits = append(edits, tree.Edit{Path: c.Path, New: *c.Head})
			}
		}
	}
	return edits
}
