package session

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/risk"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

const (
	// maxCheckedCommits is how many of a repository's new commits are searched for reasons to flag it.
	maxCheckedCommits = 2000
	// maxPathsForReason is how many paths a repository's flags name for one reason. They count the rest.
	maxPathsForReason = 3
)

// flagCommits finds which repositories have new commits, and adds the flags that the files in those deserve.
func (r *Review) flagCommits(ctx context.Context) error {
	for _, c := range r.Changes {
		if !c.IsRepository() || c.repo.NewCommits == nil {
			continue
		}
		commits, more, err := c.repo.NewCommits.Scan(ctx, maxCheckedCommits)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		c.hasCommits = len(commits) > 0 || err != nil
		flags := append(r.secretsInCommits(ctx, c, commits), r.flagsOfCommits(workTreeOf(r.workspace, c), commits)...)
		switch {
		case err != nil && c.Conflict == "":
			flags = append(flags, text.Escape("its commits could not be checked for flags: "+err.Error()))
		case more:
			flags = append(flags, "only the newest "+text.Count(maxCheckedCommits, "commit")+" were checked for flags")
		case slices.ContainsFunc(commits, func(c *gitrepo.Commit) bool { return c.Incomplete }):
			flags = append(flags, "some commits could not be checked for flags, because their trees were not fetched")
		}
		if c.Flags = slices.Concat(c.Flags, flags); len(flags) > 0 {
			c.Section = min(c.Section, SectionFlagged)
		}
	}
	return nil
}

// flagsOfCommits names, for each reason and path, the first commit that the reason applies to.
func (r *Review) flagsOfCommits(root tree.Path, commits []*gitrepo.Commit) (flags []string) {
	type finding struct{ kind, path string }
	seen, pathsOfKind := map[finding]bool{}, map[string]int{}
	var kinds []string
	for _, c := range commits {
		for i, reasons := range judgeCommit(r.judge, root, c.Files) {
			for _, reason := range reasons {
				// A reason may end in a detail, as "very large: 1.2 GB" does.
				kind, _, _ := strings.Cut(reason, ": ")
				found := finding{kind, c.Files[i].Path}
				if seen[found] {
					continue
				}
				seen[found] = true
				if pathsOfKind[kind]++; pathsOfKind[kind] == 1 {
					kinds = append(kinds, kind)
				}
				if pathsOfKind[kind] <= maxPathsForReason {
					path := r.workspace.DisplayPath(root.Join(found.path))
					flags = append(flags, fmt.Sprintf("%s in commit %.7s: %s", text.Quote(path), c.ID, reason))
				}
			}
		}
	}
	for _, kind := range kinds {
		if rest := pathsOfKind[kind] - maxPathsForReason; rest > 0 {
			flags = append(flags, text.Count(rest, "more path")+" in commits: "+kind)
		}
	}
	return flags
}

// judgeCommit returns the reasons for care of each file that a commit changes in the work tree at root.
func judgeCommit(judge *risk.Judge, root tree.Path, files []gitrepo.FileChange) [][]string {
	reasons := make([][]string, len(files))
	var deleted []int
	for i, f := range files {
		// Installed packages carry their own workflows, settings and links, which do nothing there.
		isNoise := strings.Contains("/"+f.Path, "/node_modules/")
		place := func(path string) string {
			if path == "" || isNoise {
				return ""
			}
			return cmp.Or(gitrepo.Flag(tree.Path("/"+path)), judge.Place(root.Join(path)))
		}
		if reason := cmp.Or(place(f.Path), place(f.OldPath)); reason != "" {
			reasons[i] = append(reasons[i], reason)
		}
		if !filepath.IsLocal(f.Path) || strings.Contains(strings.ToLower("/"+f.Path+"/"), "/.git/") {
			reasons[i] = append(reasons[i], "a path that leads out of the work tree")
		}
		after := f.After.Node(nil)
		reasons[i] = append(reasons[i], judge.Entry(root.Join(f.Path), f.Before.Node(nil).Entry, after.Entry, isNoise)...)
		if !after.Exists() && !isNoise {
			deleted = append(deleted, i)
		}
	}
	if len(deleted) >= risk.Mass {
		deleted = withoutMoved(files, deleted)
	}
	if len(deleted) >= risk.Mass {
		for _, i := range deleted {
			reasons[i] = append(reasons[i], "mass deletion: "+text.Count(len(deleted), "file"))
		}
	}
	return reasons
}

// withoutMoved takes out of deleted the files that the commit adds again elsewhere, under the same name or with
// the same content. The search for flags pairs no renames, because that would read every such file.
func withoutMoved(files []gitrepo.FileChange, deleted []int) []int {
	names, contents := map[string]bool{}, map[gitrepo.File]bool{}
	for _, f := range files {
		if f.Before == (gitrepo.File{}) {
			names[filepath.Base(f.Path)], contents[f.After] = true, true
		}
	}
	return slices.DeleteFunc(deleted, func(i int) bool { return names[filepath.Base(files[i].Path)] || contents[files[i].Before] })
}
