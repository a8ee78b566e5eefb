package snapshot

import (
	"errors"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
	"github.com/wouldbe-cli/wouldbe/tree"
)

func TestEveryNameHasABackend(t *testing.T) {
	for _, name := range Names() {
		get(For(name))(t)
	}
	_, err := For("auto")
	refused(t, err, `"auto"`)
	refused(t, zfsBackend{}.Check("/proc"), "not on ZFS")
}

func TestCopyKeepsLinksHolesAndTimes(t *testing.T) {
	v := plainSite(t, Copy, "").create(`mkdir d e; echo 1 >d/a; ln d/a e/b; ln d/a c; chmod 0 e
		truncate -s 1G sparse; echo end >>sparse; touch -d @1234567890.5 d/a d`)
	for _, v := range []view{v, v.fork(false)} {
		got := v.run("chmod 700 e; echo 2 >>c; cat d/a e/b; stat -c '%h' c; stat -c %.1Y d; test $(stat -c %b sparse) -lt 1000; tail -c 4 sparse")
		if want := "1\n2\n1\n2\n3\n1234567890.5\nend\n"; got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
		if a := get(get(v.base().Stat(v.root.Join("c")))(t).Bytes())(t); string(a) != "1\n" {
			t.Fatalf("the base holds %q", a)
		}
	}
}

func TestCopyLeavesOutTheStateDirectory(t *testing.T) { stateInTheRoot(plainSite(t, Copy, "")) }

func TestCopyReportsProgress(t *testing.T) {
	s := plainSite(t, Copy, "")
	sh(t, s.root, "for i in 1 2 3 4; do head -c 1000 /dev/zero >$i; done")
	var calls, last int64
	must(t, s.backend().Create(t.Context(), s.place(), func(done, total int64) {
		if done < last || total != 8000 {
			t.Errorf("%d of %d after %d", done, total, last)
		}
		calls, last = calls+1, done
	}))
	if calls < 8 || last != 8000 {
		t.Fatalf("%d reports, ending at %d", calls, last)
	}
}

func TestCopyOfAChangingTreeStartsEqual(t *testing.T) {
	s := plainSite(t, Copy, "")
	sh(t, s.root, "mkdir -p d/e; for i in $(seq 50); do echo 1 >d/$i; echo 1 >d/e/$i; done")
	v, step := view{s, s.place()}, 0
	must(t, s.backend().Create(t.Context(), v.at, func(_, _ int64) {
		if step++; step == 10 {
			sh(t, s.root, "rm -r d/e; echo file >d/e; for f in d/*; do echo longer >$f; done")
		}
	}))
	v.head().mustBe(t, "head", list(t, v.base(), s.root))
	v.mustTouch()
}

func TestCopyNoticesAFileThatChangesUnderIt(t *testing.T) {
	s := plainSite(t, Copy, "")
	sh(t, s.root, "echo 1 >a")
	live := &tree.Root{Real: s.root, At: s.root}
	src, dst := get(tree.OpenDir(s.root))(t), get(tree.OpenDir(s.state))(t)
	defer src.Close()
	defer dst.Close()
	seen := get(src.Stat("a"))(t)
	get(nextTickIn(t.Context(), s.state))(t)
	sh(t, s.root, "echo 2 >a")
	if err := (&copier{from: live}).copyFile(src, dst, s.root.Join("a"), seen); !errors.Is(err, tree.ErrChanged) {
		t.Fatalf("got %v", err)
	}
}

func TestCopyChecksForRoomFirst(t *testing.T) {
	testenv.NeedRoot(t)
	for options, script := range map[string]string{"size=3m": "head -c 2000000 /dev/zero >a", "nr_inodes=30": "touch $(seq 20)"} {
		s := plainSite(t, Copy, "")
		testenv.Run(t, "mount", "-t", "tmpfs", "-o", options, "tmpfs", string(s.state))
		t.Cleanup(func() { testenv.Run(t, "umount", string(s.state)) })
		sh(t, s.root, script)
		at := s.place()
		err := s.backend().Create(t.Context(), at, nil)
		refused(t, err, "the copy needs")
		if made := get(tree.Live().List(at.Dir))(t); len(made) > 0 || !errors.Is(err, unix.ENOSPC) {
			t.Fatalf("made %q before %v", made, err)
		}
	}
}

func TestDamagedAreasAreRefused(t *testing.T) {
	v := plainSite(t, Copy, "").create("mkdir d; echo 1 >d/a")
	marks := string(v.at.Dir.Join("marks"))
	whole := get(os.ReadFile(marks))(t)
	for size := range len(whole) {
		must(t, os.WriteFile(marks, whole[:size], 0o600))
		_, err := v.area().Touched(t.Context())
		refused(t, err, "damaged")
	}
	must(t, tree.RemoveAll(v.at.Dir.Join("head")))
	if _, err := v.backend().Open(v.at); err == nil || !strings.Contains(err.Error(), "missing") {
		t.Fatalf("without a head: %v", err)
	}
	must(t, os.WriteFile(string(v.at.Dir.Join(recordName)), []byte(`{"version":2}`), 0o600))
	_, err := v.backend().Open(v.at)
	refused(t, err, "format 2")
}
