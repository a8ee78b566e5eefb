package gitrepo

import (
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// maxQuickIndex is the largest index that Indexed reads. It holds about 150,000 files.
const maxQuickIndex = 16 << 20

// Indexed returns a function that names the blob which the index has for an unmodified real file below
// dir, or else "". The index is read at the first call.
//
// Unlike CleanBlobs it runs no program, so it cannot tell whether git converts the file. The caller must
// compare the blob's size with the file's. That catches line ends, LFS and all but the rarest of filters.
func Indexed(dir tree.Path) func(tree.Path, tree.Entry) string {
	read := sync.OnceValue(func() quickIndex { return readQuickIndex(dir) })
	return func(p tree.Path, file tree.Entry) string { return read().blobOf(p, file) }
}

// A quickIndex is a work tree's index as read without git. The zero quickIndex has no entries.
type quickIndex struct {
	worktree tree.Path
	entries  []indexEntry
	mtime    int64
}

func readQuickIndex(dir tree.Path) quickIndex {
	worktree, gitDirs, ok := Discover(string(dir))
	if !ok {
		return quickIndex{}
	}
	n, err := tree.Live().Stat(gitDirs[0].Join("index"))
	if err != nil || n.Size > maxQuickIndex {
		return quickIndex{}
	}
	data, _ := n.Bytes() // An index that cannot be read does not parse.
	config, _ := os.ReadFile(string(commonDir(gitDirs).Join("config")))
	entries, err := parseIndex(data, formatOf(config))
	if err != nil {
		return quickIndex{}
	}
	return quickIndex{worktree, entries, n.Mtime}
}

func (x quickIndex) blobOf(p tree.Path, file tree.Entry) string {
	if len(x.entries) == 0 || !p.Below(x.worktree) {
		return ""
	}
	byPath := func(e indexEntry, path string) int { return strings.Compare(e.path, path) }
	i, found := slices.BinarySearchFunc(x.entries, p.Rel(x.worktree), byPath)
	if !found || !x.entries[i].plain() || !x.entries[i].vouchesFor(file, x.mtime) {
		return ""
	}
	return string(x.entries[i].id)
}
