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
func (b *branchBuilder) hasCleanFilter(config userConfig, name string) bool {
	if config["filter."+name+".clean"]+config["filter."+name+".process"] != "" {
		return true
	}
	if name == "lfs" && b.head.stat(lfsObjects).IsDir() {
		return true
	}
	return name != "" && strings.Contains(string(b.head.read("config")), `[filter "`+name+`"]`)
}

// filteredBlob returns the blob for a file that needs a clean filter, without running the filter.
func (b *branchBuilder) filteredBlob(c worktreeChange, rel string, n tree.Node, filter string, config userConfig) oid {
	if id, ok := b.stagedBlob(c, rel, n); ok {
		return id
	}
	if filter == "lfs" && b.hasPlainLFS(config) {
		return b.lfs.storeFile(n)
	}
	// Storing the file raw could publish what the filter was there to encrypt.
	b.fail(hint.New(fmt.Sprintf("%s needs the git filter %s, which wouldbe does not run", text.Quote(rel), text.Escape(filter)),
		"run `git commit` on it inside the session first"))
	return ""
}

// stagedBlob returns the blob that git made of a file in the session, if the file is unchanged since.
func (b *branchBuilder) stagedBlob(c worktreeChange, rel string, n tree.Node) (oid, bool) {
	entries := b.head.index(c.worktree)[rel]
	if len(entries) != 1 || !entries[0].regular() || entries[0].extended&intentToAdd != 0 {
		return "", false
	}
	seen := entries[0].stat
	unchanged := seen.size == uint32(n.Size) && seen.modified() == n.Mtime
	// A file written in the same tick as the index may differ and still match.
	return entries[0].id, unchanged && n.Mtime < b.head.stat(c.worktree+"index").Mtime
}

// hasPlainLFS reports whether Git LFS stores files unchanged, and in its usual place.
func (b *branchBuilder) hasPlainLFS(config userConfig) bool {
	for key := range config {
		if key == "lfs.storage" || strings.HasPrefix(key, "lfs.extension.") {
			return false
		}
	}
	return !slices.ContainsFunc(b.head.lines("config"), func(line string) bool {
		line = strings.ToLower(strings.TrimSpace(line))
		return strings.HasPrefix(line, `[lfs "extension.`) || strings.HasPrefix(line, "storage")
	})
}
