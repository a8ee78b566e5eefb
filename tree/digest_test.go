package tree_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/wouldbe-cli/wouldbe/tree"
)

func TestDigestStandsForContent(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	const size = 1<<20 + 7
	sparse := func(name string, at int64) tree.Node {
		f, err := os.Create(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		defer f.Close()
		if _, err := f.WriteAt([]byte("x"), at); err != nil || f.Truncate(size) != nil {
			t.Fatal("cannot write", name, err)
		}
		n, err := tree.Live().Stat(tree.Path(f.Name()))
		if err != nil {
			t.Fatal(err)
		}
		return n
	}
	dense := make([]byte, size)
	dense[300_000] = 'x'
	original := tree.Node{}.WithBytes(dense)
	digest, err := original.Sum()
	if err != nil {
		t.Fatal(err)
	}
	known := tree.Node{Entry: original.Entry, Digest: digest}
	for at, want := range map[int64]bool{300_000: true, 300_000 + 128<<10: false, size - 1: false} {
		if got, err := tree.SameContent(known, sparse("file", at)); got != want || err != nil {
			t.Errorf("with the byte at %d: got %v, %v; want %v", at, got, err, want)
		}
	}
}
