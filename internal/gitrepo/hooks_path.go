package gitrepo

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// HooksPathTest returns a test for the hooks in the directory that the real repository's core.hooksPath names. It runs
// git at most once, and only for a file that is named like a hook.
func HooksPathTest(workspace tree.Path, gitDirs []tree.Path) func(tree.Path) bool {
	hooksDir := sync.OnceValue(func() tree.Path {
		// Git fails if the key is not set.
		dir, err := queryRealRepo(context.Background(), gitDirs[0], "config", "--type=path", "--get", "core.hooksPath")
		if dir = strings.TrimSuffix(dir, "\n"); err != nil {
			return ""
		} else if !filepath.IsAbs(dir) {
			dir = filepath.Join(string(workspace), dir)
		}
		if real, err := filepath.EvalSymlinks(dir); err == nil {
			dir = real
		}
		return tree.Path(filepath.Clean(dir))
	})
	return func(p tree.Path) bool { return len(gitDirs) > 0 && isNamedLikeHook(p.Base()) && p.Dir() == hooksDir() }
}

func isNamedLikeHook(name string) bool {
	if strings.Contains(name, ".") {
		return false
	}
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	return slices.ContainsFunc([]string{
		"pre-", "post-", "prepare-", "commit-msg", "applypatch-", "update", "proc-", "reference-", "push-", "sendemail-", "fsmonitor-", "p4-",
	}, hasPrefix)
}
