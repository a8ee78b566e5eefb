package overlay

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
	"github.com/wouldbe-cli/wouldbe/tree"
)

func succeed(t *testing.T, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

func textFile(content string) tree.Node {
	return tree.Node{Entry: tree.Entry{Perm: 0o644, UID: uint32(os.Geteuid()), GID: uint32(os.Getegid())}}.WithBytes([]byte(content))
}

func plainDir() tree.Node {
	return tree.Node{Entry: tree.Entry{Kind: tree.Directory, Perm: 0o755, UID: uint32(os.Geteuid()), GID: uint32(os.Getegid())}}
}

// newLayers makes empty layers over a lower one that has a, d/x and d/y.
func newLayers(t *testing.T) Layers {
	top := testenv.Dir(t)
	l := Layers{Root: "/r", Lower: top + "/lower", Upper: top + "/upper", Work: top + "/work"}
	succeed(t, os.MkdirAll(l.Lower+"/d", 0o755), os.Mkdir(l.Upper, 0o755), os.Mkdir(l.Work, 0o755))
	for _, name := range []string{"a", "d/x", "d/y"} {
		succeed(t, os.WriteFile(l.Lower+"/"+name, []byte("lower"), 0o644))
	}
	return l
}

func shows(t *testing.T, s *Stack, want string) {
	t.Helper()
	var files []string
	succeed(t, tree.Walk(s, "/r", func(p tree.Path, n tree.Node) error {
		if n.IsDir() {
			return nil
		}
		data, err := n.Bytes()
		files = append(files, p.Rel("/r")+"="+string(data))
		return err
	}))
	if got := strings.Join(files, " "); got != want {
		t.Fatalf("the stack shows %q, want %q", got, want)
	}
}

func TestStackRecreatedDirectoryHidesTheLowerOne(t *testing.T) {
	s := newLayers(t).Stack()
	succeed(t, s.Put("/r/d", tree.Node{}))
	shows(t, s, "a=lower")
	succeed(t, s.Put("/r/d", plainDir()), s.Put("/r/d/x", textFile("new")), s.Put("/r/d", plainDir()))
	shows(t, s, "a=lower d/x=new")

	if ok, err := s.Forget("/r/d/x"); ok || err != nil {
		t.Fatalf("forgetting below an opaque directory: %v, %v", ok, err)
	}
	if ok, err := s.Forget("/r/d"); !ok || err != nil {
		t.Fatalf("forgetting the directory: %v, %v", ok, err)
	}
	shows(t, s, "a=lower d/x=lower d/y=lower")
}

func TestStackNewDirectoryHidesNothing(t *testing.T) {
	s := newLayers(t).Stack()
	succeed(t, s.Put("/r/new", plainDir()), s.Put("/r/new/x", textFile("new")))
	if ok, err := s.Forget("/r/new/x"); !ok || err != nil {
		t.Fatalf("the lower layer does not show below a new directory: %v, %v", ok, err)
	}
}

func TestStackKeepsTheCommandsOwnOverlayAttributes(t *testing.T) {
	s := newLayers(t).Stack()
	dir := plainDir()
	dir.Xattrs = tree.MakeXattrs(map[string]string{opaqueAttr: "y", "user.note": strings.Repeat("long ", 100)})
	succeed(t, s.Put("/r/d", dir))
	shows(t, s, "a=lower d/x=lower d/y=lower")
	if got, err := s.Stat("/r/d"); err != nil || got.Xattrs != dir.Xattrs {
		t.Fatalf("attributes %q, %v; want %q", got.Xattrs, err, dir.Xattrs)
	}
}

func TestSquashedLayerStandsForTheStack(t *testing.T) {
	l := newLayers(t)
	succeed(t, l.Stack().Put("/r/d", textFile("file")), l.Stack().Put("/r/a", tree.Node{}))
	l.Sealed, l.Upper = []string{l.Upper}, l.Upper+"2"
	succeed(t, os.Mkdir(l.Upper, 0o755), l.Stack().Put("/r/d", plainDir()), l.Stack().Put("/r/d/z", textFile("top")))
	shows(t, l.Stack(), "d/z=top")

	items, err := l.Stack().Items(t.Context())
	succeed(t, err)
	var covering []tree.Path
	for _, it := range items {
		if it.Covers {
			covering = append(covering, it.Path)
		}
	}
	if want := []tree.Path{"/r/a", "/r/d", "/r/d/z"}; !slices.Equal(covering, want) {
		t.Fatalf("covering items %q, want %q", covering, want)
	}

	for _, link := range []bool{false, true} {
		one := l
		one.Sealed, one.Upper = nil, testenv.Dir(t)
		succeed(t, l.Stack().Squash(t.Context(), tree.Path(one.Upper), link))
		shows(t, one.Stack(), "d/z=top")
	}
}
