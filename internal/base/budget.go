package base

import "github.com/wouldbe-cli/wouldbe/tree"

const (
	// scanBudget bounds what the first scan saves in all, and maxSavedFile the size of any saved file.
	scanBudget   = 256 << 20
	maxSavedFile = 4 << 20
	// saveBudget bounds what is kept of the user's saves during one run, and fileBudget one file's share.
	saveBudget = 256 << 20
	fileBudget = 64 << 20
	// Files that git ignores have budgets of their own, so that a growing log file cannot use up the
	// budgets for source files.
	ignoredBudget     = 32 << 20
	ignoredFileBudget = 1 << 20
	// observationCost is roughly what noting one version takes, even with no content.
	observationCost = 1 << 10
)

// A budget is how many more bytes may be kept, in all and for each file.
type budget struct {
	left, perFile int64
	spent         map[tree.Path]int64
}

func newBudget(total, perFile int64) *budget {
	return &budget{total, perFile, map[tree.Path]int64{}}
}

// spend takes size bytes for a file, unless either limit would be passed.
func (b *budget) spend(p tree.Path, size int64) bool {
	if size > b.left || b.spent[p]+size > b.perFile {
		return false
	}
	b.left, b.spent[p] = b.left-size, b.spent[p]+size
	return true
}
