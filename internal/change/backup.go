package change

import (
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// backupSuffixes are what editors, sed, patch and cp add to a file's name to keep its old version.
var backupSuffixes = []string{"~", ".bak", ".orig", "___jb_old___"}

// isBackupOfAny reports whether p is named as the backup of one of all. Such a file has the other's old
// content, and after a save by rename its inode too. An edit that followed it there would never be seen.
func isBackupOfAny(p tree.Path, all files) bool {
	return slices.ContainsFunc(backupSuffixes, func(suffix string) bool {
		original, isBackup := strings.CutSuffix(string(p), suffix)
		return isBackup && all[tree.Path(original)] != nil
	})
}
