package blob

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/wouldbe-cli/wouldbe/tree"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestSharedContentOutlivesItsStore(t *testing.T) {
	dir := t.TempDir()
	s := Open(dir + "/first")
	kept := map[Version][]byte{}
	for i, size := range []int{0, 1, 100, packLimit, packLimit + 1} {
		data := bytes.Repeat([]byte{byte(i)}, size)
		v, err := s.Keep(tree.Node{}.WithBytes(data))
		must(t, err)
		kept[v] = data
	}
	must(t, errors.Join(s.Sync(), s.Share(dir+"/second")))
	s.Close()
	must(t, os.RemoveAll(dir+"/first"))
	s = Open(dir + "/second")
	defer s.Close()
	for v, want := range kept {
		if got, err := s.Node(v).Bytes(); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%d bytes came back as %d: %v", len(want), len(got), err)
		}
	}
}

func TestDamagedContentIsNeverServed(t *testing.T) {
	cut := func(path string) error { return os.Truncate(path, 3) }
	overwrite := func(path string) error { return os.WriteFile(path, make([]byte, 10), 0o600) }
	for _, size := range []int{10, packLimit + 1} {
		for _, harm := range []func(string) error{os.Remove, cut, overwrite} {
			s := Open(t.TempDir())
			v, err := s.Keep(tree.Node{}.WithBytes(bytes.Repeat([]byte("x"), size)))
			must(t, errors.Join(err, harm(filepath.Join(s.dir, v.Ref.File))))
			if _, err := s.Node(v).Bytes(); !errors.Is(err, tree.ErrNoContent) {
				t.Errorf("%d bytes: got %v", size, err)
			}
			s.Close()
		}
	}
}
