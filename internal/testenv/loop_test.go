package testenv

import (
	"os"
	"path/filepath"
	"testing"
)

// The tests of durability prove nothing unless a power cut loses what was not synced.
func TestCutPowerKeepsOnlyWhatWasSynced(t *testing.T) {
	for _, fstype := range []string{"ext4", "xfs", "btrfs"} {
		t.Run(fstype, func(t *testing.T) {
			disk := Loop(t, fstype, 1<<30)
			synced, unsynced := filepath.Join(disk.Path, "synced"), filepath.Join(disk.Path, "unsynced")
			must(t, os.WriteFile(synced, []byte("data"), 0o600))
			Run(t, "sync", "--file-system", disk.Path)
			must(t, os.WriteFile(unsynced, []byte("data"), 0o600))
			disk.CutPower(t)
			for path, shouldSurvive := range map[string]bool{synced: true, unsynced: false} {
				content, _ := os.ReadFile(path) // A file that was lost has no content.
				if survived := string(content) == "data"; survived != shouldSurvive {
					t.Errorf("%s survived: %t", path, survived)
				}
			}
		})
	}
}
