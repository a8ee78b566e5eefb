package gitrepo

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

const (
	// maxEarlierCommits is how far back in HEAD's reflog EarlierFiles looks.
	maxEarlierCommits = 20
	// maxEarlierPaths is how many of the paths EarlierFiles looks for.
	maxEarlierPaths = 100
	// maxEarlierBytes limits the content that EarlierFiles reads in all, and maxEarlierFile limits one file.
	maxEarlierBytes = 256 << 20
	maxEarlierFile  = 8 << 20
)

// EarlierFiles looks through the commits that the user has recently had checked out, picks the latest one
// that has the most of paths, and returns all of its files. Only the files that the work tree no longer
// has, and exact copies of those, come with their content. It returns nil if no commit has any of the paths, or if git fails.
func EarlierFiles(ctx context.Context, gitDir, worktree tree.Path, paths []tree.Path) map[tree.Path]*tree.Node {
	// These commands read only refs and objects, and must not fetch what a partial clone lacks.
	git := func(input string, args ...string) (string, error) {
		cmd := exec.CommandContext(ctx, "git", append([]string{"--literal-pathspecs", "-c", "protocol.allow=never"}, args...)...)
		cmd.Dir = "/"
		cmd.Env = append(os.Environ(), "GIT_DIR="+string(gitDir), "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none")
		return runCommand(cmd, strings.NewReader(input))
	}
	var wanted []string
	for _, p := range paths[:min(len(paths), maxEarlierPaths)] {
		wanted = append(wanted, p.Rel(worktree))
	}
	reflog, _ := git("", "rev-list", "--walk-reflogs", "--max-count="+strconv.Itoa(maxEarlierCommits), "HEAD", "--")
	best, most := "", 0
	consider := func(commit string) {
		if most == len(wanted) {
			return
		}
		out, _ := git("", append([]string{"ls-tree", "-z", "-t", "--full-tree", "--name-only", commit, "--"}, wanted...)...)
		has := slices.DeleteFunc(splitAtNUL(out), func(path string) bool { return !slices.Contains(wanted, path) })
		if len(has) > most {
			best, most = commit, len(has)
		}
	}
	recent := slices.Compact(append([]string{"HEAD"}, strings.Fields(reflog)...))
	for _, commit := range recent {
		consider(commit)
	}
	if best == "" {
		return nil
	}
	// A commit with only some of the paths has the new names of the others already, and the reflog may have expired.
	consider(recent[len(recent)-1] + "^")
	listing, err := git("", "ls-tree", "-z", "-r", "-l", "--full-tree", best)
	if err != nil {
		return nil
	}
	files, gone, ids := parseEarlier(listing, worktree)
	contents, err := git(ids, "cat-file", "--batch")
	if err != nil {
		return nil
	}
	rest := []byte(contents)
	for _, n := range gone {
		if _, rest, _ = bytes.Cut(rest, []byte("\n")); int64(len(rest)) <= n.Size {
			return nil
		}
		*n, rest = n.WithBytes(rest[:n.Size]), rest[n.Size+1:]
	}
	return files
}

// parseEarlier reads the output of `git ls-tree -l`. files holds the regular files. gone holds those whose
// content should be read because the work tree lacks them, and ids has their object names, one a line.
func parseEarlier(listing string, worktree tree.Path) (files map[tree.Path]*tree.Node, gone []*tree.Node, ids string) {
	files = map[tree.Path]*tree.Node{}
	var lines strings.Builder
	budget := int64(maxEarlierBytes)
	blobOf, goneByBlob := map[tree.Path]string{}, map[string]*tree.Node{}
	for _, record := range splitAtNUL(listing) {
		about, path, _ := strings.Cut(record, "\t")
		fields := strings.Fields(about) // mode, type, ID and size
		if len(fields) != 4 || !strings.HasPrefix(fields[0], "100") {
			continue
		}
		size, err := strconv.ParseInt(fields[3], 10, 64)
		p, n := worktree.Join(path), &tree.Node{Entry: tree.Entry{Kind: tree.File, Size: size}}
		files[p], blobOf[p] = n, fields[2]
		if err != nil || size > min(budget, maxEarlierFile) {
			continue
		}
		if _, err := os.Lstat(string(p)); err != nil {
			gone, budget = append(gone, n), budget-size
			lines.WriteString(fields[2] + "\n")
			goneByBlob[fields[2]] = n
		}
	}
	for p, blob := range blobOf {
		if original := goneByBlob[blob]; original != nil {
			files[p] = original
		}
	}
	return files, gone, lines.String()
}
