package snapshot

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/testenv"
	"github.com/wouldbe-cli/wouldbe/tree"
)

const (
	// diskVariable gives a child process, which cannot mount, the disk that its parent mounted.
	diskVariable = "WOULDBE_TEST_DISK"
	testUID      = 4242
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

// refused requires an error that says what is wrong and what to do.
func refused(t *testing.T, err error, mention string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), mention) || hint.Of(err) == "" {
		t.Fatalf("got %v (hint %q), want an error that mentions %q and has a hint", err, hint.Of(err), mention)
	}
}

func sh(t *testing.T, dir tree.Path, script string) string {
	t.Helper()
	return testenv.Run(t, "sh", "-ec", `cd "$0"; umask 022; `+script, string(dir))
}

// onDisk runs test on a new filesystem as root, and again in a child process as a user.
func onDisk(t *testing.T, fstype string, options []string, test func(t *testing.T, disk tree.Path)) {
	if disk := os.Getenv(diskVariable); disk != "" {
		test(t, tree.Path(disk))
		return
	}
	disk := testenv.Loop(t, fstype, 2<<30, options...)
	name := t.Name()
	t.Run("root", func(t *testing.T) { test(t, tree.Path(disk.Path)) })
	t.Run("user", func(t *testing.T) { rerunAsUser(t, name, disk.Path) })
}

// rerun prepares a child process that runs one test.
func rerun(program, test string, env ...string) *exec.Cmd {
	cmd := exec.Command(program, "-test.v", "-test.run=^"+strings.ReplaceAll(regexp.QuoteMeta(test), "/", "$/^")+"$")
	cmd.Env = append(os.Environ(), env...)
	return cmd
}

func rerunAsUser(t *testing.T, test, disk string) {
	dir := testenv.Dir(t) // go test keeps the binary where only its owner can reach it
	program := filepath.Join(dir, "test")
	testenv.Run(t, "cp", get(os.Executable())(t), program)
	testenv.Run(t, "chmod", "755", dir, program)
	// The home is not on the disk, since the user's own testenv.Dir lies in it and must be another filesystem.
	home := filepath.Join(dir, "home")
	must(t, os.Mkdir(home, 0o755))
	must(t, os.Chown(home, testUID, testUID))
	cmd := rerun(program, test, diskVariable+"="+disk, "WOULDBE_TEST_USER_PASS=1", "HOME="+home, "WOULDBE_TEST_DIR="+home, "TMPDIR=/tmp", "GOCOVERDIR=")
	cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: testUID, Gid: testUID}}
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: "+test+" ") {
		t.Fatalf("as a user: %v\n%s", err, regexp.MustCompile(`(?m)^\s*(=== |--- PASS).*\n`).ReplaceAll(out, nil))
	}
}

// scratch makes a directory on a disk that goes away with the test, or with testenv.Dir if disk is "".
func scratch(t *testing.T, disk tree.Path) tree.Path {
	if disk == "" {
		return tree.Path(testenv.Dir(t))
	}
	return tree.Path(get(os.MkdirTemp(string(disk), "t"))(t))
}

// A site is a workspace with a back end and a state directory.
type site struct {
	*testing.T
	name        Name
	root, state tree.Path
}

func plainSite(t *testing.T, name Name, disk tree.Path) *site {
	dir := scratch(t, disk)
	sh(t, dir, "mkdir ws state")
	return &site{t, name, dir.Join("ws"), dir.Join("state")}
}

func (s *site) backend() Backend { return get(For(s.name))(s.T) }

// place returns an empty place, and destroys what is there when the test ends.
func (s *site) place() Place {
	at := Place{Root: s.root, Dir: tree.Path(get(os.MkdirTemp(string(s.state), "area"))(s.T)), Skip: []tree.Path{s.state}}
	s.Cleanup(func() { must(s.T, s.backend().Destroy(at)) })
	return at
}

// create fills the workspace with a script, and makes an area of it.
func (s *site) create(script string) view {
	s.Helper()
	sh(s.T, s.root, script)
	at := s.place()
	must(s.T, s.backend().Check(s.root))
	must(s.T, s.backend().Create(s.Context(), at, nil))
	return view{s, at}
}

// A view is an area, opened afresh for each use as each command opens it.
type view struct {
	*site
	at Place
}

func (v view) area() Area { return get(v.backend().Open(v.at))(v.T) }

func (v view) fork(running bool) view {
	v.Helper()
	at := v.place()
	must(v.T, v.area().Fork(v.Context(), at.Dir, running))
	return view{v.site, at}
}

// run runs a script in the head.
func (v view) run(script string) string {
	v.Helper()
	m := get(v.area().Mount())(v.T)
	if m.Layers == nil {
		return sh(v.T, m.Bind, script)
	}
	lower := strings.Join(append(slices.Clone(m.Layers.Sealed), m.Layers.Lower), ":")
	options := fmt.Sprintf("userxattr,lowerdir=%s,upperdir=%s,workdir=%s", lower, m.Layers.Upper, m.Layers.Work)
	return testenv.Run(v.T, "unshare", "--map-root-user", "--mount", "sh", "-ec",
		`mount -t overlay -o "$1" overlay "$0"; cd "$0"; umask 022; `+script, string(v.root), options)
}

// base returns what the head is compared with.
func (v view) base() tree.Reader {
	if base := v.area().Base(); base != nil {
		return base
	}
	return v.live()
}

func (s *site) live() tree.Reader {
	return skippingReader{tree.Live(), Place{Root: s.root, Skip: []tree.Path{s.state}}.skipped()}
}

// A listing describes each path of a tree, relative to its top.
type listing map[string]string

func describe(t *testing.T, n tree.Node) string {
	var content []byte
	if n.Kind == tree.File {
		content = get(n.Bytes())(t)
	}
	return fmt.Sprintf("%v %o %q %q %q", n.Kind, n.Perm, content, n.Target, n.Xattrs)
}

func list(t *testing.T, r tree.Reader, top tree.Path) listing {
	t.Helper()
	l := listing{".": describe(t, get(r.Stat(top))(t))}
	must(t, tree.Walk(r, top, func(p tree.Path, n tree.Node) error {
		l[p.Rel(top)] = describe(t, n)
		return nil
	}))
	return l
}

func (v view) head() listing { return list(v.T, v.area().Head(), v.root) }

func (got listing) mustBe(t *testing.T, what string, want listing) {
	t.Helper()
	for _, side := range []listing{got, want} {
		for p := range side {
			if got[p] != want[p] {
				t.Fatalf("%s: %q is [%.200s], want [%.200s]", what, p, got[p], want[p])
			}
		}
	}
}

// touched checks the whole contract of Touched, and returns the paths other than directories that
// were there before.
func (v view) touched() []string {
	v.Helper()
	var paths []string
	replayed, seen := list(v.T, v.base(), v.root), map[tree.Path]Touch{}
	touched := get(v.area().Touched(v.Context()))(v.T)
	for i, touch := range touched {
		if i > 0 && touched[i-1].Path.Compare(touch.Path) >= 0 {
			v.Fatalf("%q is listed after %q", touch.Path, touched[i-1].Path)
		}
		if touch.Path != v.root && !seen[touch.Path.Dir()].Head.IsDir() {
			v.Fatalf("%q is listed without its directory", touch.Path)
		}
		if !touch.Head.IsDir() && !touch.Covers {
			v.Fatalf("%q is not a directory, but does not cover", touch.Path)
		}
		seen[touch.Path] = touch
		rel := touch.Path.Rel(v.root)
		if !touch.Head.IsDir() || !strings.HasPrefix(replayed[rel], "directory") {
			paths = append(paths, rel)
		}
		for p := range replayed {
			if touch.Covers && v.root.Join(p).In(touch.Path) {
				delete(replayed, p)
			}
		}
		if touch.Head.Exists() {
			replayed[rel] = describe(v.T, touch.Head)
		}
	}
	replayed.mustBe(v.T, "the base with what Touched lists", v.head())
	return paths
}

func (v view) mustTouch(want ...string) {
	v.Helper()
	if got := v.touched(); !slices.Equal(got, want) {
		v.Fatalf("touched %q, want %q", got, want)
	}
}
