package gitrepo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A comparison gives read access to the three versions of one repository, and to their objects.
//
// It keeps the first error of any step. From then on reads return nothing and git is not run, so a step
// need not check for errors after each call. The caller learns of the error from outcome.
type comparison struct {
	Sides
	ctx context.Context
	err error

	base, head, live *repoView
	objects          *objectStore
	format           objectFormat

	// changed and unknown are Sides.Changed and Sides.Unknown, as sets of relative paths.
	changed, unknown map[string]bool
	// byClass holds the changed paths, relative and in order.
	byClass map[pathClass][]string
	// changedWorktrees holds "" for the main worktree, and "worktrees/NAME/" for each linked one with a change.
	changedWorktrees []string
	// replayedAs maps each commit that has been rebased or squashed to the tip that has it, or to "" if none does.
	replayedAs map[oid]oid
}

func newComparison(ctx context.Context, sides Sides) *comparison {
	c := &comparison{
		Sides: sides, ctx: ctx, changed: map[string]bool{}, unknown: map[string]bool{},
		byClass: map[pathClass][]string{}, changedWorktrees: []string{""}, replayedAs: map[oid]oid{},
	}
	c.base, c.head, c.live = newRepoView(c, sides.Base), newRepoView(c, sides.Head), newRepoView(c, sides.Live)
	c.objects, c.Memo = &objectStore{comparison: c}, cmp.Or(c.Memo, &Memo{})
	for p := range sides.Unknown {
		c.unknown[p.Rel(c.Dir)] = true
	}
	c.Changed = slices.SortedFunc(slices.Values(sides.Changed), tree.Path.Compare)
	for _, p := range c.Changed {
		rel := p.Rel(c.Dir)
		worktree, class := classify(rel)
		if class == otherFile {
			class = containerDir // Such a path is a directory that leads to a submodule.
		}
		c.changed[rel], c.byClass[class] = true, append(c.byClass[class], rel)
		if !slices.Contains(c.changedWorktrees, worktree) {
			c.changedWorktrees = append(c.changedWorktrees, worktree)
		}
	}
	if isRepo(sides.Live, c.Dir) {
		c.format = formatOf(c.live.read("config"))
	} else {
		c.format = formatOf(c.head.read("config"))
	}
	return c
}

// A conflictError stops the plan. It reaches the user as Change.Conflict, and is not returned as an error.
type conflictError string

func (e conflictError) Error() string { return string(e) }

// An unmergeableError says why a repository cannot be merged. Plan then falls back on an exact copy.
type unmergeableError string

func (e unmergeableError) Error() string { return string(e) }

// fail records err, unless it is nil or an error has been recorded already.
func (c *comparison) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

// refuse records a conflict with the given message.
func (c *comparison) refuse(format string, args ...any) {
	c.fail(conflictError(fmt.Sprintf(format, args...)))
}

// outcome returns the first error, either as the text of a conflict to show to the user or as a failure.
func (c *comparison) outcome() (conflict string, err error) {
	_, isConflict := errors.AsType[conflictError](c.err)
	_, isUnmergeable := errors.AsType[unmergeableError](c.err)
	switch {
	case c.ctx.Err() != nil:
		return "", context.Cause(c.ctx)
	case errors.Is(c.err, exec.ErrNotFound):
		return "the repository changed, and git is not installed", nil
	case isConflict || isUnmergeable || isGitError(c.err):
		return text.Escape(c.err.Error()), nil
	}
	return "", c.err
}

// realPath returns where a path of the real repository is on disk.
func (c *comparison) realPath(rel string) tree.Path {
	if root, ok := c.Live.(*tree.Root); ok {
		return root.Locate(c.Dir.Join(rel))
	}
	return c.Dir.Join(rel)
}

// worktreeOf returns the name of the worktree whose git directory is gitDir: "" for the main worktree, and
// "worktrees/NAME/" for a linked one.
func (c *comparison) worktreeOf(gitDir tree.Path) string {
	if gitDir.Dir() == c.Dir.Join("worktrees") {
		return gitDir.Rel(c.Dir) + "/"
	}
	return ""
}

// existsEverywhere reports whether a worktree exists in the base, in the session and in the real
// repository.
func (c *comparison) existsEverywhere(worktree string) bool {
	return c.base.stat(worktree+"HEAD").Exists() && c.head.stat(worktree+"HEAD").Exists() && c.live.stat(worktree+"HEAD").Exists()
}

// operationChanged reports whether the session began, advanced or ended an operation in a worktree.
func (c *comparison) operationChanged(worktree string) bool {
	return slices.ContainsFunc(c.byClass[operationState], func(rel string) bool {
		in, _ := classify(rel)
		return in == worktree && !c.base.stat(rel).IsDir() && !c.head.stat(rel).IsDir()
	})
}

// userChangedIndex reports whether the real index of a worktree stages anything other than the base does.
func (c *comparison) userChangedIndex(worktree string) bool {
	return len(c.base.index(worktree).differences(c.live.index(worktree))) > 0
}

// gitDirOf returns the git directory of a worktree.
func (c *comparison) gitDirOf(worktree string) tree.Path {
	if worktree == "" {
		return c.Dir
	}
	return c.Dir.Join(strings.TrimSuffix(worktree, "/"))
}

// showsThrough reports whether the session sees the real file itself, and not a version of its own.
func (c *comparison) showsThrough(rel string) bool {
	head, live := c.head.stat(rel), c.live.stat(rel)
	return head.Kind == live.Kind && head.Dev == live.Dev && head.Ino == live.Ino
}

// sessionRepacked reports whether the session removed object files, as a gc does.
func (c *comparison) sessionRepacked() bool {
	return slices.ContainsFunc(c.byClass[gitObject], func(rel string) bool { return isObjectFile(rel) && !c.head.stat(rel).Exists() })
}

// pinnedFile returns what Pin has kept at rel.
func (c *comparison) pinnedFile(rel string) tree.Node {
	if c.Pinned == "" {
		return tree.Node{}
	}
	n, err := tree.Live().Stat(c.Pinned.Join(rel))
	c.fail(err)
	return n
}

// baseIsReal reports whether the base of a file is the real file itself.
func (c *comparison) baseIsReal(rel string) bool {
	base, live := c.base.stat(rel), c.live.stat(rel)
	return base.Exists() && base.Dev == live.Dev && base.Ino == live.Ino
}

// sessionsLog returns the entries that the session has added to the reflog of a worktree's HEAD.
func (c *comparison) sessionsLog(worktree string) []string {
	log := worktree + "logs/HEAD"
	if !c.changed[log] {
		return nil
	}
	return without(without(c.head.lines(log), c.base.lines(log), itself), c.live.lines(log), itself)
}
