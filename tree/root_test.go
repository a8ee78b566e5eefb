package tree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func get[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		must(t, err)
		return value
	}
}

func sh(t *testing.T, dir Path, script string) string {
	t.Helper()
	return testenv.Run(t, "sh", "-ec", `cd "$0"; umask 022; `+script, string(dir))
}

// newRoot returns a tree that stands for /ws, made by a script.
func newRoot(t *testing.T, script string) *Root {
	r := &Root{Real: Path(testenv.Dir(t)), At: "/ws"}
	sh(t, r.Real, script)
	return r
}

func describe(t *testing.T, n Node) string {
	var content []byte
	if n.Kind == File {
		content = get(n.Bytes())(t)
	}
	return fmt.Sprintf("%v %o %q %q %q", n.Kind, n.Perm, content, n.Target, n.Xattrs)
}

func walked(t *testing.T, r *Root) (paths []Path) {
	must(t, Walk(r, r.At, func(p Path, _ Node) error { paths = append(paths, p); return nil }))
	return paths
}

func TestWalkIsInPathOrder(t *testing.T) {
	r := newRoot(t, `mkdir a; touch a/z a.b a- "$(printf '\377')"; ln -s a link`)
	want := []Path{"/ws/a", "/ws/a/z", "/ws/a-", "/ws/a.b", "/ws/link", "/ws/\xff"}
	if got := walked(t, r); !slices.Equal(got, want) || !slices.IsSortedFunc(got, Path.Compare) {
		t.Fatalf("got %q", got)
	}
}

func TestNothingIsReachedThroughASymlink(t *testing.T) {
	r := newRoot(t, "mkdir d; echo 1 >d/f; ln -s d link; ln -s d/f alias; mkfifo pipe")
	file := get(r.Stat("/ws/d/f"))(t)
	for _, p := range []Path{"/ws/link/f", "/ws/d/f/x", "/ws/pipe/x", "/ws/none/x", "/elsewhere"} {
		if get(r.Stat(p))(t).Exists() || len(get(r.List(p.Dir()))(t)) > 0 {
			t.Errorf("%s is found", p)
		}
	}
	if err := r.Put("/ws/link/new", file); !Missing(err) {
		t.Errorf("writing through a symlink: %v", err)
	}
	must(t, r.Put("/ws/link/f", Node{}))
	must(t, r.Put("/ws/alias", file.WithBytes([]byte("2\n"))))
	must(t, r.Put("/ws/link", Node{}))
	if got := sh(t, r.Real, "ls d; cat d/f alias"); got != "f\n1\n2\n" {
		t.Fatalf("got %q", got)
	}
}

func TestPutTurnsEveryKindIntoEveryOther(t *testing.T) {
	const kinds = "mkdir -p dir/in; echo 1 >file; : >empty; ln -s nowhere link; mkfifo pipe"
	from := newRoot(t, kinds)
	for _, name := range []string{"dir", "file"} {
		must(t, unix.Setxattr(string(from.Real.Join(name)), "user.a", []byte{0, 255}, 0))
	}
	sh(t, from.Real, "chmod 4511 file; chmod 1550 dir; touch -h -d @1234567890.25 *")
	names := []string{"dir", "file", "empty", "link", "pipe", "absent"}
	for _, source := range names {
		to, want := newRoot(t, kinds+"; touch .wouldbe-incoming"), get(from.Stat(from.At.Join(source)))(t)
		must(t, unix.Setxattr(string(to.Real.Join("dir")), "user.stale", nil, 0))
		sh(t, to.Real, "chmod 555 .")
		for _, name := range names {
			must(t, to.Put(to.At.Join(name), want))
			if got := get(to.Stat(to.At.Join(name)))(t); describe(t, got) != describe(t, want) || got.Mtime != want.Mtime {
				t.Errorf("%s over %s gives %s at %d", source, name, describe(t, got), got.Mtime)
			}
		}
		if kept := get(to.Stat("/ws/dir/in"))(t).Exists(); kept != (source == "dir") {
			t.Errorf("%s over a directory keeps its entries: %t", source, kept)
		}
		if want.Exists() && get(to.Stat("/ws/.wouldbe-incoming"))(t).Exists() || get(to.Stat("/ws"))(t).Perm != 0o555 {
			t.Errorf("%s leaves a trace in the parent", source)
		}
	}
}

func TestFailedPutKeepsTheOldVersion(t *testing.T) {
	r := newRoot(t, "echo 1 >a")
	if err := r.Put("/ws/a", Node{Entry: Entry{Kind: File, Size: 5}}); !errors.Is(err, ErrNoContent) {
		t.Fatalf("got %v", err)
	}
	if got := sh(t, r.Real, "ls -A; cat a"); got != "a\n1\n" {
		t.Fatalf("got %q", got)
	}
}

func TestContentRefusesAnotherInode(t *testing.T) {
	for _, script := range []string{"echo 2 >b; mv b a", "rm a", "mv a b; ln -s b a", "mv a b; mkfifo a"} {
		r := newRoot(t, "echo 1 >a")
		n := get(r.Stat("/ws/a"))(t)
		sh(t, r.Real, script)
		if _, err := n.Bytes(); !errors.Is(err, ErrChanged) {
			t.Errorf("after %s: %v", script, err)
		}
	}
}

func TestClosedEntriesAreReadAndStayClosed(t *testing.T) {
	r := newRoot(t, "mkdir -p p/q; echo 1 >p/q/f; chmod 0 p/q/f p/q p")
	before := get(r.Stat("/ws/p/q/f"))(t)
	if got := string(get(before.Bytes())(t)); got != "1\n" {
		t.Fatalf("got %q", got)
	}
	for _, p := range walked(t, r) {
		if n := get(r.Stat(p))(t); n.Perm != 0 {
			t.Errorf("%s is left with mode %o", p, n.Perm)
		}
	}
	if !before.Unmodified(get(r.Stat("/ws/p/q/f"))(t).Entry) {
		t.Error("reading moved the stamp")
	}
	must(t, r.Put("/ws/p", Node{}))
	if left := walked(t, r); len(left) > 0 {
		t.Fatalf("left %q", left)
	}
}

func TestPathsLongerThanTheKernelTakes(t *testing.T) {
	r, p := newRoot(t, ""), Path("/ws")
	dir := get(r.Stat(p))(t)
	for len(p) < 2*unix.PathMax {
		p = p.Join(strings.Repeat("n", 255))
		must(t, r.Put(p, dir))
	}
	must(t, r.Put(p, dir.WithBytes([]byte("deep"))))
	if got := string(get(get(r.Stat(p))(t).Bytes())(t)); got != "deep" {
		t.Fatalf("got %q", got)
	}
	must(t, RemoveAll(r.Real))
	if _, err := os.Lstat(string(r.Real)); !errors.Is(err, os.ErrNotExist) {
		t.Fatalf("after RemoveAll: %v", err)
	}
}

func TestRemoveAllStopsAtAMount(t *testing.T) {
	testenv.NeedRoot(t)
	r := newRoot(t, "mkdir -p d/mnt kept; echo 1 >kept/f; mount --bind kept d/mnt")
	t.Cleanup(func() { sh(t, r.Real, "umount d/mnt") })
	if err := r.Put("/ws/d", Node{}); !errors.Is(err, unix.EBUSY) || !get(r.Stat("/ws/kept/f"))(t).Exists() {
		t.Fatalf("got %v", err)
	}
}

func TestSpread(t *testing.T) {
	for _, n := range []int{0, 1, 128, 129, 1000} {
		visits := make([]atomic.Int32, n)
		must(t, Spread(t.Context(), n, func(from, to int) error {
			for i := from; i < to; i++ {
				visits[i].Add(1)
			}
			return nil
		}))
		for i := range visits {
			if visits[i].Load() != 1 {
				t.Fatalf("%d of %d had %d visits", i, n, visits[i].Load())
			}
		}
		if err := Spread(t.Context(), n, func(_, _ int) error { return ErrChanged }); !errors.Is(err, ErrChanged) {
			t.Fatalf("with %d, a failure gives %v", n, err)
		}
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		if err := Spread(cancelled, n, func(_, _ int) error { return nil }); !errors.Is(err, context.Canceled) {
			t.Fatalf("with %d, a cancellation gives %v", n, err)
		}
	}
}
