package gitrepo

import (
	"bytes"
	"context"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Position is where a work tree's HEAD is. The zero Position is unknown. Positions are stored.
type Position struct {
	// Head is "ref: " and a branch or, for a detached HEAD, the commit.
	Head string
	// Commit is empty on a branch that has none yet.
	Commit string
}

func (p Position) branch() (name string, attached bool) { return refValue(p.Head).target() }

// String describes the position for a message, as "on branch main at 1a2b3c4".
func (p Position) String() string {
	if _, attached := p.branch(); attached && p.Commit != "" {
		return text.Escape(describeHead(refValue(p.Head))) + " at " + oid(p.Commit).short()
	}
	return text.Escape(describeHead(refValue(p.Head)))
}

// RealPosition returns the position of a real work tree, whose gitDirs are from Discover, or the zero
// Position if it cannot be read. It runs git only for a repository whose refs are in a reftable.
func RealPosition(ctx context.Context, gitDirs []tree.Path) Position {
	if len(gitDirs) == 0 {
		return Position{}
	}
	common := commonDir(gitDirs)
	p := Position{Head: readPointer(gitDirs[0].Join("HEAD"))}
	branch, attached := p.branch()
	switch {
	case branch == invalidBranch:
		return askPosition(ctx, gitDirs[0])
	case !attached:
		p.Commit = p.Head
	case !validRef(branch):
		return Position{}
	default:
		if p.Commit = readPointer(common.Join(branch)); p.Commit == "" {
			p.Commit = findPacked(common, branch)
		}
	}
	if p.Commit != "" && !isCommitName(p.Commit) {
		return Position{}
	}
	return p
}

func isCommitName(s string) bool { return formatSHA1.valid(s) || formatSHA256.valid(s) }

// findPacked looks one ref up in a real packed-refs file, without parsing the others.
func findPacked(common tree.Path, name string) string {
	return findInPacked(readSmallFile(tree.Live(), common.Join("packed-refs"), maxMetadata), name)
}

// findInPacked looks one ref up in the content of a packed-refs file.
func findInPacked(data []byte, name string) string {
	before, _, found := bytes.Cut(data, []byte(" "+name+"\n"))
	if !found {
		return ""
	}
	return string(before[bytes.LastIndexByte(before, '\n')+1:])
}

// askPosition has git read the position from a reftable. Errors are expected: symbolic-ref fails for a
// detached HEAD, and rev-parse fails for a branch with no commit.
func askPosition(ctx context.Context, gitDir tree.Path) Position {
	commit, _ := queryRealRepo(ctx, gitDir, "rev-parse", "--quiet", "--verify", "HEAD")
	p := Position{Head: strings.TrimSpace(commit), Commit: strings.TrimSpace(commit)}
	if branch, err := queryRealRepo(ctx, gitDir, "symbolic-ref", "--quiet", "HEAD"); err == nil {
		p.Head = "ref: " + strings.TrimSpace(branch)
	}
	return p
}

// SessionPosition returns the position that a session's files and index belong to. followed is the last
// such position that is known. A HEAD or branch that only shows through from the real repository does not
// move the session.
func SessionPosition(ctx context.Context, sides Sides, gitDir tree.Path, followed Position) Position {
	repo := newComparison(ctx, sides)
	if repo.head.hasReftable() {
		return followed
	}
	name := repo.worktreeOf(gitDir) + "HEAD"
	p := followed
	if !repo.showsThrough(name) {
		p.Head = string(repo.head.looseRef(name))
	}
	if branch, attached := p.branch(); !attached || p.Head != followed.Head || !refShowsThrough(repo, branch) {
		p.Commit = string(resolveRef(refValue(p.Head), repo.head.ref))
	}
	if repo.err != nil {
		return followed
	}
	return p
}

// refShowsThrough reports whether the session reads a ref from the real loose file or the real
// packed-refs.
func refShowsThrough(repo *comparison, name string) bool {
	return repo.showsThrough(name) && (repo.live.stat(name).Exists() || repo.showsThrough("packed-refs"))
}
