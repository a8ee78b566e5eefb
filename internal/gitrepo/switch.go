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

// NewSwitch reads the tree of a position that ResolveRevision has given.
func NewSwitch(ctx context.Context, worktree tree.Path, gitDirs []tree.Path, at Position, tempDir string) (*Switch, error) {
	temp, err := tempRepoBorrowing(ctx, commonDir(gitDirs), tempDir)
	if err != nil {
		return nil, err
	}
	s := &Switch{Position: at, ctx: ctx, worktree: worktree, gitDirs: gitDirs, temp: temp, kept: map[string]tree.Entry{}, sparse: map[string]bool{}}
	// Git refuses a tree whose paths would lead out of the work tree or into .git.
	var data []byte
	if _, err = temp.run("", "read-tree", at.Commit); err == nil {
		data, err = os.ReadFile(temp.path("git/index"))
	}
	if err == nil {
		s.entries, err = parseIndex(data, temp.format)
	}
	if err != nil {
		return nil, errors.Join(s.explain(err), s.Close())
	}
	return s, nil
}

func (s *Switch) explain(err error) error {
	if !isGitError(err) {
		return err
	}
	return hint.With(fmt.Errorf("the commit %s cannot be checked out: %s", oid(s.Position.Commit).short(), text.Escape(err.Error())),
		"in a partial clone, check it out once yourself, so that git fetches its files")
}

// Close removes the temporary repository, and with it the contents of the edits.
func (s *Switch) Close() error { return s.temp.remove() }

// Paths lists the revision's files, relative to the work tree.
func (s *Switch) Paths() []string {
	paths := make([]string, len(s.entries))
	for i, e := range s.entries {
		paths[i] = e.path
	}
	return paths
}

// RepoEdits returns the edits of HEAD and the index, and ends any operation that the user has left unfinished.
// view must have the edits of FileEdits by now.
func (s *Switch) RepoEdits(view tree.Reader) ([]tree.Edit, error) {
	repo := newComparison(s.ctx, unchangedSides(commonDir(s.gitDirs), view))
	if s.Position.Commit != string(resolveRef(refValue(s.Position.Head), repo.head.ref)) && repo.err == nil {
		return nil, hint.New("the branch moved while the session was being made", "try again")
	}
	worktree := repo.worktreeOf(s.gitDirs[0])
	versions := map[string]tree.Node{}
	for _, name := range repo.head.list(strings.TrimSuffix(worktree+".", "/.")) {
		if _, class := classify(worktree + name); class == operationState {
			versions[worktree+name] = tree.Node{}
			repo.head.walk(worktree+name, func(rel string, _ tree.Node) { versions[rel] = tree.Node{} })
		}
	}
	head := repo.head.stat(worktree + "HEAD")
	index, err := s.index(view)
	if err != nil {
		return nil, err
	}
	versions[worktree+"HEAD"], versions[worktree+"index"] = head.WithBytes([]byte(s.Position.Head+"\n")), head.WithBytes(index)
	var edits []tree.Edit
	for _, rel := range slices.Sorted(maps.Keys(versions)) {
		edits = append(edits, tree.Edit{Path: repo.Dir.Join(rel), New: versions[rel]})
	}
	return edits, repo.err
}

// index returns the revision's index, with the stat data of the files in view, so that git need not read them.
func (s *Switch) index(view tree.Reader) ([]byte, error) {
	entries := slices.Clone(s.entries)
	for i := range entries {
		e := &entries[i]
		file, kept := s.kept[e.path]
		if s.sparse[e.path] {
			e.extended = skipWorktree
			continue
		} else if !kept {
			n, err := view.Stat(s.worktree.Join(e.path))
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
	return encodeIndex(entries, s.temp.format), nil
}
