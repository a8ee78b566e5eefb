package testenv

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// StoredFile extracts the one file that matches pattern from testdata/formats/v1-full.tar.gz, and returns its path.
// It serves the tests in internal/NAME of what no command shows once the state has been through an archive.
func StoredFile(t *testing.T, pattern string) string {
	t.Helper()
	dir := t.TempDir()
	tar := exec.Command("tar", "-C", dir, "--no-same-owner", "-xzf", "../../testdata/formats/v1-full.tar.gz", "--wildcards", pattern)
	if out, err := tar.CombinedOutput(); err != nil {
		t.Fatalf("tar: %v: %s", err, out)
	}
	found, err := filepath.Glob(filepath.Join(dir, pattern))
	if err != nil || len(found) != 1 {
		t.Fatalf("%s matches %q, want one file: %v", pattern, found, err)
	}
	return found[0]
}
