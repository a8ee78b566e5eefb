package frozen

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
)

func TestStoredShelf(t *testing.T) {
	l, err := latestFormat.Read(testenv.StoredFile(t, "state/areas/frozen-*/latest"))
	if err != nil || l.Boot != "boot fixture" || len(l.Layers) != 1 {
		t.Fatalf("read %+v, %v; want one layer of the fixture's boot", l, err)
	}
	m, err := manifestFormat.Read(testenv.StoredFile(t, filepath.Join("state/areas/frozen-*/layers", l.Layers[0].ID, "list")))
	if err != nil {
		t.Fatal(err)
	}
	isLong := func(e entry) bool { return e.Path == "long" && e.Real.Size == 111 && e.Copy.Size == 111 }
	isRepository := func(e entry) bool { return e.Path == ".git" && e.IsDir }
	if !slices.ContainsFunc(m.Entries, isLong) || !slices.ContainsFunc(m.Entries, isRepository) {
		t.Errorf("read %+v; want the file long and the repository", m)
	}
}
