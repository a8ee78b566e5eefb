package snapshot

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
	"github.com/wouldbe-cli/wouldbe/tree"
)

func subvolumeSite(t *testing.T, disk tree.Path) *site {
	s := plainSite(t, Btrfs, disk)
	sh(t, s.root.Dir(), "rmdir ws; btrfs -q subvolume create ws")
	return s
}

func TestBtrfs(t *testing.T) {
	onDisk(t, "btrfs", nil, func(t *testing.T, disk tree.Path) {
		for name, test := range map[string]func(*site){
			"nested subvolumes":  nestedSubvolumes,
			"many subvolumes":    manySubvolumes,
			"closed in the base": closedInTheBase,
			"state in the root":  stateInTheRoot,
			"choice":             btrfsChoice,
			"state elsewhere":    stateElsewhere,
			"racy entries":       racyEntries,
		} {
			t.Run(name, func(t *testing.T) { test(subvolumeSite(t, disk)) })
		}
	})
}

func nestedSubvolumes(s *site) {
	v := s.create(`mkdir d
		for p in d/one d/one/two other; do btrfs -q subvolume create $p; done
		echo 1 >d/one/f; echo 2 >d/one/two/f; echo 3 >other/f; chmod 555 d`)
	before := list(s.T, s.live(), s.root)
	v.head().mustBe(s.T, "head", before)
	list(s.T, v.base(), s.root).mustBe(s.T, "base", before)
	v.mustTouch()
	if err := os.WriteFile(string(v.at.Dir.Join("base/new")), nil, 0o600); err == nil {
		s.Fatal("the base can be written")
	}
	v.run("echo more >>d/one/two/f; btrfs -q subvolume create made; echo 4 >made/f; btrfs -q subvolume snapshot -r made made/ro")
	want := []string{"d/one/two/f", "made", "made/f", "made/ro", "made/ro/f"}
	v.mustTouch(want...)
	f := v.fork(false)
	f.head().mustBe(s.T, "the fork", v.head())
	f.mustTouch(want...)
	list(s.T, s.live(), s.root).mustBe(s.T, "the real files", before)
}

// manySubvolumes has more subvolumes beside the workspace than one ioctl lists.
func manySubvolumes(s *site) {
	for i := range 260 {
		must(s.T, ioctlOnName(s.root.Join(fmt.Sprint("s", i)), iocSubvolCreate))
	}
	sh(s.T, s.root, "mkdir in")
	s.root = s.root.Join("in")
	v := s.create("btrfs -q subvolume create last; echo 1 >last/f")
	v.head().mustBe(s.T, "head", list(s.T, s.live(), s.root))
}

func closedInTheBase(s *site) {
	v := s.create("mkdir p; btrfs -q subvolume create p/sub; echo 1 >p/sub/f; echo 1 >a; chmod 0 a p/sub/f p")
	list(s.T, v.base(), s.root).mustBe(s.T, "base", list(s.T, s.live(), s.root))
	v.fork(false).touched()
}

// stateInTheRoot is a home directory as the workspace.
func stateInTheRoot(s *site) {
	s.state = s.root.Join(".local/state")
	first := s.create("mkdir -p .local/state; echo secret >.local/state/log; echo 1 >a")
	second := s.create("")
	second.run("echo 2 >a; echo 2 >.local/state/log")
	first.mustTouch()
	second.mustTouch("a")
	second.fork(false).mustTouch("a")
	for p := range second.head() {
		if strings.Contains(p, "state") {
			s.Fatalf("%s is in the head", p)
		}
	}
	if second.area().Put(s.state.Join("log"), tree.Node{}) == nil || second.area().Put(s.root.Dir(), tree.Node{}) == nil {
		s.Fatal("Put reaches outside the tree")
	}
}

func btrfsChoice(s *site) {
	sh(s.T, s.root, "mkdir inside")
	must(s.T, s.backend().Check(s.root.Join("inside")))
	for p, want := range map[tree.Path]Name{s.root: Btrfs, s.root.Join("inside"): Overlay, s.state: Overlay, "/proc": Overlay} {
		if got := Choose(p); got != want {
			s.Errorf("auto takes %s for %s, want %s", got, p, want)
		}
	}
	refused(s.T, s.backend().Check("/proc"), "not on btrfs")
	if os.Geteuid() != 0 {
		refused(s.T, s.backend().Check(s.state), "belongs to another user")
	}
}

func stateElsewhere(s *site) {
	s.state = scratch(s.T, "")
	refused(s.T, s.backend().Create(s.Context(), s.place(), nil), "snapshot")
}

// racyEntries stands for a file that was written in the very tick of the snapshot.
func racyEntries(s *site) {
	sh(s.T, s.root, "echo 1 >calm")
	since := get(nextKernelTick())(s.T)
	v := s.create("echo 1 >racy")
	must(s.T, areaRecord{Since: since}.write(v.at.Dir))
	v.mustTouch("racy")
	if get(v.base().Stat(s.root.Join("racy")))(s.T).Ino != 0 || get(v.base().Stat(s.root.Join("calm")))(s.T).Ino == 0 {
		s.Fatal("the base vouches for the wrong stamps")
	}
}

func TestBtrfsWithAnotherUsersDirectory(t *testing.T) {
	if disk := os.Getenv(diskVariable); disk != "" {
		s := &site{t, Btrfs, tree.Path(disk).Join("ws"), scratch(t, tree.Path(disk))}
		v := s.create("echo 1 >a")
		v.run("echo 2 >a")
		if touched := get(v.area().Touched(t.Context()))(t); len(touched) != 2 || touched[1].Path != s.root.Join("a") {
			t.Fatalf("touched %+v", touched)
		}
		s = &site{t, Copy, s.root, s.state}
		refused(t, s.backend().Create(t.Context(), s.place(), nil), "pgdata")
		return
	}
	disk := testenv.Loop(t, "btrfs", 1<<30, "user_subvol_rm_allowed")
	sh(t, tree.Path(disk.Path), fmt.Sprintf("btrfs -q subvolume create ws; chown %d:%[1]d ws; mkdir -m 700 ws/pgdata; mkdir -m 711 ws/pgdata2; echo 1 >ws/pgdata/f", testUID))
	rerunAsUser(t, t.Name(), disk.Path)
}

func TestMountInsideIsRefused(t *testing.T) {
	s := subvolumeSite(t, tree.Path(testenv.Loop(t, "btrfs", 1<<30).Path))
	sh(t, s.root, "mkdir -p 'a b/mnt' plain; mount -t tmpfs tmpfs 'a b/mnt'")
	t.Cleanup(func() { sh(t, s.root, "umount 'a b/mnt'") })
	for _, name := range []Name{Btrfs, Copy} {
		refused(t, get(For(name))(t).Check(s.root), "a b/mnt")
		must(t, get(For(name))(t).Check(s.root.Join("plain")))
	}
	if got := Choose(s.root); got != Overlay {
		t.Fatalf("auto takes %s", got)
	}
	refused(t, MakeSubvolume(t.Context(), s.root.Join("a b"), nil), "a b/mnt")
}

func TestAreasSurvivePowerLoss(t *testing.T) {
	for fstype, name := range map[string]Name{"btrfs": Btrfs, "ext4": Copy, "xfs": Copy} {
		t.Run(fstype, func(t *testing.T) {
			disk := testenv.Loop(t, fstype, 1<<30)
			s := plainSite(t, name, tree.Path(disk.Path))
			if name == Btrfs {
				s = subvolumeSite(t, tree.Path(disk.Path))
			}
			v := s.create(everyKind + "; sync -f .")
			want := v.head()
			disk.CutPower(t)
			v.head().mustBe(t, "head", want)
			v.mustTouch()
		})
	}
}
