package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Switch works out how to put a session's work tree, index and HEAD at a revision. It writes only
// in a temporary repository, and runs no hook or filter. Close it.
type Switch struct {
	// Position is where the revision is.
	Position Position
	// Unfiltered lists the files that are as the repository stores them, for want of a filter.
	Unfiltered []string

	ctx      context.Context
	worktree tree.Path
	gitDirs  []tree.Path
	temp     *tempRepo
	// entries are the revision's index.
	entries []indexEntry
	// kept has the files that FileEdits found to be right already.
	kept map[string]tree.Entry
	// sparse holds the paths that the user's sparse checkout leaves out.
	sparse map[string]bool
}

// ResolveRevision returns the position that `git switch` would take for a branch, and `git switch --detach`
// for any other revision.
func ResolveRevision(ctx context.Context, gitDirs []tree.Path, name string) (Position, error) {
	ask := func(args ...string) (string, error) {
		out, err := queryRealRepo(ctx, gitDirs[0], append([]string{"rev-parse", "--quiet", "--verify"}, args...)...)
		return strings.TrimSpace(out), err
	}
	// As in git switch, a branch wins over a tag of the same name.
	branch := branchPrefix + name
	if validRef(branch) {
		if commit, err := ask(branch + "^{commit}"); err == nil {
			return Position{Head: "ref: " + branch, Commit: commit}, nil
		}
	}
	// A search such as ":/text" would take a suffix for part of the text, so the object is found first.
	commit, err := ask("--end-of-options", name)
	if err == nil {
		commit, err = ask("--end-of-options", commit+"^{commit}")
	}
	if isGitError(err) || (err == nil && !isCommitName(commit)) {
		return Position{}, errNoRevision(ctx, gitDirs[0], name)
	} else if err != nil {
		return Position{}, hint.With(err, "--from needs git")
	}
	if branch, _ = ask("--symbolic-full-name", "--end-of-options", name); strings.HasPrefix(branch, branchPrefix) {
		return Position{Head: "ref: " + branch, Commit: commit}, nil
	}
	return Position{Head: commit, Commit: commit}, nil
}

func errNoRevision(ctx context.Context, gitDir tree.Path, name string) error {
	next := "`git branch --all` lists the branches"
	if validRef(branchPrefix + name) {
		remote, _ := queryRealRepo(ctx, gitDir, "for-each-ref", "--count=1", "--format=%(refname:short)", "refs/remotes/*/"+name)
		if remote = strings.TrimSpace(remote); remote != "" {
			next = fmt.Sprintf("make the branch with `git branch %s %s`, or use --from %[2]s", text.Quote(name), text.Quote(remote))
		}
	}
	return hint.New(fmt.Sprintf("%s is not a branch, a tag or a commit of this repository", text.Quote(name)), next)
}

// NewSwitch reads the tree of a position that ResolveRevision has given.
func NewSwitch(ctx context.Context, worktree tree.Path, gitDirs []tree.Path, at Position, tempDir string) (*Switch, error) {
	temp, err := tempRepoBorrowing(ctx, commonDir(gitDirs), tempDir)
	if err != nil {
		return nil, err
	}
	c := &Switch{Position: at, ctx: ctx, worktree: worktree, gitDirs: gitDirs, temp: temp, kept: map[string]tree.Entry{}, sparse: map[string]bool{}}
	// Git refuses a tree whose paths would lead out of the work tree or into .git.
	var data []byte
	if _, err = temp.run("", "read-tree", at.Commit); err == nil {
		data, err = os.ReadFile(temp.path("git/index"))
	}
	if err == nil {
		c.entries, err = parseIndex(data, temp.format)
	}
	if err != nil {
		return nil, errors.Join(c.explain(err), c.Close())
	}
	return c, nil
}

func (c *Switch) explain(err error) error {
	if !isGitError(err) {
		return err
	}
	return hint.With(fmt.Errorf("the commit %s cannot be checked out: %s", oid(c.Position.Commit).short(), text.Escape(err.Error())),
		"in a partial clone, check it out once yourself, so that git fetches its files")
}

// Close removes the temporary repository, and with it the contents of the edits.
func (c *Switch) Close() error { return c.temp.remove() }

// Paths lists the revision's files, relative to the work tree.
func (c *Switch) Paths() []string {
	paths := make([]string, len(c.entries))
	for i, e := range c.entries {
		paths[i] = e.path
	}
	return paths
}

// RepoEdits returns the edits of HEAD and the index, and ends any operation that the user has left unfinished.
// view must have the edits of FileEdits by now.
func (c *Switch) RepoEdits(view tree.Reader) ([]tree.Edit, error) {
	repo := newComparison(c.ctx, unchangedSides(commonDir(c.gitDirs), view))
	if c.Position.Commit != string(resolveRef(refValue(c.Position.Head), repo.head.ref)) && repo.err == nil {
		return nil, hint.New("the branch moved while the session was being made", "try again")
	}
	worktree := repo.worktreeOf(c.gitDirs[0])
	versions := map[string]tree.Node{}
	for _, name := range repo.head.list(strings.TrimSuffix(worktree+".", "/.")) {
		if _, class := classify(worktree + name); class == operationState {
			versions[worktree+name] = tree.Node{}
			repo.head.walk(worktree+name, func(rel string, _ tree.Node) { versions[rel] = tree.Node{} })
		}
	}
	head := repo.head.stat(worktree + "HEAD")
	index, err := c.index(view)
	if err != nil {
		return nil, err
	}
	versions[worktree+"HEAD"], versions[worktree+"index"] = head.WithBytes([]byte(c.Position.Head+"\n")), head.WithBytes(index)
	var edits []tree.Edit
	for _, rel := range slices.Sorted(maps.Keys(versions)) {
		edits = append(edits, tree.Edit{Path: repo.Dir.Join(rel), New: versions[rel]})
	}
	return edits, repo.err
}

// index returns the revision's index, with the stat data of the files in view, so that git need not read them.
func (c *Switch) index(view tree.Reader) ([]byte, error) {
	entries := slices.Clone(c.entries)
	for i := range entries {
		e := &entries[i]
		file, kept := c.kept[e.path]
		if c.sparse[e.path] {
			e.extended = skipWorktree
			continue
		} else if !kept {
			n, err := view.Stat(c.worktree.Join(e.path))
			if err != nil {
				return nil, err
			}
			file = n.Entry
		}
		e.stat = statData{
			ctime: uint32(file.Ctime / 1e9), ctimeNanos: uint32(file.Ctime % 1e9), mtime: uint32(file.Mtime / 1e9), mtimeNanos: uint32(file.Mtime % 1e9),
			dev: uint32(file.Dev), ino: uint32(file.Ino), uid: file.UID, gid: file.GID, size: uint32(file.Size) + uint32(len(file.Target)),
		}
	}
	return encodeIndex(entries, c.temp.format), nil
}

// UsesReftable reports whether a real repository keeps its refs, and with them HEAD, in a reftable.
func UsesReftable(gitDirs []tree.Path) bool {
	branch, _ := refValue(readPointer(gitDirs[0].Join("HEAD"))).target()
	return branch == invalidBranch
}
