package gitrepo

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// hasCleanFilter reports whether the user's configuration or the session's defines the named filter.
func (r *review) hasCleanFilter(config userConfig, name string) bool {
	if config["filter."+name+".clean"]+config["filter."+name+".process"] != "" {
		return true
	}
	if name == "lfs" && r.head.stat(lfsObjects).IsDir() {
		return true
	}
	return name != "" && strings.Contains(string(r.head.read("config")), `[filter "`+name+`"]`)
}

// filteredBlob returns the blob for a file that needs a clean filter, without running the filter.
func (r *review) filteredBlob(c checkout, rel string, n tree.Node, filter string, config userConfig) oid {
	if id, ok := r.stagedBlob(c, rel, n); ok {
		return id
	}
	if filter == "lfs" && r.hasPlainLFS(config) {
		return r.storeInLFS(n)
	}
	// Storing the file raw could publish what the filter was there to encrypt.
	r.fail(hint.New(fmt.Sprintf("%s needs the git filter %s, which wouldbe does not run", text.Quote(rel), text.Escape(filter)),
		"run `git commit` on it inside the session first"))
	return ""
}

// stagedBlob returns the blob that git made of a file in the session, if the file is unchanged since.
func (r *review) stagedBlob(c checkout, rel string, n tree.Node) (oid, bool) {
	entries := r.head.index(c.worktree)[rel]
	if len(entries) != 1 || !entries[0].regular() || entries[0].extended&intentToAdd != 0 {
		return "", false
	}
	seen := entries[0].stat
	unchanged := seen.size == uint32(n.Size) && seen.modified() == n.Mtime
	// A file written in the same tick as the index may differ and still match.
	return entries[0].id, unchanged && n.Mtime < r.head.stat(c.worktree+"index").Mtime
}

// hasPlainLFS reports whether Git LFS stores files unchanged, and in its usual place.
func (r *review) hasPlainLFS(config userConfig) bool {
	for key := range config {
		if key == "lfs.storage" || strings.HasPrefix(key, "lfs.extension.") {
			return false
		}
	}
	return !slices.ContainsFunc(r.head.lines("config"), func(line string) bool {
		line = strings.ToLower(strings.TrimSpace(line))
		return strings.HasPrefix(line, `[lfs "extension.`) || strings.HasPrefix(line, "storage")
	})
}
