package gitrepo

import (
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// HoldsRefs reports whether a file of a git directory is a HEAD, a loose branch or tag, or packed-refs.
func HoldsRefs(p tree.Path) bool {
	if strings.Contains(string(p), "/logs/refs/") || p.Dir().Base() == "logs" {
		return false
	}
	isLoose := strings.Contains(string(p), "/"+branchPrefix) || strings.Contains(string(p), "/"+tagPrefix)
	return isLoose || p.Base() == "HEAD" || p.Base() == "packed-refs"
}

// IsLooseRef reports whether a file of a git directory is a HEAD, or a loose branch or tag.
func IsLooseRef(p tree.Path) bool { return HoldsRefs(p) && p.Base() != "packed-refs" }
