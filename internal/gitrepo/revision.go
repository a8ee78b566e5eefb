package gitrepo

import (
	"context"
	"fmt"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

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
