package vm

import (
	"path/filepath"
	"testing"
)

func TestEveryDirectoryOfSystemLibrariesIsOutOfReach(t *testing.T) {
	dirs, _ := filepath.Glob("/usr/lib/*-linux-gnu")
	for _, dir := range append(dirs, "/lib", "/lib64", "/usr/lib", "/usr/lib64") {
		if real, err := filepath.EvalSymlinks(dir); err == nil && new(Host).checkOutOfReach([]string{real}) == nil {
			t.Errorf("a guest may write to %s", dir)
		}
	}
	if err := new(Host).checkOutOfReach([]string{"/usr/lib/node_modules", "/srv/project"}); err != nil {
		t.Error(err)
	}
}
