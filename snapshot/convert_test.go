package snapshot

import (
	"os"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
	"github.com/wouldbe-cli/wouldbe/tree"
)

func TestMakeSubvolume(t *testing.T) {
	onDisk(t, "btrfs", nil, func(t *testing.T, disk tree.Path) {
		for name, test := range map[string]func(*site){
			"keeps everything":       convertKeepsEverything,
			"changed meanwhile":      convertWhileChanged,
			"open for writing":       convertWhileOpen,
			"holds a subvolume":      convertWithSubvolume,
			"killed before the swap": convertKilledEarly,
			"killed after the swap":  convertKilledLate,
		} {
			t.Run(name, func(t *testing.T) {
				s := plainSite(t, Btrfs, disk)
				sh(t, s.root, everyKind)
				test(s)
			})
		}
	})
}

// mustBeAlone requires that the workspace holds want, with nothing of ours beside it.
func (s *site) mustBeAlone(want listing, choice Name) {
	s.Helper()
	list(s.T, tree.Live(), s.root).mustBe(s.T, "the directory", want)
	if names := get(tree.Live().List(s.root.Dir()))(s.T); !slices.Equal(names, []string{"state", "ws"}) {
		s.Fatalf("its parent holds %q", names)
	}
	if got := Choose(s.root); got != choice {
		s.Fatalf("auto takes %s, want %s", got, choice)
	}
}

func convertKeepsEverything(s *site) {
	sh(s.T, s.root, "mkdir closed; echo 1 >closed/f; chmod 0 closed/f closed; touch -d @1234567890 a d .")
	must(s.T, unix.Setxattr(string(s.root), "user.tag", []byte("v"), 0))
	want := list(s.T, tree.Live(), s.root)
	for range 2 {
		must(s.T, MakeSubvolume(s.Context(), s.root, nil))
		s.mustBeAlone(want, Btrfs)
	}
	sh(s.T, s.root, `test hard -ef d/b; test "$(stat -c %Y a d . | uniq)" = 1234567890`)
}

func convertWhileChanged(s *site) {
	for _, script := range []string{"cp -p a ../state/a; echo 9 >a; touch -r ../state/a a", "echo 1 >d/e/new", "rm zero", "chmod 700 d"} {
		var want listing
		err := MakeSubvolume(s.Context(), s.root, func(done, total int64) {
			if done == total && want == nil {
				sh(s.T, s.root, script)
				want = list(s.T, tree.Live(), s.root)
			}
		})
		refused(s.T, err, "changed during the conversion")
		s.mustBeAlone(want, Overlay)
	}
}

func convertWhileOpen(s *site) {
	want := list(s.T, tree.Live(), s.root)
	f := get(os.OpenFile(string(s.root.Join("d/b")), os.O_WRONLY|os.O_APPEND, 0))(s.T)
	defer f.Close()
	refused(s.T, MakeSubvolume(s.Context(), s.root, nil), "open for writing")
	s.mustBeAlone(want, Overlay)
}

func convertWithSubvolume(s *site) {
	sh(s.T, s.root, "btrfs -q subvolume create d/sub")
	want := list(s.T, tree.Live(), s.root)
	refused(s.T, MakeSubvolume(s.Context(), s.root, nil), "d/sub is a subvolume")
	s.mustBeAlone(want, Overlay)
}

func convertKilledEarly(s *site) {
	must(s.T, buildSubvolume(s.Context(), s.root, asideOf(s.root), nil))
	sh(s.T, s.root, "echo later >a")
	want := list(s.T, tree.Live(), s.root)
	must(s.T, MakeSubvolume(s.Context(), s.root, nil))
	s.mustBeAlone(want, Btrfs)
}

// convertKilledLate also has a shell that was still in the old directory write there.
func convertKilledLate(s *site) {
	want := list(s.T, tree.Live(), s.root)
	must(s.T, convert(s.Context(), s.root, asideOf(s.root), nil))
	f := get(os.OpenFile(string(asideOf(s.root).Join("zero")), os.O_WRONLY, 0))(s.T)
	refused(s.T, MakeSubvolume(s.Context(), s.root, nil), "open for writing")
	must(s.T, f.Close())
	sh(s.T, asideOf(s.root), "echo 9 >a; echo precious >d/new")
	refused(s.T, MakeSubvolume(s.Context(), s.root, nil), string(asideOf(s.root)))
	if got := sh(s.T, asideOf(s.root), "find . | sort; cat a d/new; rm a d/new"); got != ".\n./a\n./d\n./d/new\n9\nprecious\n" {
		s.Fatalf("kept %q", got)
	}
	must(s.T, MakeSubvolume(s.Context(), s.root, nil))
	s.mustBeAlone(want, Btrfs)
}

func TestMakeSubvolumeSurvivesPowerLoss(t *testing.T) {
	disk := testenv.Loop(t, "btrfs", 1<<30)
	s := plainSite(t, Btrfs, tree.Path(disk.Path))
	sh(t, s.root, everyKind+"; chown 4242:4243 d/e/c; sync -f .")
	want := list(t, tree.Live(), s.root)
	for _, step := range []func() error{
		func() error { return convert(t.Context(), s.root, asideOf(s.root), nil) },
		func() error { return MakeSubvolume(t.Context(), s.root, nil) },
	} {
		must(t, step())
		disk.CutPower(t)
		list(t, tree.Live(), s.root).mustBe(t, "the directory", want)
	}
	must(t, MakeSubvolume(t.Context(), s.root, nil))
	s.mustBeAlone(want, Btrfs)
	sh(t, s.root, "test $(stat -c %u:%g d/e/c) = 4242:4243")
}
