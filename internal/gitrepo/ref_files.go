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

// IsSetAsideRef reports whether a file of a git directory is a branch or tag that sessionRefName has named.
func IsSetAsideRef(p tree.Path) bool {
	named := strings.Contains(string(p), "/"+branchPrefix+"wouldbe") || strings.Contains(string(p), "/"+tagPrefix+"wouldbe")
	return named && HoldsRefs(p)
}
