package session

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A repo is what a session did to one git directory.
type repo struct {
	gitrepo.Entry
	sides gitrepo.Sides
	// internals are its files that differ from their bases. They are never listed.
	internals []*change.Change
}

// stamp identifies what the summary leaves out, such as staged content. Merely looking at a
// repository rewrites its index, so that goes by the objects that staging adds.
func (one *repo) stamp(w io.Writer) {
	for _, c := range one.internals {
		if name := c.Path.Base(); !c.Head.IsDir() && name != "index" && !strings.HasSuffix(name, ".lock") {
			fmt.Fprintf(w, "%q %v", c.Path, c.Head.Stamp())
		}
	}
}

// repos are the repositories that a survey finds changed.
type repos struct {
	s          *Session
	finder     *gitrepo.Finder
	head, base tree.Reader
	// pairs are those of the survey.
	pairs []base.Pair
	undo  bool
	list  []*repo
}

func (s *Session) newRepos(head, from tree.Reader) *repos {
	return &repos{s: s, finder: gitrepo.NewFinder(s.w.gitDirs, head, from, tree.Live()), head: head, base: from}
}

// internal reports the paths that gitrepo plans. A repository in a cache is only files.
func (r *repos) internal(p tree.Path) bool {
	_, internal := r.finder.Owner(p)
	return internal && !r.s.places.scratch(p)
}

func (r *repos) sides(ctx context.Context, dir tree.Path) (gitrepo.Sides, error) {
	scratch := r.s.scratchDir().Join(store.NewID())
	return gitrepo.Sides{
		Dir: dir, Base: r.base, Head: r.head, Live: tree.Live(), Session: r.s.name, Scratch: string(scratch), Undo: r.undo,
		Pinned: r.s.pinDir(dir), Unknown: map[tree.Path][]tree.Node{}, Workspace: r.workspaceOf(ctx, dir),
	}, os.MkdirAll(string(scratch), 0o700)
}

// sidesOf is sides with the repository's changes, if it has any.
func (r *repos) sidesOf(ctx context.Context, dir tree.Path) (gitrepo.Sides, error) {
	if i := slices.IndexFunc(r.list, func(one *repo) bool { return one.sides.Dir == dir }); i >= 0 {
		return r.list[i].sides, nil
	}
	return r.sides(ctx, dir)
}

// review plans each repository that has changed internals.
func (r *repos) review(ctx context.Context, v *survey) (err error) {
	r.pairs = v.pairs
	byDir := map[tree.Path][]*change.Change{}
	for _, c := range v.plan.Raw {
		dir, _ := r.finder.Owner(c.Path)
		byDir[dir] = append(byDir[dir], c)
	}
	for _, dir := range slices.SortedFunc(maps.Keys(byDir), tree.Path.Compare) {
		one := &repo{internals: byDir[dir]}
		if one.sides, err = r.sides(ctx, dir); err != nil {
			return err
		}
		for _, c := range one.internals {
			one.sides.Changed = append(one.sides.Changed, c.Path)
			r.noteUnknown(&one.sides, v.pairs, c)
		}
		if one.Entry, err = gitrepo.Review(ctx, one.sides); err != nil {
			return err
		}
		r.list = append(r.list, one)
	}
	for _, one := range r.list {
		if one.Conflict == "" {
			if one.Conflict, err = r.obstacle(one, v.plan); err != nil {
				return err
			}
		}
	}
	return nil
}

// obstacle says why a repository cannot come or go whole, for the sake of an ordinary file in it.
func (r *repos) obstacle(one *repo, plan *change.Plan) (string, error) {
	if !one.Whole {
		return "", nil
	}
	for _, c := range plan.Under(one.sides.Dir) {
		if c.Conflict != "" {
			return fmt.Sprintf("%s: %s", c.Path.Rel(one.sides.Dir), c.Conflict), nil
		}
	}
	for _, e := range one.Edits {
		if !e.Old.IsDir() || e.New.Exists() {
			continue
		}
		names, err := tree.Live().List(e.Path)
		if err != nil {
			return "", err
		}
		for _, name := range names {
			if p := e.Path.Join(name); !r.internal(p) && plan.Find(p) == nil {
				return "this would delete the repository, and you have added " + p.Rel(one.sides.Dir) + " to it", nil
			}
		}
	}
	return "", nil
}

// noteUnknown tells gitrepo if a base that looks absent is really not known.
func (r *repos) noteUnknown(sides *gitrepo.Sides, pairs []base.Pair, c *change.Change) {
	if pair := findPair(pairs, c.Path); pair == nil || !pair.Unknown {
		return
	}
	sides.Unknown[c.Path] = nil
	if record := r.s.ledger.Get(c.Path); !record.Unsure {
		for _, v := range record.Versions {
			sides.Unknown[c.Path] = append(sides.Unknown[c.Path], r.s.blobs.Node(v))
		}
	}
}

// matter reports whether any repository has something to show.
func (r *repos) matter() bool {
	return slices.ContainsFunc(r.list, func(one *repo) bool { return !one.Empty })
}

// needs reports the paths whose base and head must stay as they are for a repository's sake.
func (r *repos) needs(p tree.Path) bool {
	return slices.ContainsFunc(r.list, func(one *repo) bool { return p.In(one.sides.Dir) })
}

// tie makes picks agree with the picked repositories. One that goes takes all in it along. One that
// comes takes its configuration, without which git may not read it, and the directories above it.
func (r *repos) tie(plan *change.Plan, picked map[*repo]bool, picks change.Picks, target func(*change.Change) *tree.Node) {
	r.tieNested(plan, picked, picks)
	for _, one := range r.list {
		dir := one.sides.Dir
		for _, c := range plan.Under(dir) {
			optional := !c.Live.Exists() && target(c).Exists() && !strings.HasPrefix(c.Path.Base(), "config")
			if one.Whole && !picked[one] {
				delete(picks, c)
			} else if one.Whole && !optional {
				picks[c] = target(c)
			}
		}
		for c := plan.Find(dir.Dir()); c != nil && c.Path != "/"; c = plan.Find(c.Path.Dir()) {
			if picked[one] && target(c).IsDir() && (c.AddsDir() || c.RemovesDir()) {
				picks[c] = target(c)
			} else if !picked[one] && !target(c).IsDir() {
				delete(picks, c)
			}
		}
	}
}

// tieNested picks what a picked repository or file cannot do without: the submodules of one that
// comes or goes whole, and the repository that makes the directory to hold it.
func (r *repos) tieNested(plan *change.Plan, picked map[*repo]bool, picks change.Picks) {
	for _, outer := range r.list {
		dir := outer.sides.Dir
		inner := slices.DeleteFunc(slices.Clone(r.list), func(one *repo) bool { return !one.sides.Dir.Below(dir) })
		if outer.Empty && outer.Conflict == "" {
			picked[outer] = picked[outer] || slices.ContainsFunc(inner, func(one *repo) bool { return picked[one] }) ||
				slices.ContainsFunc(plan.Under(dir), func(c *change.Change) bool { return picks[c] != nil })
		}
		for _, one := range inner {
			if outer.Whole {
				picked[one] = picked[outer] && one.Conflict == ""
			}
		}
	}
}

// holders makes the directories that landing files need in repositories whose entries stay pending.
func (r *repos) holders(d *decision) (edits []tree.Edit) {
	lands := func(c *change.Change) bool { return d.land[c] != nil && d.land[c].Exists() }
	for _, one := range r.list {
		if slices.Contains(d.landRepos, one) {
			continue
		}
		for _, c := range one.internals {
			if c.Head.IsDir() && !c.Live.Exists() && slices.ContainsFunc(d.review.v.plan.Under(c.Path), lands) {
				edits = append(edits, tree.Edit{Path: c.Path, New: *c.Head})
			}
		}
	}
	return edits
}

// planBranch plans the commit of the picked changes to the work tree onto a new branch. It leaves in
// picks what the session can then let go of.
func (s *Session) planBranch(ctx context.Context, v *survey, picks change.Picks, name string) (*repo, error) {
	worktree, gitDirs, ok := gitrepo.Discover(string(s.w.root))
	if !ok {
		return nil, hint.New(fmt.Sprintf("%s is not a git repository", s.w.root), "commit without --branch")
	}
	dir := gitDirs[len(gitDirs)-1]
	one := &repo{}
	var err error
	if i := slices.IndexFunc(v.repos.list, func(r *repo) bool { return r.sides.Dir == dir }); i >= 0 {
		one = v.repos.list[i]
	} else if one.sides, err = v.repos.sides(ctx, dir); err != nil {
		return nil, err
	}
	var work []tree.Edit
	whole := !slices.ContainsFunc(v.plan.Changes, func(c *change.Change) bool { return picks[c] == nil })
	for _, c := range v.plan.Changes {
		if picks[c] != nil && !c.Untouched() && c.Path.Below(worktree) {
			work = append(work, tree.Edit{Path: c.Path, Old: *c.Base, New: *c.Head})
		}
	}
	for _, c := range v.plan.Moot {
		// The real file has this change already, but the branch may not.
		if whole && !c.Scratch && c.Path.Below(worktree) {
			work = append(work, tree.Edit{Path: c.Path, Old: *c.Base, New: *c.Head})
		}
	}
	entry, err := gitrepo.Branch(ctx, one.sides, worktree, name, work, "Uncommitted work of "+text.Command(s.meta.Command))
	if entry.Partial {
		clear(picks)
		return &repo{Entry: entry, sides: one.sides}, err
	}
	one.Entry = entry
	skipped := map[tree.Path]bool{}
	for _, p := range entry.Skipped {
		skipped[p] = true
	}
	maps.DeleteFunc(picks, func(c *change.Change, _ *tree.Node) bool { return skipped[c.Path] || !c.Path.Below(worktree) })
	return one, err
}
