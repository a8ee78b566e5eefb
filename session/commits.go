package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// commitLimits are how many commits of a repository Review.Commits lists, unless it is asked for all.
var commitLimits = gitrepo.Limits{Fetched: 100, Own: 2000}

// CommitsOptions say which commits Review.Commits lists.
type CommitsOptions struct {
	// Selection keeps the commits that change a file which its paths and globs name, with only those files.
	// The path of a repository's Change names all of that repository's commits.
	Selection Selection
	// All lists every commit. Otherwise a repository gives its newest 100 commits that a remote-tracking
	// branch has, and its newest 2,000 others, and GitLog.Folded counts the rest.
	All bool
	// NoRenames shows a rename as a deletion and an addition.
	NoRenames bool
}

// A GitLog is the commits that a full commit would add to git repositories.
type GitLog struct {
	// Commits are in the order of their repositories' paths, and then oldest first.
	Commits []*GitCommit
	// Folded has an entry for each repository with commits that are not in the list.
	Folded []FoldedCommits

	contents []*gitrepo.Contents
}

// FoldedCommits counts the earlier commits of one repository that a GitLog leaves out.
type FoldedCommits struct {
	Repository string
	Count      int
}

// A GitCommit is a commit as it will land. The command that ran chose its strings: escape them before printing.
type GitCommit struct {
	// Repository is the Path of the repository's Change.
	Repository string
	ID         string
	Parents    []string
	// Refs point at the commit, and On is one ref whose history has it. They are for people, and read as
	// "branch main", "tag v1", "stash" or "detached HEAD".
	Refs              []string
	On                string
	Author, Committer Signature
	Message           string
	// Changes lead from the first parent to the commit, and are sorted by path. They cannot be picked. Their
	// paths are relative to the workspace, like all others, also for a nested repository.
	Changes []*Change
	// Incomplete means that Changes leaves files out, because the repository lacks their objects, as a partial
	// clone does.
	Incomplete bool
}

// A Signature says who wrote or committed something, and when. A date that is not valid is the zero Time.
type Signature struct {
	Name, Email string
	Time        time.Time
}

// HasCommits reports whether the change is to a repository for which Review.Commits has something to list.
func (c *Change) HasCommits() bool { return c.hasCommits }

// workTreeOf returns the directory that the paths in a repository's commits start from. The workspace may be
// any worktree of its own repository.
func workTreeOf(w *state.Workspace, repo *Change) tree.Path {
	if slices.Contains(w.GitDirs, repo.repo.Sides.Dir) {
		return w.Root
	}
	return repo.repo.NewCommits.WorkTree
}

// Submodule returns the commits that a submodule is at before and after a change of a GitCommit. A side that
// is no submodule gives "". Before and After show a submodule as the one-line file that git's patches do.
func (c *Change) Submodule() (before, after string) { return c.submodules[0], c.submodules[1] }

// Commits lists the new commits of the review's repositories, on every ref, HEAD and stash. If a repository
// is a conflict, they are the commits that the session has. Nothing that the session has configured takes
// effect. The contents of files are read on demand: close the log before the Session.
func (r *Review) Commits(ctx context.Context, opts CommitsOptions) (*GitLog, error) {
	f, err := newFilter(r.workspace, opts.Selection)
	if err != nil {
		return nil, err
	}
	limits := commitLimits
	if opts.All {
		limits = gitrepo.Limits{Fetched: math.MaxInt, Own: math.MaxInt}
	}
	log := &GitLog{}
	for _, repo := range r.Changes {
		if repo.IsRepository() {
			f.names(repo.repo.Sides.Dir) // A path that names a repository is no error, even if it has no new commit.
		}
		if !repo.HasCommits() || !f.mayMatchCommitsOf(repo) {
			continue
		}
		commits, folded, err := repo.repo.NewCommits.Log(ctx, limits)
		if err != nil {
			err = fmt.Errorf("read the commits of %s: %w", text.Quote(repo.Path), cmp.Or(context.Cause(ctx), err))
			return nil, hint.With(err, "try again; if the repository is damaged, `git fsck` in the session says how")
		}
		if folded > 0 {
			log.Folded = append(log.Folded, FoldedCommits{repo.Path, folded})
		}
		contents := repo.repo.NewCommits.Contents()
		log.contents = append(log.contents, contents)
		for _, c := range commits {
			if opts.NoRenames {
				c.Files = withoutRenames(c.Files)
			}
			if commit := r.gitCommit(repo, c, contents); f.narrowCommit(commit) {
				log.Commits = append(log.Commits, commit)
			}
		}
	}
	return log, f.unmatchedInCommits(len(log.Folded) > 0)
}

// Close ends the git processes that read contents.
func (l *GitLog) Close() (err error) {
	for _, contents := range l.contents {
		err = errors.Join(err, contents.Close())
	}
	return err
}

// WritePatch writes the commit's changes in git's patch format. Of opts, only Format applies.
func (c *GitCommit) WritePatch(ctx context.Context, w io.Writer, opts PatchOptions) (PatchResult, error) {
	return (&Review{Changes: c.Changes}).WritePatch(ctx, w, PatchOptions{Format: opts.Format, All: true})
}

func withoutRenames(files []gitrepo.FileChange) (split []gitrepo.FileChange) {
	for _, f := range files {
		if f.OldPath == "" {
			split = append(split, f)
		} else {
			split = append(split, gitrepo.FileChange{Path: f.OldPath, Before: f.Before}, gitrepo.FileChange{Path: f.Path, After: f.After})
		}
	}
	return split
}

func (r *Review) gitCommit(repo *Change, c *gitrepo.Commit, contents *gitrepo.Contents) *GitCommit {
	commit := &GitCommit{
		Repository: repo.Path, ID: c.ID, Parents: c.Parents, Refs: c.Refs, On: c.On,
		Author: Signature(c.Author), Committer: Signature(c.Committer), Message: c.Message, Incomplete: c.Incomplete,
	}
	root := workTreeOf(r.workspace, repo)
	flags := judgeCommit(r.judge, root, c.Files)
	for i, f := range c.Files {
		if f.Before.Missing || f.After.Missing {
			commit.Incomplete = true
			continue
		}
		file := r.committedChange(root, f, contents)
		if file.Flags = flags[i]; len(file.Flags) > 0 {
			file.Section = SectionFlagged
		}
		if repo.holdsSecrets {
			file.flagSecret(r.secrets, "")
		}
		commit.Changes = append(commit.Changes, file)
	}
	sortByPath(commit.Changes)
	return commit
}

// committedChange returns what a commit does to a file of the work tree at root.
func (r *Review) committedChange(root tree.Path, f gitrepo.FileChange, contents *gitrepo.Contents) *Change {
	before, after, absent := f.Before.Node(contents), f.After.Node(contents), &tree.Node{}
	c := &Change{
		Path: r.workspace.DisplayPath(root.Join(f.Path)), Status: Modified, Section: SectionEdit,
		file:       &change.Change{Path: root.Join(f.Path), Live: &before, Head: &after, Result: &after},
		submodules: [2]string{f.Before.Submodule(), f.After.Submodule()},
	}
	switch {
	case f.OldPath != "":
		c.Status, c.OldPath = Renamed, r.workspace.DisplayPath(root.Join(f.OldPath))
		c.file.Live, c.from = absent, &change.Change{Path: root.Join(f.OldPath), Live: &before, Head: absent, Result: absent}
	case !after.Exists():
		c.Status, c.Section = Deleted, SectionDeleted
	case !before.Exists():
		c.Status = Added
	case before.Kind != after.Kind || (f.Before.Submodule() == "") != (f.After.Submodule() == ""):
		c.Status = TypeChanged
	}
	return c
}

// mayMatchCommitsOf reports whether the filter's paths may name anything in a repository's commits.
func (f *filter) mayMatchCommitsOf(repo *Change) bool {
	root := workTreeOf(f.workspace, repo)
	for p := range f.paths {
		if p.In(root) || root.In(p) {
			return true
		}
	}
	return f.namesRepository(repo.repo.Sides.Dir)
}

// narrowCommit takes out of a commit the changes that the filter does not name, and reports whether the
// commit is still wanted. A commit that changes nothing is wanted if the filter names its repository.
func (f *filter) narrowCommit(commit *GitCommit) bool {
	namesAll := f.namesRepository(f.workspace.AbsPath(commit.Repository))
	wasEmpty := len(commit.Changes) == 0
	matches := func(file *change.Change) bool {
		if file == nil {
			return false
		}
		return (f.names(file.Path) || namesAll) && f.passesGlobs(file.Path, false)
	}
	commit.Changes = slices.DeleteFunc(commit.Changes, func(c *Change) bool {
		from, to := matches(c.from), matches(c.file)
		return !from && !to
	})
	if wasEmpty {
		return namesAll && f.include == nil
	}
	return len(commit.Changes) > 0
}

// namesRepository reports whether the filter's paths take in all of a repository. A submodule's git directory
// lies inside that of its superproject, and yet the path .git names only the superproject.
func (f *filter) namesRepository(dir tree.Path) bool {
	for p := range f.paths {
		if p == dir || dir.In(p) && p.Base() != ".git" {
			return true
		}
	}
	return len(f.paths) == 0
}

// unmatchedInCommits returns an error for the first of the paths that is in no listed commit.
func (f *filter) unmatchedInCommits(someFolded bool) error {
	i := slices.Index(f.matched, false)
	if i < 0 {
		return nil
	}
	what, next := "no new commit changes ", "`wouldbe diff --commits --name-status` lists what the commits change"
	if someFolded {
		what, next = "none of the newest commits changes ", "--all looks at the earlier ones too"
	}
	return hint.OfKind(ErrNotFound, what+text.Quote(f.workspace.DisplayPath(f.workspace.AbsPath(f.named[i]))), next)
}
