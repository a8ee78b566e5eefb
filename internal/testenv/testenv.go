// Package testenv gives tests what they need from the machine, or skips them with the reason.
package testenv

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Missing skips the test, except in CI, where everything must be installed.
func Missing(tb testing.TB, why string) {
	tb.Helper()
	if os.Getenv("CI") != "" {
		tb.Fatalf("cannot run in CI: %s", why)
	}
	tb.Skip(why)
}

// NeedRoot stops a test that only root can run. CI runs the suite twice; its unprivileged pass
// sets WOULDBE_TEST_USER_PASS, because the pass as root has run these tests already.
func NeedRoot(tb testing.TB) {
	tb.Helper()
	if os.Geteuid() == 0 {
		return
	}
	if os.Getenv("WOULDBE_TEST_USER_PASS") != "" {
		tb.Skip("needs root")
	}
	Missing(tb, "needs root")
}

// NeedTool stops a test unless every named program is on PATH.
func NeedTool(tb testing.TB, names ...string) {
	tb.Helper()
	for _, name := range names {
		if _, err := exec.LookPath(name); err != nil {
			Missing(tb, "needs "+name)
		}
	}
}

// Dir is like TB.TempDir, but makes the directory with MakeDir, and removes it even if the test
// leaves unwritable directories in it.
func Dir(tb testing.TB) string {
	tb.Helper()
	dir, err := MakeDir()
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := Remove(dir); err != nil {
			tb.Error(err)
		}
	})
	return dir
}

// Remove deletes a scratch tree whatever its modes.
func Remove(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, _ error) error {
		if d != nil && d.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// Run runs a program and fails the test if it fails.
func Run(tb testing.TB, name string, args ...string) string {
	tb.Helper()
	out, err := exec.Command(name, args...).CombinedOutput()
	if err != nil {
		tb.Fatalf("%s %q: %v\n%s", name, args, err, out)
	}
	return string(out)
}
