package change

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// The user saves a file just after a running session has renamed it, so both versions may be its base.
func TestRenamedCopyIdentifiesTheBase(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	root := tree.Path(dir)
	if err := os.WriteFile(string(root.Join("a")), []byte("one\nmine\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	saved, err := tree.Live().Stat(root.Join("a"))
	if err != nil {
		t.Fatal(err)
	}
	first := saved.WithBytes([]byte("one\n"))
	plan, err := New(t.Context(), []base.Pair{
		{Path: root.Join("a"), Base: base.Nothing, Head: base.Nothing, Unknown: true},
		{Path: root.Join("b"), Base: base.Nothing, Head: &first},
	}, Options{Search: Search{
		Root:     root,
		Skip:     func(tree.Path, bool) bool { return false },
		Versions: func(tree.Path) []tree.Node { return []tree.Node{first, saved} },
		BuiltOn:  func(tree.Path, *tree.Node) (*tree.Node, bool) { return base.Nothing, true },
	}})
	if err != nil {
		t.Fatal(err)
	}
	from, to := plan.Find(root.Join("a")), plan.Find(root.Join("b"))
	if got, _ := to.Result.Bytes(); string(got) != "one\nmine\n" || from.Conflict+to.Conflict != "" {
		t.Errorf("b becomes %q, with the conflicts %q and %q", got, from.Conflict, to.Conflict)
	}
}
