package head

import (
	"strings"
	"sync"

	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// ProjectFiles returns a test for the files that git may stash, switch or merge: those in the
// workspace that it does not ignore. The test is safe for concurrent use, and reads nothing until then.
func ProjectFiles(files tree.Reader, workspace tree.Path) func(tree.Path) bool {
	ignored := sync.OnceValue(func() *gitrepo.Ignore { return gitrepo.Ignored(files, workspace) })
	return func(p tree.Path) bool {
		if !p.Below(workspace) {
			return false
		}
		rel := "/" + p.Rel(workspace)
		if strings.Contains(rel, "/.git/") || strings.Contains(rel, "/node_modules/") {
			return false
		}
		_, isIgnored := ignored().Top(p, false)
		return !isIgnored
	}
}
