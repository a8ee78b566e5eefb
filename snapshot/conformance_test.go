package snapshot

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/containerd/continuity/fs/fstest"
	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
	"github.com/wouldbe-cli/wouldbe/tree"
)

func TestOverlayConforms(t *testing.T) {
	testenv.NeedTool(t, "unshare", "mount")
	conform(t, func(t *testing.T) *site { return plainSite(t, Overlay, "") })
}

func TestCopyConforms(t *testing.T) {
	conform(t, func(t *testing.T) *site { return plainSite(t, Copy, "") })
}

func TestCopyConformsOnXFS(t *testing.T) {
	onDisk(t, "xfs", nil, func(t *testing.T, disk tree.Path) {
		conform(t, func(t *testing.T) *site { return plainSite(t, Copy, disk) })
	})
}

func TestBtrfsConforms(t *testing.T) {
	onDisk(t, "btrfs", nil, func(t *testing.T, disk tree.Path) {
		conform(t, func(t *testing.T) *site { return subvolumeSite(t, disk) })
	})
}

func TestBtrfsConformsInsideASubvolume(t *testing.T) {
	onDisk(t, "btrfs", []string{"user_subvol_rm_allowed"}, func(t *testing.T, disk tree.Path) {
		conform(t, func(t *testing.T) *site {
			home := subvolumeSite(t, disk).root
			sh(t, home, "mkdir -p src/ws .local/state; echo other >src/other")
			return &site{t, Btrfs, home.Join("src/ws"), home.Join(".local/state")}
		})
	})
}

// conform runs the suite that every back end must pass.
func conform(t *testing.T, newSite func(*testing.T) *site) {
	for name, test := range map[string]func(*site){
		"starts equal":       startsEqual,
		"lists edits":        listsEdits,
		"random edits":       randomEdits,
		"hidden edit":        hiddenEdit,
		"swapped names":      swappedNames,
		"frozen base":        frozenBase,
		"put":                put,
		"forks":              forks,
		"fork outlives":      forkOutlivesParent,
		"closed entries":     closedEntries,
		"usage":              usageGrows,
		"destroy":            destroyLeavesNothing,
		"destroy half made":  destroyHalfMade,
		"touched while busy": touchedWhileBusy,
		"in the sandbox":     inTheSandbox,
	} {
		t.Run(name, func(t *testing.T) { test(newSite(t)) })
	}
}

const everyKind = `
	mkdir -p d/e empty ro; echo 1 >a; echo 2 >d/b; echo 3 >d/e/c; : >zero; echo x >ro/x
	ln -s a link; ln -s nowhere dangling; mkfifo pipe; ln d/b hard
	echo n >'new
line'; echo n >"$(printf 'bad\377')"; echo n >./-rf; echo n >d.txt
	chmod 755 a; chmod 444 ro/x; chmod 555 ro; chmod 2750 d/e`

func startsEqual(s *site) {
	sh(s.T, s.root, "echo v >tagged")
	must(s.T, unix.Setxattr(string(s.root.Join("tagged")), "user.tag", []byte("\x00\xff"), 0))
	v := s.create(everyKind)
	want := list(s.T, s.live(), s.root)
	v.head().mustBe(s.T, "head", want)
	list(s.T, v.base(), s.root).mustBe(s.T, "base", want)
	v.mustTouch()
	if got := v.run("cat a d/e/c; ls -R >/dev/null"); got != "1\n3\n" {
		s.Fatalf("the session reads %q", got)
	}
	v.mustTouch()
	if outside := get(v.area().Head().Stat(s.root.Dir().Join("other")))(s.T); outside.Exists() {
		s.Fatal("the head reaches outside the root")
	}
	must(s.T, tree.Walk(v.base(), s.root, func(p tree.Path, n tree.Node) error {
		live := get(tree.Live().Stat(p))(s.T)
		if n.Mtime != live.Mtime || n.Ino != 0 && !n.Unmodified(live.Entry) {
			return fmt.Errorf("%s is %+v in the base, and really %+v", p, n.Entry, live.Entry)
		}
		if (n.Ino == 0) != (s.name == Copy) {
			return fmt.Errorf("%s has inode %d in the base", p, n.Ino)
		}
		return nil
	}))
}

func listsEdits(s *site) {
	const setup = "mkdir -p d/e gone/deep keep again; for f in a b tool d/e/c gone/deep/f keep/k again/old file; do echo $f >$f; done; ln -s a link"
	const edits = `echo more >>d/e/c; rm b; chmod +x tool; rm -r gone again file; mkdir -p new/sub again file
		echo 1 >new/sub/n; echo 1 >file/f; ln -sf b link; chmod 700 keep`
	v := s.create(setup)
	before := list(s.T, s.live(), s.root)
	v.run(edits)
	list(s.T, s.live(), s.root).mustBe(s.T, "the real files", before)
	got := strings.Join(v.touched(), " ")
	// A directory that was made again either covers the old one, or has its old entries listed.
	if want := "b d/e/c file file/f gone link new new/sub new/sub/n tool"; strings.TrimPrefix(got, "again/old ") != want {
		s.Fatalf("touched %s, want %s", got, want)
	}
	direct := scratch(s.T, "")
	sh(s.T, direct, "chmod 755 .; "+setup+"; "+edits)
	v.head().mustBe(s.T, "head", list(s.T, tree.Live(), direct))
	if m := get(v.area().Mount())(s.T); m.Bind != "" {
		must(s.T, fstest.CheckDirectoryEqual(string(m.Bind), string(direct)))
	}
}

func randomEdits(s *site) {
	random := rand.New(rand.NewPCG(1, 2))
	path := func() string {
		return strings.Join([]string{"ab"[random.IntN(2):][:1], "abc"[random.IntN(3):][:1], "ab"[random.IntN(2):][:1]}[:1+random.IntN(3)], "/")
	}
	script := func(steps int) string {
		forms := []string{"mkdir -p P", "mkdir -p P", "[ -L P ] || echo N >P", "[ -L P ] || echo N >P", "rm -r P", "mv -T P Q", "ln -P P Q", "ln -sT none P", "chmod 7N0 P"}
		var b strings.Builder
		for range steps {
			step := strings.NewReplacer("-P", "-P", "P", path(), "Q", path(), "N", fmt.Sprint(random.IntN(8)))
			fmt.Fprintf(&b, "{ %s; } 2>/dev/null || :\n", step.Replace(forms[random.IntN(len(forms))]))
		}
		return b.String()
	}
	v := s.create(script(40))
	for round := range 12 {
		v.run(script(8))
		v.touched()
		if round%4 == 3 {
			want := v.head()
			v = v.fork(false)
			v.head().mustBe(s.T, "the fork", want)
			v.touched()
		}
	}
}

// hiddenEdit keeps the inode, size and mtime, and comes as soon after Create as a program can.
func hiddenEdit(s *site) {
	overwrite := func(p tree.Path, text string) {
		must(s.T, os.WriteFile(string(p), []byte(text), 0o644))
		must(s.T, unix.UtimesNano(string(p), []unix.Timespec{{Sec: 1e9}, {Sec: 1e9}}))
	}
	for range 5 {
		v := view{s, s.place()}
		overwrite(s.root.Join("a"), "aaaa")
		must(s.T, s.backend().Create(s.Context(), v.at, nil))
		if m := get(v.area().Mount())(s.T); m.Bind != "" {
			overwrite(m.Bind.Join("a"), "bbbb")
		} else {
			v.run("printf bbbb >a; touch -d @1000000000 a")
		}
		v.mustTouch("a")
		if base := v.area().Base(); base != nil {
			overwrite(s.root.Join("a"), "cccc")
			if get(base.Stat(s.root.Join("a")))(s.T).Unmodified(get(tree.Live().Stat(s.root.Join("a")))(s.T).Entry) {
				s.Fatal("the user's edit left the base's stamp valid")
			}
		}
	}
}

// swappedNames changes what is at x/f and y/f without touching either inode.
func swappedNames(s *site) {
	v := s.create("mkdir x y; echo 1 >x/f; echo 2 >y/f; touch -d @1000000000 x/f y/f")
	v.run("mv x t; mv y x; mv t y")
	v.mustTouch("x/f", "y/f")
}

func frozenBase(s *site) {
	v := s.create("echo 1 >a; echo 1 >b")
	if v.area().Base() == nil {
		if s.name != Overlay {
			s.Fatal("there is no base")
		}
		return
	}
	before := v.head()
	sh(s.T, s.root, "echo mine >>a; rm b; echo mine >c")
	v.head().mustBe(s.T, "head", before)
	list(s.T, v.base(), s.root).mustBe(s.T, "base", before)
	v.mustTouch()
	v.run("mkdir new; echo 2 >a")
	if get(v.area().Forget(s.root.Join("a")))(s.T) || get(v.area().Yield(s.root.Join("new"), nil))(s.T) != "" {
		s.Fatal("a frozen head claims to show the real files")
	}
	v.mustTouch("a", "new")
}

func put(s *site) {
	v := s.create("mkdir -p d/e ro; echo 1 >a; echo 1 >d/e/f; echo 1 >linked; ln linked twin; chmod 555 ro")
	before := list(s.T, s.live(), s.root)
	file := get(v.base().Stat(s.root.Join("a")))(s.T)
	dir := get(v.base().Stat(s.root.Join("d")))(s.T)
	for _, step := range []struct {
		path string
		node tree.Node
	}{{"a", dir}, {"a/in", file}, {"d", tree.Node{}}, {"ro/new", file.WithBytes([]byte("2\n"))}, {"linked", file.WithBytes([]byte("3\n"))}} {
		must(s.T, v.area().Put(s.root.Join(step.path), step.node))
	}
	if got := v.run("test ! -e d; cat a/in ro/new linked twin"); got != "1\n2\n3\n1\n" {
		s.Fatalf("the session reads %q", got)
	}
	v.touched()
	list(s.T, s.live(), s.root).mustBe(s.T, "the real files", before)
	list(s.T, v.base(), s.root).mustBe(s.T, "base", before)
}

func forks(s *site) {
	v := s.create("mkdir -p d/e; echo 1 >a; echo 1 >b; echo 1 >d/e/c; echo 1 >d/same")
	v.run("echo 2 >a; rm b; echo 2 >d/e/new")
	for _, running := range []bool{false, true} {
		f := v.fork(running)
		f.head().mustBe(s.T, "the fork's head", v.head())
		list(s.T, f.base(), s.root).mustBe(s.T, "the fork's base", list(s.T, v.base(), s.root))
		f.mustTouch("a", "b", "d/e/new")
		before := v.head()
		f.run("echo 3 >a; echo 3 >d/e/c; rm d/e/new")
		v.head().mustBe(s.T, "the parent's head", before)
		before = f.head()
		v.run("echo 4 >>a; echo 4 >>d/e/new")
		f.head().mustBe(s.T, "the fork's head", before)
		f.touched()
	}
}

func forkOutlivesParent(s *site) {
	first := s.create("echo 0 >a; echo 0 >b")
	first.run("echo 1 >>a")
	second := first.fork(false)
	second.run("echo 2 >>a")
	third, sibling := second.fork(false), first.fork(false)
	for _, v := range []view{second, first, sibling} {
		must(s.T, s.backend().Destroy(v.at))
		if got := third.run("cat a b"); got != "0\n1\n2\n0\n" {
			s.Fatalf("the last fork reads %q", got)
		}
		third.mustTouch("a")
	}
	must(s.T, s.backend().Destroy(third.at))
	if left := get(tree.Live().List(s.state))(s.T); len(left) > 0 {
		s.Fatalf("left behind: %q", left)
	}
}

func closedEntries(s *site) {
	v := s.create("echo 1 >a")
	v.run("mkdir -p p/q; echo 2 >p/q/f; echo 2 >a; chmod 0 p/q/f p/q p a")
	want := v.head()
	v.mustTouch("a", "p", "p/q", "p/q/f")
	v.fork(false).head().mustBe(s.T, "the fork", want)
	v.head().mustBe(s.T, "head", want)
}

func usageGrows(s *site) {
	v := s.create("echo 1 >a")
	before := get(v.area().Usage(s.Context()))(s.T)
	v.run("head -c 4000000 /dev/urandom >big; sync -f big")
	if s.name == ZFS {
		waitForPool(s.T)
	}
	if grown := get(v.area().Usage(s.Context()))(s.T) - before; grown < 3e6 || grown > 6e6 {
		s.Fatalf("4 MB more shows as %d bytes", grown)
	}
}

// waitForPool lets ZFS's accounts, which move once in a transaction group, catch up.
func waitForPool(t *testing.T) {
	if os.Geteuid() == 0 {
		testenv.Run(t, "zpool", "sync")
	}
}

func destroyLeavesNothing(s *site) {
	v := s.create(everyKind)
	before := list(s.T, s.live(), s.root)
	v.run(`mkdir -p p/q; ln -s "` + string(s.root) + `" p/out; chmod 0 p/q p`)
	for range 2 {
		must(s.T, s.backend().Destroy(v.at))
	}
	if left := get(tree.Live().List(s.state))(s.T); len(left) > 0 {
		s.Fatalf("left behind: %q", left)
	}
	if _, err := s.backend().Open(v.at); err == nil {
		s.Fatal("a destroyed area opens")
	}
	list(s.T, s.live(), s.root).mustBe(s.T, "the real files", before)
}

func destroyHalfMade(s *site) {
	v := s.create(everyKind)
	cancelled, cancel := context.WithCancel(s.Context())
	cancel()
	interrupted, untouched := s.place(), s.place()
	if err := s.backend().Create(cancelled, interrupted, nil); err != nil && !errors.Is(err, context.Canceled) {
		s.Fatal(err)
	}
	must(s.T, tree.RemoveAll(v.at.Dir.Join(recordName))) // as after a crash in the last step
	for _, at := range []Place{interrupted, untouched, v.at} {
		must(s.T, s.backend().Destroy(at))
	}
	if left := get(tree.Live().List(s.state))(s.T); len(left) > 0 {
		s.Fatalf("left behind: %q", left)
	}
}

func touchedWhileBusy(s *site) {
	v := s.create("mkdir -p d/e; echo 1 >d/e/f")
	area, done, failed := v.area(), make(chan struct{}), make(chan error, 1)
	go func() {
		for {
			_, err := area.Touched(context.Background())
			select {
			case <-done:
			default:
				if err == nil {
					continue
				}
			}
			failed <- err
			return
		}
	}()
	func() {
		defer close(done)
		v.run("for i in 1 2 3 4 5 6 7 8; do rm -r d; echo 1 >d; rm d; mkdir -p d/e/x/y; echo 1 >d/e/f; done")
	}()
	must(s.T, <-failed)
	v.touched()
}
