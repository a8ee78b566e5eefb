package outline

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/wouldbe-cli/wouldbe/tree"
)

func TestAWatchKeepsOnlyTheDirectoriesInWhichNothingIsOpened(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	upper := t.TempDir()
	inUpper := func(dir tree.Path) string { return filepath.Join(upper, string(dir)) }
	prints, inodes := Prints{}, map[tree.Path]uint64{}
	for _, dir := range []tree.Path{"/quiet", "/opened", "/linked"} {
		must(os.Mkdir(inUpper(dir), 0o700))
		must(os.WriteFile(inUpper(dir.Join("f")), nil, 0o600))
		n, err := tree.Live().Stat(tree.Path(inUpper(dir)))
		must(err)
		prints[dir], inodes[dir] = Print{Files: fewestWatchedFiles, NoLinks: dir != "/linked"}, n.Ino
	}
	link := tree.Path(upper).Join("unopened")
	w := StartWatch(prints, inUpper, link)
	if got := Unopened(link); len(got) != 2 || got[inodes["/linked"]] {
		t.Errorf("of %v it watches %v", inodes, got)
	}
	_, err := os.ReadFile(inUpper("/opened/f"))
	must(err)
	if got := Unopened(link); len(got) != 1 || !got[inodes["/quiet"]] {
		t.Errorf("of %v it still watches %v", inodes, got)
	}
	w.Close()
	if got := Unopened(link); len(got) != 0 {
		t.Errorf("a closed watch has %v", got)
	}
}
